//! One step under way: tries it, and between tries waits or closes an overlay.

use domgym_env::locator::{Closeness, Locator, Miss, find_option, shows};
use domgym_env::steps::Instruction;
use domgym_env::text::{printable, quote};
use domgym_env::{Condition, Env, Flag, Interaction, OptionRef, Role, Verb};
use tokio::time::Instant;

use super::overlays::{OverlayCloser, must_stay_open};
use super::{ControlPosition, Executor, Job, Lookup, MAIN_USER, PAUSE, StepOutcome};
use crate::address::absolute;
use crate::assertions::{Field, Scalar, Source};
use crate::error::{Error, Result};
use crate::evidence::{RawEvidence, value_of};
use crate::text::joined;

/// For this many pauses, a better match may still be on its way.
const GRACE: u32 = 4;
const MOST_OVERLAY_ACTIONS: usize = 8;

pub struct Attempt<'a> {
    executor: &'a mut Executor,
    env: &'a mut Env,
    cached: Option<&'a ControlPosition>,
    /// Its own, since a rule that has given up on a popup must try again when that comes back.
    closer: OverlayCloser,
    pauses: u32,
    /// The index of its control, if the last try found that covered.
    covered: Option<usize>,
    /// Whether a `check` has clicked its box.
    has_clicked: bool,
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

impl<'a> Attempt<'a> {
    pub fn new(executor: &'a mut Executor, env: &'a mut Env, cached: Option<&'a ControlPosition>) -> Self {
        let (closer, outcome) = Default::default();
        Self { executor, env, cached, closer, pauses: 0, covered: None, has_clicked: false, outcome }
    }

    pub async fn once(mut self, job: &Job<'_>) -> Result<StepOutcome> {
        self.pauses = GRACE;
        match self.try_job(job).await {
            Ok(()) => Ok(self.outcome),
            Err(Stop::Retry(why) | Stop::Fail(why)) => Ok(StepOutcome::failed(why)),
            Err(Stop::Error(error)) => Err(error),
        }
    }

    pub async fn retry(mut self, job: &Job<'_>, deadline: Instant) -> Result<StepOutcome> {
        let mut logged = String::new();
        self.outcome.failure = loop {
            if !self.env.is_running() {
                let crash = self.executor.signals.last().map(|(signal, _)| signal.message.clone());
                break crash.or(Some("the tab was closed".into()));
            }
            let is_last = Instant::now() >= deadline;
            self.pauses = self.pauses.max(if is_last { GRACE } else { 0 });
            match self.try_job(job).await {
                Ok(()) if self.env.is_running() => break None,
                Ok(()) => {}
                Err(Stop::Retry(why)) if !is_last => {
                    if why != logged {
                        tracing::info!("waiting: {}", printable(&self.env.session().secrets().masked(&why)));
                        logged = why;
                    }
                    if !self.close_overlay().await? {
                        self.pause(deadline).await?;
                    }
                }
                Err(Stop::Retry(why) | Stop::Fail(why)) => break Some(why),
                Err(Stop::Error(error)) => return Err(error),
            }
        };
        Ok(self.outcome)
    }

    async fn try_job(&mut self, job: &Job<'_>) -> Result<(), Stop> {
        match job {
            Job::Do(Instruction::Interact(Interaction::SetUp(Condition::Role(role)))) => {
                self.go_on_as(role.as_deref()).await
            }
            Job::Do(Instruction::Check(control, is_wanted)) => self.check(control, *is_wanted).await,
            Job::Do(Instruction::SeeValue(field, value)) => self.see_value(field, value).await,
            Job::Do(Instruction::Interact(step)) => self.interact(step).await,
            Job::Do(Instruction::Wait(_)) => Ok(()),
            Job::Do(Instruction::See(text)) => self.see(text, true).map_err(Stop::Retry),
            Job::Do(Instruction::NotSee(text)) => self.see(text, false).map_err(Stop::Retry),
            Job::Capture(captures, variables) => {
                let evidence = &mut self.outcome.evidence;
                evidence.clear();
                for (name, capture) in &captures.0 {
                    evidence.push((name.clone(), capture.take(self.env.session_mut(), variables).await?));
                }
                evidence.iter().try_for_each(|(_, found)| found.fields.clone().map(drop)).map_err(Stop::Retry)
            }
        }
    }

