//! A page that does not fit a phone's or a tablet's screen.

use crate::page::{EvidenceSource, Fit, Page, Signal, SignalKind};
use crate::text::quote;

/// A few pixels come of rounding, and nobody notices them.
const SLACK: u32 = 8;
const NO_VIEWPORT: &str =
    "pages are laid out for a wider screen, as they lack a viewport of width=device-width";

pub(super) fn check(fit: &Fit, page: &Page) -> Vec<Signal> {
    // Nobody has designed a server's own error page.
    if page.status.is_some_and(|status| status >= 400) {
        return Vec::new();
    }
    let wide = (fit.width > fit.screen_width + SLACK).then(|| {
        let sizes = format!("the page is {} px wide, and the screen {} px", fit.width, fit.screen_width);
        let signal = match fit.layout_width > fit.screen_width + SLACK {
            // One template has that for all of its pages.
            true => Signal::new(SignalKind::WidePage, NO_VIEWPORT, &page.url, ""),
            false => Signal::on_page(SignalKind::WidePage, "the page is wider than the screen", &page.url),
        };
        signal.backed_by(EvidenceSource::Page, sizes)
    });
    let unreachable = fit.unreachable.iter().map(|control| {
        let cause = match control.is_covered {
            true => "is covered wherever the page is scrolled",
            false => "is cut off, and no scrolling leads to it",
        };
        let message = format!("{} {} {cause}", control.role.name(), quote(&control.name));
        Signal::on_page(SignalKind::UnreachableControl, message, &page.url)
    });
    wide.into_iter().chain(unreachable).collect()
}
