//! What the built-in rules do on pages given as data, and how rules learn.

use domgym_env::{Action, Flag, Outcome, Overlay, Page, PageVerb, Verb};
use domgym_policy::{DEFAULT_THRESHOLD, Policy, RulePolicy, Rules, Source};

use crate::support::{after, find, load_rules, observe, page, stay};

/// Asserts the sure decisions that the rules make in a row, on a page where entries stick and no more.
#[track_caller]
fn check(mut page: Page, expected: &[&str]) {
    let mut policy = RulePolicy::new(Rules::builtin(), 1);
    let mut observation = observe(page.clone());
    let mut taken = Vec::new();
    while taken.len() < expected.len().max(1) {
        let decision = policy.decide(&observation).unwrap();
        if decision.source != Source::Rule || decision.confidence < DEFAULT_THRESHOLD {
            break;
        }
        taken.push(observation.view.describe(decision.action));
        if let Action::Slot(slot, _) = decision.action {
            let name = &observation.view.control(slot).unwrap().name;
            let control = page.controls.iter_mut().find(|control| control.name == *name).unwrap();
            control.flags.set(Flag::Checked, control.is(Flag::Empty) && control.field.is_none());
            control.flags.set(Flag::Empty, false);
            control.value = "text".into();
        }
        observation = after(&observation, decision.action, Outcome::Changed, page.clone());
    }
    assert_eq!(taken, expected);
}

fn overlaid(text: &str, invited: bool, controls: &[(&str, &str, &str)]) -> Page {
    Page {
        overlays: vec![Overlay { text: text.into(), modal: true, invited, ..Default::default() }],
        ..page(controls)
    }
}