    async fn interact(&mut self, step: &Interaction<Locator>) -> Result<(), Stop> {
        let input = match step {
            Interaction::Open(address) => Interaction::Open(self.address(address).map_err(Stop::Fail)?),
            Interaction::Page(verb) => Interaction::Page(*verb),
            Interaction::Keys(None, keys) => Interaction::Keys(None, keys.clone()),
            Interaction::Stroke(points) => Interaction::Stroke(points.clone()),
            Interaction::Drag(dragged, onto) => {
                let onto = self.locate(&Interaction::Drag(onto.clone(), dragged.clone())).await?;
                Interaction::Drag(self.locate(step).await?, onto)
            }
            _ => {
                self.locate(step).await.and_then(|index| self.input_for(step, index).map_err(Stop::Retry))?
            }
        };
        let before = self.env.session().page().clone();
        let step = self.env.perform(&input).await?;
        let obstacle = step.record.obstacle.clone();
        // Only input that never reached the page is given again, so nothing is sent twice.
        if let Some(obstacle) = obstacle.clone().filter(|_| step.was_withheld) {
            self.executor.note(&step);
            self.pause(Instant::now() + PAUSE).await?;
            return Err(Stop::Retry(obstacle));
        }
        tracing::info!("resolved to: {}", step.record.description);
        self.executor.note_input(&before, &step);
        obstacle.map_or(Ok(()), |obstacle| Err(Stop::Fail(obstacle)))
    }

    async fn go_on_as(&mut self, role: Option<&str>) -> Result<(), Stop> {
        let role = role.filter(|role| *role != MAIN_USER || self.env.config().roles.contains_key(MAIN_USER));
        let step = self.env.perform(&Interaction::SetUp(Condition::Role(role.map(str::to_owned)))).await?;
        self.executor.note_arrival(&step);
        step.record.obstacle.clone().map_or(Ok(()), |obstacle| Err(Stop::Fail(obstacle)))
    }

    /// Clicks the box at most once, and then waits until it shows that.
    async fn check(&mut self, control: &Locator, is_wanted: bool) -> Result<(), Stop> {
        let roles = [Some(Role::Checkbox), Some(Role::Radio), None].map(|role| control.role.or(role));
        for role in roles {
            let click = Interaction::On(Locator { role, ..control.clone() }, Verb::Click);
            let found = match self.env.session_mut().locate(&click).await? {
                Ok((index, _)) => self.env.session().page().controls[index].clone(),
                Err(Miss::NotFound(_)) if role != roles[2] => continue,
                // A ticked row may leave its list.
                Err(_) if self.has_clicked => return Ok(()),
                Err(_) => return self.locate(&click).await.map(drop),
            };
            if found.is(Flag::Checked) == is_wanted {
                return Ok(());
            }
            if !self.has_clicked {
                self.interact(&click).await?;
                self.has_clicked = true;
            }
            return Err(Stop::Retry(format!(
                "a click did not {}check {found}",
                if is_wanted { "" } else { "un" }
            )));
        }
        Ok(())
    }

    async fn see_value(&mut self, field: &Locator, wanted: &str) -> Result<(), Stop> {
        let located = self.env.session_mut().locate(&Interaction::On(field.clone(), Verb::Enter)).await?;
        let (index, session) = (located.map_err(|miss| Stop::Retry(miss.to_string()))?.0, self.env.session());
        let (control, url) = (&session.page().controls[index], &session.page().url);
        let held = session.unmasked_page().controls.get(index).and_then(value_of);
        let held = held.ok_or_else(|| Stop::Retry(format!("{control} is no field")))?;
        if !held.split_whitespace().eq(wanted.split_whitespace()) {
            return Err(Stop::Retry(format!("{control} holds {}", quote(&session.secrets().masked(&held)))));
        }
        self.outcome.evidence =
            vec![(String::new(), RawEvidence::of_text(Source::Page, format!("{control} on {url}"), held))];
        Ok(())
    }

    fn address(&self, address: &str) -> Result<String, String> {
        match absolute(self.env.session(), address).map_err(|error| format!("it is no address: {error}"))? {
            url if self.env.session().scope().may_visit(&url) => Ok(url.into()),
            _ => Err("it is out of scope, or on the `avoid` list; `allow` adds an origin".into()),
        }
    }

