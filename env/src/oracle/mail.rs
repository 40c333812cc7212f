//! A mail with a template that was not rendered, or with a link that is no address.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Regex, regex};
use url::Url;

use crate::mail::Mail;
use crate::page::{Assertion, Comparison, EvidenceSource, Page, Signal, SignalKind};
use crate::text::{percent_decoded, quote};

/// The [`Signal::place`] of what is wrong in a mail.
pub const MAIL_PLACE: &str = "mail";

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"[A-Za-z_][\w.]*";
    let forms = [
        format!(r"\{{\{{-? ?[#/.$]?{name}(?: ?\|[^{{}}\n]{{1,30}})? ?-?\}}\}}"),
        r"\{%-? ?(?:if|for|url|trans|blocktrans|block|end)[^%\n]{0,60}%\}".to_owned(),
        format!(r"[$#%]\{{{name}\}}|<%=? ?@?{name} ?%>|%\({name}\)[sd]|\*\|[A-Z_]+\|\*"),
        r"\[object Object\]|\b(?:Hi|Hello|Dear) (?:undefined|null|None)\b".to_owned(),
    ];
    Regex::new(&forms.join("|")).expect("a fixed pattern")
});

/// What a mail may quote from the page without being at fault.
pub(super) fn placeholders_on(page: &Page) -> impl Iterator<Item = String> {
    let texts = [&page.text].into_iter().chain(page.controls.iter().map(|control| &control.value));
    texts.flat_map(|text| PLACEHOLDER.find_iter(text)).map(|found| found.as_str().to_owned())
}

/// `is_quoted` says whether a text was typed, or has shown on a page.
pub(super) fn check(mail: &Mail, url: &str, is_quoted: impl Fn(&str) -> bool) -> Vec<Signal> {
    let addresses = || mail.links.iter().map(|link| percent_decoded(&link.address));
    let texts =
        [&mail.subject, &mail.text].into_iter().cloned().chain(addresses().map(String::from)).join("\n");
    let unrendered = PLACEHOLDER.find_iter(&texts).map(|it| it.as_str()).find(|it| !is_quoted(it));
    let unrendered = unrendered.map(|text| {
        let (expected, actual) =
            ("A mail has a value in the place of each variable.".into(), format!("It says {}.", quote(text)));
        let message = format!("a mail has the unrendered text {}", quote(text));
        let comparison = Some(Box::new(Comparison { expected, actual, assertion: Assertion::Replayed }));
        Signal { comparison, ..Signal::new(SignalKind::BadText, message, url, MAIL_PLACE) }
    });
    let is_at_fault =
        |address: &str| !PLACEHOLDER.is_match(address) && (address.is_empty() || !is_quoted(address));
    let broken = addresses().filter(|address| is_at_fault(address)).find_map(|address| fault_of(&address));
    let broken = broken.map(|fault| {
        Signal::new(SignalKind::BrokenLink, format!("a link in a mail {fault}"), url, MAIL_PLACE)
    });
    unrendered
        .into_iter()
        .chain(broken)
        .map(|it| it.backed_by(EvidenceSource::Mail, mail.transcript()))
        .collect()
}

/// A mail has no address of its own that a link could be relative to.
fn fault_of(address: &str) -> Option<&'static str> {
    match Url::parse(address) {
        _ if address.starts_with('#') => None,
        _ if address.is_empty() => Some("is empty"),
        _ if regex!(r"(?i)^https?://(?:/|$|(?:none|null|undefined)(?:[:/]|$))").is_match(address) => {
            Some("has no host")
        }
        Err(url::ParseError::RelativeUrlWithoutBase) => Some("is not a full address"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn templates_and_links_are_faults_unless_they_are_quoted() {
        for (html, message) in [
            ("Hi {{ user.name }},", Some(r#"a mail has the unrendered text "{{ user.name }}""#)),
            ("<a href='${url}'>Go</a>", Some(r#"a mail has the unrendered text "${url}""#)),
            ("<a href=/confirm>Go</a>", Some("a link in a mail is not a full address")),
            ("Go to http:///confirm", Some("a link in a mail has no host")),
            ("You wrote {{typed}} and <a href=/typed>this</a>", None),
            (
                "<style>a{}{{x}}</style>{{{ code }}} 100%(net) <a href=#top></a><a href=mailto:a@b.c></a>",
                None,
            ),
        ] {
            let mail = Mail::parse(format!("Content-Type: text/html\r\n\r\n{html}").as_bytes());
            let signals = check(&mail, "", |text| text.contains("typed") || text == "{{ code }}");
            assert_eq!(signals.iter().map(|it| it.message.as_str()).collect_vec(), Vec::from_iter(message));
        }
    }
}
