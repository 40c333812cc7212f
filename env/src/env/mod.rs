//! The environment: `reset` and `step`.

mod answer;
mod results;
mod snapshot;

use std::fs::File;
use std::hash::Hasher;
use std::sync::Arc;
use std::time::Duration;

use ndarray::Array3;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::results::{Details, Start, Step, Totals};
pub use self::snapshot::Snapshot;
use crate::action::{Action, Interaction, Outcome, PageVerb, Record, Wait};
use crate::config::{Config, Novelty};
use crate::driver::{Reaction, StateGraph};
use crate::error::{Error, Result};
use crate::observation::{Decoded, Memory, Observation, Past, Pending, StateCounter, Subject};
use crate::page::{Coverage, Page};
use crate::reward::Achieved;
use crate::session::Session;
use crate::task::{Ending, Progress, Remarks, Taken, Task};
use crate::text::{StableHasher, printable};

/// A web app in a browser, stepped one action at a time.
///
/// Nothing is started until the first [`reset`](Self::reset). Dropping it ends the browser.
pub struct Env {
    session: Session,
    task: Option<Box<dyn Task>>,
    /// What the task's script last read.
    probe: Value,
    /// The goal that was set, in an environment that has no task.
    goal: Option<String>,
    state_key: Option<StateKey>,
    recording: Option<StateGraph>,
    run: Run,
    observation: Option<Arc<Observation>>,
    /// True during a reset or a step, so that one that fails or is dropped ends the episode.
    is_busy: bool,
    /// The start page and seed that the next reset must use, after [`rewind`](Self::rewind).
    rewound: Option<(usize, u64)>,
    is_unlimited: bool,
}

/// Says which state a page is in. An `Err` says why it cannot, and ends the step as an error.
pub type StateKey = Box<dyn FnMut(&Page) -> Result<u32, String> + Send + Sync>;

/// Everything that a reset with a seed forgets.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Run {
    seed: Option<u64>,
    episodes: u64,
    memory: Memory,
    /// For the [`Totals`], since the memory may last only an episode.
    functions: FxHashSet<u64>,
    #[serde(default, skip_serializing_if = "Coverage::is_empty")]
    lines: Coverage,
    states: StateCounter,
}

impl Env {
    /// An environment that rewards exploring.
    pub fn new(config: Config) -> Result<Self> {
        Ok(Self::on_session(Session::new(config)?, None))
    }

    /// An environment with a task's goal, reward and ending.
    pub fn with_task(config: Config, task: Box<dyn Task>) -> Result<Self> {
        Ok(Self::on_session(Session::with_script(config, task.script())?, Some(task)))
    }

    /// An environment that plays a recorded graph, with no browser. It allows only what was recorded.
    pub fn on_graph(config: Config, graph: Arc<StateGraph>) -> Result<Self> {
        Ok(Self::on_session(Session::on_graph(config, graph)?, None))
    }

    /// Begins an episode on the start page, with a clean browser state.
    ///
    /// A seed restarts every random stream and forgets what has been seen. Without one, this is the
    /// next episode of the last seed.
    pub async fn reset(&mut self, seed: Option<u64>) -> Result<Start> {
        let episode = if seed.is_some() { 0 } else { self.run.episodes as usize };
        self.reset_on(episode % self.session.scope().start_pages().len(), seed).await
    }

    /// As [`reset`](Self::reset), on a chosen start page instead of the one whose turn it is.
    pub async fn reset_on(&mut self, start_page: usize, seed: Option<u64>) -> Result<Start> {
        self.session.scope().start_page(start_page)?;
        if seed.is_some() || self.run.seed.is_none() {
            self.run = Run { seed: Some(seed.unwrap_or_else(rand::random)), ..Run::default() };
        }
        let (start_page, seed) =
            self.rewound.take().filter(|_| seed.is_none()).unwrap_or((start_page, self.episode_seed()));
        self.begin(start_page, seed, seed).await
    }

