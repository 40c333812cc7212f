//! One step that sent the same form twice.

use super::http::{evidence, signal_of};
use crate::network::Exchange;
use crate::page::{Signal, SignalKind};

/// Two like POSTs of one step that were both accepted. PUT and DELETE may be repeated by definition.
pub(super) fn check(exchanges: &[Exchange]) -> Option<Signal> {
    let is_accepted = |it: &&Exchange| {
        it.is_new
            && it.method == "POST"
            && it.is_write()
            && it.body.is_some()
            && it.status().is_some_and(|status| status < 400)
    };
    let accepted: Vec<_> = exchanges.iter().filter(is_accepted).collect();
    accepted.iter().enumerate().find_map(|(index, second)| {
        let first = accepted[..index].iter().find(|it| it.url == second.url && it.body == second.body)?;
        let mut signal = signal_of(first, SignalKind::DoubleSubmit, "was sent twice, and accepted twice");
        signal.evidence.extend(evidence(second));
        Some(signal)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::network::Purpose;
    use crate::testing::exchange;

    #[test]
    fn a_second_submit_counts_only_if_it_is_alike_and_accepted() {
        let twice = |line, status| {
            check(&[exchange(Purpose::Call, "POST /a", 200), exchange(Purpose::Call, line, status)])
        };
        assert_eq!(twice("POST /a", 200).unwrap().evidence.len(), 4);
        assert_eq!((twice("POST /a", 409), twice("POST /b", 200)), (None, None));
    }
}
