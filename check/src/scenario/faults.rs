//! Which signs of a bug, met on a scenario's way, make it fail.

use domgym_env::{Signal, SignalKind};

use crate::error::Result;
use crate::ignore::Ignore;

const MOST_WARNINGS: usize = 20;

/// When a signal came.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Before any input.
    Start,
    /// In answer to a step's input.
    Input,
    /// While time passed after that.
    Pause,
}

#[derive(Default)]
pub struct Faults {
    /// The configuration's `ignore`.
    pub ignored: Vec<String>,
    /// The fingerprints of what went wrong with no step's doing, and may go on so, as a poll does.
    background: Vec<String>,
    pub warnings: Vec<String>,
}

impl Faults {
    /// The first of `met` that fails the scenario. `status` is that of the page that shows.
    pub fn first(
        &mut self,
        met: Vec<(Signal, Phase)>,
        expected: &[String],
        status: Option<u16>,
    ) -> Result<Option<Signal>> {
        if met.is_empty() {
            return Ok(None);
        }
        let (excuses, mut first) = (Ignore::new(&[&self.ignored, expected].concat())?, None);
        for (signal, phase) in met {
            if excuses.matching(signal.kind, &signal.message, &signal.place).is_some() {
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
            let warning = format!("the app failed on the way ({})", told(&signal));
            let is_new = !self.warnings.contains(&warning) && self.warnings.len() < MOST_WARNINGS;
            self.warnings.extend(is_new.then_some(warning));
        }
        Ok(first)
    }
}

/// In the words that a pattern of `expected_errors` is matched against.
pub fn told(signal: &Signal) -> String {
    format!("{}: {}", signal.kind.name(), signal.message)
}

pub fn validate(expected: &[String]) -> Result<(), String> {
    let reworded =
        |error: crate::error::Error| error.message.replacen("the ignore pattern", "in `expected_errors`,", 1);
    Ignore::new(expected).map(drop).map_err(reworded)
}

#[cfg(test)]
mod tests {
    use SignalKind::*;

    use super::*;

    fn fails(faults: &mut Faults, kind: SignalKind, phase: Phase, expected: &[String]) -> bool {
        let signal = Signal::new(kind, "GET /feed answered 500", "http://a/", "GET /feed");
        faults.first(vec![(signal, phase)], expected, Some(200)).unwrap().is_some()
    }

    #[test]
    fn what_a_step_brings_about_fails_unless_it_is_expected_or_ignored() {
        for kind in [ServerError, Exception, Rejection, Invariant, BlankPage] {
            assert!(fails(&mut Faults::default(), kind, Phase::Input, &["/other".into()]));
            assert!(fails(&mut Faults::default(), kind, Phase::Pause, &[]));
            assert!(!fails(&mut Faults::default(), kind, Phase::Input, &[kind.name().into()]));
            assert!(!fails(
                &mut Faults { ignored: vec!["/feed".into()], ..Faults::default() },
                kind,
                Phase::Input,
                &[]
            ));
        }
    }

    #[test]
    fn what_failed_before_any_step_is_a_warning_until_a_step_brings_it_about() {
        let mut faults = Faults::default();
        let phases = [Phase::Start, Phase::Pause, Phase::Input];
        assert_eq!(phases.map(|phase| fails(&mut faults, ServerError, phase, &[])), [false, false, true]);
        assert_eq!(faults.warnings.len(), 1);
        assert!(fails(&mut faults, Invariant, Phase::Start, &[]));
    }
}
