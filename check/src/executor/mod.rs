//! Carries out one step: waits for the page, closes overlays in the way, and gives the input at most once.

mod outcome;
mod overlays;

use std::time::Duration;

use domgym_env::locator::{Closeness, Locator, Miss, find_option, shows};
use domgym_env::steps::Instruction;
use domgym_env::text::{printable, quote};
use domgym_env::{
    ControlId, Env, Flag, Interaction, OptionRef, Outcome, Page, Role, Secrets, Session, Signal, Step, Verb,
    Wait,
};
use tokio::time::Instant;

pub use self::outcome::{ControlPosition, Lookup, StepOutcome};
use self::overlays::{OverlayCloser, must_stay_open};
use crate::address::absolute;
use crate::assertions::{Field, Scalar, Source, Variables};
use crate::error::{Error, Result};
use crate::evidence::{Capture, RawEvidence};
use crate::yaml::Named;

/// Each pause gives the page half a second. While a request is open, its clock must not run ahead.
const PAUSE_FOR_REQUEST: Duration = Duration::from_millis(500);
const PAUSE: Duration = Duration::from_millis(40);
/// For this many pauses, a better match may still be on its way.
const GRACE: u32 = 4;
const MOST_OVERLAY_ACTIONS: usize = 8;

/// Takes the steps of one environment, and remembers what they did.
#[derive(Default)]
pub struct Executor {
    /// The signs of bugs since they were last taken.
    pub signals: Vec<(Signal, Phase)>,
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

/// One step under way.
#[derive(Default)]
struct Attempt<'a> {
    cached: Option<&'a ControlPosition>,
    /// Its own, since a rule that has given up on a popup must try again when that comes back.
    closer: OverlayCloser,
    pauses: u32,
    /// The index of its control, if the last try found that covered.
    covered: Option<usize>,
    outcome: StepOutcome,
}

/// Why a try did not do the step.
enum Stop {
    /// The page may yet get ready for it.
    Retry(String),
    Fail(String),
    Error(Error),
}

impl From<domgym_env::Error> for Stop {
    fn from(error: domgym_env::Error) -> Self {
        use domgym_env::Error::{Redirected, StartPage};
        match error {
            StartPage { .. } | Redirected { .. } => Self::Fail(error.to_string()),
            _ => Self::Error(error.into()),
        }
    }
}

