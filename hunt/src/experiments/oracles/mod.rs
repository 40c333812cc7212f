//! The oracles that compare several steps. Each is a function `check` of an episode's history, and judges its last step.
//!
//! They know nothing of the plan that led there, so a replay needs only the steps, and a shrunk one is judged alike.

mod bad_text;
mod denied_content;
mod denied_write;
mod double_submit;
mod garbled;
mod lost_write;
mod markup;
mod paging;
mod race;
mod side_effects;
mod silent_failure;
mod sorting;
mod stale_view;
#[cfg(test)]
mod tests;
mod toggle;

use domgym_env::text::quote;
use domgym_env::{Assertion, Comparison, Signal, SignalKind, tags_in};
use itertools::Itertools;

pub use self::bad_text::{CODE, may_have_stray_text};
pub use self::denied_write::effect as effect_of_denied_write;
pub use self::double_submit::most_rows_with;
pub use self::paging::walk;
pub use self::race::only_in;
pub use self::sorting::SORTED_HEADERS;
pub use self::stale_view::texts_like;
use super::change::Change;
use super::history::History;

pub fn check(history: &History) -> Vec<Signal> {
    // The others take all steps to be one user's.
    if history.has_roles() {
        return [denied_content::check(history), denied_write::check(history)].concat();
    }
    let oracles = [
        lost_write::check,
        side_effects::check,
        stale_view::check,
        garbled::check,
        markup::check,
        silent_failure::check,
        race::check,
        double_submit::check,
        paging::check,
        sorting::check,
        bad_text::check,
    ];
    oracles.iter().flat_map(|check| check(history)).unique_by(Signal::fingerprint).collect()
}

/// What an oracle has seen.
struct Mismatch {
    /// The same for each occurrence of one bug, but for what it quotes.
    message: String,
    expected: String,
    actual: String,
    assertion: Assertion,
}

impl Mismatch {
    /// A signal whose place is the present page.
    fn on_page(self, kind: SignalKind, history: &History) -> Signal {
        self.at(kind, None, &history.now().page.url, history)
    }

    /// A signal whose place is the write of `change`, so that it is one finding on whichever page it shows.
    fn of_change(self, kind: SignalKind, change: &Change, history: &History) -> Signal {
        let write = history.accepted_write(change).or(history.failed_write(change).cloned());
        self.at(kind, write, &history.moments[change.at - 1].page.url, history)
    }

    fn at(self, kind: SignalKind, write: Option<String>, page: &str, history: &History) -> Signal {
        let Self { message, expected, actual, assertion } = self;
        let mut signal = Signal::on_page(kind, message, page);
        signal.place = write.unwrap_or(signal.place);
        signal.url.clone_from(&history.now().page.url);
        let parts = signal.place.split('/').chain(signal.url.split(['/', '?', '&', '=']));
        signal.typed =
            parts.filter(|part| tags_in(part).next().is_some()).map(str::to_owned).unique().collect();
        signal.comparison = Some(Box::new(Comparison { expected, actual, assertion }));
        signal
    }
}

/// A tag as it was typed, in quotes.
fn quote_tag(tag: &str) -> String {
    quote(&(tag[..1].to_uppercase() + &tag[1..]))
}

fn shows(text: &str) -> Assertion {
    Assertion::Shows { text: text.to_owned(), record: None }
}

fn lacks(text: &str) -> Assertion {
    Assertion::Lacks { text: text.to_owned(), record: None }
}
