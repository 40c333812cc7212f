//! Carries out steps: waits for the page, closes overlays in the way, and gives each input at most once.

mod attempt;
mod outcome;
mod overlays;

use std::time::Duration;

use domgym_env::locator::Locator;
use domgym_env::steps::Instruction;
use domgym_env::{
    ControlId, Env, Interaction, Outcome, Page, Role, Secrets, Session, Signal, Step, Verb, Wait,
};
use tokio::time::Instant;

use self::attempt::Attempt;
pub use self::outcome::{ControlPosition, Lookup, StepOutcome};
use crate::assertions::Variables;
use crate::error::Result;
use crate::evidence::Capture;
use crate::yaml::Named;

/// What `as` calls the user of the configuration's own login, and one with no login, unless roles have these names.
pub const MAIN_USER: &str = "main";
pub const GUEST: &str = "guest";

/// Each pause gives the page half a second. While a request is open, its clock must not run ahead.
const PAUSE_FOR_REQUEST: Duration = Duration::from_millis(500);
const PAUSE: Duration = Duration::from_millis(40);

/// Takes the steps of one environment, and remembers what they did.
#[derive(Default)]
pub struct Executor {
    /// The signs of bugs since they were last taken.
    pub signals: Vec<(Signal, Phase)>,
    /// Each step of the environment since they were last taken, if they are wanted.
    pub log: Option<Vec<Step>>,
    has_given_input: bool,
    /// The fields that it has filled in, and the boxes that it has ticked.
    filled: Vec<ControlId>,
    /// Messages since the last input, including those that have gone.
    notices: Vec<String>,
    /// How many requests were open before the last input opened more.
    open_before: Option<u32>,
    /// Whether the page has been busy for a whole step, as with a long poll.
    is_always_busy: bool,
}

/// What a step asks for.
pub enum Job<'a> {
    /// With its placeholders filled in.
    Do(Instruction),
    Capture(&'a Named<Capture>, &'a Variables),
}

/// When a signal came.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Before any input.
    Start,
    /// In answer to a step's input.
    Input,
    /// While time passed after that.
    Pause,
}

impl Executor {
    /// One that keeps a [`log`](Self::log).
    pub fn logging() -> Self {
        Self { log: Some(Vec::new()), ..Self::default() }
    }

    /// Tries `job` until it is done or `limit` has passed. `cached` is where the last run found its control.
    pub async fn perform(
        &mut self,
        env: &mut Env,
        job: &Job<'_>,
        limit: Duration,
        cached: Option<&ControlPosition>,
    ) -> Result<StepOutcome> {
        let deadline =
            Instant::now() + if let Job::Do(Instruction::Wait(time)) = job { *time } else { limit };
        match job {
            Job::Do(Instruction::Wait(_)) => {
                while env.is_running() && Instant::now() < deadline {
                    self.wait(env, PAUSE_FOR_REQUEST.min(deadline - Instant::now())).await?;
                }
            }
            // With a mouse the page may not even have the control, which would be a misleading cause.
            Job::Do(Instruction::Interact(Interaction::On(_, verb)))
                if Verb::TOUCHES.contains(verb) && env.config().device.is_none() =>
            {
                return Ok(StepOutcome::failed("it needs a touch screen; set `device`".into()));
            }
            Job::Do(Instruction::See(_) | Instruction::SeeValue(..)) => {}
            _ => self.await_answers(env, deadline).await?,
        }
        let mut outcome = Attempt::new(self, env, cached).retry(job, deadline).await?;
        // A list that the page draws itself has only been clicked open so far.
        if let Job::Do(Instruction::Interact(Interaction::Select(_, option))) = job
            && outcome.failure.is_none()
            && outcome.control.as_ref().is_some_and(|(_, position)| position.role != Role::Select)
        {
            let option = Locator { name: Some(option.text.clone()), ..Locator::default() };
            let click = Job::Do(Instruction::Interact(Interaction::On(option, Verb::Click)));
            outcome.failure = Attempt::new(self, env, None).retry(&click, deadline).await?.failure;
        }
        Ok(outcome)
    }

