//! Exploring: workers that each step a browser of their own, and share one state and one budget.

mod approaching;
mod events;
mod experimenting;
mod mail;
mod pacing;
mod scenarios;
mod snapshots;
mod worker;

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::time::{Duration, Instant};

use domgym_check::Walk;
use domgym_check::error::Result;
use domgym_check::ignore::Ignore;
use domgym_check::text::rounded;
use domgym_env::{Config, Env, Start};
use domgym_policy::search::{Graph, Route, Scheduler, Valuer};
use futures_util::future::try_join_all;

use self::snapshots::Snapshots;
pub use self::worker::Explorer;
use crate::coverage::Approach;
use crate::experiments::{Agenda, Denials, Rights};
use crate::options::Budget;
use crate::progress::Progress;
use crate::retry::{app_down, explain_failure, reset_with_retries};
use crate::store::event::Event;
use crate::store::folder::RunFolder;
use crate::store::format::{Cause, EndReason};
use crate::store::state::RunState;
use crate::triage::baseline::Baseline;

/// How long the steps in flight may go on once the time is up.
const STEP_GRACE: Duration = Duration::from_secs(1);
/// How much longer than ever before the start page may take to load once the time is up.
const START_GRACE: Duration = Duration::from_secs(8);

/// What the workers share. They take turns on one thread, and borrow nothing across a wait.
struct Exploration<'a> {
    folder: RefCell<&'a mut RunFolder>,
    progress: RefCell<&'a mut dyn Progress>,
    states: RefCell<domgym_env::StateCounter>,
    snapshots: RefCell<Snapshots>,
    agenda: RefCell<Agenda>,
    denials: RefCell<Denials>,
    mail: RefCell<mail::Reader>,
    pacer: RefCell<pacing::Pacer>,
    valuer: Option<Valuer>,
    ignore: &'a Ignore,
    baseline: &'a Baseline,
    budget: Budget,
    began: Instant,
    /// Those explored before the run was resumed.
    earlier_seconds: f64,
    steps_under_way: Cell<u64>,
    /// The longest that an episode took to begin.
    slowest_start: Cell<Duration>,
}

/// What the first worker does before all explore.
pub struct Opening {
    pub scenarios: Vec<Walk>,
    pub approaches: Vec<Approach>,
}

/// Explores until the budget is spent. Each step is stored at once, so this may be dropped at any point.
pub async fn explore(
    explorers: &mut [Explorer],
    Opening { scenarios, approaches }: Opening,
    folder: &mut RunFolder,
    budget: Budget,
    ignore: &Ignore,
    baseline: &Baseline,
    progress: &mut dyn Progress,
) -> Result<EndReason> {
    let slowest_start = explorers.iter().map(|explorer| explorer.start_time).max().unwrap_or_default();
    let roles = explorers.first().map(|first| Rights::all(first.env.config())).unwrap_or_default();
    let run = Exploration {
        earlier_seconds: folder.state.now.seconds,
        folder: folder.into(),
        progress: RefCell::new(progress),
        states: RefCell::default(),
        snapshots: RefCell::default(),
        agenda: RefCell::default(),
        denials: Denials::new(roles).into(),
        mail: RefCell::default(),
        pacer: RefCell::default(),
        valuer: explorers.first().and_then(|first| first.valuer.clone()),
        ignore,
        baseline,
        budget,
        began: Instant::now(),
        steps_under_way: Cell::new(0),
        slowest_start: Cell::new(slowest_start),
    };
    if let Some(ending) = run.spent() {
        return Ok(ending);
    }
    let work = async {
        // The others wait, since they may reset an app that they share.
        explorers[0].take_scenarios(scenarios, &run).await?;
        Box::pin(explorers[0].approach_changes(approaches, &run)).await?;
        try_join_all((0..).zip(&mut *explorers).map(|(number, explorer)| explorer.run(number, &run))).await
    };
    let worked = run.until_time_is_up(STEP_GRACE, Box::pin(work)).await.transpose()?;
    if worked.is_none() {
        // A tab that is still busy with its step would hold the next load up.
        explorers.iter_mut().for_each(|explorer| explorer.env.session_mut().close_browser());
        run.steps_under_way.set(0);
    }
    let (ending, seconds) = (run.spent().unwrap_or(EndReason::Steps), run.seconds());
    run.warn_of_untested(explorers.iter().any(|explorer| explorer.experiments))?;
    run.check_apps(explorers).await?;
    if worked.is_none() {
        run.record(Event::TimedOut(seconds))?;
    }
    Ok(ending)
}

