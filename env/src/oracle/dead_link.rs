//! Dead links in apps whose router follows them, so that no document answers 404.

use std::sync::LazyLock;

use regex::{Regex, regex};

use crate::network::Exchange;
use crate::page::{EvidenceSource, Page, Signal, SignalKind};

/// Where a not-found view says what it is.
pub(super) const HEADINGS: &str = "h1, h2, h3, [role=heading]";
/// Libraries that fetch pages and parts of pages mark their requests with these.
const PAGE_HEADERS: [&str; 5] = ["hx-request", "turbo-frame", "x-inertia", "x-pjax", "x-up-version"];

/// A whole heading or title. One that only mentions 404, as a manual's does, is none.
static NOT_FOUND: LazyLock<Regex> = LazyLock::new(|| {
    let words = concat!(
        r"((this |the |that )?(page|route) )?(not found|(could not|couldn.t|cannot|can.t) be found)",
        r"|(this |the |that )?page (does not|doesn.t) exist|(we )?(could not|couldn.t|can.t) find (that|this|the) page",
        r"|页面(不存在|未找到|找不到)|找不到页面|seite nicht gefunden|page (introuvable|non trouvée)|página no encontrada"
    );
    Regex::new(&format!(
        r"(?i)^\W*((oops|whoops|sorry|error)\W*)*(404\W*(error\W*)?({words})?|{words})\W*(404\W*)?$"
    ))
    .expect("a fixed pattern")
});

/// The page that a step begins on, as far as following its links goes.
#[derive(Debug, Default)]
pub(super) struct Links {
    url: String,
    title: String,
    /// Each control's handle, name and address.
    controls: Vec<(u32, String, Option<String>)>,
}

impl Links {
    pub fn of(page: &Page) -> Self {
        let controls = page.controls.iter().map(|it| (it.handle, it.name.clone(), it.href.clone())).collect();
        Self { url: page.url.clone(), title: page.title.clone(), controls }
    }

    /// Whether a script's request stands in for following a link.
    pub fn is_followed_by(&self, exchange: &Exchange) -> bool {
        let asks_for_page = |(name, value): &(String, String)| {
            let name = name.to_ascii_lowercase();
            PAGE_HEADERS.contains(&name.as_str()) || (name == "accept" && value.starts_with("text/html"))
        };
        let mut addresses = self.controls.iter().filter_map(|(.., href)| href.as_ref());
        exchange.method == "GET"
            && (exchange.headers.iter().any(asks_for_page)
                || addresses.any(|href| href.split('#').next() == Some(&exchange.url)))
    }

    /// Whether the click on `handle` has led to a page whose headings are worth reading. A link that is
    /// named after the not-found view is meant to lead there.
    pub fn may_be_dead(&self, handle: u32, page: &Page) -> bool {
        let Some((_, name, href)) = self.controls.iter().find(|(of, ..)| *of == handle) else { return false };
        let path = href.as_deref().map(crate::address::local_part).unwrap_or_default();
        // A filter that finds nothing changes only the query. Some routers' links do too.
        let bare = |url: &str| url.split('?').next().map(str::to_owned);
        (if href.is_some() { page.url != self.url } else { bare(&page.url) != bare(&self.url) })
            && page.status.is_none_or(|status| status < 400)
            && (mentions_not_found(&page.title) || mentions_not_found(&page.text))
            && !mentions_not_found(name)
            && !mentions_not_found(path)
    }

    /// The signal for a link that has led to the app's not-found view, if it has.
    pub fn check(&self, handle: u32, page: &Page, headings: &[String]) -> Option<Signal> {
        // A view that sets no title keeps that of the one before.
        let title = page.title.split(['|', '·', '—', '–']).flat_map(|part| part.split(" - "));
        let title = title.filter(|_| page.title != self.title);
        // On the same path, a bare "Not found" is a list with nothing in it.
        let is_same_path = page.url.split('?').next() == self.url.split('?').next();
        let names_page =
            |text: &&str| !is_same_path || text.contains("404") || text.to_lowercase().contains("page");
        let candidates = headings.iter().take(3).map(String::as_str).chain(title);
        let said = candidates.filter(names_page).find(|it| NOT_FOUND.is_match(it))?;
        // Routers send all unknown addresses to one view, so the link's own tells two dead ones apart.
        let href = self.controls.iter().find(|(of, ..)| *of == handle).and_then(|(.., href)| href.as_ref());
        let address =
            href.filter(|href| href.starts_with("http") && !href.ends_with('#')).unwrap_or(&page.url);
        let mut signal = Signal::on_page(SignalKind::BrokenLink, "", address);
        signal.message = format!("{} shows the app's not-found view", signal.place);
        Some(signal.backed_by(EvidenceSource::Page, format!("{} says: {}", page.url, said.trim())))
    }
}

/// A loose test, which says whether the headings are worth asking for.
fn mentions_not_found(text: &str) -> bool {
    regex!(r"(?i)404|not.?found|be found|t exist|t find|页面|nicht gefunden|trouv|no encontrada")
        .is_match(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_not_found_view_says_so_and_nothing_else() {
        for heading in [
            "404",
            "404 Not Found",
            "Oops! Page not found.",
            "Error 404: this page doesn’t exist",
            "页面不存在",
        ] {
            assert!(NOT_FOUND.is_match(heading) && mentions_not_found(heading), "{heading}");
        }
        for heading in
            ["Handling 404 errors", "No results found", "Order 404", "4040", "Lost and not found yet"]
        {
            assert!(!NOT_FOUND.is_match(heading), "{heading}");
        }
    }
}
