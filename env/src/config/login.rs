//! How to log in.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::action::Interaction::{self, Keys, On, Select, Type};
use crate::action::{PageVerb, Verb};
use crate::locator::Locator;
use crate::steps::Instruction::{self, Interact, See};
use crate::steps::StepKeys;

/// A name and password for HTTP authentication. Both may hold `${VARIABLE}`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpAuth {
    /// The user's name.
    pub username: String,
    /// The password.
    pub password: String,
}

/// How to log in. It is done when an episode has no saved login to use, and whenever the login page comes back.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Login {
    /// The login page, in full or relative to the start page; the start page if left out.
    #[serde(default)]
    pub url: Option<String>,
    /// What to do there.
    pub steps: Vec<LoginStep>,
}

/// A step that a login can take, and that an exported test can take again: `click`, `hover`, `type`, `select`,
/// `press`, `enter` or `see`, with controls given by name alone. Only the text to type may hold `${VARIABLE}`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "StepKeys<IgnoredAny>")]
pub struct LoginStep(pub(crate) Instruction);

impl Login {
    /// The texts that its steps type.
    pub fn typed_texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.steps.iter_mut().filter_map(|step| match &mut step.0 {
            Interact(Interaction::Type(_, value)) => Some(&mut value.text),
            _ => None,
        })
    }
}

impl LoginStep {
    /// What it says to do.
    pub fn instruction(&self) -> &Instruction {
        &self.0
    }

    /// The secret whose time-based code it types, if it types one.
    pub fn totp_secret(&self) -> Option<&str> {
        match &self.0 {
            Interact(Interaction::Type(_, value)) if value.is_totp() => Some(&value.text),
            _ => None,
        }
    }
}

impl TryFrom<StepKeys<IgnoredAny>> for LoginStep {
    type Error = String;

    fn try_from(mut keys: StepKeys<IgnoredAny>) -> Result<Self, String> {
        let is_for_scenario = keys.has_scenario_keys();
        let is_narrowed =
            |it: &Locator| it.near.is_some() || it.role.is_some() || it.nth.is_some() || it.css.is_some();
        let refusal = match &keys.take_instructions()?[..] {
            [step] if step.locator().is_some_and(is_narrowed) => {
                "a login names a control by its name alone; `near`, `role`, `nth` and `css` are for scenarios"
            }
            [Interact(Interaction::Open(_))] => {
                "a login cannot have an `open` step; give its page in `login.url`"
            }
            [Interact(Interaction::On(_, verb))] if Verb::TOUCHES.contains(verb) => {
                "a login cannot have a `long_press`, `swipe` or `pinch` step"
            }
            [Interact(Interaction::Page(PageVerb::Back | PageVerb::Reload))] => {
                "a login cannot have a `go` step"
            }
            [
                step @ (See(_)
                | Interact(
                    On(_, Verb::Click | Verb::Hover | Verb::Enter) | Type(..) | Select(..) | Keys(..),
                )),
            ] if !is_for_scenario => return Ok(Self(step.clone())),
            _ => {
                "a login step must have exactly one of type, select, click, hover, press, enter and see, and no other key"
            }
        };
        Err(refusal.into())
    }
}

impl Serialize for LoginStep {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let name = self.0.locator().map(Locator::name);
        let (key, value) = match &self.0 {
            See(text) => ("see", json!(text)),
            Interact(Interaction::On(_, verb)) => (verb.name(), json!(name)),
            Interact(Interaction::Type(_, value)) => {
                let key = if value.is_totp() { "totp" } else { "text" };
                ("type", json!({"into": name, key: value.text}))
            }
            Interact(Interaction::Select(_, option)) => {
                ("select", json!({"from": name, "option": option.text}))
            }
            Interact(keys @ Interaction::Keys(..)) => ("press", json!({"key": keys.argument(), "in": name})),
            other => return Err(serde::ser::Error::custom(format!("a login cannot {other}"))),
        };
        // Stored settings have these keys in every step.
        let mut stored = json!({"type": null, "select": null, "click": null, "enter": null, "see": null});
        stored[key] = value;
        stored.serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::parse_yaml;

    #[test]
    fn a_step_is_stored_with_its_null_keys_and_read_back() {
        let stored = json!({"type": null, "select": null, "click": "1.10", "enter": null, "see": null});
        assert_eq!(json!(serde_json::from_value::<LoginStep>(stored.clone()).unwrap()), stored);
        let login: Login = parse_yaml(
            "steps: [{type: {into: A, text: 'a${1}b'}}, {select: {from: B, option: 1}}, {click: ''}, {hover: C}, \
             {press: Space}, {press: {key: Tab, in: A}}, {enter: A}, {see: Hello}]",
        )
        .unwrap();
        assert_eq!(serde_json::from_str::<Login>(&json!(login).to_string()).unwrap(), login);
    }

    #[test]
    fn what_only_a_scenario_can_do_is_refused_at_its_line() {
        for (step, cause) in [
            ("click: {name: Go, nth: 2}", "by its name alone"),
            ("open: /login", "`login.url`"),
            ("wait: 2s", "exactly one of"),
            ("not_see: Password", "exactly one of"),
            ("act: Log in", "exactly one of"),
            ("{click: Go, timeout: 1m}", "and no other key"),
            ("{click: Go, see: Hello}", "exactly one of"),
        ] {
            let error = parse_yaml::<Login>(&format!("steps:\n- see: A\n- {step}")).unwrap_err();
            assert!(error.starts_with("line 3: steps[1]: ") && error.contains(cause), "{error}");
        }
    }
}