    /// Begins again the episode that had this [`Start::seed`], to replay its steps. Values that must be
    /// fresh are drawn from `value_seed`, since a server may still hold those of an earlier replay.
    pub async fn reset_for_replay(&mut self, start_page: usize, seed: u64, value_seed: u64) -> Result<Start> {
        self.session.scope().start_page(start_page)?;
        self.run = Run { seed: Some(seed), ..Run::default() };
        self.begin(start_page, seed, value_seed).await
    }

    /// Takes an action, and waits until the page has finished reacting.
    ///
    /// An action that the mask forbids is no error. It is not carried out, and its outcome is
    /// [`Outcome::Blocked`].
    pub async fn step(&mut self, action: Action) -> Result<Step> {
        let layout = self.config().layout();
        let count = layout.action_count(self.config().slots);
        if let Some(action) = layout.index(action).filter(|index| *index >= count) {
            return Err(Error::InvalidAction { action, count });
        }
        let (before, turn) = self.begin_step().await?;
        let mut answer = None;
        let untaken = |interaction, outcome| Record {
            description: before.view.describe(action),
            outcome,
            ..Record::new(&before.view.page, &interaction)
        };
        let (taken, subject, pending) = match before.decode(action, self.session.values()?) {
            Some((Decoded::FirstPick(pending, pick), subject)) => {
                let reaction = Reaction { was_withheld: false, ..Reaction::of_refusal() };
                ((untaken(pick, Outcome::Pending), reaction), subject, Some(pending))
            }
            Some((Decoded::Whole(interaction), subject)) => {
                answer = answer::given(&interaction, &before.view.page);
                let taken = match answer {
                    Some(_) => unsent(&before, &interaction),
                    None => self.session.perform(&interaction).await?,
                };
                (taken, subject, None)
            }
            None => {
                let mut record = match action {
                    Action::Page(verb) => untaken(Interaction::Page(verb), Outcome::Blocked),
                    Action::Slot(_, verb) => untaken(Interaction::Masked(verb), Outcome::Blocked),
                };
                record.obstacle = Some("the mask does not allow it".into());
                ((record, Reaction::of_refusal()), Subject::default(), None)
            }
        };
        self.end_step((before, turn), taken, Some((action, subject)), pending, answer.as_deref()).await
    }

    /// Takes a step that the mask need not have, such as typing given text or pressing a shortcut. Controls are
    /// indices in the present page's `controls`. Scope and `avoid` hold all the same.
    pub async fn perform(&mut self, interaction: &Interaction<usize>) -> Result<Step> {
        let begun = self.begin_step().await?;
        let taken = self.session.perform(interaction).await?;
        self.end_step(begun, taken, None, None, None).await
    }

    /// Tells the task that the agent has finished, with its answer if it has one. It counts as a step.
    pub async fn finish(&mut self, answer: &str) -> Result<Step> {
        let begun = self.begin_step().await?;
        let (mut record, reaction) = unsent(&begun.0, &Interaction::Page(PageVerb::Wait));
        record.description = "finish".into();
        self.end_step(begun, (record, reaction), None, None, Some(answer)).await
    }

    /// Takes a recorded action again, both picks at once, on the control that its target has become.
    /// If there is no such control, or two fit equally well, the outcome is [`Outcome::Blocked`].
    pub async fn replay(&mut self, record: &Record) -> Result<Step> {
        let begun = self.begin_step().await?;
        let taken = self.session.replay(record).await?;
        self.end_step(begun, taken, None, None, None).await
    }

    /// What the page shows after running on the real clock for `duration` more, with no action. It
    /// tells whether a step ended too early. It counts as no step, but renews the observation and its mask.
    pub async fn linger(&mut self, duration: Duration) -> Result<Arc<Page>> {
        let (_, turn) = self.begin_step().await?;
        let (_, mut reaction) = self.session.perform(&Interaction::Wait(Wait::RealClock(duration))).await?;
        if !reaction.is_dead {
            let (progress, pixels) = self.read(&mut reaction).await?;
            self.observe(progress.goal.as_deref(), None, pixels);
        }
        self.session.end_turn(turn).await?;
        self.is_busy = false;
        Ok(self.session.page().clone())
    }

