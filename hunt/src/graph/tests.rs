use domgym_env::{Config, Control, Observation, Page, Verb};
use serde_json::json;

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
    serde_json::from_value(json!({"role": role, "name": name, "flags": ["clicks"]})).unwrap()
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

/// The offers to click or type into these controls of the page at `path`, in their order.
fn offers_at<const N: usize>(path: &str, controls: [serde_json::Value; N]) -> [Offer; N] {
    let controls = controls.map(|control| serde_json::from_value(control).unwrap()).into();
    let Observation { view, .. } =
        Observation::of_page(Page { controls, ..page(path, &[]) }, None, &Config::default());
    std::array::from_fn(|index| {
        let control = &view.page.controls[index];
        let verb = if control.role == Role::Textbox { Verb::Type } else { Verb::Click };
        Offer::of_control(&view, control, verb, "")
    })
}

fn link(name: &str, path: &str) -> serde_json::Value {
    json!({"role": "link", "name": name, "href": format!("http://a{path}")})
}

#[test]
fn a_link_that_every_page_has_fades_though_each_leads_to_another_address() {
    let mut tries = Tries::default();
    let [history] = offers_at("/one", [link("History", "/one/history")]);
    tries.note(&history, false);
    let [history, talk] = offers_at("/two", [link("History", "/two/history"), link("Talk", "/two/talk")]);
    assert!(tries.worth(&history) < 0.5 * tries.worth(&talk));
}

#[test]
fn a_filter_that_links_carry_along_makes_no_new_kind_of_page() {
    let [plain] = offers_at("/bills", [link("", "/people")]);
    let links = ["/people?year=2030", "/people?year=2031", "/bills?year=2030&sort=sum"];
    let [carried, chosen, sorted] = offers_at("/bills?year=2030", links.map(|path| link("", path)));
    assert_eq!((carried.kind == plain.kind, carried.variant == plain.variant), (true, false));
    assert_ne!(chosen.kind, plain.kind);
    assert_eq!(sorted.kind, Offer::of_address("/bills?year=1&sort=a").kind);
}

#[test]
fn a_form_is_hopeless_only_if_it_was_never_accepted() {
    let mut tries = Tries::default();
    tries.note_sending(1, false);
    for _ in 0..8 {
        assert!(!tries.is_hopeless(2));
        tries.note_sending(1, true);
        tries.note_sending(2, true);
    }
    assert_eq!([1, 2].map(|button| tries.is_hopeless(button)), [false, true]);
}

#[test]
fn a_command_in_a_query_makes_another_kind_of_page_and_an_id_does_not() {
    let paths = ["/?id=a&do=edit", "/?id=b&do=edit", "/?id=a&do=move", "/?page=2", "/?page=3"];
    let [edit, other_edit, moving, second, third] =
        offers_at("/", paths.map(|path| link("", path))).map(|it| it.kind);
    assert_eq!((edit, second), (other_edit, third));
    assert_ne!(edit, moving);
}

#[test]
fn a_known_form_is_begun_again_for_another_route_only() {
    let form = |page: &str, route: &str| {
        let field = |name| json!({"role": "textbox", "name": name, "form": 0});
        let href = format!("http://a{route}");
        offers_at(
            page,
            [
                field("Name"),
                field("Note"),
                json!({"role": "button", "flags": ["submit"], "form": 0, "href": href}),
            ],
        )
    };
    let mut tries = Tries::default();
    form("/tags", "/tags").iter().for_each(|offer| tries.note(offer, true));
    let is_new = |offers: [Offer; 3]| offers.map(|offer| tries.worth(&offer) > 0.5);
    assert_eq!(is_new(form("/units", "/units")), [true, false, false]);
    assert_eq!(is_new(form("/units", "/tags")), [false; 3]);
}

#[test]
fn other_languages_and_a_link_to_the_page_itself_come_last() {
    let links =
        [("Orders", "/orders?lang=en"), ("Home", "/?lang=en"), ("Deutsch", "/de"), ("ಕನ್ನಡ", "/?lang=kn")];
    let weights =
        offers_at("/?lang=en", links.map(|(name, path)| link(name, path))).map(|offer| offer.weight);
    assert_eq!(weights, [1.0, 0.25, 0.02, 0.02]);
}
