//! The policies on small pages in real Chromium.

use axum::Router;
use axum::response::Html;
use axum::routing::get;
use domgym_env::{Config, Env, Page};
use domgym_policy::{DEFAULT_THRESHOLD, Hybrid, Policy, RulePolicy, Rules, Source};

use crate::onnx::Graph;
use crate::support::load_rules;

const EVERY_FIELD: &str = include_str!("../pages/every_field.html");

/// Runs the policy on `html` for `steps`, or until it reaches `/done`. Gives the last page, and who decided.
async fn explore(html: &'static str, policy: &mut dyn Policy, steps: usize) -> (Page, Vec<Source>) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let app = Router::new().route("/", get(Html(html))).route("/done", get(Html("Thank you")));
    let server = tokio::spawn(axum::serve(listener, app).into_future());

    let mut env = Env::new(Config { no_sandbox: true, ..Config::new(url) }).unwrap();
    let mut observation = env.reset(Some(1)).await.unwrap().observation;
    let mut sources = Vec::new();
    while sources.len() < steps && !observation.view.page.url.contains("/done") {
        let decision = policy.decide(&observation).unwrap();
        let step = env.step(decision.action).await.unwrap();
        println!("{} -> {}; {}", step.record.description, step.record.outcome.name(), decision.reason);
        sources.push(decision.source);
        observation = step.observation;
    }
    env.close().await;
    server.abort();
    (Page::clone(&observation.view.page), sources)
}

/// Its model knows nothing, so whatever gets through a form is the rules' doing.
fn hybrid() -> Hybrid {
    Hybrid::new(Rules::builtin(), Graph::default().load().unwrap(), DEFAULT_THRESHOLD, 1).unwrap()
}

#[tokio::test]
async fn a_banner_is_dismissed_and_every_kind_of_field_filled_with_no_step_wasted() {
    let (page, sources) = explore(EVERY_FIELD, &mut hybrid(), 20).await;
    assert!(page.url.contains("/done?") && page.url.ends_with("&adult=on&by=order"), "{}", page.url);
    assert_eq!(sources, [Source::Rule; 9]);
}

#[tokio::test]
async fn a_dialog_is_opened_and_a_refused_value_typed_anew() {
    let (page, sources) = explore(include_str!("../pages/refusal.html"), &mut hybrid(), 20).await;
    assert!(page.url.contains("/done?name="), "{}", page.url);
    assert_eq!(sources, [Source::Rule; 5]);
}

#[tokio::test]
async fn a_lone_field_is_committed_once_and_then_the_model_has_its_turn() {
    let html = include_str!("../pages/lone_field.html");
    let (page, _) = explore(html, &mut hybrid(), 2).await;
    assert!(page.text.contains("Noted."), "{}", page.text);
    let (_, sources) = explore(html, &mut hybrid(), 3).await;
    assert_eq!(sources, [Source::Rule, Source::Rule, Source::Model]);
}

#[tokio::test]
async fn a_users_rule_picks_the_option_that_it_names() {
    for drink in ["tea", "coffee"] {
        let rules = format!(
            "extends: default
rules: [{{name: drink, control: {{name: Drink}}, do: select, pick: {drink}, confidence: 1}}]"
        );
        let (page, _) = explore(EVERY_FIELD, &mut RulePolicy::new(load_rules(&rules).unwrap(), 1), 20).await;
        assert!(page.url.contains(&format!("&drink={drink}&")), "{}", page.url);
    }
}
