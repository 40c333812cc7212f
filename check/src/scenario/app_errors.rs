//! Decides which signals fail a scenario, and which are only warnings.

use domgym_env::{Signal, SignalKind};

use crate::error::Result;
use crate::executor::Phase;
use crate::ignore::Ignore;
use crate::text::signal_line;

const MOST_WARNINGS: usize = 20;

#[derive(Default)]
pub struct AppErrors {
    /// The configuration's `ignore`.
    pub ignored: Vec<String>,
    /// The fingerprints of what went wrong before any step, and may go on doing so, as a poll does.
    background: Vec<String>,
    pub warnings: Vec<String>,
}

impl AppErrors {
    /// The first of `signals` that fails the scenario. `status` is that of the page that shows.
    pub fn first(
        &mut self,
        signals: Vec<(Signal, Phase)>,
        expected: &[String],
        status: Option<u16>,
    ) -> Result<Option<Signal>> {
        if signals.is_empty() {
            return Ok(None);
        }
        let (allowed, mut first) = (Ignore::new(&[&self.ignored, expected].concat())?, None);
        for (signal, phase) in signals {
            if allowed.matching(signal.kind, &signal.message, &signal.place).is_some() {
                continue;
            }
            let fails = match (signal.kind, phase) {
                // A missing picture breaks no flow, and a missing page fails the step that needs it.
                (SignalKind::BrokenLink, _) => false,
                (SignalKind::Invariant | SignalKind::Hang | SignalKind::Crash, _) | (_, Phase::Input) => true,
                (kind, Phase::Start) => kind == SignalKind::ServerError && status >= Some(500),
                (_, Phase::Pause) => !self.background.contains(&signal.fingerprint()),
            };
            if fails && first.is_none() {
                first = Some(signal);
                continue;
            }
            self.background.extend((phase == Phase::Start).then(|| signal.fingerprint()));
            let warning = format!("the app failed on the way ({})", signal_line(&signal));
            let is_new = !self.warnings.contains(&warning) && self.warnings.len() < MOST_WARNINGS;
            self.warnings.extend(is_new.then_some(warning));
        }
        Ok(first)
    }
}

pub fn validate_expected(expected: &[String]) -> Result<(), String> {
    let reworded =
        |error: crate::error::Error| error.message.replacen("the ignore pattern", "in `expected_errors`,", 1);
    Ignore::new(expected).map(drop).map_err(reworded)
}

#[cfg(test)]
mod tests {
    use SignalKind::*;

    use super::*;

    fn fails(errors: &mut AppErrors, kind: SignalKind, phase: Phase, expected: &[String]) -> bool {
        let signal = Signal::new(kind, "GET /feed answered 500", "http://a/", "GET /feed");
        errors.first(vec![(signal, phase)], expected, Some(200)).unwrap().is_some()
    }

    #[test]
    fn what_a_step_causes_fails_unless_it_is_expected_or_ignored() {
        for kind in [ServerError, Exception, Rejection, Invariant, BlankPage] {
            assert!(fails(&mut AppErrors::default(), kind, Phase::Input, &["/other".into()]));
            assert!(fails(&mut AppErrors::default(), kind, Phase::Pause, &[]));
            assert!(!fails(&mut AppErrors::default(), kind, Phase::Input, &[kind.name().into()]));
            assert!(!fails(
                &mut AppErrors { ignored: vec!["/feed".into()], ..AppErrors::default() },
                kind,
                Phase::Input,
                &[]
            ));
        }
    }

    #[test]
    fn what_failed_before_any_step_is_a_warning_until_a_step_causes_it() {
        let mut errors = AppErrors::default();
        let phases = [Phase::Start, Phase::Pause, Phase::Input];
        assert_eq!(phases.map(|phase| fails(&mut errors, ServerError, phase, &[])), [false, false, true]);
        assert_eq!(errors.warnings.len(), 1);
        assert!(fails(&mut errors, Invariant, Phase::Start, &[]));
    }
}
