//! Tells whether a page that was brought back is the one that was saved.
//!
//! It is stricter than a state, which ignores data: every text, value and link counts. Only times and the
//! app's port may differ.

use itertools::Itertools;
use regex::regex;
use serde::{Deserialize, Serialize};

use crate::page::{Control, Page};
use crate::text::quote;

/// How many characters of two texts an error shows, before and after the first that differs.
const BEFORE: usize = 30;
const AFTER: usize = 50;

/// What a page shows, part by part.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Outline(Vec<(String, String)>);

impl Outline {
    /// `origin` is the app's own. `mask` hides secrets, if the page still has them.
    pub fn of(page: &Page, origin: &str, mask: impl Fn(&mut String)) -> Self {
        let history = if page.can_go_back { "earlier pages" } else { "no earlier page" };
        let parts = [
            ("address", page.url.clone()),
            ("status", page.status.map(|status| status.to_string()).unwrap_or_default()),
            ("title", page.title.clone()),
            ("text", page.text.clone()),
            ("history", history.to_owned()),
            ("scroll position", page.scroll.top.to_string()),
            ("number of overlays", page.overlays.len().to_string()),
            ("number of controls", page.controls.len().to_string()),
        ];
        let controls = page.controls.iter().map(|control| ("control", describe(control)));
        let part = |(name, mut text): (&str, String)| {
            mask(&mut text);
            (name.to_owned(), without_times(&text.replace(origin, "")))
        };
        Self(parts.into_iter().chain(controls).map(part).collect())
    }

    /// The first way in which this differs from `saved`, in words.
    pub fn difference(&self, saved: &Self) -> Option<String> {
        let ((name, now), (_, then)) = self.0.iter().zip(&saved.0).find(|(now, then)| now != then)?;
        let shared = now.chars().zip(then.chars()).take_while(|(a, b)| a == b).count();
        let excerpt = |text: &str| {
            let excerpt: String =
                text.chars().take(shared + AFTER).skip(shared.saturating_sub(BEFORE)).collect();
            format!("{excerpt:?}")
        };
        Some(format!("the page's {name} has {}, where it had {}", excerpt(now), excerpt(then)))
    }
}

fn describe(control: &Control) -> String {
    let flags = control.flags.iter().map(|flag| flag.name()).format(" ");
    let options = control.options.iter().map(|option| &option.text).format(", ");
    let (role, link) = (control.role.name(), control.href.as_deref().unwrap_or_default());
    format!("{role} {} = {} ({flags}) {link}{options}", quote(&control.name), control.value)
}

/// `text` without ports of this machine, times of day, ages, short durations and timestamps.
fn without_times(text: &str) -> String {
    let text = regex!(r"(?:https?://)?(?:localhost|127\.0\.0\.1)(?::|%3A)[0-9]+").replace_all(text, "");
    let times = regex!(
        r"(?xi-u)
        [0-9]{1,2} (?: (?::|%3A) [0-9]{2} ){1,2} (?: [.,][0-9]+ )?
        | \b (?: (?:less\ than|about)\ )? (?: [0-9]+ (?:[.,][0-9]+)? \ ? | (?:an?|one|a\ few)\  )
          (?: (?:hours?|days?|weeks?|[hmd]) \ ago | (?:m?s|sec(?:ond)?s?|min(?:ute)?s?) (?:\ ago)? ) \b
        | \b (?: just\ now | moments\ ago ) \b
        | [0-9]{10,} (?: \.[0-9]+ )?"
    );
    times.replace_all(&text, "…").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn difference(now: &str, then: &str) -> Option<String> {
        let outline =
            |text: &str| Outline::of(&Page { text: text.into(), ..Page::default() }, "http://a:1", |_| ());
        outline(now).difference(&outline(then))
    }

    #[test]
    fn only_times_and_ports_may_differ() {
        for (now, then) in [
            ("Saved at 9:59:58.25", "Saved at 10:00:01.5"),
            ("Opened 2 minutes ago", "Opened just now"),
            ("Opened less than a minute ago by Ann", "Opened 3 hours ago by Ann"),
            ("Rendered in 12 ms", "Rendered in 0.4s"),
            ("/feed?t=1767225600123", "/feed?t=1767225699999"),
            ("Share http://127.0.0.1:4000/a", "Share http://a:1/a"),
        ] {
            assert_eq!(difference(now, then), None);
        }
        for (now, then) in
            [("Cart (1)", "Cart (2)"), ("3 days", "4 days"), ("2 shirts", "3 shirts"), ("é", "")]
        {
            assert!(difference(now, then).is_some(), "{now}");
        }
    }

    #[test]
    fn a_difference_is_shown_with_what_stands_around_it() {
        let text = |total| format!("{}Total: {total}", "Tea ".repeat(50));
        assert_eq!(
            difference(&text(7), &text(8)).unwrap(),
            r#"the page's text has "ea Tea Tea Tea Tea Tea Total: 7", where it had "ea Tea Tea Tea Tea Tea Total: 8""#
        );
    }
}