#[test]
fn an_uninvited_overlay_is_dismissed() {
    let offer =
        [("textbox", "Email", "overlay empty"), ("button", "Join", "overlay"), ("button", "×", "overlay")];
    check(overlaid("Get our letter", false, &offer), &[r#"click button "×""#]);
    let cookies =
        [("button", "Accept cookie settings", "overlay"), ("button", "Accept all cookies", "overlay")];
    check(overlaid("We use cookies", false, &cookies), &[r#"click button "Accept all cookies""#]);
    let notice = [("button", "立即领取", "overlay"), ("button", "我知道了", "overlay")];
    check(overlaid("新人礼包", false, &notice), &[r#"click button "我知道了""#]);
    check(
        overlaid("News", false, &[("button", "Wow", "overlay")]),
        &["press Escape", r#"click button "Wow""#],
    );
}

#[test]
fn a_dialog_that_the_agent_opened_is_explored() {
    let dialog =
        [("button", "Close", "overlay"), ("textbox", "Name", "overlay empty"), ("button", "OK", "overlay")];
    check(overlaid("Rename", true, &dialog), &[r#"type into textbox "Name""#, r#"click button "OK""#]);
}

#[test]
fn error_pages_and_dead_ends_are_left() {
    check(Page { status: Some(500), can_go_back: true, ..page(&[("link", "Home", "")]) }, &["go back"]);
    check(Page { can_go_back: true, ..page(&[]) }, &["go back"]);
    check(Page { can_go_back: true, loading: true, ..page(&[]) }, &["wait"]);
}

#[test]
fn waiting_is_bounded() {
    let spinning = Page { loading: true, ..page(&[("link", "Home", ""), ("link", "Team", "")]) };
    let decisions = stay(&mut RulePolicy::new(Rules::builtin(), 1), &spinning, Outcome::NoEffect, 40);
    let waits: Vec<_> = decisions.iter().map(|decision| decision.reason.starts_with("wait-while")).collect();
    assert_eq!(waits, [vec![true; 4], vec![false; 36]].concat());
}

#[test]
fn a_form_that_requires_nothing_is_filled_and_committed_not_previewed() {
    let form = page(&[
        ("textbox", "Subject", "form empty"),
        ("textbox", "Details", "form empty multiline"),
        ("button", "Preview", "form submit"),
        ("button", "Cancel", "form submit"),
        ("button", "Send and write another", "form submit"),
        ("button", "Send message", "form submit"),
    ]);
    check(
        form,
        &[
            r#"type into textbox "Subject""#,
            r#"type into textbox "Details""#,
            r#"click button "Send message""#,
        ],
    );
}

#[test]
fn a_chinese_form_with_no_form_element_is_finished() {
    let form = page(&[
        ("textbox", "姓名", "empty"),
        ("checkbox", "订阅新闻", "empty"),
        ("checkbox", "我同意服务条款", "empty"),
        ("button", "重置", ""),
        ("button", "提交订单", ""),
    ]);
    check(
        form,
        &[r#"type into textbox "姓名""#, r#"click checkbox "我同意服务条款""#, r#"click button "提交订单""#],
    );
}

#[test]
fn a_lone_field_is_committed_with_enter() {
    let list =
        page(&[("textbox", "Task", "empty"), ("checkbox", "Milk", "empty"), ("button", "Clear done", "")]);
    check(list, &[r#"type into textbox "Task""#, r#"press Enter in textbox "Task""#]);
}

#[test]
fn search_boxes_and_navigation_are_below_the_threshold() {
    check(
        page(&[("textbox", "Search", "form empty"), ("button", "Go", "form submit"), ("link", "Team", "")]),
        &[],
    );
    check(page(&[("link", "Read what is new in this release", ""), ("button", "Sort", "")]), &[]);
    check(page(&[("link", "Team", ""), ("link", "New invoice", "")]), &[r#"click link "New invoice""#]);
}

#[test]
fn a_form_that_another_began_is_finished() {
    let search = page(&[("textbox", "Search", "form"), ("button", "Go", "form submit")]);
    let mut policy = RulePolicy::new(Rules::builtin(), 1);
    let first = observe(search.clone());
    policy.decide(&first).unwrap();
    let second = after(&first, Action::Slot(0, Verb::TypeEdge), Outcome::Changed, search);
    assert_eq!(policy.decide(&second).unwrap().action, find(&second, r#"click button "Go""#));
}

#[test]
fn a_form_that_drops_or_refuses_every_value_is_given_up() {
    let rules = load_rules("extends: default\ndisable: [try-field, try-edge-value]").unwrap();
    let cases: [(_, &[_]); 2] = [
        ("form empty", &["begin-form", "submit-form"]),
        (
            "form empty required invalid",
            &["begin-form", "submit-form", "retype-refused-field", "submit-form"],
        ),
    ];
    for (flags, expected) in cases {
        let form = page(&[("textbox", "Code", flags), ("button", "Save", "form submit")]);
        let decisions = stay(&mut RulePolicy::new(rules.clone(), 1), &form, Outcome::Changed, 30);
        let names: Vec<_> =
            decisions.iter().filter_map(|decision| decision.reason.split(':').next()).collect();
        assert_eq!(names[..expected.len()], *expected);
        let rest = &names[expected.len()..];
        assert!(!rest.contains(&"begin-form") && !rest.contains(&"retype-refused-field"), "{names:?}");
    }
}

#[test]
fn an_optional_field_that_is_always_refused_is_cleared_in_the_end() {
    let form = page(&[
        ("textbox", "Name", "form empty"),
        ("textbox", "Site", "form invalid"),
        ("button", "Save", "form submit"),
    ]);
    let decisions = stay(&mut RulePolicy::new(Rules::builtin(), 1), &form, Outcome::Changed, 12);
    let cleared = decisions.iter().position(|decision| decision.action == Action::Slot(1, Verb::Clear));
    assert_eq!(decisions[cleared.unwrap() + 1].action, Action::Slot(2, Verb::Click));
}

#[test]
fn a_form_is_new_only_if_half_of_its_fields_are() {
    let form = |names: [&str; 3]| {
        let fields = names.map(|name| ("textbox", name, "form empty"));
        page(&[&fields[..], &[("button", "Save", "form submit")]].concat())
    };
    for (names, is_new) in [(["Heading", "Body", "Tags"], false), (["City", "Street", "Tags"], true)] {
        let mut policy = RulePolicy::new(Rules::builtin(), 1);
        let first = observe(form(["Title", "Body", "Tags"]));
        policy.decide(&first).unwrap();
        let second = after(&first, Action::Slot(3, Verb::Click), Outcome::Navigated, form(names));
        assert_eq!(policy.decide(&second).unwrap().reason.starts_with("begin-form"), is_new, "{names:?}");
    }
}

#[test]
fn a_field_is_followed_when_filling_it_changes_its_label() {
    let mut policy = RulePolicy::new(Rules::builtin(), 1);
    let first = observe(page(&[("textbox", "Add a tag", "empty")]));
    let action = policy.decide(&first).unwrap().action;
    let second = after(&first, action, Outcome::Changed, page(&[("textbox", "No matches", "focused")]));
    assert_eq!(policy.decide(&second).unwrap().action, Action::Slot(0, Verb::Enter));
}

const EAGER: &str = "rules: [{name: eager, control: {role: button}, do: click, confidence: 1}]";

fn many_buttons() -> Page {
    page(&["A", "B", "C", "D", "E", "F"].map(|name| ("button", name, "")))
}

#[test]
fn confidence_is_the_base_times_the_closeness_of_the_match() {
    let rules = load_rules("rules: [{name: pay, control: {name: pay}, do: click, confidence: 0.5}]").unwrap();
    let decision = RulePolicy::new(rules, 1).decide(&observe(page(&[("button", "Quick pay", "")]))).unwrap();
    assert!((decision.confidence - 0.4).abs() < 1e-6);
    assert_eq!(decision.reason, r#"pay: click button "Quick pay" (base 0.50 x match 0.80 x success 1.00)"#);
}

#[test]
fn a_rule_that_fails_sinks_and_slowly_recovers() {
    let mut policy = RulePolicy::new(load_rules(EAGER).unwrap(), 1);
    let failing = stay(&mut policy, &many_buttons(), Outcome::NoEffect, 5);
    assert!(failing.windows(2).all(|pair| pair[1].confidence < pair[0].confidence));
    assert!(failing[4].confidence < DEFAULT_THRESHOLD);

    let mut rest = |steps| {
        stay(&mut policy, &page(&[("link", "Home", "")]), Outcome::Changed, steps);
        policy.decide(&observe(many_buttons())).unwrap().confidence
    };
    assert!(rest(5) < DEFAULT_THRESHOLD);
    assert!(rest(100) > 0.9);
}

#[test]
fn an_outcome_counts_once_and_only_for_the_action_decided() {
    let mut policy = RulePolicy::new(load_rules(EAGER).unwrap(), 1);
    let first = observe(many_buttons());
    policy.decide(&first).unwrap();
    let overruled = after(&first, Action::Page(PageVerb::Wait), Outcome::NoEffect, many_buttons());
    let decision = policy.decide(&overruled).unwrap();
    assert_eq!(decision.confidence, 1.0);

    let failed = after(&overruled, decision.action, Outcome::NoEffect, many_buttons());
    let confidences = [(); 3].map(|()| policy.decide(&failed).unwrap().confidence);
    assert_eq!(confidences, [0.8; 3]);
}

#[test]
fn a_rule_that_loops_gives_way_to_chance() {
    let mut policy = RulePolicy::new(load_rules(EAGER).unwrap(), 1);
    let decisions = stay(&mut policy, &page(&[("button", "Toggle", "")]), Outcome::Changed, 3);
    assert_eq!(
        decisions.iter().map(|decision| <&str>::from(decision.source)).collect::<Vec<_>>(),
        ["rule", "rule", "random"]
    );
    assert_ne!(decisions[2].action, decisions[0].action);
}
