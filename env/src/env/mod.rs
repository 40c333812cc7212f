//! The environment: `reset` and `step`.

mod directed;

use std::hash::Hasher;
use std::sync::Arc;
use std::time::Duration;

use ndarray::Array3;
use rustc_hash::FxHashSet;
use serde_json::Value;

use crate::access::Visitor;
use crate::action::{Action, Outcome, Record};
use crate::config::{Config, Novelty};
use crate::driver::{Input, Sighting};
use crate::error::{Error, Result};
use crate::graph::{Rehearsal, StateGraph};
use crate::identity::{StateCounter, assign_ids};
use crate::memory::{Memory, Past};
use crate::observation::{Observation, Pending};
use crate::page::{Control, Flag, Page};
use crate::plan::{Plan, Work};
use crate::reward::{Achieved, Reward};
use crate::signal::{Signal, Write};
use crate::task::{Progress, Task};
use crate::text::StableHasher;
use crate::values::Values;

/// A web app in its own browser, stepped one action at a time.
///
/// Nothing is started until the first [`reset`](Self::reset). Dropping it ends the browser.
pub struct Env {
    config: Config,
    task: Option<Box<dyn Task>>,
    /// What the task's script last read.
    probe: Value,
    /// The goal that was posed, in an environment that has no task.
    goal: Option<String>,
    visitor: Visitor,
    /// Stands in for the visitor, who then never starts a browser.
    rehearsal: Option<Rehearsal>,
    recording: Option<StateGraph>,
    memory: Memory,
    seen: Seen,
    seed: Option<u64>,
    episodes: u64,
    observation: Option<Arc<Observation>>,
    /// Present while an episode can be stepped. A step takes it, so one that fails or is dropped ends it.
    values: Option<Values>,
}

/// The beginning of an episode.
#[derive(Debug, Clone)]
pub struct Start {
    /// The start page.
    pub observation: Arc<Observation>,
    /// Which start page it is: 0 for `url`, and from 1 on those of `start_pages`.
    pub start_page: usize,
    /// The seed of this episode's page, for [`Env::reset_for_replay`].
    pub seed: u64,
    /// A key for each JavaScript function that ran, the same in every run and copy of the app.
    pub functions: Vec<u64>,
    /// Signs of bugs from loading it.
    pub signals: Vec<Signal>,
    /// What was odd about loading it, but may be no bug.
    pub suspicions: Vec<Signal>,
}

/// What one action led to.
#[derive(Debug, Clone)]
pub struct Step {
    /// The page after it had finished reacting.
    pub observation: Arc<Observation>,
    /// What the step earned, part by part.
    pub reward: Reward,
    /// Whether the episode has reached an end of its own: the task ended, or the tab froze or crashed.
    pub terminated: bool,
    /// Whether the episode was cut short by its limit of steps.
    pub truncated: bool,
    /// On the last step of a task, whether it succeeded.
    pub success: Option<bool>,
    /// The action, and what became of it.
    pub record: Arc<Record>,
    /// Whether the action was blocked before the page got any input, so that it is safe to try again.
    pub was_withheld: bool,
    /// Signs of bugs. Each is of a kind that [is a finding](crate::SignalKind::is_finding).
    pub signals: Vec<Signal>,
    /// What was odd, but may be no bug. It changes neither the outcome nor the reward.
    pub suspicions: Vec<Signal>,
    /// The requests that may have changed the app's data, in the order sent.
    pub writes: Vec<Write>,
    /// How many JavaScript functions ran for the first time.
    pub new_functions: u32,
    /// The keys of those functions, perhaps among others that ran. See [`Start::functions`].
    pub functions: Vec<u64>,
}

/// How much has been reached since the last reset with a seed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Totals {
    /// Distinct JavaScript functions run.
    pub functions: usize,
    /// States that showed something for the first time.
    pub states: usize,
}

#[derive(Debug, Default)]
struct Seen {
    functions: FxHashSet<u64>,
    states: StateCounter,
}

impl Env {
    /// An environment that rewards exploring.
    pub fn new(config: Config) -> Result<Self> {
        Self::build(config, None)
    }

    /// An environment with a task's goal, reward and ending.
    pub fn with_task(config: Config, task: Box<dyn Task>) -> Result<Self> {
        Self::build(config, Some(task))
    }

    /// An environment that plays a recorded graph, with no browser. It allows only what was recorded.
    pub fn on_graph(config: Config, graph: Arc<StateGraph>) -> Result<Self> {
        Ok(Self {
            rehearsal: Some(Rehearsal::new(graph)),
            ..Self::new(Config { test_copy: true, ..config })?
        })
    }

