//! What a driver saw during one step.

use crate::network::Exchange;
use crate::page::{Page, Signal, Write};

/// How the app reacted during one step.
#[derive(Debug, Default)]
pub struct Reaction {
    /// Signs of bugs. Until the oracles have run, the suspicions are among them.
    pub signals: Vec<Signal>,
    /// What was odd, but may be no bug.
    pub suspicions: Vec<Signal>,
    /// The requests that may have changed the app's data, in the order sent.
    pub writes: Vec<Write>,
    /// Keys of the functions that ran.
    pub functions: Vec<u64>,
    /// Whether an obstacle kept the input from the page, so that it is safe to try again.
    pub was_withheld: bool,
    /// Whether the tab froze or crashed. There is no page then.
    pub is_dead: bool,
    pub(crate) page: Page,
    /// What the task's script read.
    pub(crate) probe: serde_json::Value,
    /// Requests to the app that wrote or failed, from which the oracles make signals and `writes`.
    pub(crate) exchanges: Vec<Exchange>,
    /// Whether we blocked a request that the app may need.
    pub(crate) blocked_request: bool,
    /// Whether the page showed the same after its calls to other origins had failed as before.
    pub(crate) ignored_blocks: bool,
    /// Whether a request to another site failed or was blocked.
    pub(crate) lacks_other_site: bool,
    /// Why the input could not be given, or where it was not allowed to lead.
    pub(crate) obstacle: Option<String>,
    /// Whether the driver was not even asked, so that the page was not read again.
    pub(crate) was_refused: bool,
    /// Whether another document or tab is showing.
    pub(crate) navigated: bool,
    /// Whether the DOM changed in answer to the input.
    pub(crate) reacted: bool,
    /// Whether something happened that no page shows: a write to the server, a download, a dialog.
    pub(crate) had_effect: bool,
    /// Whether the page opened a native dialog.
    pub(crate) had_dialog: bool,
}

impl Reaction {
    pub(crate) fn of_refusal() -> Self {
        Self { was_refused: true, was_withheld: true, ..Self::default() }
    }

    /// Makes one step of this and the wait that came after it.
    pub(crate) fn follow_with(&mut self, mut later: Self) {
        self.page.hindrances.retain(|hindrance| !later.page.hindrances.contains(hindrance));
        later.page.hindrances.append(&mut self.page.hindrances);
        self.page.warnings.retain(|warning| !later.page.warnings.contains(warning));
        later.page.warnings.append(&mut self.page.warnings);
        (self.page, self.probe, self.is_dead) = (later.page, later.probe, later.is_dead);
        self.signals.extend(later.signals);
        self.exchanges.extend(later.exchanges);
        self.functions.extend(later.functions);
        self.blocked_request |= later.blocked_request;
        self.lacks_other_site |= later.lacks_other_site;
        self.navigated |= later.navigated;
    }
}