    /// The index of the control, once it can take input. A cached one is only spared the wait for a better
    /// match, so that no verdict depends on the cache.
    async fn locate(&mut self, step: &Interaction<Locator>) -> Result<usize, Stop> {
        let (located, page) = (self.env.session_mut().locate(step).await?, self.env.session().page());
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

    /// The input that does `step` to the control with this index.
    fn input_for(&self, step: &Interaction<Locator>, index: usize) -> Result<Interaction<usize>, String> {
        let control = &self.env.session().page().controls[index];
        let is_read_only = control.field.as_ref().is_some_and(|field| field.kind == "readonly");
        match step {
            Interaction::Type(..) if is_read_only => Err(format!("{control} is read-only")),
            Interaction::Select(_, option) if control.role == Role::Select => {
                let at = find_option(control, &self.env.session().secrets().masked(&option.text))?;
                let option = OptionRef { text: control.options[at].text.clone(), index: Some(at) };
                Ok(Interaction::Select(index, option))
            }
            Interaction::Select(..) => Ok(Interaction::On(index, Verb::Click)),
            _ => Ok(step.map(|_| index)),
        }
    }

    fn see(&mut self, text: &str, is_wanted: bool) -> Result<(), String> {
        let (page, masked) = (self.env.session().unmasked_page(), self.env.session().secrets().masked(text));
        let buttons = page.controls.iter().filter(|it| it.is(Flag::Submit)).map(|button| &button.name);
        let is_shown = [&page.text].into_iter().chain(buttons).any(|shown| shows(shown, text));
        let (notice, quoted) = (self.executor.notices.iter().find(|it| shows(it, &masked)), quote(&masked));
        match (is_wanted, is_shown, notice) {
            (true, false, None) => return Err(format!("the page does not show {quoted}")),
            (false, true, _) => return Err(format!("the page shows {quoted}")),
            (false, ..) if page.loading && self.pauses < GRACE => return Err("the page is loading".into()),
            _ => {}
        }
        let mut found = RawEvidence::new(Source::Page, format!("whether {} shows {quoted}", page.url));
        found.raw = joined(notice.into_iter().chain([&page.text]), "\n");
        found.fields = Ok(Field::only(vec![Scalar::text(is_wanted.to_string())]));
        self.outcome.evidence = vec![(String::new(), found)];
        Ok(())
    }

    /// Takes one action against an overlay, if one may be to blame, and says whether it did.
    async fn close_overlay(&mut self) -> Result<bool> {
        let may_act = self.env.is_running() && self.outcome.cleared.len() < MOST_OVERLAY_ACTIONS;
        let Some(observation) = self.env.observation().cloned().filter(|_| may_act) else { return Ok(false) };
        let page = &observation.view.page;
        let own = self.covered.and_then(|index| page.controls.get(index)?.overlay);
        let has_waited = self.pauses >= GRACE && !self.executor.is_busy(self.env.session_mut());
        // A dialog that the last step opened may still be filling up, or about to go by itself.
        let is_to_blame = |index: &usize| match (page.overlays[*index].invited, self.covered) {
            (false, Some(_)) => true,
            (false, None) | (true, Some(_)) => has_waited,
            (true, None) => false,
        };
        let must_stay = |index: &usize| must_stay_open(page, *index, &self.executor.filled);
        let suspects = (0..page.overlays.len()).filter(|index| own != Some(*index) && is_to_blame(index));
        let (kept, others): (Vec<_>, Vec<_>) = suspects.partition(must_stay);
        // Escape may close any of them.
        let may_escape = kept.is_empty() && !own.iter().any(must_stay);
        let Some(action) = self.closer.decide(&observation, &others, may_escape)? else { return Ok(false) };
        let step = self.env.step(action).await?;
        tracing::info!("closing an overlay: {}", step.record.description);
        self.executor.note(&step);
        let has_gone = |text: &String| self.env.session().page().overlays.iter().all(|it| it.text != *text);
        let answers = page.overlays.iter().filter(|it| it.invited).map(|it| it.text.clone());
        self.outcome.dismissed.extend(answers.filter(has_gone));
        self.outcome.cleared.push(step.record.description.clone());
        Ok(true)
    }

    async fn pause(&mut self, deadline: Instant) -> domgym_env::Result<()> {
        self.pauses += 1;
        self.executor.pause(self.env, deadline).await
    }
}
