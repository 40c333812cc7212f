//! Pages written as JSON, and episodes over them with no browser.

use std::sync::Arc;

use domgym_env::{Action, Config, Observation, Outcome, Page, Record, Target};
use domgym_policy::{Decision, Error, Policy, Rules};
use serde_json::{Value, json};

/// A control in view. `flags` are parted by spaces; `form` and `overlay` among them put it in the first one.
pub fn control(role: &str, name: &str, flags: &str) -> Value {
    let mut control = json!({"role": role, "name": name, "rect": [10, 10, 80, 20], "path": "body/main"});
    let (places, mut flags): (Vec<_>, Vec<_>) =
        flags.split_whitespace().partition(|flag| matches!(*flag, "form" | "overlay"));
    flags.push("in_view");
    match role {
        "textbox" => control["field"] = json!({"kind": "text"}),
        "file" => control["field"] = json!({"kind": "file"}),
        "select" => {
            control["options"] = json!([{"text": "", "blank": true, "selected": true}, {"text": "Tea"}])
        }
        _ => flags.push("clicks"),
    }
    if role == "textbox" && !flags.contains(&"empty") {
        control["value"] = json!("text");
    }
    control["flags"] = json!(flags);
    places.into_iter().for_each(|place| control[place] = json!(0));
    control
}

pub fn page(controls: &[(&str, &str, &str)]) -> Page {
    let controls: Vec<_> = controls.iter().map(|(role, name, flags)| control(role, name, flags)).collect();
    serde_json::from_value(json!({"url": "http://localhost/shop", "controls": controls})).unwrap()
}

pub fn observe(page: Page) -> Observation {
    Observation::of_page(page, None, &Config::default())
}

/// The observation of `page` after `action` was taken in `before`.
pub fn after(before: &Observation, action: Action, outcome: Outcome, page: Page) -> Observation {
    let control = match action {
        Action::Slot(slot, _) => before.view.control(slot),
        Action::Page(_) => None,
    };
    let target = control.map(|control| Target {
        id: control.id,
        role: control.role,
        name: control.name.clone(),
        context: control.context.clone(),
        path: control.path.clone(),
        rect: control.rect,
        neighbours: Default::default(),
        unique: false,
    });
    let record = Record {
        interaction: match (action, target) {
            (Action::Page(verb), _) => domgym_env::Interaction::Page(verb),
            (Action::Slot(_, verb), Some(target)) => domgym_env::Interaction::On(target, verb),
            (Action::Slot(_, verb), None) => domgym_env::Interaction::Masked(verb),
        },
        description: before.view.describe(action),
        outcome,
        obstacle: None,
    };
    let mut observation = observe(page);
    observation.view.history = [Arc::new(record)].into_iter().chain(before.view.history.clone()).collect();
    observation.view.state_visits = before.view.state_visits + 1;
    observation
}

/// The decisions of `policy` on a page that stays as it is, where each action has `outcome`.
pub fn stay(policy: &mut dyn Policy, page: &Page, outcome: Outcome, steps: usize) -> Vec<Decision> {
    let mut observation = observe(page.clone());
    let step = |_| {
        let decision = policy.decide(&observation).unwrap();
        observation = after(&observation, decision.action, outcome, page.clone());
        decision
    };
    (0..steps).map(step).collect()
}

pub fn find(observation: &Observation, description: &str) -> Action {
    let found = observation.actions().find(|action| observation.view.describe(*action) == description);
    found.unwrap_or_else(|| panic!("the mask does not allow: {description}"))
}

pub fn load_rules(text: &str) -> Result<Rules, Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rules.yaml");
    std::fs::write(&path, text).unwrap();
    Rules::load(&path)
}
