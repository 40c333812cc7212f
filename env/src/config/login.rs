//! How to log in.

use serde::{Deserialize, Serialize};

/// A name and password for HTTP authentication. Both may hold `${VARIABLE}`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpAuth {
    /// The user's name.
    pub username: String,
    /// The password.
    pub password: String,
}

/// How to log in. It is done at each reset, and again whenever the login page comes back.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Login {
    /// The login page, in full or relative to the start page; the start page if left out.
    #[serde(default)]
    pub url: Option<String>,
    /// What to do there.
    pub steps: Vec<LoginStep>,
}

/// One step of a login. Exactly one of its fields is set. Controls go by the names that a person sees.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LoginStep {
    /// Types into a field.
    pub r#type: Option<Typing>,
    /// Chooses an option.
    pub select: Option<Selection>,
    /// Clicks the control with this name.
    pub click: Option<String>,
    /// Presses Enter in the field with this name.
    pub enter: Option<String>,
    /// Waits until the page shows this text.
    pub see: Option<String>,
}

/// Text for a field.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Typing {
    /// The field's name.
    pub into: String,
    /// The text. `${NAME}` stands for an environment variable.
    pub text: String,
}

/// An option of a select.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Selection {
    /// The select's name.
    pub from: String,
    /// What the option reads.
    pub option: String,
}
