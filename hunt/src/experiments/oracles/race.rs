//! An answer that comes late, and replaces the result of a request that was sent after it.

use domgym_env::text::quote;
use domgym_env::{Condition, Interaction, Signal, SignalKind};

use super::{Mismatch, lacks, shows};
use crate::experiments::history::History;
use crate::experiments::moment::Moment;
use crate::experiments::words;

pub fn check(history: &History) -> Vec<Signal> {
    Vec::from_iter(overtaken(history).map(|found| found.on_page(SignalKind::Race, history)))
}

fn overtaken(history: &History) -> Option<Mismatch> {
    let [earlier @ .., now] = &history.moments[..] else { return None };
    let set_up =
        earlier.iter().rposition(|it| it.condition() == Some(&Condition::LateAnswers) && now.is_wait())?;
    let steps @ [first, .., last] = &earlier[set_up + 1..] else { return None };
    let is_plain =
        steps.iter().all(|it| !it.is_wait() && !it.activity.loaded && it.accepted_writes().next().is_none());
    // An app that waits for both answers is still loading.
    if !is_plain
        || first.activity.reads == 0
        || last.activity.reads == 0
        || !last.is_sound()
        || !now.is_sound()
    {
        return None;
    }
    let (added, removed) = (only_in(now, last), only_in(last, now));
    // Two clicks may each open something of their own. Two searches do not.
    let is_query = steps
        .iter()
        .any(|it| matches!(it.interaction(), Some(Interaction::Type(..) | Interaction::Select(..))));
    let (actual, assertion) = match (added, removed) {
        (Some(added), removed) if is_query || removed.is_some() => {
            (format!("shows {}", quote(added)), lacks(added))
        }
        (None, Some(removed)) => (format!("no longer shows {}", quote(removed)), shows(removed)),
        _ => return None,
    };
    let (first, last) = (&first.record.as_ref()?.description, &last.record.as_ref()?.description);
    Some(Mismatch {
        message: "a late answer replaces the result of a later request".into(),
        expected: format!("The page shows the result of the last action: {last}."),
        actual: format!("When the answer to an earlier action ({first}) arrives late, the page {actual}."),
        assertion,
    })
}

/// The longest text that `moment` shows and `other` does not.
pub fn only_in<'m>(moment: &'m Moment, other: &Moment) -> Option<&'m str> {
    let texts = moment.content().texts.iter().filter(|it| !it.is_passing && !words::is_about_time(&it.text));
    let own = texts.filter(|it| {
        moment.content().lower.contains(&it.lower) && !other.content().lower.contains(&it.lower)
    });
    own.max_by_key(|it| (it.row.is_some(), it.text.len().min(40))).map(|it| it.text.as_str())
}
