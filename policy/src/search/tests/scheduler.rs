use domgym_env::{Config, Flag, Page, Surface};
use proptest::prelude::*;
use serde_json::json;

use super::{Run, control, only, page, seeded};
use crate::Source;

fn clicking(site: Vec<Page>) -> Run {
    Run::new(site, only(&["click"]), true, 1)
}

fn count(steps: &[String], part: &str) -> usize {
    steps.iter().filter(|step| step.contains(part)).count()
}

#[test]
fn the_policy_is_offered_only_what_is_least_tried() {
    let mut run = clicking(vec![page("/", &["one", "two", "three"])]);
    run.click(&["one"]);
    assert_eq!(run.offered(), ["click button \"two\"", "click button \"three\""]);
}

#[test]
fn after_a_novel_step_weaker_actions_are_offered_too() {
    let mut run = clicking(vec![page("/", &["one"])]);
    assert_eq!(run.offered(), ["wait", "click button \"one\""]);
    run.is_novel = false;
    assert_eq!(run.offered(), ["click button \"one\""]);
}

#[test]
fn a_loading_page_leaves_the_policy_free_for_three_steps() {
    let mut run = clicking(vec![Page { loading: true, ..page("/", &["one", "two"]) }]);
    run.click(&["one"]);
    assert_eq!([(); 4].map(|()| run.offered().len()), [3, 3, 3, 1]);
}

#[test]
fn an_action_that_froze_the_tab_is_never_offered_again() {
    let mut run = clicking(vec![page("/", &["freeze", "other"])]);
    run.policy.script = vec!["click button \"freeze\"".into()];
    assert_eq!(count(&run.explore(60), "freeze"), 1);
}

#[test]
fn a_button_that_posts_is_double_clicked_once_if_the_settings_allow_it() {
    for (verbs, expected) in [(&["click", "double_click"][..], 1), (&["click"], 0)] {
        let steps = Run::new(vec![page("/", &["post", "other"])], only(verbs), true, 1).explore(60);
        assert_eq!(
            (count(&steps, "double-click"), count(&steps, "double-click button \"post\"")),
            (expected, expected)
        );
    }
}

#[test]
fn gestures_are_made_unless_the_settings_rule_them_out() {
    let gestures = |config| {
        let surfaces = vec![Surface { rect: [0.0, 0.0, 400.0, 300.0], path: "canvas".into() }];
        let steps = Run::new(vec![Page { surfaces, ..page("/", &[]) }], config, true, 1).explore(40);
        (count(&steps, "press Control+z") == 1, count(&steps, "drag the pointer") == 1)
    };
    assert_eq!(gestures(Config::default()), (true, true));
    assert_eq!(gestures(Config { avoid: vec!["Export".into()], ..Config::default() }), (false, true));
    assert_eq!(gestures(only(&["click"])), (false, false));
}

#[test]
fn a_form_that_grows_without_end_is_submitted_after_eight_repeated_entries() {
    let fields = (0..20)
        .map(|row| json!({"role": "textbox", "name": format!("Row {row}"), "field": {"kind": "text"}}));
    let button = json!({"role": "button", "name": "Save", "flags": ["clicks", "submit"]});
    let controls: Vec<_> = fields.chain([button]).collect();
    let form: Page = serde_json::from_value(json!({"url": "http://a/", "controls": controls})).unwrap();
    assert!(form.controls[20].is(Flag::Submit));
    let mut run = Run::new(vec![form], only(&["click", "type"]), true, 1);
    for row in 0..9 {
        run.policy.script = vec![format!("type into textbox \"Row {row}\"")];
        assert_eq!(count(&run.explore(1), &format!("Row {row}")), 1);
    }
    assert_eq!(run.offered(), ["click button \"Save\""]);
}

#[test]
fn a_field_gets_a_valid_value_before_an_edge_value() {
    let form = Page { controls: vec![control("textbox", "Name")], ..page("/", &[]) };
    let mut run = Run::new(vec![form], only(&["type", "type_edge"]), true, 1);
    run.policy.script = vec!["type an edge value into textbox \"Name\"".into()];
    let mut steps = run.explore(5);
    steps.retain(|step| step != "wait");
    assert_eq!(
        steps[..2],
        ["type \"x\" into textbox \"Name\"", "type the edge value \"x\" into textbox \"Name\""]
    );
}

#[test]
fn without_the_search_the_policy_takes_every_step_under_the_whole_mask() {
    let site = vec![page("/", &["post", "freeze", "/other"]), page("/other", &["post", "freeze", "/"])];
    let mut run = Run::new(site, Config::default(), false, 1);
    let whole = run.scheduler.observation().actions().count();
    let steps = run.explore(200);
    assert!(run.log.iter().all(|(source, _)| *source == Source::Random));
    assert_eq!(run.policy.offered.iter().map(Vec::len).collect::<Vec<_>>(), [whole; 200]);
    assert!(count(&steps, "double-click") == 0 && count(&steps, "freeze") > 1);
    assert_eq!(run.graph.map().states.len(), 2);
}

proptest! {
    #![proptest_config(seeded())]

    /// The site is a tree with no way back up, in which page `n + 1` hangs from an earlier one.
    #[test]
    fn every_button_of_a_site_is_clicked_in_a_few_steps_each(
        parents in prop::collection::vec(any::<prop::sample::Index>(), 1..12),
        can_be_opened: bool,
        seed: u64,
    ) {
        let path = |number: usize| format!("/{}", char::from(b'g' + number as u8));
        let site = (0..=parents.len()).map(|number| {
            let children = (1..=parents.len()).filter(|child| parents[child - 1].index(*child) == number);
            let names: Vec<_> = children.map(path).chain([format!("do {}", path(number))]).collect();
            let names: Vec<_> = names.iter().map(String::as_str).collect();
            Page { is_popup: !can_be_opened, ..page(&path(number), &names) }
        });
        let mut run = Run::new(site.collect(), only(&["click"]), true, seed);
        run.explore(10 * (parents.len() + 1));
        let controls = run.graph.controls();
        prop_assert_eq!((controls.seen, controls.used), (2 * parents.len() + 1, 2 * parents.len() + 1));
    }
}
