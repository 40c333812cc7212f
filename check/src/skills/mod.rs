//! Skills: operations on a page, its evidence and the explorer, for agents and test suites.

mod backend;
mod catalog;
mod context;
mod custom;
mod explore;
mod hunter;
mod manifest;
mod page;
mod reply;
mod verify;
mod worker;

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::thread::JoinHandle;

use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

pub use self::hunter::{Exploration, FindingSummary, Hunter, Limits, Replayed};
pub use self::manifest::{GUIDE, Skill, skill_md};
use self::reply::{Code, Failure, Reply};
pub use self::worker::Answer;
use self::worker::{Call, Worker};
use crate::error::{Error, Result};
use crate::settings::Settings;

/// The skills, with the one browser and evidence store that they share. Calls take turns.
pub struct SkillServer {
    skills: Vec<Skill>,
    calls: mpsc::UnboundedSender<Call>,
    worker: Mutex<Option<(oneshot::Sender<()>, JoinHandle<()>)>>,
}

impl SkillServer {
    /// Checks the settings. No browser starts before the first skill that needs one.
    ///
    /// The browser's futures cannot move between threads, so the skills get one of their own.
    pub fn start(settings: Settings, out: Option<PathBuf>, hunter: Box<dyn Hunter>) -> Result<Self> {
        let worker = Worker::new(settings, out, hunter)?;
        let (skills, (calls, received)) = (worker.skills.clone(), mpsc::unbounded_channel());
        let failed = |error| Error::could_not_run(format!("cannot start: {error}"));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
        let thread = std::thread::Builder::new().name("domgym-skills".into()).stack_size(16 << 20);
        let (stop, stopped) = oneshot::channel();
        let thread =
            thread.spawn(move || runtime.block_on(worker.serve(received, stopped))).map_err(failed)?;
        Ok(Self { skills, calls, worker: Some((stop, thread)).into() })
    }

    pub fn skills(&self) -> &[Skill] {
        &self.skills
    }

    /// Each skill's name, descriptions and schemas.
    pub fn manifest(&self) -> Value {
        manifest::manifest(&self.skills)
    }

    /// Whatever goes wrong is in the answer. Dropping the future stops the skill.
    pub fn call(&self, skill: &str, arguments: Value) -> impl Future<Output = Answer> + Send + use<> {
        let (answer, answered) = oneshot::channel();
        // If the worker has gone, so has the call, and the wait below ends at once.
        let _ = self.calls.send((skill.to_owned(), arguments, answer));
        let closed = Reply::new(None, Some(Failure::new(Code::Unavailable, "the skills have been closed")));
        async move { answered.await.unwrap_or_else(|_| Answer { reply: json!(closed), picture: None }) }
    }

    /// Ends the browser, unless it was attached to, and waits for that.
    pub fn close(&self) {
        if let Some((stop, thread)) = self.worker.lock().unwrap_or_else(PoisonError::into_inner).take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manifest_has_every_skill_with_its_schemas() {
        let manifest = manifest::manifest(&catalog::built_in());
        let mut lines = vec![format!("format {}", manifest["format"])];
        for mut skill in manifest["skills"].as_array().unwrap().clone() {
            // The rest of a result is the same for every skill.
            skill["result"] = skill["result"]["properties"]["data"].take();
            lines.push(skill.to_string());
        }
        lines.push(crate::schema::schema_of::<Reply<()>>().to_string());
        insta::assert_snapshot!(lines.join("\n"));
    }

    #[test]
    fn skill_md_describes_every_skill() {
        insta::assert_snapshot!(skill_md(&catalog::built_in()));
    }
}