    /// Gives an environment that has no task a goal, and shows the present page under it.
    pub fn set_goal(&mut self, goal: Option<String>) -> Result<Arc<Observation>> {
        let pixels = self.observation.as_ref().ok_or(Error::NeedsReset)?.screenshot.clone();
        self.goal.clone_from(&goal);
        Ok(self.observe(goal.as_deref(), None, pixels))
    }

    /// Lets `key` say what counts as a state, from the next reset on. Each value that it gives is new once.
    pub fn set_state_key(&mut self, key: StateKey) {
        self.state_key = Some(key);
    }

    /// Lets episodes go on past `max_steps`, or with `false` no longer.
    pub fn lift_step_limit(&mut self, is_lifted: bool) {
        self.is_unlimited = is_lifted;
    }

    /// Whether an episode is running. If not, the next call must be a reset.
    pub fn is_running(&self) -> bool {
        self.session.is_running() && !self.is_busy
    }

    /// The latest observation.
    pub fn observation(&self) -> Option<&Arc<Observation>> {
        self.observation.as_ref()
    }

    /// The settings, with `url` written in full. To show or store them, use [`Config::redacted`].
    pub fn config(&self) -> &Config {
        self.session.config()
    }

    /// How much has been reached since the last reset with a seed.
    pub fn totals(&self) -> Totals {
        Totals { functions: self.run.functions.len(), states: self.run.states.count() }
    }

    /// The ids, as in [`Details::code`], of all the code that has run since then.
    pub fn coverage(&self) -> impl Iterator<Item = u64> {
        self.run.functions.iter().copied().chain(self.run.lines.ids())
    }

    /// The browser and the app beneath: their scope, secrets, traffic and screenshots.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// As [`session`](Self::session). Take steps through the environment, or its observation goes stale.
    pub fn session_mut(&mut self) -> &mut Session {
        &mut self.session
    }

    /// Adds every step from the next reset on to [`Self::recorded_graph`].
    pub fn record_graph(&mut self) {
        self.recording.get_or_insert_default();
    }

    /// What has been recorded since [`Self::record_graph`].
    pub fn recorded_graph(&self) -> Option<&StateGraph> {
        self.recording.as_ref()
    }

    /// Ends the browser, and the app if it was started here. A later reset starts them again.
    pub async fn close(&mut self) {
        self.session.close();
    }

    fn on_session(session: Session, task: Option<Box<dyn Task>>) -> Self {
        let (probe, goal, recording, run, observation) = Default::default();
        Self {
            session,
            task,
            probe,
            goal,
            state_key: None,
            recording,
            run,
            observation,
            is_busy: false,
            rewound: None,
            is_unlimited: false,
        }
    }

    /// The first episode gets the seed itself, so that a task draws the problem that it is known by.
    fn episode_seed(&self) -> u64 {
        let (seed, worker) = (self.run.seed.unwrap_or_default(), self.config().worker);
        if self.run.episodes == 0 && worker == 0 {
            return seed;
        }
        // JavaScript's numbers hold 53 bits.
        StableHasher::default().number(seed).number(worker.into()).number(self.run.episodes).finish() >> 11
    }

    async fn begin(&mut self, start_page: usize, seed: u64, value_seed: u64) -> Result<Start> {
        self.is_busy = true;
        match self.config().novelty {
            Novelty::Episode => self.run.memory = Memory::default(),
            Novelty::Run => self.run.memory.next_episode(),
        }
        self.run.episodes += 1;
        self.task.iter_mut().for_each(|task| task.begin(seed));

        let turn = self.take_turn(false).await?;
        let mut reaction = match self.task.as_mut().filter(|task| task.acts_before_load()) {
            Some(task) => {
                self.session.prepare_app().await?;
                let storage = task.before_load(&mut self.session).await?;
                self.session.open_with(storage, start_page, seed, value_seed).await?
            }
            None => self.session.open(start_page, seed, value_seed).await?,
        };
        if let Some(task) = &mut self.task {
            task.prepare(&mut self.session).await?;
        }
        self.session.end_turn(turn).await?;
        self.session.values()?.spent_edges = self.run.memory.spent_edges.clone();
        let (progress, pixels) = self.read(&mut reaction).await?;
        self.recording.iter_mut().for_each(|graph| graph.add_start(self.session.page(), &reaction));
        self.arrive()?;
        let lines = self.take_server_lines();
        self.run.memory.add_lines(&lines);
        self.run.memory.add_functions(&reaction.functions);
        self.run.memory.add_findings(&reaction.signals);
        let observation = self.observe(progress.goal.as_deref(), None, pixels);
        self.is_busy = false;
        let details = Details::of(self.config(), observation.view.state, &reaction, &lines);
        let Reaction { functions, signals, suspicions, activity, .. } = reaction;
        Ok(Start { observation, start_page, seed, functions, lines, signals, suspicions, activity, details })
    }