    /// Tries a job that only looks at the page, once.
    pub async fn check_now(&mut self, env: &mut Env, job: &Job<'_>) -> Result<StepOutcome> {
        Attempt::new(self, env, None).once(job).await
    }

    /// Waits for the answers to what the last input sent.
    pub async fn await_answers(&mut self, env: &mut Env, deadline: Instant) -> Result<()> {
        if self.is_busy(env.session_mut()) && !self.is_always_busy {
            tracing::info!("waiting for the app to answer the last step");
        }
        while env.is_running() && self.is_busy(env.session_mut()) && !self.is_always_busy {
            self.is_always_busy = Instant::now() >= deadline;
            self.pause(env, deadline).await?;
        }
        self.is_always_busy &= self.is_busy(env.session_mut());
        self.open_before = None;
        Ok(())
    }

    /// Lets the page run for this long, or until an open request ends.
    pub async fn wait(&mut self, env: &mut Env, time: Duration) -> domgym_env::Result<()> {
        env.perform(&Interaction::Wait(Wait::Pause(time))).await.map(|step| self.note(&step))
    }

    /// Notes a step that gave the page no input of the user's.
    pub fn note(&mut self, step: &Step) {
        self.log.iter_mut().for_each(|log| log.push(step.clone()));
        self.notices.extend(step.observation.view.page.notices.iter().cloned());
        self.notices.dedup();
        self.note_signals(&step.signals);
    }

    pub fn note_signals(&mut self, signals: &[Signal]) {
        self.add_signals(signals, if self.has_given_input { Phase::Pause } else { Phase::Start });
    }

    /// Notes a step that turned to another user's page, which may have just loaded.
    pub fn note_arrival(&mut self, step: &Step) {
        self.log.iter_mut().for_each(|log| log.push(step.clone()));
        self.notices.clone_from(&step.observation.view.page.notices);
        self.open_before = None;
        self.add_signals(
            &step.signals,
            if step.record.outcome == Outcome::Navigated { Phase::Start } else { Phase::Pause },
        );
    }

    /// Notes a step that gave the page input.
    pub fn note_input(&mut self, before: &Page, step: &Step) {
        self.log.iter_mut().for_each(|log| log.push(step.clone()));
        self.notices.clone_from(&step.observation.view.page.notices);
        self.has_given_input = true;
        self.add_signals(&step.signals, Phase::Input);
        let is_field =
            |role| !matches!(role, Role::Button | Role::Link | Role::Clickable | Role::Tab | Role::MenuItem);
        let field = step.record.target().filter(|it| is_field(it.role) && !self.filled.contains(&it.id));
        self.filled.extend(field.map(|field| field.id));
        self.open_before = (step.record.outcome != Outcome::Navigated).then_some(before.pending_requests);
    }

    fn add_signals(&mut self, signals: &[Signal], phase: Phase) {
        for signal in signals {
            if !self.signals.iter().any(|(it, at)| *at == phase && it.fingerprint() == signal.fingerprint()) {
                self.signals.push((signal.clone(), phase));
            }
        }
    }

    fn is_busy(&self, session: &mut Session) -> bool {
        let is_read = |method: &str| matches!(method, "GET" | "HEAD" | "OPTIONS");
        let is_writing = session.network().unanswered().iter().any(|(method, _)| !is_read(method));
        let usual = if session.page().loading { Some(0) } else { self.open_before };
        is_writing || usual.is_some_and(|usual| session.page().pending_requests > usual)
    }

    async fn pause(&mut self, env: &mut Env, deadline: Instant) -> domgym_env::Result<()> {
        if env.is_running() {
            let pause = if env.session().page().pending_requests > 0 { PAUSE_FOR_REQUEST } else { PAUSE };
            self.wait(env, pause.min(deadline - Instant::now())).await?;
        }
        Ok(())
    }
}

/// `instruction` in plain words. Each text is masked before it is cut, so that no secret is left half shown.
pub fn describe(instruction: &Instruction, secrets: &Secrets) -> String {
    instruction.map_texts(|text| secrets.masked(text)).to_string()
}
