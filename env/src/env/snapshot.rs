//! Snapshots of an environment: its session's, with what the environment itself remembers.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::{Details, Env, Run, Start};
use crate::error::{Error, Result};
use crate::observation::Pending;
use crate::session::{DataSnapshot, SessionSnapshot};

const MAGIC: &[u8] = b"domgym snapshot ";
/// A snapshot holds internal state, so the number changes with any of its types.
const FORMAT: &[u8] = b"2\n";

/// An [`Env`] at one moment of an episode, with its app's data. Clones share it.
///
/// It holds the browser's cookies, typed passwords and the app's data, so keep its bytes as you would a password.
/// Its `Debug` shows none of them.
#[derive(Clone)]
pub struct Snapshot(Arc<Contents>);

#[derive(Serialize, Deserialize)]
struct Contents {
    session: SessionSnapshot,
    /// The [`Run`], serialized, which also makes each restore a copy of its own.
    run: Bytes,
    steps: u32,
    /// `None` for an environment that has no task.
    task: Option<String>,
    probe: String,
    given_goal: Option<String>,
    shown_goal: Option<String>,
    pending: Option<Pending>,
    /// The data that the task compares with.
    #[serde(default)]
    mark: Option<DataSnapshot>,
}

impl Snapshot {
    /// How many steps its episode had taken.
    pub fn steps(&self) -> u32 {
        self.0.steps
    }

    /// How many of them the next restore is expected to replay.
    pub fn steps_to_replay(&self) -> usize {
        self.0.session.steps_to_replay()
    }

    /// About how many bytes it holds that `other` does not share.
    pub fn size_beyond(&self, other: Option<&Self>) -> usize {
        self.0.run.len() + self.0.session.size_beyond(other.map(|other| &other.0.session))
    }

    /// The snapshot for another process.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = [MAGIC, FORMAT].concat();
        rmp_serde::encode::write_named(&mut bytes, &*self.0).map_err(unwritable)?;
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        Ok(bytes)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (checked, sum) = bytes.split_last_chunk().ok_or_else(damaged)?;
        let Some(contents) = checked.strip_prefix(MAGIC).ok_or_else(damaged)?.strip_prefix(FORMAT) else {
            return Err(Error::InvalidSetting("the snapshot is of another version of domgym".into()));
        };
        if xxh3_64(checked).to_le_bytes() != *sum {
            return Err(damaged());
        }
        // The decoder's own error may quote a secret.
        Ok(Self(Arc::new(rmp_serde::from_slice(contents).map_err(|_| damaged())?)))
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").field("steps", &self.0.steps).finish_non_exhaustive()
    }
}

impl Env {
    /// Saves the running episode, which goes on undisturbed.
    ///
    /// Without `app.data` or `app.reset`, it is an error once the episode has written to the server.
    pub async fn snapshot(&mut self) -> Result<Snapshot> {
        let observation = self.observation.clone().filter(|_| self.is_running()).ok_or(Error::NeedsReset)?;
        let unable = || Error::InvalidSetting("no snapshot can be taken: the task has no `save`".into());
        let task = self.task.as_ref().map(|task| task.save().ok_or_else(unable)).transpose()?;
        let (view, _turn) = (&observation.view, self.take_turn(true).await?);
        Ok(Snapshot(Arc::new(Contents {
            session: self.session.snapshot().await?,
            run: rmp_serde::to_vec_named(&self.run).map_err(unwritable)?.into(),
            steps: self.run.memory.steps,
            probe: self.probe.to_string(),
            given_goal: self.goal.clone(),
            shown_goal: view.goal.clone(),
            task,
            pending: Pending::of(view),
            mark: self.session.mark(),
        })))
    }

    /// Goes on with the episode that `snapshot` was taken in, here or in another environment with the same settings.
    /// The same actions then give the same observations and rewards. If the page does not come out as it was,
    /// that is an [`Error::Snapshot`].
    ///
    /// Later episodes follow from `seed`, or else from this environment's last seed, so that environments which
    /// restore one snapshot go their own ways afterwards.
    pub async fn restore(&mut self, snapshot: &Snapshot, seed: Option<u64>) -> Result<Start> {
        self.accept(snapshot)?;
        self.is_busy = true;
        let turn = self.take_turn(false).await?;
        self.session.restore(&snapshot.0.session).await?;
        self.session.end_turn(turn).await?;
        self.go_on_from(snapshot, seed).await
    }

    /// Makes the next reset begin the episode of `snapshot` again, for a caller who has state of its own, and
    /// rebuilds that by taking the episode's actions. [`adopt`](Self::adopt) then ends the restore.
    pub fn rewind(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.accept(snapshot)?;
        self.rewound = Some(snapshot.0.session.start());
        Ok(())
    }

    /// As [`restore`](Self::restore), after [`rewind`](Self::rewind) and the episode's actions.
    pub async fn adopt(&mut self, snapshot: &Snapshot, seed: Option<u64>) -> Result<Start> {
        self.is_busy = true;
        self.session.adopt(&snapshot.0.session).await?;
        self.go_on_from(snapshot, seed).await
    }

    fn accept(&self, snapshot: &Snapshot) -> Result<()> {
        self.session.accept(&snapshot.0.session)?;
        match self.task.is_some() == snapshot.0.task.is_some() {
            true => Ok(()),
            false => {
                Err(Error::InvalidSetting("the snapshot cannot be restored: it is of another task".into()))
            }
        }
    }

    async fn go_on_from(&mut self, Snapshot(saved): &Snapshot, seed: Option<u64>) -> Result<Start> {
        if let (Some(task), Some(state)) = (&mut self.task, &saved.task) {
            task.restore(state).map_err(Error::Task)?;
        }
        let run: Run = rmp_serde::from_slice(&saved.run).map_err(|_| damaged())?;
        let episodes = if seed.is_some() { 1 } else { self.run.episodes };
        self.run = Run { seed: seed.or(self.run.seed), episodes, ..run };
        self.run.memory.spent_edges = self.session.values()?.spent_edges.clone();
        self.session.set_mark(saved.mark.clone());
        self.probe = saved.probe.parse().unwrap_or(Value::Null);
        self.goal.clone_from(&saved.given_goal);
        let pixels = self.pixels().await?;
        let observation = self.observe(saved.shown_goal.as_deref(), saved.pending, pixels);
        self.is_busy = false;
        let ((start_page, seed), (functions, signals, suspicions)) =
            (saved.session.start(), Default::default());
        let lines = self.take_server_lines();
        Ok(Start {
            details: Details::of(self.config(), observation.view.state, &Default::default(), &lines),
            observation,
            start_page,
            seed,
            functions,
            lines,
            signals,
            suspicions,
            activity: Default::default(),
        })
    }
}

fn damaged() -> Error {
    Error::InvalidSetting("the snapshot is damaged, or is none".into())
}

fn unwritable(error: rmp_serde::encode::Error) -> Error {
    Error::InvalidSetting(format!("the snapshot cannot be written: {error}"))
}
