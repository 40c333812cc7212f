//! Exploring: workers that each step a browser of their own, and share one ledger and one budget.

mod guide;
mod noting;
mod worker;

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use domgym_env::{Env, Start};
use domgym_policy::Policy;
use futures_util::future::try_join_all;

use self::worker::Worker;
use crate::audit::Auditor;
use crate::error::{Error, Result};
use crate::folder::RunFolder;
use crate::ignore::Ignore;
use crate::ledger::{Event, rounded};
use crate::progress::Progress;
use crate::report::Ending;
use crate::settings::Budget;

const START_ATTEMPTS: u32 = 3;
/// Long enough for a development server that is restarting.
const START_PAUSE: Duration = Duration::from_secs(1);

/// An environment and the policy that follows it.
pub struct Explorer {
    pub env: Env,
    pub auditor: Auditor,
    pub policy: Box<dyn Policy>,
    /// Of its first episode.
    pub seed: u64,
    /// That episode, if it has begun.
    pub start: Option<Start>,
}

/// What the workers share. They take turns on one thread, and borrow nothing across a wait.
struct Hunt<'a> {
    folder: RefCell<&'a mut RunFolder>,
    progress: RefCell<&'a mut Progress>,
    ignore: &'a Ignore,
    budget: Budget,
    began: Instant,
    /// Those explored before the run was resumed.
    earlier_seconds: f64,
    steps_under_way: Cell<u64>,
}

/// Explores until the budget is spent. Each step is stored at once, so this may be dropped at any point.
pub async fn explore(
    explorers: &mut [Explorer],
    folder: &mut RunFolder,
    budget: Budget,
    ignore: &Ignore,
    progress: &mut Progress,
) -> Result<Ending> {
    let hunt = Hunt {
        earlier_seconds: folder.ledger.now.seconds,
        folder: folder.into(),
        progress: progress.into(),
        ignore,
        budget,
        began: Instant::now(),
        steps_under_way: Cell::new(0),
    };
    if hunt.spent().is_none() {
        try_join_all((0..).zip(explorers).map(|(number, explorer)| Worker::run(number, explorer, &hunt)))
            .await?;
    }
    Ok(hunt.spent().unwrap_or(Ending::Steps))
}

/// Begins another episode of an app that has answered before, with a little patience.
pub async fn restart(mut reset: impl AsyncFnMut() -> domgym_env::Result<Start>) -> Result<Start> {
    for _ in 1..START_ATTEMPTS {
        match reset().await {
            Ok(start) => return Ok(start),
            // Another try could lock the account.
            Err(error @ domgym_env::Error::Login(_)) => return Err(error.into()),
            Err(_) => tokio::time::sleep(START_PAUSE).await,
        }
    }
    reset().await.map_err(|error| match error {
        domgym_env::Error::Unreachable { .. } => Error::could_not_run(format!("the app went down: {error}"))
            .with_hint(
                "see the app's log and the last lines of steps.jsonl; once it is up, --resume goes on",
            ),
        _ => error.into(),
    })
}

impl Hunt<'_> {
    fn seconds(&self) -> f64 {
        rounded(self.earlier_seconds + self.began.elapsed().as_secs_f64())
    }

    fn spent(&self) -> Option<Ending> {
        let steps = self.folder.borrow().ledger.now.step + self.steps_under_way.get();
        if self.budget.steps.is_some_and(|limit| steps >= limit) {
            return Some(Ending::Steps);
        }
        self.budget.time.is_some_and(|time| self.seconds() >= time.as_secs_f64()).then_some(Ending::Time)
    }

    /// Awaits a step, for which the budget holds a place meanwhile.
    async fn await_step<T>(&self, step: impl Future<Output = T>) -> T {
        self.steps_under_way.update(|count| count + 1);
        let taken = step.await;
        self.steps_under_way.update(|count| count - 1);
        taken
    }

    fn record(&self, event: Event) -> Result<()> {
        let mut folder = self.folder.borrow_mut();
        folder.record(event)?;
        self.progress.borrow_mut().explored(&folder.ledger, self.budget);
        Ok(())
    }

    fn warn(&self, warning: &str) -> Result<()> {
        if !self.folder.borrow().ledger.would_warn(warning) {
            return Ok(());
        }
        self.progress.borrow().warn(warning);
        self.record(Event::Warned(warning.to_owned()))
    }
}
