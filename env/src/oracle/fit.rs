//! A page that does not fit a phone's or a tablet's screen.

use crate::page::{EvidenceSource, Fit, Page, Signal, SignalKind};
use crate::text::quote;

/// A few pixels come of rounding, and nobody notices them.
const SLACK: u32 = 8;

pub(super) fn check(fit: &Fit, page: &Page) -> Vec<Signal> {
    // Nobody has designed a server's own error page.
    if page.status.is_some_and(|status| status >= 400) {
        return Vec::new();
    }
    let wide = (fit.width > fit.screen_width + SLACK).then(|| {
        let sizes = format!("the page is {} px wide, and the screen {} px", fit.width, fit.screen_width);
        Signal::on_page(SignalKind::WidePage, "the page is wider than the screen", &page.url)
            .backed_by(EvidenceSource::Page, sizes)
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