    /// Adds every step from the next reset on to [`Self::recorded_graph`].
    pub fn record_graph(&mut self) {
        self.recording.get_or_insert_default();
    }

    /// What has been recorded since [`Self::record_graph`].
    pub fn recorded_graph(&self) -> Option<&StateGraph> {
        self.recording.as_ref()
    }

    /// Begins an episode on the start page, with a clean browser state.
    ///
    /// A seed restarts every random stream and forgets what has been seen. Without one, this is the
    /// next episode of the last seed.
    pub async fn reset(&mut self, seed: Option<u64>) -> Result<Start> {
        let episode = if seed.is_some() { 0 } else { self.episodes as usize };
        self.reset_on(episode % self.visitor.start_pages(), seed).await
    }

    /// As [`reset`](Self::reset), on a chosen start page instead of the one whose turn it is.
    pub async fn reset_on(&mut self, start_page: usize, seed: Option<u64>) -> Result<Start> {
        if start_page >= self.visitor.start_pages() {
            return Err(Error::InvalidSetting(format!("there is no start page number {start_page}")));
        }
        self.values = None;
        if seed.is_some() || self.seed.is_none() {
            self.seed = Some(seed.unwrap_or_else(rand::random));
            (self.episodes, self.seen, self.memory) = (0, Seen::default(), Memory::default());
        }
        match self.config.novelty {
            Novelty::Episode => self.memory = Memory::default(),
            Novelty::Run => self.memory.next_episode(),
        }
        let seed = self.episode_seed();
        self.episodes += 1;
        self.task.iter_mut().for_each(|task| task.begin(seed));

        let mut sighting = match &mut self.rehearsal {
            Some(rehearsal) => rehearsal.open(seed),
            None => self.visitor.open(seed, start_page).await?,
        };
        let values = Values::new(seed, &self.config.data, self.today());
        let (page, progress) = self.take_in(&mut sighting, &values)?;
        self.recording.iter_mut().for_each(|graph| graph.add_start(&page, &sighting));
        self.memory.arrive(&page);
        self.memory.add_functions(&sighting.functions);
        self.memory.add_findings(&sighting.signals);
        let pixels = self.pixels().await?;
        let observation = self.observe(page, progress.goal.as_deref(), None, pixels);
        self.values = Some(values.going_on_from(self.memory.spent_edges.clone()));
        let Sighting { functions, signals, suspicions, .. } = sighting;
        Ok(Start { observation, start_page, seed, functions, signals, suspicions })
    }

    /// Begins again the episode that had this [`Start::seed`], to replay its steps. Values that must be
    /// fresh are drawn from `value_seed`, since a server may still hold those of an earlier replay.
    pub async fn reset_for_replay(&mut self, start_page: usize, seed: u64, value_seed: u64) -> Result<Start> {
        let worker = std::mem::take(&mut self.config.worker);
        let start = self.reset_on(start_page, Some(seed)).await;
        self.config.worker = worker;
        self.values = self.values.take().map(|_| Values::new(value_seed, &self.config.data, self.today()));
        start
    }

    /// Takes an action, and waits until the page has finished reacting.
    ///
    /// An action that the mask forbids is no error. It is not carried out, and its outcome is
    /// [`Outcome::Blocked`].
    pub async fn step(&mut self, action: Action) -> Result<Step> {
        let count = Action::count(self.config.slots);
        if action.index() >= count {
            return Err(Error::InvalidAction { action: action.index(), count });
        }
        self.carry_out(|observation, values| Plan::of_action(observation, action, values)).await
    }

    /// Takes a recorded action again, both picks at once, on the control that its target has become.
    /// If there is no such control, or two fit equally well, the outcome is [`Outcome::Blocked`].
    pub async fn replay(&mut self, record: &Record) -> Result<Step> {
        if record.is_visit() {
            let plan = Plan::of_visit(record, &self.config.url);
            return self.carry_out(|_, _| plan).await;
        }
        self.carry_out(|observation, values| Plan::of_record(&observation.view.page, record, values)).await
    }

    /// Whether an episode is running. If not, the next call must be a reset.
    pub fn is_running(&self) -> bool {
        self.values.is_some()
    }

    /// The latest observation.
    pub fn observation(&self) -> Option<&Arc<Observation>> {
        self.observation.as_ref()
    }