impl Exploration<'_> {
    fn state(&self) -> Ref<'_, RunState> {
        Ref::map(self.folder.borrow(), |folder| &folder.state)
    }

    fn graph(&self) -> RefMut<'_, Graph> {
        RefMut::map(self.folder.borrow_mut(), |folder| &mut folder.state.graph)
    }

    fn scheduler(&self, config: &Config, search: bool, start: &Start, route: Option<Route>) -> Scheduler {
        Scheduler::new(config, search, start.observation.clone(), route).with_valuer(self.valuer.clone())
    }

    fn seconds(&self) -> f64 {
        rounded(self.earlier_seconds + self.began.elapsed().as_secs_f64())
    }

    fn spent(&self) -> Option<EndReason> {
        let steps = self.state().now.step + self.steps_under_way.get();
        if self.budget.steps.is_some_and(|limit| steps >= limit) {
            return Some(EndReason::Steps);
        }
        self.budget.time.is_some_and(|time| self.seconds() >= time.as_secs_f64()).then_some(EndReason::Time)
    }

    fn spent_share(&self) -> f64 {
        self.budget.share(self.state().now.step, self.seconds())
    }

    /// Does `work`, or cancels it once the time has been up for `grace`.
    async fn until_time_is_up<T>(&self, grace: Duration, work: impl Future<Output = T>) -> Option<T> {
        let Some(time) = self.budget.time else { return Some(work.await) };
        let left = time.saturating_sub(Duration::from_secs_f64(self.seconds()));
        tokio::time::timeout(left.saturating_add(grace), work).await.ok()
    }

    /// Begins an episode, and waits a while for an app that is down.
    async fn restart(&self, env: &mut Env, start_page: usize, seed: Option<u64>) -> Result<Start> {
        let reset = async || {
            let began = Instant::now();
            let start = env.reset_on(start_page, seed).await?;
            self.slowest_start.update(|slowest| slowest.max(began.elapsed()));
            Ok(start)
        };
        let mut warnings = Vec::new();
        let start = reset_with_retries(reset, &mut warnings).await.map_err(explain_failure)?;
        self.folder.borrow_mut().add_lines(&start.lines)?;
        warnings.iter().try_for_each(|warning| self.warn(warning)).map(|()| start)
    }

    /// Loads each start page once more: a run must not pass when the app died during its last episode.
    async fn check_apps(&self, explorers: &mut [Explorer]) -> Result<()> {
        let grace = START_GRACE + self.slowest_start.get() * explorers.len() as u32;
        let loads =
            try_join_all(explorers.iter_mut().map(|explorer| self.restart(&mut explorer.env, 0, None)));
        let loaded = self.until_time_is_up(grace, loads).await.transpose()?;
        // An app that has asked us to wait is up.
        let is_limiting = !self.state().health.is_new(&(Cause::RateLimit, None));
        match loaded.is_some() || is_limiting {
            true => Ok(()),
            false => Err(app_down(&format!("its start page did not load within {} s", grace.as_secs()))),
        }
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
        self.progress.borrow_mut().explored(&folder.state, self.budget);
        Ok(())
    }

    fn warn(&self, warning: &str) -> Result<()> {
        self.folder.borrow_mut().warn(warning)
    }
}
