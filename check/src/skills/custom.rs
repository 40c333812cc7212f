//! The user's own skills: scenarios with parameters, played in the shared browser.

use std::time::Duration;

use domgym_env::text::quote;
use serde_json::{Value, json};

use super::bench::{Bench, Session};
use super::catalog::{Skill, schema_of};
use super::judging::Judged;
use super::reply::{Code, Failure, Reply};
use crate::assertions::Verdict;
use crate::error::{Error, Result};
use crate::scenario::{Played, Player, Scenario};
use crate::settings::Agency;

const LIMIT: Duration = Duration::from_secs(900);

pub struct Custom(Scenario);

impl Custom {
    /// Adds each to `skills` too.
    pub fn load_all(agency: &Agency, skills: &mut Vec<Skill>) -> Result<Vec<Self>> {
        let paths: Vec<_> = agency.skills.iter().map(|path| agency.folder.join(path)).collect();
        let scenarios = if paths.is_empty() { Vec::new() } else { crate::scenario::scenarios(&paths, &[])? };
        for scenario in &scenarios {
            let invalid = |cause: &str| Err(Error::usage(format!("{}: {cause}", scenario.path.display())));
            let (name, about) = (&scenario.name, &scenario.about);
            if name.len() > 64
                || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
                || name.is_empty()
            {
                return invalid("a skill's `name` has up to 64 letters, digits, _ and -");
            }
            if skills.iter().any(|skill| skill.name == *name) {
                return invalid(&format!("there is a skill `{name}` already"));
            }
            if !scenario.uses_login {
                return invalid("a skill is played in the shared browser, so it cannot have `login: false`");
            }
            let Some(description) = about.description.clone().filter(|_| scenario.data.rows.is_empty())
            else {
                return invalid("a skill needs a `description`, and has `parameters` in place of `data`");
            };
            let properties: Value = about
                .parameters
                .0
                .iter()
                .map(|(name, text)| (name.as_str(), json!({"type": "string", "description": text})))
                .collect();
            let required: Vec<_> = about.parameters.names().collect();
            skills.push(Skill {
                name: name.clone(),
                description,
                use_when: about.use_when.clone().unwrap_or_default(),
                avoid_when: about.avoid_when.clone().unwrap_or_default(),
                parameters: json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false}),
                result: schema_of::<Reply<Judged>>(),
                limit: LIMIT,
                only_reads: false,
            });
        }
        Ok(scenarios.into_iter().map(Self).collect())
    }
}

impl Bench {
    pub(super) async fn custom(&mut self, name: &str, arguments: &Value) -> Result<Value, Failure> {
        let found = self.customs.iter().find(|custom| custom.0.name == name);
        let mut scenario = found.ok_or(Failure::new(Code::UnknownSkill, name))?.0.clone();
        let parameters = &scenario.about.parameters;
        let mut given = arguments.as_object().into_iter().flat_map(|given| given.keys());
        if let Some(unknown) = given.find(|key| parameters.names().all(|name| name != *key)) {
            return Err(Failure::invalid(format!("there is no parameter {}", quote(unknown))));
        }
        let value = |name: &str| match arguments.get(name) {
            Some(Value::String(text)) => Ok((name.to_owned(), text.clone())),
            Some(number @ Value::Number(_)) => Ok((name.to_owned(), number.to_string())),
            _ => Err(Failure::invalid(format!("`{name}` must be given, as text"))),
        };
        let values: Vec<_> = parameters.names().map(value).collect::<Result<_, _>>()?;
        scenario.call_with(values);

        self.begin(None).await?;
        let Some(Session { env, scene, store, .. }) = &mut self.session else { unreachable!("it has begun") };
        scene.catch_up(env);
        let player = Player::new(&scenario, 0, &mut rand::rng())?.ignoring(&self.settings.ignore);
        let (scenario, player) = self.playing.insert((scenario, player));
        let play = async {
            player.join(scenario, env).await?;
            player.play(scenario, env, store, &self.assistant).await
        };
        let cut_short = play.await.err();
        let played = self.end_play(cut_short.as_ref()).await.unwrap_or_default();
        self.cited = played.evidence;
        match (cut_short, played.verdict, played.checks.is_empty()) {
            (Some(error), ..) => Err(error.into()),
            (_, Verdict::Failed, true) => {
                Err(Failure::new(Code::NotDone, played.message.unwrap_or_default()))
            }
            _ => Ok(json!(self.conclude_checks(played.checks))),
        }
    }

    /// Cleans up after the user's skill, and takes over what it has seen.
    pub(super) async fn end_play(&mut self, cut_short: Option<&Error>) -> Option<Played> {
        let ((scenario, player), Session { env, scene, facts, .. }) =
            self.playing.as_mut().zip(self.session.as_mut())?;
        env.session_mut().network().set_trace(&scene.trace);
        player.hand_over(facts, scene);
        player.end(scenario, env, cut_short).await;
        self.playing.take().map(|(_, player)| player.played)
    }
}