    /// The settings, with `url` written in full. To show or store them, use [`Config::redacted`].
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// How much has been reached since the last reset with a seed.
    pub fn totals(&self) -> Totals {
        Totals { functions: self.seen.functions.len(), states: self.seen.states.count() }
    }

    /// The viewport as a PNG.
    pub async fn screenshot(&mut self) -> Result<Vec<u8>> {
        self.visitor.driver.screenshot().await
    }

    /// What the page shows after running on the real clock for `duration` more, with no action. It
    /// tells whether a step ended too early. It counts as no step, but renews the observation and its mask.
    pub async fn linger(&mut self, duration: Duration) -> Result<Arc<Page>> {
        let values = self.values.take().ok_or(Error::NeedsReset)?;
        let mut sighting = self.visitor.perform(Input::Linger(duration)).await?;
        let (page, progress) = self.take_in(&mut sighting, &values)?;
        if !sighting.dead {
            let pixels = self.pixels().await?;
            self.observe(page.clone(), progress.goal.as_deref(), None, pixels);
            self.values = Some(values);
        }
        Ok(page)
    }

    /// Ends the browser, and leaves the app running. A later reset starts another.
    pub fn close_browser(&mut self) {
        self.values = None;
        self.visitor.driver.close();
    }

    /// Ends the browser, and the app if it was started here. A later reset starts them again.
    pub async fn close(&mut self) {
        self.values = None;
        self.visitor.close();
    }

    fn build(mut config: Config, task: Option<Box<dyn Task>>) -> Result<Self> {
        let visitor = Visitor::new(&mut config, task.as_deref().and_then(Task::script))?;
        let (memory, seen) = Default::default();
        Ok(Self {
            config,
            task,
            probe: Value::Null,
            goal: None,
            visitor,
            rehearsal: None,
            recording: None,
            memory,
            seen,
            seed: None,
            episodes: 0,
            observation: None,
            values: None,
        })
    }

    async fn carry_out(&mut self, plan: impl FnOnce(&Observation, &mut Values) -> Plan) -> Result<Step> {
        let (Some(mut values), Some(before)) = (self.values.take(), self.observation.clone()) else {
            return Err(Error::NeedsReset);
        };
        let Plan { action, subject, mut record, work } = plan(&before, &mut values);
        let mut page = before.view.page.clone();
        let mut progress = Progress { goal: before.view.goal.clone(), ..Progress::default() };
        let mut sighting = Sighting::default();
        let mut pending = None;
        let (mut new_state, mut first_visit) = (false, false);
        let mut pixels = before.screenshot.clone();
        if !matches!(work, Work::Perform(_)) && self.task.is_some() {
            // These tell of the last step, which has been paid for.
            progress = self.judge(&Page { notices: Vec::new(), failed_requests: 0, ..(*page).clone() })?;
        }
        match work {
            Work::Refuse(reason) => (sighting.obstacle, sighting.was_withheld) = (Some(reason), true),
            Work::AwaitArgument(first_pick) => pending = Some(first_pick),
            Work::Perform(input) => {
                sighting = match &mut self.rehearsal {
                    Some(rehearsal) => rehearsal.perform(&before.view, &record),
                    None => self.visitor.perform(input).await?,
                };
                if !sighting.dead {
                    (page, progress) = self.take_in(&mut sighting, &values)?;
                    self.seen.states.note(&record);
                    self.memory.distinct_states.note(&record);
                    new_state = self.memory.arrive(&page);
                    first_visit = self.memory.state_visits() == 1;
                    pixels = self.pixels().await?;
                }
            }
        }
        let new_functions = self.memory.add_functions(&sighting.functions);
        let new_findings = self.memory.add_findings(&sighting.signals);
        let had_effect = new_functions > 0 || progress.success.is_some();
        let outcome = match pending {
            Some(_) => Outcome::Pending,
            None => outcome_of(&before.view.page, &page, &sighting, had_effect),
        };
        (record.outcome, record.obstacle) = (outcome, sighting.obstacle.take());
        self.recording.iter_mut().for_each(|graph| graph.add_step(&before.view, &record, &page, &sighting));

        sighting.signals.iter_mut().for_each(|signal| signal.note_step(&record));
        let record = Arc::new(record);
        // Layout 1's models were trained with every first visit as novel, whether or not it pays.
        let novel = first_visit || new_functions > 0 || new_findings > 0;
        let past = Past { action, record: record.clone(), novel, new_functions };
        let again = self.memory.add_step(before.view.state, subject, past);
        let repeated = again && pending.is_none();
        let achieved =
            Achieved { outcome, new_functions, new_state, new_findings, task: progress.reward, repeated };
        let terminated = sighting.dead || progress.success.is_some();
        let truncated = !terminated && self.memory.steps() >= self.config.max_steps;
        let ended = terminated || truncated;
        self.values = (!ended).then_some(values);
        Ok(Step {
            observation: self.observe(page, progress.goal.as_deref(), pending, pixels),
            reward: self.config.reward.earned(achieved),
            terminated,
            truncated,
            success: (ended && self.task.is_some()).then_some(progress.success == Some(true)),
            record,
            was_withheld: sighting.was_withheld,
            signals: sighting.signals,
            suspicions: sighting.suspicions,
            writes: sighting.writes,
            new_functions,
            functions: sighting.functions,
        })
    }

