//! Tells a replay that met the app from one that did not, and so acquits nothing.

use domgym_check::ignore::Ignore;
use domgym_env::text::{fold_address, printable};
use domgym_env::{Hindrance, Label, Signal, SignalKind, View};
use rustc_hash::FxHashSet;

use crate::store::format::Report;

/// What a proxy answers while the app behind it is down.
const GATEWAY_STATUSES: [u16; 3] = [502, 503, 504];

/// What the app was like while it was explored. The same in a replay is no sign of an outage.
#[derive(Debug, Clone, Default)]
pub struct Usual {
    /// Of the start pages. None if they are not known.
    labels: Option<Vec<Label>>,
    /// The messages of the findings, folded.
    failures: FxHashSet<String>,
    /// The user's patterns that matched noise.
    noise: Vec<String>,
    /// Whether the app's code is as it was. A start page that fails anew then lacks its database or the like.
    is_same_version: bool,
}

impl Usual {
    pub fn of(report: &Report) -> Self {
        let starts: Vec<_> = report.graph.states.iter().filter(|state| state.start).collect();
        Self {
            labels: (!starts.is_empty())
                .then(|| starts.iter().flat_map(|state| state.labels.clone()).collect()),
            failures: report.findings.iter().map(|finding| fold_address(&finding.message)).collect(),
            noise: report.ignored.keys().cloned().collect(),
            is_same_version: false,
        }
    }

    /// For the replays of the run that is making `report`.
    pub fn of_this_run(report: &Report) -> Self {
        Self { is_same_version: true, ..Self::of(report) }
    }

    /// Why the start page `view`, whose loading gave these `signals`, is not the app as it was explored.
    pub fn doubt_about_start(&self, view: &View, signals: &[Signal]) -> Option<String> {
        let is_new =
            |label| view.has(label) && self.labels.as_ref().is_some_and(|usual| !usual.contains(&label));
        match view.page.status {
            Some(status) if is_new(Label::ErrorPage) => Some(format!("the start page answers {status}")),
            _ if view.page.hindrances.contains(&Hindrance::NotShown) => {
                Some("the start page shows no app".into())
            }
            _ if is_new(Label::LoginForm) => Some("the start page asks for a login".into()),
            _ => self.doubt_about_step(view, signals.iter()).or_else(|| {
                let fails = |signal: &&Signal| self.is_same_version && signal.kind == SignalKind::ServerError;
                self.first_unusual(signals.iter().filter(fails))
            }),
        }
    }

    pub fn doubt_about_step<'s>(
        &self,
        view: &View,
        signals: impl Iterator<Item = &'s Signal>,
    ) -> Option<String> {
        if view.page.hindrances.contains(&Hindrance::RateLimit) {
            return Some("the app limits the rate of requests".into());
        }
        if view.page.hindrances.contains(&Hindrance::Overflow) {
            return Some("a step gave more signals than can be kept".into());
        }
        self.first_unusual(signals.filter(|signal| is_outage(signal)))
    }

    fn first_unusual<'s>(&self, mut signals: impl Iterator<Item = &'s Signal>) -> Option<String> {
        let is_noise = |it: &Signal| {
            Ignore::new(&self.noise)
                .is_ok_and(|noise| noise.matching(it.kind, &it.message, &it.place).is_some())
        };
        let unusual = signals.find(|it| !self.failures.contains(&fold_address(&it.message)) && !is_noise(it));
        unusual.map(|signal| printable(&signal.message))
    }
}

/// Whether a request got a gateway's answer, or none.
fn is_outage(signal: &Signal) -> bool {
    let is_gateway = |status| signal.message.contains(&format!(" answered {status}"));
    signal.kind == SignalKind::ServerError
        && (GATEWAY_STATUSES.into_iter().any(is_gateway) || signal.message.ends_with("without an answer"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::format::Ending;
    use crate::store::format::Replay;
    use crate::testing::report;

    #[test]
    fn only_a_gateway_error_that_exploring_never_met_is_an_outage() {
        let usual =
            Usual::of(&report(Ok(Ending::Steps), &[("GET /feed/12 answered 502", Replay::Unfinished)]));
        let doubts = |message| {
            let signal = Signal::new(SignalKind::ServerError, message, "", "");
            usual.doubt_about_step(&View::default(), [&signal].into_iter()).is_some()
        };
        assert!(doubts("GET /orders answered 502") && doubts("POST /save was closed without an answer"));
        assert!(!doubts("GET /feed/34 answered 502") && !doubts("GET /orders answered 500"));
    }

    #[test]
    fn a_start_page_that_fails_anew_within_a_run_is_an_outage_unless_that_is_noise() {
        let mut report = report(Ok(Ending::Steps), &[]);
        let signals = [Signal::new(SignalKind::ServerError, "GET /items answered 500", "", "")];
        let doubts = |usual: Usual| usual.doubt_about_start(&View::default(), &signals).is_some();
        assert!(doubts(Usual::of_this_run(&report)) && !doubts(Usual::of(&report)));
        report.ignored.insert("/items".into(), 3);
        assert!(!doubts(Usual::of_this_run(&report)));
    }
}
