//! Who decides: the threshold and the fallback.

use domgym_env::{Outcome, Page, Verb};
use domgym_policy::{DEFAULT_THRESHOLD, Decision, Error, Hybrid, Policy, Rules, Source};

use crate::onnx::Graph;
use crate::support::{observe, page, stay};

fn hybrid(graph: &Graph, threshold: f32) -> Hybrid {
    Hybrid::new(Rules::builtin(), graph.load().unwrap(), threshold, 1).unwrap()
}

fn decide(graph: &Graph, threshold: f32, page: Page) -> Decision {
    hybrid(graph, threshold).decide(&observe(page)).unwrap()
}

fn links() -> Page {
    page(&["Home", "Prices", "Team", "Jobs"].map(|name| ("link", name, "")))
}

#[test]
fn a_rule_acts_from_the_threshold_up_and_the_model_below() {
    let form = || page(&[("textbox", "Title", "form empty"), ("button", "Save", "form submit")]);
    let graph = Graph::default();
    let by_rule = decide(&graph, DEFAULT_THRESHOLD, form());
    assert_eq!(by_rule.source, Source::Rule);
    assert_eq!(decide(&graph, by_rule.confidence, form()).source, Source::Rule);

    let by_model = decide(&graph, by_rule.confidence + 0.01, form());
    assert_eq!(by_model.source, Source::Model);
    assert!(by_model.reason.contains("the best rule, begin-form, has 0.80"), "{}", by_model.reason);
}

#[test]
fn ordinary_navigation_is_left_to_the_model() {
    assert_eq!(decide(&Graph::default(), DEFAULT_THRESHOLD, links()).source, Source::Model);
    assert_eq!(decide(&Graph::default(), 0.0, links()).source, Source::Rule);
}

#[test]
fn a_model_that_fails_on_a_page_is_an_error() {
    let mut policy = hybrid(&Graph { brittle: true, ..Graph::default() }, DEFAULT_THRESHOLD);
    let error = policy.decide(&observe(links())).unwrap_err();
    assert!(matches!(&error, Error::Model { cause, .. } if cause.contains("failed to run")), "{error}");
}

#[test]
fn the_rules_take_over_where_the_model_rules_out_all_that_is_allowed() {
    let mut observation = observe(links());
    observation
        .mask
        .iter_mut()
        .skip(domgym_env::Layout::first().page_verbs.len())
        .for_each(|allowed| *allowed = 0);
    let graph = Graph { page_logit: f32::NEG_INFINITY, ..Graph::default() };
    let decision = hybrid(&graph, 1.0).decide(&observation).unwrap();
    assert!(decision.reason.ends_with("rules out every allowed action"), "{}", decision.reason);
}

#[test]
fn a_model_that_loops_is_overruled() {
    let mut policy = hybrid(&Graph::fond_of(Verb::Click), DEFAULT_THRESHOLD);
    let decisions = stay(&mut policy, &page(&[("button", "Toggle", "")]), Outcome::Changed, 3);
    assert_eq!([decisions[0].source, decisions[1].source], [Source::Model; 2]);
    assert_ne!(decisions[2].action, decisions[0].action);
    assert!(decisions[2].reason.ends_with("click button \"Toggle\", would loop"), "{}", decisions[2].reason);
}

#[test]
fn a_threshold_out_of_range_is_refused() {
    for threshold in [-0.1, 1.5, f32::NAN] {
        let made = Hybrid::new(Rules::builtin(), Graph::default().load().unwrap(), threshold, 1);
        assert!(matches!(made, Err(Error::Invalid(_))), "{threshold}");
    }
}