impl Executor {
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
            Job::Do(Instruction::See(_)) => {}
            _ => self.await_answers(env, deadline).await?,
        }
        let mut outcome = self.retry(env, job, cached, deadline).await?;
        // A list that the page draws itself has only been clicked open so far.
        if let (Job::Do(Instruction::Interact(Interaction::Select(_, option))), None) =
            (job, &outcome.failure)
            && outcome.control.as_ref().is_some_and(|(_, position)| position.role != Role::Select)
        {
            let option = Locator { name: Some(option.text.clone()), ..Locator::default() };
            let click = Job::Do(Instruction::Interact(Interaction::On(option, Verb::Click)));
            outcome.failure = self.retry(env, &click, None, deadline).await?.failure;
        }
        Ok(outcome)
    }

    /// Tries a job that only looks at the page, once.
    pub async fn check_now(&mut self, env: &mut Env, job: &Job<'_>) -> Result<StepOutcome> {
        let mut attempt = Attempt { pauses: GRACE, ..Attempt::default() };
        match self.try_once(env, job, &mut attempt).await {
            Ok(()) => Ok(attempt.outcome),
            Err(Stop::Retry(why) | Stop::Fail(why)) => Ok(StepOutcome::failed(why)),
            Err(Stop::Error(error)) => Err(error),
        }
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
        self.notices.extend(step.observation.view.page.notices.iter().cloned());
        self.notices.dedup();
        self.note_signals(&step.signals);
    }

    pub fn note_signals(&mut self, signals: &[Signal]) {
        self.add_signals(signals, if self.has_given_input { Phase::Pause } else { Phase::Start });
    }

    /// Notes a step that gave the page input.
    pub fn note_input(&mut self, before: &Page, step: &Step) {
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

    async fn retry(
        &mut self,
        env: &mut Env,
        job: &Job<'_>,
        cached: Option<&ControlPosition>,
        deadline: Instant,
    ) -> Result<StepOutcome> {
        let (mut attempt, mut logged) = (Attempt { cached, ..Attempt::default() }, String::new());
        attempt.outcome.failure = loop {
            if !env.is_running() {
                break Some(
                    self.signals.last().map_or("the tab was closed".into(), |it| it.0.message.clone()),
                );
            }
            let is_last = Instant::now() >= deadline;
            attempt.pauses = attempt.pauses.max(if is_last { GRACE } else { 0 });
            match self.try_once(env, job, &mut attempt).await {
                Ok(()) if env.is_running() => break None,
                Ok(()) => {}
                Err(Stop::Retry(why)) if !is_last => {
                    if why != logged {
                        tracing::info!("waiting: {}", printable(&env.session().secrets().masked(&why)));
                        logged = why;
                    }
                    if !self.close_overlay(env, &mut attempt).await? {
                        self.pause(env, deadline).await?;
                        attempt.pauses += 1;
                    }
                }
                Err(Stop::Retry(why) | Stop::Fail(why)) => break Some(why),
                Err(Stop::Error(error)) => return Err(error),
            }
        };
        Ok(attempt.outcome)
    }

    async fn try_once(
        &mut self,
        env: &mut Env,
        job: &Job<'_>,
        attempt: &mut Attempt<'_>,
    ) -> Result<(), Stop> {
        let session = env.session_mut();
        let interaction = match job {
            Job::Do(Instruction::Interact(interaction)) => attempt.resolve(session, interaction).await?,
            Job::Do(Instruction::Wait(_)) => return Ok(()),
            Job::Do(Instruction::See(text)) => return self.see(session, text, true, attempt),
            Job::Do(Instruction::NotSee(text)) => return self.see(session, text, false, attempt),
            Job::Capture(captures, variables) => {
                let evidence = &mut attempt.outcome.evidence;
                evidence.clear();
                for (name, capture) in &captures.0 {
                    evidence.push((name.clone(), capture.take(session, variables).await?));
                }
                let missing = evidence.iter().find_map(|(_, found)| found.fields.clone().err());
                return missing.map_or(Ok(()), |why| Err(Stop::Retry(why)));
            }
        };
        let before = session.page().clone();
        let step = env.perform(&interaction).await?;
        let obstacle = step.record.obstacle.clone();
        // Only input that never reached the page is given again, so nothing is sent twice.
        if let Some(obstacle) = obstacle.clone().filter(|_| step.was_withheld) {
            self.note(&step);
            attempt.pauses += 1;
            self.pause(env, Instant::now() + PAUSE).await?;
            return Err(Stop::Retry(obstacle));
        }
        tracing::info!("resolved to: {}", step.record.description);
        self.note_input(&before, &step);
        obstacle.map_or(Ok(()), |obstacle| Err(Stop::Fail(obstacle)))
    }

    fn see(&self, session: &Session, text: &str, is_wanted: bool, attempt: &mut Attempt) -> Result<(), Stop> {
        let (page, masked) = (session.unmasked_page(), session.secrets().masked(text));
        let buttons = page.controls.iter().filter(|it| it.is(Flag::Submit)).map(|button| &button.name);
        let is_shown = [&page.text].into_iter().chain(buttons).any(|shown| shows(shown, text));
        let (notice, quoted) = (self.notices.iter().find(|notice| shows(notice, &masked)), quote(&masked));
        match (is_wanted, is_shown, notice) {
            (true, false, None) => Err(Stop::Retry(format!("the page does not show {quoted}"))),
            (false, true, _) => Err(Stop::Retry(format!("the page shows {quoted}"))),
            (false, ..) if page.loading && attempt.pauses < GRACE => {
                Err(Stop::Retry("the page is loading".into()))
            }
            _ => {
                let raw = crate::text::joined(notice.into_iter().chain([&page.text]), "\n");
                let mut found =
                    RawEvidence::of_text(Source::Page, format!("whether {} shows {quoted}", page.url), raw);
                found.fields = Ok(Field::only(vec![Scalar::text(is_wanted.to_string())]));
                attempt.outcome.evidence = vec![(String::new(), found)];
                Ok(())
            }
        }
    }

    /// Takes one action against an overlay, if one may be to blame, and says whether it did.
    async fn close_overlay(&mut self, env: &mut Env, attempt: &mut Attempt<'_>) -> Result<bool> {
        let may_act = env.is_running() && attempt.outcome.cleared.len() < MOST_OVERLAY_ACTIONS;
        let Some(observation) = env.observation().cloned().filter(|_| may_act) else { return Ok(false) };
        let (page, covered) = (&observation.view.page, attempt.covered);
        let own = covered.and_then(|index| page.controls.get(index)?.overlay);
        let has_waited = attempt.pauses >= GRACE && !self.is_busy(env.session_mut());
        // A dialog that the last step opened may still be filling up, or about to go by itself.
        let is_to_blame = |index: &usize| match (page.overlays[*index].invited, covered) {
            (false, Some(_)) => true,
            (false, None) | (true, Some(_)) => has_waited,
            (true, None) => false,
        };
        let must_stay = |index: &usize| must_stay_open(page, *index, &self.filled);
        let suspects = (0..page.overlays.len()).filter(|index| own != Some(*index) && is_to_blame(index));
        let (kept, overlays): (Vec<_>, Vec<_>) = suspects.partition(must_stay);
        // Escape may close any of them.
        let may_escape = kept.is_empty() && !own.iter().any(must_stay);
        let Some(action) = attempt.closer.decide(&observation, &overlays, may_escape)? else {
            return Ok(false);
        };
        let step = env.step(action).await?;
        tracing::info!("closing an overlay: {}", step.record.description);
        self.note(&step);
        let left = &step.observation.view.page.overlays;
        let gone =
            page.overlays.iter().filter(|old| old.invited && left.iter().all(|it| it.text != old.text));
        attempt.outcome.dismissed.extend(gone.map(|overlay| overlay.text.clone()));
        attempt.outcome.cleared.push(step.record.description.clone());
        Ok(true)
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

impl Attempt<'_> {
    /// The input that does `step` on the present page.
    async fn resolve(
        &mut self,
        session: &mut Session,
        step: &Interaction<Locator>,
    ) -> Result<Interaction<usize>, Stop> {
        let index = if step.control().is_some() { self.locate(session, step).await? } else { 0 };
        let control = || &session.page().controls[index];
        match step {
            Interaction::Open(address) => match absolute(session, address) {
                Ok(url) if session.scope().may_visit(&url) => Ok(Interaction::Open(url.into())),
                Ok(_) => Err(Stop::Fail(
                    "it is out of scope, or on the `avoid` list; `allow` adds an origin".into(),
                )),
                Err(error) => Err(Stop::Fail(format!("it is no address: {error}"))),
            },
            Interaction::Type(..)
                if control().field.as_ref().is_some_and(|field| field.kind == "readonly") =>
            {
                Err(Stop::Retry(format!("{} is read-only", control())))
            }
            Interaction::Select(_, option) if control().role == Role::Select => {
                let at =
                    find_option(control(), &session.secrets().masked(&option.text)).map_err(Stop::Retry)?;
                Ok(Interaction::Select(
                    index,
                    OptionRef { text: control().options[at].text.clone(), index: Some(at) },
                ))
            }
            Interaction::Select(..) => Ok(Interaction::On(index, Verb::Click)),
            _ => Ok(step.map(|_| index)),
        }
    }

    /// The index of the control, once it can take input. A cached one is only spared the wait for a better
    /// match, so that no verdict depends on the cache.
    async fn locate(&mut self, session: &mut Session, step: &Interaction<Locator>) -> Result<usize, Stop> {
        let (located, page) = (session.locate(step).await?, session.page());
        (self.outcome.found_nothing, self.covered) = (matches!(located, Err(Miss::NotFound(_))), None);
        let (index, closeness) = located.map_err(|miss| match miss {
            Miss::Ambiguous(why) if self.pauses >= GRACE => Stop::Fail(why),
            Miss::Ambiguous(why) | Miss::NotFound(why) => Stop::Retry(why),
        })?;
        let (control, position) = (&page.controls[index], ControlPosition::of(page, index));
        let lookup = position.compare(self.cached);
        if closeness == Closeness::Part && lookup != Lookup::Cached && self.pauses < GRACE {
            Err(Stop::Retry(format!("only {control} comes close")))
        } else if control.is(Flag::Forbidden) {
            Err(Stop::Fail(format!("{control} leads out of scope, or is on the `avoid` list")))
        } else if control.is(Flag::Covered) {
            self.covered = Some(index);
            let by = page.overlays.last().map(|overlay| format!(" by {}", quote(&overlay.text)));
            Err(Stop::Retry(format!("{control} is covered{}", by.unwrap_or_default())))
        } else if control.is(Flag::Disabled) {
            Err(Stop::Retry(format!("{control} is disabled")))
        } else {
            (self.outcome.control, self.outcome.lookup) =
                (Some((page.describe(index), position)), Some(lookup));
            Ok(index)
        }
    }
}

/// `instruction` in plain words. Each text is masked before it is cut, so that no secret is left half shown.
pub fn describe(instruction: &Instruction, secrets: &Secrets) -> String {
    instruction.map_texts(|text| secrets.masked(text)).to_string()
}
