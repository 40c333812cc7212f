//! A page that shows nothing.

use crate::driver::Reaction;
use crate::page::{EvidenceSource, Page, Signal, SignalKind};

pub(super) fn is_empty(page: &Page) -> bool {
    page.text.is_empty() && page.controls.is_empty()
}

/// Whether the page is empty, and waits for nothing. It may still show a picture.
pub(super) fn seems_blank(reaction: &Reaction) -> bool {
    let page = &reaction.page;
    let is_served = page.url.starts_with("http") && page.status.is_some_and(|status| status < 300);
    !reaction.is_dead && is_empty(page) && is_served && !page.loading && page.pending_requests == 0
}

/// The signal for a page that has stayed blank, unless something else explains it.
pub(super) fn check(reaction: &Reaction, is_start: bool) -> Option<Signal> {
    // An app may need another site to start, as it does with a bundle on a CDN.
    let is_excused = reaction.blocked_request || (is_start && reaction.lacks_other_site);
    // Beside an exception or a failed request, a blank page is only the symptom.
    if is_excused || reaction.signals.iter().any(|signal| signal.kind.is_finding()) {
        return None;
    }
    let url = &reaction.page.url;
    let message = if is_start { "the start page stays blank" } else { "the page went blank" };
    let shown = format!("{url} shows no text, control or picture");
    Some(Signal::on_page(SignalKind::BlankPage, message, url).backed_by(EvidenceSource::Page, shown))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blank_page_counts_only_if_nothing_else_explains_it() {
        let offline = Reaction { lacks_other_site: true, ..Reaction::default() };
        assert_eq!(check(&offline, false).unwrap().message, "the page went blank");
        assert_eq!(check(&offline, true), None);
        let signals = vec![Signal::new(SignalKind::Exception, "", "", "")];
        assert_eq!(check(&Reaction { signals, ..Reaction::default() }, false), None);
    }
}