    /// Notes the present page, and tells whether its state is new.
    fn arrive(&mut self) -> Result<bool> {
        let page = self.session.page();
        let given = self.state_key.as_mut().map(|key| key(page)).transpose().map_err(Error::Task)?;
        given.into_iter().for_each(|state| self.run.states.add(state));
        Ok(self.run.memory.arrive(page, given))
    }

    fn take_server_lines(&mut self) -> Coverage {
        let lines = self.session.take_server_lines();
        self.run.lines.add(&lines);
        lines
    }

    async fn take_turn(&mut self, goes_on: bool) -> Result<Option<File>> {
        match self.task.as_ref().is_some_and(|task| task.reads_data()) {
            true => self.session.take_turn(goes_on).await,
            false => Ok(None),
        }
    }

    async fn begin_step(&mut self) -> Result<(Arc<Observation>, Option<File>)> {
        let before = self.observation.clone().filter(|_| self.is_running()).ok_or(Error::NeedsReset)?;
        self.is_busy = true;
        Ok((before, self.take_turn(true).await?))
    }

    /// Remembers, observes and pays for a step. `chosen` is the policy's action, if it was one.
    async fn end_step(
        &mut self,
        (before, turn): (Arc<Observation>, Option<File>),
        (mut record, mut reaction): (Record, Reaction),
        chosen: Option<(Action, Subject)>,
        mut pending: Option<Pending>,
        answer: Option<&str>,
    ) -> Result<Step> {
        let is_last = !self.is_unlimited && self.run.memory.steps + 1 >= self.config().max_steps;
        let ending = answer.map(Ending::Finished).or(is_last.then_some(Ending::OutOfSteps));
        if let Some(task) = &mut self.task
            && !reaction.is_dead
        {
            let shown = self.session.page().clone();
            let taken = Taken {
                record: &record,
                writes: &reaction.writes,
                reached_page: !reaction.was_refused,
                ending,
            };
            task.examine(&mut self.session, taken).await?;
            // A first pick is about a control of the page that it was made on.
            pending.take_if(|_| !Arc::ptr_eq(&shown, self.session.page()));
        }
        self.session.end_turn(turn).await?;
        let page = self.session.page().clone();
        let mut progress = Progress { goal: before.view.goal.clone(), ..Progress::default() };
        let mut pixels = before.screenshot.clone();
        let (mut new_state, mut first_visit) = (false, false);
        if reaction.was_refused && self.task.is_some() {
            // Notices and failed requests belong to the last step, which has been paid for.
            progress =
                self.progress_on(&Page { notices: Vec::new(), failed_requests: 0, ..(*page).clone() })?;
        } else if !reaction.was_refused && !reaction.is_dead {
            (progress, pixels) = self.read(&mut reaction).await?;
            self.run.states.note(&record);
            self.run.memory.distinct_states.note(&record);
            self.run.memory.changes.act(&before.view.page, &record);
            new_state = self.arrive()?;
            first_visit = self.run.memory.state_visits() == 1;
        }
        let new_functions = self.run.memory.add_functions(&reaction.functions);
        let lines = self.take_server_lines();
        let new_lines = self.run.memory.add_lines(&lines);
        let new_code = new_functions + new_lines;
        let new_findings = self.run.memory.add_findings(&reaction.signals);
        if record.outcome == Outcome::NoEffect && (new_code > 0 || progress.success.is_some()) {
            record.outcome = Outcome::Changed;
        }
        if let Some(graph) = &mut self.recording {
            graph.add_step(&before.view.page, &record, &page, &reaction);
        }
        let (outcome, obstacle) = (record.outcome, record.obstacle.as_deref());
        tracing::debug!(obstacle = obstacle.map(printable), "{}: {}", record.description, outcome.name());

        let (verb, subject) = match chosen {
            Some((action, subject)) => (action.verb_name(), subject),
            None => (record.interaction.verb_name(), Subject::of_record(&record, &before.view)),
        };
        let record = Arc::new(record);
        // Layout 1's models were trained with every first visit as novel, whether or not it pays.
        let novel = first_visit || new_code > 0 || new_findings > 0;
        let past = Past { verb: verb.into(), record: record.clone(), novel, new_functions: new_code };
        let repeated = self.run.memory.add_step(before.view.state, subject, past) && pending.is_none();
        let achieved =
            Achieved { outcome, new_code, new_state, new_findings, task: progress.reward, repeated };
        let terminated = reaction.is_dead || progress.success.is_some();
        let Remarks { truncates, info } =
            self.task.as_mut().map(|task| task.take_remarks()).unwrap_or_default();
        let truncated = !terminated && (is_last || truncates);
        let details =
            Details { task: info, ..Details::of(self.config(), self.run.memory.state, &reaction, &lines) };
        if terminated || truncated {
            self.session.end_episode();
            self.session.release_server();
        }
        self.is_busy = false;
        Ok(Step {
            observation: self.observe(progress.goal.as_deref(), pending, pixels),
            reward: self.config().reward.earned(achieved),
            terminated,
            truncated,
            success: (!self.is_running() && self.task.is_some()).then_some(progress.success == Some(true)),
            record,
            was_withheld: reaction.was_withheld,
            signals: reaction.signals,
            suspicions: reaction.suspicions,
            writes: reaction.writes,
            activity: reaction.activity,
            new_functions,
            functions: reaction.functions,
            new_lines,
            lines,
            details,
        })
    }

