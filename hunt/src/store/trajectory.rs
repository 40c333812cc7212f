//! The steps of an episode, with where each began and ended: what exploring and replaying both leave.

use std::collections::BTreeSet;
use std::sync::Arc;

use domgym_env::text::fold_address;
use domgym_env::{Label, MASK, Outcome, Record, Role, Signal, Step, View, Write, local_part};
use serde::{Deserialize, Serialize};

use crate::store::format::Steps;

pub type Trail = Vec<Footstep>;

/// A step that touched the page.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Footstep {
    pub record: Arc<Record>,
    /// The state that it was taken in.
    pub from: u32,
    pub to: Spot,
    /// Whether the app accepted a writing request.
    pub wrote: bool,
}

/// Where a step ended.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Spot {
    pub state: u32,
    /// Relative to the app's origin, unless it lies on another.
    pub url: String,
    /// False for the answer to a form, which no address brings back, and for a masked address. Also for an
    /// error page or a blank one: there the bug is that the app leads to it. And for a popup, which needs
    /// the page that opened it.
    pub can_be_visited: bool,
}

impl Spot {
    /// The start of an episode of the app at `start`.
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
        let answers_form = step.writes.iter().any(|write| write.route == path);
        next.can_be_visited &= match step.record.interaction.verb_name() {
            _ if next.url == self.url => self.can_be_visited,
            "back" => false,
            _ => !answers_form,
        };
        next
    }
}

pub fn records(trail: &[Footstep]) -> Steps {
    trail.iter().map(|step| step.record.clone()).collect()
}

/// The end of `trail`, from the last step that opened an address.
pub fn since_last_visit(trail: &[Footstep]) -> &[Footstep] {
    &trail[trail.iter().rposition(|step| step.record.is_visit()).unwrap_or(0)..]
}

/// Whether a step did anything to the page, and so belongs in a trail.
pub fn touched_page(record: &Record) -> bool {
    !matches!(record.outcome, Outcome::Pending | Outcome::Blocked)
}

/// Whether the step gave a field a value.
pub fn is_filling(record: &Record) -> bool {
    let is_choice = |role| matches!(role, Role::Checkbox | Role::Radio | Role::Option);
    match record.interaction.verb_name() {
        "click" => record.target().is_some_and(|target| is_choice(target.role)),
        verb => matches!(verb, "type" | "type_edge" | "select" | "upload" | "clear"),
    }
}

/// The routes of the writes that the app did not refuse, each once, with ids folded.
pub fn accepted_writes(step: &Step) -> Vec<String> {
    let accepted = step.writes.iter().filter(|write| write.status.is_none_or(|status| status < 400));
    let route = |write: &Write| format!("{} {}", write.method, fold_address(&write.route));
    accepted.map(route).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Whether the step opened an address of our choosing, and found that its page has gone.
pub fn found_page_gone(step: &Step) -> bool {
    step.record.is_visit() && step.observation.view.has(Label::ErrorPage)
}

/// The step's findings and suspicions, unless the explorer brought them on itself by an old address.
pub fn signals_of(step: &Step) -> impl Iterator<Item = &Signal> {
    step.signals.iter().chain(&step.suspicions).filter(|_| !found_page_gone(step))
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
            Spot::first("http://a/", &View { page, ..View::default() }).can_be_visited
        };
        assert!(can_be_visited("http://a/users/ann") && !can_be_visited("http://a/users/[secret]"));
    }
}
