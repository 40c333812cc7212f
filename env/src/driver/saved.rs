//! What a driver needs to show a page again in a clean browser.
//!
//! Nothing here names the app's own origin, so it fits any copy of the app.

use serde::{Deserialize, Serialize};

use crate::network::Cookie;

/// A driver answers for this path itself, to have a document of an origin without asking its server. It also
/// stands in for the earlier history of a resumed tab.
pub(crate) const BLANK_PATH: &str = "/.domgym-storage";

/// The cookies, and what the present page's origin has stored. It has no `Debug`, since it holds secrets.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Storage {
    /// Those of the app's host have an empty domain.
    pub cookies: Vec<Cookie>,
    /// `None` for the app's own.
    pub origin: Option<String>,
    /// Local storage, session storage and IndexedDB, as JSON that only the page reads. `None` if all are empty.
    pub items: Option<String>,
    /// False if something could not be copied, such as a file in IndexedDB.
    pub is_whole: bool,
}

/// How a document was loaded, as far as its scripts can tell.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Load {
    /// Without the app's own origin.
    pub address: String,
    /// `history.length` when it began. The page's `Math.random` depends on this, and on `clock`.
    pub history: u32,
    /// The driver's [`clock`](super::Driver::clock) before the load.
    pub clock: u64,
    /// Where the pointer rested, and so what the new page found hovered.
    pub pointer: Option<[f64; 2]>,
    /// Whether the load made the tab forget its history.
    pub is_first: bool,
}
