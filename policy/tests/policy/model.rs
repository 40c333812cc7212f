//! Loading and running models on the real ONNX Runtime.

use std::process::Command;

use domgym_env::{Action, Observation, PageVerb, Verb, layout};
use domgym_policy::{Error, Model, ModelPolicy, Policy, Source, probe_runtime};
use ndarray::s;

use crate::onnx::{Graph, load_bytes};
use crate::support::{observe, page};

fn logits(model: &mut Model, observation: &Observation) -> Vec<f32> {
    model.logits(observation.elements.view(), observation.page.view(), observation.history.view()).unwrap()
}

fn two_buttons() -> Observation {
    observe(page(&[("button", "One", ""), ("button", "Two", "")]))
}

#[test]
fn logits_come_in_the_order_of_actions_and_padding_gets_none() {
    let verb_logits = (0..domgym_env::Layout::first().verbs.len()).map(|verb| verb as f32).collect();
    let mut model = Graph { verb_logits, page_logit: -3.0, ..Graph::default() }.load().unwrap();
    let observation = two_buttons();
    let logits = logits(&mut model, &observation);
    assert_eq!(logits.len(), observation.mask.len());
    assert_eq!(logits[Action::Page(PageVerb::Back).index()], -3.0);
    assert_eq!(logits[Action::Slot(1, Verb::Hover).index()], Verb::Hover as usize as f32);
    assert!(logits[Action::count(2)..].iter().all(|logit| *logit == f32::NEG_INFINITY));
}

#[test]
fn the_shipped_model_scores_every_allowed_action_even_on_an_empty_page() {
    let mut model = Model::load("explorer").unwrap();
    for observation in [two_buttons(), observe(page(&[]))] {
        let logits = logits(&mut model, &observation);
        assert!(observation.actions().all(|action| logits[action.index()].is_finite()));
    }
}

#[test]
fn draws_follow_the_logits_and_the_seed() {
    let observation = two_buttons();
    let draws = |seed| {
        let mut policy = ModelPolicy::new(Graph::fond_of(Verb::Click).load().unwrap(), seed);
        (0..40).map(|_| policy.decide(&observation).unwrap()).collect::<Vec<_>>()
    };
    for decision in draws(1) {
        assert!(matches!(decision.action, Action::Slot(_, Verb::Click)));
        assert_eq!((decision.source, decision.confidence), (Source::Model, 0.5));
    }
    assert_eq!(draws(1), draws(1));
    assert_ne!(draws(1), draws(2));
}

#[test]
fn a_model_that_does_not_fit_is_refused_with_the_cause() {
    let columns = layout::element_columns().len();
    let sound = Graph::default;
    let cases = [
        (Model::load("explorre"), "is neither a file nor the name of a shipped model".to_owned()),
        (Model::load(env!("CARGO_MANIFEST_DIR")), "cannot be read".into()),
        (load_bytes(b""), "is an empty file".into()),
        (load_bytes(b"version https://git-lfs\noid sha256:4d7a"), "is not an ONNX file".into()),
        (Graph { layout: None, ..sound() }.load(), "its metadata has no `domgym.layout`".into()),
        (
            Graph { layout: Some("999".into()), ..sound() }.load(),
            "made for observation layout \"999\"".into(),
        ),
        (Graph { page_logit: f32::NAN, ..sound() }.load(), "not finite".into()),
        (Graph { history_name: "past", ..sound() }.load(), "has an input `past`".into()),
        (Graph { element_columns: 7, ..sound() }.load(), format!("[any, any, 7], but [any, any, {columns}]")),
        (Graph { rows: Some(32), ..sound() }.load(), format!("`elements` of shape [any, 32, {columns}]")),
        (
            Graph { verb_logits: vec![0.0], ..sound() }.load(),
            format!("page with {} actions", Action::count(1)),
        ),
    ];
    for (loaded, cause) in cases {
        let error = loaded.unwrap_err();
        assert!(
            matches!(error, Error::Model { .. }) && error.is_usage() && error.hint().is_some(),
            "{error}"
        );
        assert!(error.to_string().contains(&cause), "{error}");
    }
}

#[test]
fn arrays_and_masks_of_the_wrong_shape_are_refused() {
    let Observation { elements, page, history, mask, .. } = two_buttons();
    let mask = mask.to_vec();
    let mut policy = ModelPolicy::new(Graph::default().load().unwrap(), 1);
    let (elements, page, history) = (elements.view(), page.view(), history.view());
    let results = [
        (policy.act(elements.slice(s![.., ..3]), page, history, &mask, true), "`elements` has the shape"),
        (policy.act(elements.slice(s![..0, ..]), page, history, &mask, true), "`elements` has the shape"),
        (policy.act(elements, page.slice(s![1..]), history, &mask, true), "`page` has the shape"),
        (policy.act(elements, page, history.t(), &mask, true), "`history` has the shape"),
        (policy.act(elements, page, history, &mask[1..], true), "the mask has"),
        (policy.act(elements, page, history, &vec![0; mask.len()], true), "the mask allows no action"),
    ];
    for (result, cause) in results {
        assert!(matches!(&result, Err(Error::Invalid(message)) if message.contains(cause)), "{result:?}");
    }
}

/// A process loads one runtime, so this test runs itself again in others, each given a wrong library.
#[test]
fn a_missing_runtime_is_an_error() {
    const CAUSE: &str = "DOMGYM_TEST_RUNTIME_CAUSE";
    if let Ok(cause) = std::env::var(CAUSE) {
        for error in [probe_runtime().unwrap_err(), Model::load("explorer").unwrap_err()] {
            assert!(matches!(error, Error::Runtime { .. }) && !error.is_usage(), "{error}");
            assert!(error.to_string().contains(&cause), "{error}");
        }
        return;
    }
    assert!(probe_runtime().unwrap().version.starts_with("1."));
    let not_a_library = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    for (path, cause) in
        [("/nowhere/libonnxruntime.so", "there is no such file"), (not_a_library, "Cargo.toml: ")]
    {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", "model::a_missing_runtime_is_an_error"]);
        let output = command.env("ORT_DYLIB_PATH", path).env(CAUSE, cause).output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && report.contains("1 passed"), "{report}");
    }
}
