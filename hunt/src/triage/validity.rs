//! Decides whether a replay reached a working app. If it did not, it is no evidence that a bug is gone.

use domgym_check::ignore::Ignore;
use domgym_env::text::{fold_address, printable};
use domgym_env::{Hindrance, Label, Signal, SignalKind, View};
use rustc_hash::FxHashSet;

use crate::store::format::Report;

/// What a proxy answers while the app behind it is down.
const GATEWAY_STATUSES: [u16; 3] = [502, 503, 504];

/// How the app behaved while it was explored. The same in a replay does not mean that it is down.
#[derive(Debug, Clone, Default)]
pub struct NormalBehaviour {
    /// Of the start pages. None if they are not known.
    labels: Option<Vec<Label>>,
    /// The messages of the findings, folded.
    failures: FxHashSet<String>,
    /// The user's patterns that matched noise.
    noise: Vec<String>,
    /// Whether the app's code is as it was. If so, a new error on the start page means that something is down.
    is_same_version: bool,
}

impl NormalBehaviour {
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
    pub fn problem_at_start(&self, view: &View, signals: &[Signal]) -> Option<String> {
        let is_new =
            |label| view.has(label) && self.labels.as_ref().is_some_and(|normal| !normal.contains(&label));
        match view.page.status {
            Some(status) if is_new(Label::ErrorPage) => Some(format!("the start page answers {status}")),
            _ if view.page.hindrances.contains(&Hindrance::NotShown) => {
                Some("the start page shows no app".into())
            }
            _ if is_new(Label::LoginForm) => Some("the start page asks for a login".into()),
            _ => self.problem_in_step(view, signals).or_else(|| {
                let fails = |signal: &&Signal| self.is_same_version && signal.kind == SignalKind::ServerError;
                self.first_abnormal(signals.iter().filter(fails))
            }),
        }
    }

    pub fn problem_in_step(&self, view: &View, signals: &[Signal]) -> Option<String> {
        if view.page.hindrances.contains(&Hindrance::RateLimit) {
            return Some("the app limits the rate of requests".into());
        }
        if view.page.hindrances.contains(&Hindrance::Overflow) {
            return Some("a step gave more signals than can be kept".into());
        }
        self.first_abnormal(signals.iter().filter(|signal| is_gateway_failure(signal)))
    }

    fn first_abnormal<'s>(&self, mut signals: impl Iterator<Item = &'s Signal>) -> Option<String> {
        let is_noise = |it: &Signal| {
            Ignore::new(&self.noise)
                .is_ok_and(|noise| noise.matching(it.kind, &it.message, &it.place).is_some())
        };
        let abnormal =
            signals.find(|it| !self.failures.contains(&fold_address(&it.message)) && !is_noise(it));
        abnormal.map(|signal| printable(&signal.message))
    }
}

/// Whether a request got a gateway's answer, or none.
fn is_gateway_failure(signal: &Signal) -> bool {
    let is_gateway = |status| signal.message.contains(&format!(" answered {status}"));
    signal.kind == SignalKind::ServerError
        && (GATEWAY_STATUSES.into_iter().any(is_gateway) || signal.message.ends_with("without an answer"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::format::EndReason;
    use crate::store::format::ReplayStatus;
    use crate::testing::report;

    #[test]
    fn only_a_gateway_error_that_exploring_never_met_is_an_outage() {
        let normal = NormalBehaviour::of(&report(
            Ok(EndReason::Steps),
            &[("GET /feed/12 answered 502", ReplayStatus::Unfinished)],
        ));
        let is_invalid = |message| {
            let signal = Signal::new(SignalKind::ServerError, message, "", "");
            normal.problem_in_step(&View::default(), &[signal]).is_some()
        };
        assert!(
            is_invalid("GET /orders answered 502") && is_invalid("POST /save was closed without an answer")
        );
        assert!(!is_invalid("GET /feed/34 answered 502") && !is_invalid("GET /orders answered 500"));
    }

    #[test]
    fn a_start_page_that_fails_anew_within_a_run_is_an_outage_unless_that_is_noise() {
        let mut report = report(Ok(EndReason::Steps), &[]);
        let signals = [Signal::new(SignalKind::ServerError, "GET /items answered 500", "", "")];
        let is_invalid =
            |normal: NormalBehaviour| normal.problem_at_start(&View::default(), &signals).is_some();
        assert!(
            is_invalid(NormalBehaviour::of_this_run(&report)) && !is_invalid(NormalBehaviour::of(&report))
        );
        report.ignored.insert("/items".into(), 3);
        assert!(!is_invalid(NormalBehaviour::of_this_run(&report)));
    }
}
