//! Finds the control that a step means: by its name, by a loose description, or by recorded features.
//!
//! These are plain functions of a [`Page`](crate::Page). None of them guesses between two controls that fit
//! equally well. [`Session::locate`](crate::Session::locate) adds the one question that needs the browser.

mod description;
mod name;
mod naming;
mod recorded;
mod search;
mod text;

use std::fmt;
use std::num::NonZeroUsize;

use itertools::Itertools;
use serde::Deserialize;

pub use self::name::{Closeness, closeness};
pub(crate) use self::naming::Subject;
pub(crate) use self::recorded::find_recorded;
pub use self::search::Miss;
pub(crate) use self::search::{Candidates, find_in_login};
pub use self::text::{find_option, shows};
use crate::files::Short;
use crate::page::{ControlId, Role};
use crate::text::quote;

/// A control as a person would name it.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Locator {
    /// Without one, any name will do.
    pub name: Option<String>,
    /// Text in the same row or group.
    pub near: Option<String>,
    /// The only role that counts.
    pub role: Option<Role>,
    /// Which of several that fit, from 1.
    pub nth: Option<NonZeroUsize>,
    /// A CSS selector that its element, or one inside it, must match.
    pub css: Option<String>,
    /// Whether `name` may be a loose description, such as "the blue Save button".
    #[serde(skip)]
    pub is_description: bool,
    /// The exact control, if it was picked from a list. The other fields then only describe it.
    #[serde(skip)]
    pub id: Option<ControlId>,
}

impl Locator {
    /// The control with this name, or any control if the name is empty.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: Some(name.into()).filter(|name| !name.is_empty()), ..Self::default() }
    }

    /// Its name, or an empty text.
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }

    /// Whether it says nothing about which control is meant.
    pub fn is_blank(&self) -> bool {
        self.name().trim().is_empty()
            && self.near.is_none()
            && self.role.is_none()
            && self.css.is_none()
            && self.id.is_none()
    }
}

impl From<Short<Locator>> for Locator {
    fn from(written: Short<Locator>) -> Self {
        match written {
            Short::Scalar(name) => Self::named(name.text),
            Short::Full(full) => Self { name: full.name.filter(|name| !name.is_empty()), ..full },
        }
    }
}

impl fmt::Display for Locator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.role.map(|role| role.name().to_owned()),
            self.name.as_deref().map(quote),
            self.css.as_ref().map(|selector| format!("matching {}", quote(selector))),
            self.near.as_ref().map(|near| format!("near {}", quote(near))),
            self.nth.map(|nth| format!("number {nth}")),
        ];
        f.write_str(&parts.into_iter().flatten().join(" "))
    }
}
