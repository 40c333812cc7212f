//! Takes the calls in turn, and does what is common to all: the time limit, the changes, the masking.

use std::collections::BTreeSet;
use std::mem::take;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use domgym_env::Page;
use domgym_env::text::{quote, shorten};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::context::{Browser, CallOutput, SkillContext};
use super::hunter::Hunter;
use super::manifest::Skill;
use super::reply::{Changes, Code, Failure, Reply, Result};
use super::{catalog, custom};
use crate::error::Error;
use crate::scenario::{Scenario, scenarios};
use crate::settings::Settings;
use crate::yaml::suggestion;

const MOST_SIGNALS: usize = 20;
const MESSAGE_LENGTH: usize = 2000;

/// What a skill returned.
pub struct Answer {
    /// The shape that all skills share: `status`, `data`, `changes`, `evidence`, `seconds` and `error`.
    pub reply: Value,
    /// A PNG, if the skill took a screenshot.
    pub picture: Option<Vec<u8>>,
}

/// A skill's name, its arguments, and where the answer goes.
pub type Call = (String, Value, oneshot::Sender<Answer>);

pub struct Worker {
    pub skills: Vec<Skill>,
    customs: Vec<Arc<Scenario>>,
    context: SkillContext,
}

impl Worker {
    pub fn new(settings: Settings, out: Option<PathBuf>, hunter: Box<dyn Hunter>) -> Result<Self, Error> {
        let paths: Vec<_> =
            settings.agent.skills.iter().map(|path| settings.agent.folder.join(path)).collect();
        let customs = if paths.is_empty() { Vec::new() } else { scenarios(&paths, &[])? };
        let mut skills = catalog::built_in();
        for scenario in &customs {
            skills.push(custom::skill_of(scenario, &skills)?);
        }
        Ok(Self { skills, customs, context: SkillContext::new(settings, out, hunter)? })
    }

    /// Answers calls until `stop` is dropped, and then cleans up.
    pub async fn serve(mut self, mut calls: mpsc::UnboundedReceiver<Call>, stop: oneshot::Receiver<()>) {
        let answer_all = async {
            loop {
                let call = tokio::select! {
                    call = calls.recv() => call,
                    () = self.idle() => continue,
                };
                let Some((name, arguments, mut caller)) = call else { break };
                tokio::select! {
                    biased;
                    () = caller.closed() => {}
                    answer = self.answer(&name, arguments) => drop(caller.send(answer)),
                }
                self.context.end_custom(None).await;
            }
        };
        tokio::select! {
            () = answer_all => {}
            _ = stop => {}
        }
        self.context.end_custom(None).await;
        self.context.browser.0.iter_mut().for_each(|browser| browser.env.session_mut().close());
    }

    async fn answer(&mut self, name: &str, arguments: Value) -> Answer {
        let (began, arguments) = (Instant::now(), if arguments.is_null() { json!({}) } else { arguments });
        self.context.call = CallOutput::default();
        let mut before = Arc::default();
        let result = self.run(name, &arguments, &mut before).await;
        let CallOutput { evidence, picture, failure } = take(&mut self.context.call);
        let mut reply =
            result.map_or_else(|error| Reply::new(None, Some(error)), |data| Reply::new(Some(data), failure));
        if let Some(Browser { env, executor, context, .. }) = &mut self.context.browser.0 {
            context.take_calls(env.session_mut());
            let signals =
                executor.signals.drain(..).map(|(signal, _)| signal).chain(take(&mut context.signals));
            let mut seen = BTreeSet::new();
            let signals: Vec<_> =
                signals.filter(|it| seen.insert(it.fingerprint())).take(MOST_SIGNALS).collect();
            reply.changes = Changes::between(&before, env.session().page(), &signals);
            reply.error.iter_mut().for_each(|it| it.message = env.session().secrets().masked(&it.message));
        }
        reply.error.iter_mut().for_each(|error| error.message = shorten(&error.message, MESSAGE_LENGTH));
        let seconds = crate::text::rounded(began.elapsed().as_secs_f64());
        Answer { reply: json!(Reply { evidence, seconds, ..reply }), picture }
    }

    /// Sets `before` to the page as it is when the skill begins.
    async fn run(&mut self, name: &str, arguments: &Value, before: &mut Arc<Page>) -> Result<Value> {
        let Some(skill) = self.skills.iter().find(|skill| skill.name == name) else {
            let advice = suggestion(name, self.skills.iter().map(|skill| skill.name.as_str()));
            let message = format!("there is no skill {}{advice}", quote(name));
            return Err(Failure::new(Code::UnknownSkill, message));
        };
        let context = &mut self.context;
        let work = async {
            // Others may have changed a tab that they use too.
            if context.settings.env.is_joined() {
                context.begin(None).await?.env.linger(Duration::ZERO).await?;
            }
            *before = context.browser.0.as_ref().map(Browser::page).unwrap_or_default();
            match self.customs.iter().find(|scenario| scenario.name == name) {
                Some(scenario) => Box::pin(context.run_custom(Scenario::clone(scenario), arguments)).await,
                None => catalog::dispatch(context, name, arguments).await,
            }
        };
        let late =
            |_| Err(Failure::new(Code::Timeout, format!("{name} took over {} s", skill.limit.as_secs())));
        tokio::time::timeout(skill.limit, work).await.unwrap_or_else(late)
    }

    /// A tab that others use too must not wait for us between calls.
    async fn idle(&mut self) {
        if let Some(browser) =
            self.context.browser.0.as_mut().filter(|_| self.context.settings.env.is_joined())
            && browser.env.session_mut().stand_by(Duration::from_secs(3600)).await.unwrap_or(false)
        {
            return;
        }
        std::future::pending().await
    }
}
