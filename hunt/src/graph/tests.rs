use domgym_env::{Config, Control, Observation, Page, Verb};

use super::*;
use crate::testing::clicks;

/// A worker's way through pages of buttons, with no browser.
#[derive(Default)]
struct Walk {
    graph: Graph,
    trail: Vec<Footstep>,
    here: Option<Observation>,
}

fn control(role: &str, name: &str) -> Control {
    serde_json::from_value(serde_json::json!({"role": role, "name": name, "flags": ["clicks"]})).unwrap()
}

fn page(path: &str, buttons: &[&str]) -> Page {
    let button = |name: &&str| control("button", name);
    Page { url: format!("http://a{path}"), controls: buttons.iter().map(button).collect(), ..Page::default() }
}

impl Walk {
    /// Arrives at `page`, by the button with this one-letter name unless it is the first.
    fn go(&mut self, by: &str, page: Page) -> u32 {
        let observation = Observation::of_page(page, None, &Config::default());
        let (view, spot) = (&observation.view, Spot::first("http://a/", &observation.view));
        if let Some(before) = &self.here {
            let button = before.view.page.controls.iter().find(|control| control.name == by).unwrap();
            self.graph.tries.note(&Offer::of_control(&before.view, button, Verb::Click, ""), true);
            let (record, from) = (clicks(by).remove(0), before.view.state);
            self.trail.push(Footstep { record, from, to: spot.clone(), wrote: false });
        }
        let found = self.graph.discover(view, &Offer::all(&observation));
        self.graph.arrive(&spot, found, 0, &self.trail, self.trail.len() as u64);
        self.here = Some(observation);
        spot.state
    }

    fn plan(&mut self) -> Option<Route> {
        self.graph.plan(self.here.as_ref().unwrap().view.state, REPEAT, 100, 100)
    }
}

fn told(route: &Route) -> Vec<&str> {
    route.legs.iter().flat_map(|leg| &leg.steps).map(|step| step.description.as_str()).collect()
}

/// Three pages in a ring, of which the second has a button left. The walk ends on the third.
fn ring(second: Page) -> Walk {
    let mut walk = Walk::default();
    walk.go("", page("/", &["a"]));
    for _ in 0..2 {
        walk.go("a", second.clone());
        walk.go("b", page("/end", &["c"]));
        walk.go("c", page("/", &["a"]));
    }
    walk.go("a", second);
    walk.go("b", page("/end", &["c"]));
    walk
}

#[test]
fn a_state_with_an_untried_action_is_opened_by_its_address_until_that_fails() {
    let mut walk = ring(page("/second", &["b", "untried"]));
    let by_address = walk.plan().unwrap();
    assert_eq!(told(&by_address), ["open /second"]);
    walk.graph.note_leg(&by_address.legs[0], false);
    assert_eq!(told(&walk.plan().unwrap()), ["c", "a"]);
}

#[test]
fn a_state_that_no_way_leads_to_any_more_is_reached_by_its_trail_and_at_last_given_up() {
    let mut walk = ring(page("/second", &["b", "untried"]));
    let mut restarts = Vec::new();
    while let Some(route) = walk.plan() {
        walk.graph.note_leg(route.legs.last().unwrap(), false);
        restarts.push(route.restart.map(|_| told(&route).concat()));
    }
    assert!(restarts.contains(&Some("a".into())) && restarts.len() <= 6, "{restarts:?}");
}

#[test]
fn nothing_returns_to_an_error_page_or_to_a_state_with_nothing_left() {
    assert!(ring(Page { status: Some(500), ..page("/second", &["b", "untried"]) }).plan().is_none());
    assert!(ring(page("/second", &["b"])).plan().is_none());
}

#[test]
fn a_later_run_keeps_the_states_and_tries_first_what_no_run_has() {
    let walk = ring(page("/second", &["b", "untried"]));
    let stored = serde_json::to_string(&walk.graph.bequeath()).unwrap();
    let mut later = Walk { graph: serde_json::from_str(&stored).unwrap(), ..Walk::default() };
    later.go("", page("/", &["a"]));
    assert_eq!(later.graph.reported().states.iter().map(|state| state.visits).collect::<Vec<_>>(), [1, 0, 0]);
    assert_eq!(
        later.graph.unreached().iter().map(|it| &it.description).collect::<Vec<_>>(),
        ["button \"untried\""]
    );
    assert_eq!(told(&later.plan().unwrap()), ["a"]);
}

#[test]
fn an_edge_value_waits_for_a_valid_one_and_a_hang_is_not_repeated() {
    let (view, mut tries) = (View::default(), Tries::default());
    let field = control("textbox", "Name");
    let [valid, edge] = [Verb::Type, Verb::TypeEdge].map(|verb| Offer::of_control(&view, &field, verb, ""));
    assert!(tries.bars(&edge) && !tries.bars(&valid));
    tries.note(&valid, false);
    assert!(tries.worth(&edge) > tries.worth(&valid));
    tries.note(&edge, false);
    tries.note_hang(edge.kind);
    assert!(tries.bars(&edge) && !tries.bars(&valid));
}
