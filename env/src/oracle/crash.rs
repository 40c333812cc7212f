//! A tab or a program that froze or crashed.

use super::output;
use crate::driver::ErrorLog;
use crate::page::{EvidenceSource, Signal, SignalKind};

pub(super) fn check(log: &ErrorLog) -> Option<Signal> {
    let failure = log.tab_failure.as_ref()?;
    let kind = if failure.hang.is_some() { SignalKind::Hang } else { SignalKind::Crash };
    let dialog = failure.last_dialog.as_ref().map(|text| format!("; the last dialog said: {text}"));
    let seen = format!("on {}, {}{}", failure.url, failure.message(), dialog.unwrap_or_default());
    let mut signal =
        Signal::on_page(kind, failure.message(), &failure.url).backed_by(EvidenceSource::Page, seen);
    signal.evidence.extend_from_slice(&log.console);
    if let Some(cause) = output::failures(&log.output).pop().filter(|it| it.is_fatal) {
        (signal.message, signal.stack) = (format!("{} after {}", signal.message, cause.message), cause.stack);
    }
    if !log.output.trim().is_empty() {
        signal = signal.backed_by(EvidenceSource::Log, output::last_lines(log));
    }
    Some(signal)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::driver::TabFailure;

    #[test]
    fn a_hang_and_a_crash_name_their_page_and_the_last_dialog() {
        let signal = |hang: Option<&str>| {
            let (hang, last_dialog) = (hang.map(str::to_owned), Some("Sure?".into()));
            let tab_failure =
                Some(TabFailure { hang, ending: None, url: "http://a/cart?x=1".into(), last_dialog });
            check(&ErrorLog { tab_failure, ..ErrorLog::default() }).unwrap()
        };
        let (hang, crash) = (signal(Some("it froze")), signal(None));
        assert_eq!(
            (hang.kind, crash.kind, crash.place.as_str()),
            (SignalKind::Hang, SignalKind::Crash, "/cart")
        );
        assert_eq!(hang.evidence[0].content, "on http://a/cart?x=1, it froze; the last dialog said: Sure?");
        assert_eq!(check(&ErrorLog::default()), None);
    }
}
