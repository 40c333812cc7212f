//! Skills: one set of operations on a page, the hunter and the evidence store, for agents and test suites.

mod bench;
mod catalog;
mod custom;
mod hunting;
mod judging;
mod manual;
mod page;
mod reply;
mod sources;

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::thread::JoinHandle;

use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use self::bench::Bench;
pub use self::catalog::Skill;
pub use self::hunting::{Exploration, FindingSummary, Hunter, Limits, Replayed};
pub use self::manual::{GUIDE, skill_md};
pub use self::reply::in_words;
pub use self::sources::Sources;
use crate::error::{Error, Result};
use crate::settings::Settings;

/// The skills, with the one browser and evidence store that they share. Calls take turns.
pub struct Toolbox {
    skills: Vec<Skill>,
    orders: mpsc::UnboundedSender<Order>,
    worker: Mutex<Option<(oneshot::Sender<()>, JoinHandle<()>)>>,
}

/// What a skill returned.
pub struct Answer {
    /// The shape that all skills share: `status`, `data`, `changes`, `evidence`, `seconds` and `error`.
    pub reply: Value,
    /// A PNG, if the skill took a screenshot.
    pub picture: Option<Vec<u8>>,
}

struct Order {
    skill: String,
    arguments: Value,
    answer: oneshot::Sender<Answer>,
}

impl Toolbox {
    /// Checks the settings. No browser starts before the first skill that needs one.
    ///
    /// The browser's futures cannot move between threads, so the skills get one of their own.
    pub fn start(settings: Settings, out: Option<PathBuf>, hunter: Box<dyn Hunter>) -> Result<Self> {
        let mut bench = Bench::new(settings, out, hunter)?;
        let (skills, (orders, received)) = (bench.skills.clone(), mpsc::unbounded_channel());
        let failed = |error| Error::could_not_run(format!("cannot start: {error}"));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
        let thread = std::thread::Builder::new().name("domgym-skills".into()).stack_size(16 << 20);
        let (stop, stopped) = oneshot::channel();
        let work = async move || {
            tokio::select! {
                () = serve(&mut bench, received) => {}
                _ = stopped => {}
            }
            bench.close().await;
        };
        let worker = thread.spawn(move || runtime.block_on(work())).map_err(failed)?;
        Ok(Self { skills, orders, worker: Some((stop, worker)).into() })
    }

    pub fn skills(&self) -> &[Skill] {
        &self.skills
    }

    /// Each skill's name, descriptions and schemas.
    pub fn manifest(&self) -> Value {
        manual::manifest(&self.skills)
    }

    /// Whatever goes wrong is in the answer. Dropping the future stops the skill.
    pub fn call(&self, skill: &str, arguments: Value) -> impl Future<Output = Answer> + Send + use<> {
        let (answer, answered) = oneshot::channel();
        // If the worker has gone, so has the order, and the wait below ends at once.
        let _ = self.orders.send(Order { skill: skill.to_owned(), arguments, answer });
        async { answered.await.unwrap_or_else(|_| Answer { reply: reply::closed(), picture: None }) }
    }

    /// Ends the browser, unless it was attached to, and waits for that.
    pub fn close(&self) {
        if let Some((stop, worker)) = self.worker.lock().unwrap_or_else(PoisonError::into_inner).take() {
            drop(stop);
            let _ = worker.join();
        }
    }
}

async fn serve(bench: &mut Bench, mut orders: mpsc::UnboundedReceiver<Order>) {
    loop {
        let order = tokio::select! {
            order = orders.recv() => order,
            () = bench.idle() => continue,
        };
        let Some(Order { skill, arguments, mut answer }) = order else { break };
        tokio::select! {
            biased;
            () = answer.closed() => {}
            answered = bench.call(&skill, arguments) => drop(answer.send(answered)),
        }
        bench.end_play(None).await;
    }
}
