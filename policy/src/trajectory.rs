//! The steps of an episode, with where each began and ended.

use std::sync::Arc;

use domgym_env::{Label, MASK, Outcome, PageVerb, Record, Role, Step, Verb, View, local_part};
use serde::{Deserialize, Serialize};

/// A step that [touched the page](touched_page).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Transition {
    /// What was done.
    pub record: Arc<Record>,
    /// The state that it was taken in.
    pub from: u32,
    /// Where it ended.
    pub to: Location,
    /// Whether the app accepted a writing request.
    pub wrote: bool,
}

/// A state, and the address at which it showed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Location {
    /// See [`View::state`].
    pub state: u32,
    /// Relative to the app's origin, unless it lies on another.
    pub url: String,
    /// False for the answer to a form, which no address brings back, and for a masked address. Also for an
    /// error page or a blank one: there the bug is that the app leads to it. And for a popup, which needs
    /// the page that opened it.
    pub can_be_visited: bool,
}

impl Location {
    /// Where an episode of the app at `start` begins.
    pub fn first(start: &str, view: &View) -> Self {
        let url = &view.page.url;
        let is_blank = view.page.controls.is_empty() && view.page.text.is_empty();
        let can_be_visited = !view.has(Label::ErrorPage)
            && !is_blank
            && !view.page.is_popup
            && !url.contains(MASK)
            && (url.starts_with("http") || url.starts_with("file"));
        Self { state: view.state, url: relative(start, url).to_owned(), can_be_visited }
    }

    /// Where `step` has led from here.
    pub fn after(&self, start: &str, step: &Step) -> Self {
        let mut next = Self::first(start, &step.observation.view);
        let path = next.url.split(['?', '#']).next().unwrap_or_default();
        let may_answer_form =
            step.record.interaction.is(PageVerb::Back) || step.writes.iter().any(|write| write.route == path);
        next.can_be_visited &= if next.url == self.url { self.can_be_visited } else { !may_answer_form };
        next
    }
}

/// Whether a step did anything to the page, and so belongs in a trajectory.
pub fn touched_page(record: &Record) -> bool {
    !matches!(record.outcome, Outcome::Pending | Outcome::Blocked)
}

/// Whether a step gave a field a value.
pub fn is_filling(record: &Record) -> bool {
    let is_choice = |role| matches!(role, Role::Checkbox | Role::Radio | Role::Option);
    match record.interaction.verb() {
        Some(Verb::Click) => record.target().is_some_and(|target| is_choice(target.role)),
        verb => matches!(verb, Some(Verb::Type | Verb::TypeEdge | Verb::Select | Verb::Upload | Verb::Clear)),
    }
}

/// `url` without its origin, if that is the origin of `start`.
fn relative<'a>(start: &str, url: &'a str) -> &'a str {
    let origin = &start[..start.len() - local_part(start).len()];
    // Two slashes would be read as the start of a host.
    url.strip_prefix(origin).filter(|rest| rest.starts_with('/') && !rest.starts_with("//")).unwrap_or(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_apps_own_origin_is_left_out_of_an_address() {
        let start = "http://localhost:80/shop";
        assert_eq!(relative(start, "http://localhost:80/a?b#c"), "/a?b#c");
        for url in ["http://localhost:8080/a", "https://localhost:80/a", "http://localhost:80//b/a"] {
            assert_eq!(relative(start, url), url);
        }
    }

    #[test]
    fn a_masked_address_cannot_be_visited() {
        let can_be_visited = |url: &str| {
            let page =
                Arc::new(domgym_env::Page { url: url.into(), text: "Ann".into(), ..Default::default() });
            Location::first("http://a/", &View { page, ..View::default() }).can_be_visited
        };
        assert!(can_be_visited("http://a/users/ann") && !can_be_visited("http://a/users/[secret]"));
    }
}
