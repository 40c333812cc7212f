//! Tasks: a goal, a reward and an ending laid over a page.

mod miniwob;

use async_trait::async_trait;
use serde_json::{Map, Value};

pub use self::miniwob::MiniWob;
use crate::action::Record;
use crate::network::StorageState;
use crate::page::{Page, Write};
use crate::session::Session;

/// A problem posed on a page. Without one, an environment rewards exploring alone.
#[async_trait]
pub trait Task: Send + Sync {
    /// The task's part inside the page, if it has one: the source of a JavaScript module that
    /// declares `pageTask`, an object as described by `PageTask` in `env/page/types.d.ts`.
    fn script(&self) -> Option<&str> {
        None
    }

    /// Says that an episode is about to begin. Its `seed` follows from that of the reset, so a task that
    /// draws its goals from it repeats.
    fn begin(&mut self, _seed: u64) {}

    /// Whether it judges by the app's data. Environments with such tasks take turns at data that they share, and
    /// each finds it as its own last step left it.
    fn reads_data(&self) -> bool {
        false
    }

    /// Whether the observation is to have a field named "Answer", whose use ends the episode.
    fn asks(&self) -> bool {
        false
    }

    /// Whether it has anything to do [before the start page loads](Self::before_load).
    fn acts_before_load(&self) -> bool {
        false
    }

    /// Lets it give the app data once that runs and has been reset. The page begins with what this adds to the browser's
    /// storage.
    async fn before_load(&mut self, _session: &mut Session) -> crate::Result<StorageState> {
        Ok(StorageState::default())
    }

    /// Lets it look at the app on the start page, before it first judges.
    async fn prepare(&mut self, _session: &mut Session) -> crate::Result<()> {
        Ok(())
    }

    /// Lets it look at the app after a step, before it judges.
    async fn examine(&mut self, _session: &mut Session, _step: Taken<'_>) -> crate::Result<()> {
        Ok(())
    }

    /// Judges the page after a reset and after each step. `probe` is what the script's `read()`
    /// returned, or null. An `Err` says why the task cannot go on, and ends the step as an error.
    ///
    /// A masked action and the first of two picks leave the page alone. They are judged on the last page
    /// and probe, so that no step is free.
    fn judge(&mut self, page: &Page, probe: &Value) -> Result<Progress, String>;

    /// What it has to add about the step that it has just judged.
    fn take_remarks(&mut self) -> Remarks {
        Remarks::default()
    }

    /// All that the task remembers of the episode, in any form, for a snapshot. One that remembers nothing returns
    /// an empty text. With `None`, its environment has no snapshots.
    fn save(&self) -> Option<String> {
        None
    }

    /// Goes on from what [`save`](Self::save) gave. Neither `begin` nor `judge` is called for a restored page.
    fn restore(&mut self, _saved: &str) -> Result<(), String> {
        Ok(())
    }
}

/// A step that a task is about to judge.
#[derive(Debug, Clone, Copy)]
pub struct Taken<'a> {
    /// The action, and what became of it.
    pub record: &'a Record,
    /// The requests that may have changed the app's data.
    pub writes: &'a [Write],
    /// False for a masked action, the first of two picks and an answer.
    pub reached_page: bool,
    /// Why it is the episode's last, if that is already known.
    pub ending: Option<Ending<'a>>,
}

/// What a task says about a step besides its [`Progress`].
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Remarks {
    /// Whether to cut the episode short, with neither success nor failure.
    pub truncates: bool,
    /// For [`Details::task`](crate::Details::task).
    pub info: Map<String, Value>,
}

/// Why a step is an episode's last.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending<'a> {
    /// The agent has finished, with this answer or with an empty one.
    Finished(&'a str),
    /// It has had `max_steps`.
    OutOfSteps,
}

/// How a task stands.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Progress {
    /// The instruction for the agent.
    pub goal: Option<String>,
    /// What the last step earned.
    pub reward: f32,
    /// Once the task has ended, whether it succeeded.
    pub success: Option<bool>,
}
