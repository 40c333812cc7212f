//! The user's own skills: scenarios with parameters, run in the shared browser.

use std::sync::Arc;
use std::time::Duration;

use domgym_env::text::quote;
use schemars::json_schema;
use serde_json::{Value, json};

use super::context::{Browser, SkillContext};
use super::manifest::Skill;
use super::reply::{Failure, Reply, Result};
use super::verify::Checked;
use crate::assertions::Verdict;
use crate::error::Error;
use crate::scenario::{RunResult, Scenario, ScenarioRun};
use crate::schema::schema_of;

const LIMIT: Duration = Duration::from_secs(900);

/// The skill that `scenario` defines, beside the `others`.
pub fn skill_of(scenario: &Scenario, others: &[Skill]) -> Result<Skill, Error> {
    let invalid = |cause: &str| Err(Error::usage(format!("{}: {cause}", scenario.path.display())));
    let (name, keys) = (&scenario.name, &scenario.keys);
    if !(1..=64).contains(&name.len()) || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    {
        return invalid("a skill's `name` has up to 64 letters, digits, _ and -");
    }
    if others.iter().any(|skill| skill.name == *name) {
        return invalid(&format!("there is a skill `{name}` already"));
    }
    if keys.login == Some(false) {
        return invalid("a skill is played in the shared browser, so it cannot have `login: false`");
    }
    let Some(description) = keys.description.clone().filter(|_| scenario.data.rows.is_empty()) else {
        return invalid("a skill needs a `description`, and has `parameters` in place of `data`");
    };
    // The parameters are known only now, so no type can give their schema.
    let property = |(name, about)| (name, json_schema!({"type": "string", "description": about}).to_value());
    let properties: Value = keys.parameters.iter().map(property).collect();
    let required: Vec<_> = keys.parameters.names().collect();
    let parameters = json_schema!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
    Ok(Skill {
        name: name.clone(),
        description,
        use_when: keys.use_when.clone().unwrap_or_default(),
        avoid_when: keys.avoid_when.clone().unwrap_or_default(),
        parameters: parameters.to_value(),
        result: schema_of::<Reply<Checked>>(),
        limit: LIMIT,
        only_reads: false,
    })
}

impl SkillContext {
    pub async fn run_custom(&mut self, mut scenario: Scenario, arguments: &Value) -> Result<Value> {
        let parameters = &scenario.keys.parameters;
        let mut given = arguments.as_object().into_iter().flat_map(|given| given.keys());
        if let Some(unknown) = given.find(|key| parameters.names().all(|name| name != *key)) {
            return Err(Failure::invalid(format!("there is no parameter {}", quote(unknown))));
        }
        let value = |name: &str| match arguments.get(name) {
            Some(Value::String(text)) => Ok((name.to_owned(), text.clone())),
            Some(number @ Value::Number(_)) => Ok((name.to_owned(), number.to_string())),
            _ => Err(Failure::invalid(format!("`{name}` must be given, as text"))),
        };
        scenario.call_with(parameters.names().map(value).collect::<Result<_>>()?);

        self.begin(None).await?;
        let Browser { env, context, store, .. } = self.browser.opened()?;
        context.take_calls(env.session_mut());
        let run =
            ScenarioRun::new(&Arc::new(scenario), 0, env.config(), &self.settings.ignore, &mut rand::rng())?;
        let run = self.custom_run.insert(run);
        run.attach(env.session());
        let running = async {
            run.join(env.session_mut()).await?;
            run.run(env, store, &self.llm).await
        };
        let cut_short = running.await.err();
        let result = self.end_custom(cut_short.as_ref()).await.unwrap_or_default();
        self.call.evidence = result.evidence;
        match (cut_short, result.verdict, result.checks.is_empty()) {
            (Some(error), ..) => Err(error.into()),
            (_, Verdict::Failed, true) => Err(Failure::not_done(result.message.unwrap_or_default())),
            _ => Ok(json!(self.record_checks(result.checks))),
        }
    }

    /// Cleans up after the user's skill, and takes over its calls and its evidence.
    pub async fn end_custom(&mut self, cut_short: Option<&Error>) -> Option<RunResult> {
        let (run, Browser { env, context, variables, .. }) =
            self.custom_run.as_mut().zip(self.browser.0.as_mut())?;
        env.session_mut().network().set_trace(&context.trace);
        context.calls.append(&mut run.context.calls);
        run.variables.stored().for_each(|(id, variable)| variables.set(id, variable.clone()));
        run.end(cut_short).await;
        self.custom_run.take().map(|run| run.result)
    }
}