    /// How the task stands on the page that has just been seen, and its pixels if they are wanted.
    async fn read(&mut self, reaction: &mut Reaction) -> Result<(Progress, Option<Arc<Array3<u8>>>)> {
        self.run.functions.extend(&reaction.functions);
        self.probe = reaction.probe.take();
        let progress = self.progress_on(&self.session.page().clone())?;
        Ok((progress, self.pixels().await?))
    }

    async fn pixels(&mut self) -> Result<Option<Arc<Array3<u8>>>> {
        Ok(if self.config().screenshot { Some(self.session.driver().pixels().await?.into()) } else { None })
    }

    fn progress_on(&mut self, page: &Page) -> Result<Progress> {
        match &mut self.task {
            Some(task) => task.judge(page, &self.probe).map_err(Error::Task),
            None => Ok(Progress { goal: self.goal.clone(), ..Progress::default() }),
        }
    }

    fn observe(
        &mut self,
        goal: Option<&str>,
        pending: Option<Pending>,
        screenshot: Option<Arc<Array3<u8>>>,
    ) -> Arc<Observation> {
        let page = self.session.page().clone();
        self.run.states.arrive(self.run.memory.state, &page);
        let asks = self.task.as_ref().is_some_and(|task| task.asks());
        let page = if asks { answer::with_field(&page) } else { page };
        let mut observation = Observation::new(page, goal, pending, &self.run.memory, self.config());
        let driver = self.session.driver();
        if !driver.is_live() && pending.is_none() {
            observation.restrict(|view, action| driver.knows(action.verb_name(), view.control_of(action)));
        }
        self.observation.insert(Arc::new(Observation { screenshot, ..observation })).clone()
    }
}

/// A step that is for the task, and does not reach the page.
fn unsent(before: &Observation, interaction: &Interaction<usize>) -> (Record, Reaction) {
    let record = Record { outcome: Outcome::Changed, ..Record::new(&before.view.page, interaction) };
    (record, Reaction { was_withheld: false, ..Reaction::of_refusal() })
}
