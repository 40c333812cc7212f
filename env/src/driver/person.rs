//! What a person did to the page, as a driver reports it while it records. Nothing in it is masked.

use serde::Deserialize;

use crate::locator::Subject;

/// One thing that happened in a tab. The page's part is `agent/person.js`.
#[derive(Debug, Deserialize)]
pub(crate) struct PersonInput {
    pub act: Act,
    /// The control that it was done to.
    pub subject: Option<Subject>,
    /// The same for all input to one element.
    #[serde(default)]
    pub element: String,
    #[serde(skip)]
    pub tab: String,
    /// The address of the tab, or of its frame if that is another site's.
    #[serde(skip)]
    pub url: String,
}

/// An `entry` is an index in the tab's history.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Act {
    Click,
    Hover,
    Press {
        key: String,
    },
    /// The person began to edit a field.
    Type {
        text: String,
        is_secret: bool,
        breaks_line: bool,
    },
    /// That field's text has changed.
    Retype {
        text: String,
    },
    Select {
        option: String,
    },
    /// The browser's Back or Forward.
    Traverse {
        entry: i64,
        address: String,
    },
    Reload,
    /// An address that no page led to.
    Open {
        address: String,
    },
    /// The tab shows another address, for whatever reason.
    Arrive {
        entry: i64,
    },
    /// The tab has gone. A page that closes itself does so right after it loads or gets input.
    Close {
        by_itself: bool,
    },
    /// Input that the step language has no step for.
    Unexpressed {
        what: String,
        undoes_click: bool,
    },
}

impl PersonInput {
    pub fn of_tab(act: Act, tab: &str, url: &str) -> Self {
        Self { act, subject: None, element: String::new(), tab: tab.to_owned(), url: url.to_owned() }
    }
}