    /// Completes the page that the driver saw, and has the task judge it.
    fn take_in(&mut self, sighting: &mut Sighting, values: &Values) -> Result<(Arc<Page>, Progress)> {
        let mut page = std::mem::take(&mut sighting.page);
        assign_ids(&mut page);
        if self.config.avoids_changing_passwords() {
            values.guard_accounts(&mut page);
        }
        self.seen.functions.extend(&sighting.functions);
        self.probe = sighting.probe.take();
        let progress = self.judge(&page)?;
        Ok((Arc::new(page), progress))
    }

    fn judge(&mut self, page: &Page) -> Result<Progress> {
        match &mut self.task {
            Some(task) => task.judge(page, &self.probe).map_err(Error::Task),
            None => Ok(Progress { goal: self.goal.clone(), ..Progress::default() }),
        }
    }

    async fn pixels(&mut self) -> Result<Option<Arc<Array3<u8>>>> {
        Ok(if self.config.screenshot { Some(Arc::new(self.visitor.driver.pixels().await?)) } else { None })
    }

    fn observe(
        &mut self,
        page: Arc<Page>,
        goal: Option<&str>,
        pending: Option<Pending>,
        screenshot: Option<Arc<Array3<u8>>>,
    ) -> Arc<Observation> {
        self.seen.states.arrive(self.memory.state(), &page);
        let mut observation = Observation::new(page, goal, pending, &self.memory, &self.config);
        self.rehearsal.iter().for_each(|rehearsal| rehearsal.narrow(&mut observation));
        self.observation.insert(Arc::new(Observation { screenshot, ..observation })).clone()
    }

    /// The first episode gets the seed itself, so that a task draws the problem that it is known by.
    fn episode_seed(&self) -> u64 {
        let seed = self.seed.unwrap_or_default();
        if self.episodes == 0 && self.config.worker == 0 {
            return seed;
        }
        let mixed = StableHasher::default()
            .number(seed)
            .number(self.config.worker.into())
            .number(self.episodes)
            .finish();
        // JavaScript's numbers hold 53 bits.
        mixed >> 11
    }

    fn today(&self) -> jiff::civil::Date {
        let fixed = self
            .config
            .start_millis()
            .ok()
            .flatten()
            .and_then(|ms| jiff::Timestamp::from_millisecond(ms).ok());
        jiff::tz::Offset::UTC.to_datetime(fixed.unwrap_or_else(jiff::Timestamp::now)).date()
    }
}

fn outcome_of(before: &Page, after: &Page, sighting: &Sighting, had_effect: bool) -> Outcome {
    if !sighting.signals.is_empty() {
        Outcome::Error
    } else if sighting.obstacle.is_some() {
        Outcome::Blocked
    } else if sighting.navigated || before.url != after.url {
        Outcome::Navigated
    } else if had_effect || sighting.had_effect || differs(before, after, sighting.reacted) {
        Outcome::Changed
    } else {
        Outcome::NoEffect
    }
}

/// Text that changes by itself, as a clock does, is no effect of the action. Nor is a move of the focus.
fn differs(before: &Page, after: &Page, reacted: bool) -> bool {
    let state = |control: &Control| {
        let mut flags = control.flags;
        flags.set(Flag::Focused, false);
        (control.role, flags)
    };
    let same =
        |(a, b): (&Control, &Control)| state(a) == state(b) && a.value == b.value && a.rect[1] == b.rect[1];
    before.controls.len() != after.controls.len()
        || !before.controls.iter().zip(&after.controls).all(same)
        || before.scroll.top != after.scroll.top
        || after.notices.iter().any(|notice| !before.notices.contains(notice))
        || (reacted && before.text != after.text)
}
