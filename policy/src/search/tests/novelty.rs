use domgym_env::{Config, Interaction, Observation, Outcome, Page, Record, Role, Verb};
use proptest::prelude::*;
use serde_json::json;

use super::{page, seeded};
use crate::search::novelty::REPEAT_SCORE;
use crate::search::{ActionCounts, ActionKeys, Feedback};

/// The keys for clicking or typing into these controls of the page at `path`, in their order.
fn keys_at<const N: usize>(path: &str, controls: [serde_json::Value; N]) -> [ActionKeys; N] {
    let controls = controls.map(|control| serde_json::from_value(control).unwrap()).into();
    let Observation { view, .. } =
        Observation::of_page(Page { controls, ..page(path, &[]) }, None, &Config::default());
    std::array::from_fn(|index| {
        let control = &view.page.controls[index];
        let verb = if control.role == Role::Textbox { Verb::Type } else { Verb::Click };
        ActionKeys::of_control(&view, control, verb, "")
    })
}

fn link(name: &str, path: &str) -> serde_json::Value {
    json!({"role": "link", "name": name, "href": format!("http://a{path}")})
}

#[test]
fn a_link_that_every_page_has_decays_though_each_leads_to_another_address() {
    let mut counts = ActionCounts::default();
    let [history] = keys_at("/one", [link("History", "/one/history")]);
    counts.add_try(&history, false);
    let [history, talk] = keys_at("/two", [link("History", "/two/history"), link("Talk", "/two/talk")]);
    assert!(counts.score(&history) < 0.5 * counts.score(&talk));
}

#[test]
fn an_action_in_focus_goes_first_even_if_an_earlier_run_tried_it() {
    let mut counts = ActionCounts::default();
    let [changed, other] = keys_at("/", [link("Cart", "/cart/show"), link("Help", "/help/show")]);
    counts.add_try(&changed, false);
    counts.reset_for_next_run([changed.kind].into_iter());
    assert!(counts.score(&changed) < counts.score(&other));
    counts.focus.insert(changed.kind);
    assert!(counts.score(&changed) > 2.0 * counts.score(&other));
}

#[test]
fn a_filter_that_links_carry_along_makes_no_new_kind_of_page() {
    let [plain] = keys_at("/bills", [link("", "/people")]);
    let links = ["/people?year=2030", "/people?year=2031", "/bills?year=2030&sort=sum"];
    let [carried, chosen, sorted] = keys_at("/bills?year=2030", links.map(|path| link("", path)));
    assert_eq!((carried.kind == plain.kind, carried.variant == plain.variant), (true, false));
    assert_ne!(chosen.kind, plain.kind);
    assert_eq!(sorted.kind, ActionKeys::of_address("/bills?year=1&sort=a").kind);
}

#[test]
fn a_command_in_a_query_makes_another_kind_of_page_and_an_id_does_not() {
    let paths = ["/?id=a&do=edit", "/?id=b&do=edit", "/?id=a&do=move", "/?page=2", "/?page=3"];
    let [edit, other_edit, moving, second, third] =
        keys_at("/", paths.map(|path| link("", path))).map(|it| it.kind);
    assert_eq!((edit, second), (other_edit, third));
    assert_ne!(edit, moving);
}

#[test]
fn a_known_form_is_begun_again_for_another_route_only() {
    let form = |page: &str, route: &str| {
        let field = |name| json!({"role": "textbox", "name": name, "form": 0});
        let href = format!("http://a{route}");
        keys_at(
            page,
            [
                field("Name"),
                field("Note"),
                json!({"role": "button", "flags": ["submit"], "form": 0, "href": href}),
            ],
        )
    };
    let mut counts = ActionCounts::default();
    form("/tags", "/tags").iter().for_each(|keys| counts.add_try(keys, true));
    let is_new = |all: [ActionKeys; 3]| all.map(|keys| counts.score(&keys) > 0.5);
    assert_eq!(is_new(form("/units", "/units")), [true, false, false]);
    assert_eq!(is_new(form("/units", "/tags")), [false; 3]);
}

#[test]
fn other_languages_and_a_link_to_the_page_itself_come_last() {
    let links =
        [("Orders", "/orders?lang=en"), ("Home", "/?lang=en"), ("Deutsch", "/de"), ("ಕನ್ನಡ", "/?lang=kn")];
    let priors = keys_at("/?lang=en", links.map(|(name, path)| link(name, path))).map(|keys| keys.prior);
    assert_eq!(priors, [1.0, 0.25, 0.02, 0.02]);
}

#[test]
fn a_form_is_given_up_only_if_it_was_never_accepted() {
    let mut counts = ActionCounts::default();
    let record = Record {
        outcome: Outcome::Changed,
        ..Record::new(&Page::default(), &Interaction::Masked(Verb::Click))
    };
    let submit = |counts: &mut ActionCounts, button, refused| {
        let feedback =
            Feedback { keys: Some(ActionKeys::plain(button, 0)), hung_by: None, refused: Some(refused) };
        counts.add_step(&record, feedback, "/", &[], false, 1);
    };
    submit(&mut counts, 1, false);
    for _ in 0..8 {
        assert!(!counts.is_always_refused(2));
        submit(&mut counts, 1, true);
        submit(&mut counts, 2, true);
    }
    assert_eq!([1, 2].map(|button| counts.is_always_refused(button)), [false, true]);
}

/// Stored runs hold these, so neither the names nor the hashes may change.
#[test]
fn keys_are_stored_as_they_were_released() {
    let keys = keys_at("/", [link("History", "/one/history"), json!({"role": "button", "name": "Save"})]);
    let stored = [
        r#"{"subject":2247845862,"kind":2247845862,"variant":1217311270,"context":994240080,"place":812865493,"namesakes":3286067264,"is_furniture":false,"weight":1.0}"#,
        r#"{"subject":425780695,"kind":258433864,"variant":2733097067,"context":3484527144,"place":606185304,"is_furniture":true,"weight":1.0}"#,
    ];
    assert_eq!(keys.map(|keys| serde_json::to_string(&keys).unwrap()), stored);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_score_is_at_most_the_prior_and_a_tried_action_is_a_repeat(
        tries in prop::collection::vec((0..4usize, any::<bool>()), 0..40),
    ) {
        let button = |name| json!({"role": "button", "name": name});
        let all = keys_at("/", [link("A", "/bills/1"), link("A", "/bills/2"), button("Row 1"), button("Row 2")]);
        let mut counts = ActionCounts::default();
        for (index, is_novel) in tries {
            counts.add_try(&all[index], is_novel);
            prop_assert!(counts.score(&all[index]) <= REPEAT_SCORE);
            prop_assert!(all.iter().all(|keys| 0.0 < counts.score(keys) && counts.score(keys) <= keys.prior));
        }
    }
}
