//! Carries out one step: waits for the page, clears the way, and gives the input at most once.

use std::sync::Arc;
use std::time::Duration;

use domgym_env::text::quote;
use domgym_env::{Closeness, ControlId, Env, Flag, Interaction, Outcome, Overlay, Page, Role, Signal, Wait};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::clearing::{Clearer, concerns_scenario};
use super::faults::Phase;
use super::naming::{Meaning, Place, find, shows};
use super::orders::{Hitch, address_of, order_for};
use super::step::{Deed, Name};
use crate::assertions::{Datum, Escape, Facts, Field, Source, Template};
use crate::error::Result;
use crate::evidence::Found;

/// Each pause gives the page half a second. While a request is open, its clock must not run ahead.
const PAUSE_FOR_REQUEST: Duration = Duration::from_millis(500);
const PAUSE: Duration = Duration::from_millis(40);
/// For this many pauses, a better match may still be on its way.
const GRACE: u32 = 4;
const MOST_CLEARINGS: usize = 8;

/// Follows one environment through its steps.
#[derive(Default)]
pub struct Actor {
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
    is_restless: bool,
}

/// How a step went.
#[derive(Debug, Default)]
pub struct Done {
    /// The control that it came to, and where that is.
    pub control: Option<(String, Place)>,
    pub lookup: Option<Lookup>,
    /// What was done to get overlays out of its way.
    pub cleared: Vec<String>,
    /// The texts of those among them that had come in answer to a step.
    pub dismissed: Vec<String>,
    pub planned: Vec<String>,
    pub found: Vec<(String, Found)>,
    pub failure: Option<String>,
    /// Whether no control answered to its name at all.
    pub found_nothing: bool,
}

/// How a step's control compares with that of the last run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lookup {
    First,
    Cached,
    /// Its text or place has changed.
    FoundAgain,
}

/// One step under way.
struct Attempt<'a> {
    facts: &'a Facts,
    cached: Option<&'a Place>,
    /// Its own, since a rule that has given up on a popup must try again when that comes back.
    clearer: Clearer,
    pauses: u32,
    done: Done,
}

impl Actor {
    pub async fn perform(
        &mut self,
        env: &mut Env,
        deed: &Deed,
        facts: &Facts,
        limit: Duration,
        cached: Option<&Place>,
    ) -> Result<Done> {
        let mut attempt =
            Attempt { facts, cached, clearer: Clearer::default(), pauses: 0, done: Done::default() };
        let deadline = Instant::now() + if let Deed::Wait(time) = deed { *time } else { limit };
        match deed {
            Deed::Wait(_) => {
                while env.is_running() && Instant::now() < deadline {
                    self.note(
                        &env.perform(&Interaction::Wait(Wait::Pause(
                            PAUSE_FOR_REQUEST.min(deadline - Instant::now()),
                        )))
                        .await?,
                    );
                }
            }
            Deed::See(_) => {}
            _ => self.await_calm(env, deadline).await?,
        }
        attempt.done.failure = self.insist(env, deed, &mut attempt, deadline).await?;
        // A list that the page draws itself has just been opened.
        let is_drawn = attempt.done.control.as_ref().is_some_and(|(_, place)| place.role != Role::Select);
        if let (Deed::Select(_, option), true, None) = (deed, is_drawn, &attempt.done.failure) {
            let choice = Deed::Click(Name { name: option.clone(), ..Name::default() });
            let mut choosing = Attempt {
                facts,
                cached: None,
                clearer: Clearer::default(),
                pauses: 0,
                done: Done::default(),
            };
            attempt.done.failure = self.insist(env, &choice, &mut choosing, deadline).await?;
        }
        Ok(attempt.done)
    }

    /// Waits for the answers to what the last input sent.
    pub async fn await_calm(&mut self, env: &mut Env, deadline: Instant) -> Result<()> {
        while env.is_running() && self.is_busy(env)? && !self.is_restless {
            self.is_restless = Instant::now() >= deadline;
            self.pause(env, deadline).await?;
        }
        self.is_restless &= self.is_busy(env)?;
        self.open_before = None;
        Ok(())
    }

    pub fn note(&mut self, step: &domgym_env::Step) {
        self.notices.extend(step.observation.view.page.notices.iter().cloned());
        self.notices.dedup();
        self.note_signals(&step.signals);
    }

    pub fn note_signals(&mut self, signals: &[Signal]) {
        self.keep(signals, if self.has_given_input { Phase::Pause } else { Phase::Start });
    }

    fn keep(&mut self, signals: &[Signal], phase: Phase) {
        for signal in signals {
            let is_known =
                |(known, at): &(Signal, Phase)| *at == phase && known.fingerprint() == signal.fingerprint();
            if !self.signals.iter().any(is_known) {
                self.signals.push((signal.clone(), phase));
            }
        }
    }

    /// Notes a step that gave the page input.
    pub fn note_input(&mut self, before: &Page, step: &domgym_env::Step) {
        self.notices.clone_from(&step.observation.view.page.notices);
        self.has_given_input = true;
        self.keep(&step.signals, Phase::Input);
        let is_field =
            |role| !matches!(role, Role::Button | Role::Link | Role::Clickable | Role::Tab | Role::MenuItem);
        let field = step.record.target().filter(|it| is_field(it.role) && !self.filled.contains(&it.id));
        self.filled.extend(field.map(|field| field.id));
        self.open_before = (step.record.outcome != Outcome::Navigated).then_some(before.pending_requests);
    }

    /// Tries a step that only looks, once. Gives what it found, or why it does not hold.
    pub async fn look(&mut self, env: &mut Env, deed: &Deed, facts: &Facts) -> Result<Done> {
        let mut attempt = Attempt {
            facts,
            cached: None,
            clearer: Clearer::default(),
            pauses: GRACE,
            done: Done::default(),
        };
        if let Err(Hitch::Passing(why, _) | Hitch::Final(why)) = self.attempt(env, deed, &mut attempt).await?
        {
            attempt.done.failure = Some(why);
        }
        Ok(attempt.done)
    }

    /// Returns why the step could not be done, if it could not.
    async fn insist(
        &mut self,
        env: &mut Env,
        deed: &Deed,
        attempt: &mut Attempt<'_>,
        deadline: Instant,
    ) -> Result<Option<String>> {
        loop {
            if !env.is_running() {
                return Ok(Some(
                    self.signals
                        .last()
                        .map_or("the tab was closed".into(), |(signal, _)| signal.message.clone()),
                ));
            }
            let is_last = Instant::now() >= deadline;
            attempt.pauses = attempt.pauses.max(if is_last { GRACE } else { 0 });
            match self.attempt(env, deed, attempt).await? {
                Ok(()) if env.is_running() => return Ok(None),
                Ok(()) => {}
                Err(Hitch::Final(why)) => return Ok(Some(why)),
                Err(Hitch::Passing(why, _)) if is_last => return Ok(Some(why)),
                Err(Hitch::Passing(_, covered)) => {
                    if !self.clear(env, covered, attempt).await? {
                        self.pause(env, deadline).await?;
                        attempt.pauses += 1;
                    }
                }
            }
        }
    }

    async fn attempt(
        &mut self,
        env: &mut Env,
        deed: &Deed,
        attempt: &mut Attempt<'_>,
    ) -> Result<Result<(), Hitch>> {
        let page = page_of(env)?;
        let order = match (deed, deed.name()) {
            (Deed::Wait(_), _) => return Ok(Ok(())),
            (Deed::See(text) | Deed::NotSee(text), _) => {
                return Ok(self.see(
                    env,
                    &*env.session().unmasked_page().clone(),
                    text,
                    matches!(deed, Deed::See(_)),
                    attempt,
                ));
            }
            (Deed::Capture(captures), _) => {
                attempt.done.found.clear();
                for (name, capture) in &captures.0 {
                    attempt.done.found.push((name.clone(), capture.take(env, attempt.facts).await?));
                }
                let lack = attempt.done.found.iter().find_map(|(_, found)| found.fields.clone().err());
                return Ok(lack.map_or(Ok(()), |why| Err(Hitch::Passing(why, None))));
            }
            (Deed::Open(address), _) => {
                address_of(env, address, attempt.facts).map(Interaction::Open).map_err(Hitch::Final)
            }
            (_, Some(name)) => {
                let meaning = find(env, &page, deed, name, attempt.facts).await?;
                attempt
                    .settle_on(&page, meaning)
                    .and_then(|index| order_for(env, deed, index, &page.controls[index], attempt.facts))
            }
            (Deed::Press(key, _), None) => Ok(Interaction::Keys(None, vec![key.clone()])),
            (_, None) => Err(Hitch::Final("it names no control".into())),
        };
        let step = match order {
            Ok(order) => env.perform(&order).await,
            Err(hitch) => return Ok(Err(hitch)),
        };
        let step = match step {
            Err(error @ (domgym_env::Error::StartPage { .. } | domgym_env::Error::Redirected { .. })) => {
                return Ok(Err(Hitch::Final(error.to_string())));
            }
            step => step?,
        };
        // Only input that never reached the page is given again, so nothing is sent twice.
        match step.record.obstacle.clone() {
            Some(obstacle) if step.was_withheld => {
                self.note(&step);
                attempt.pauses += 1;
                self.pause(env, Instant::now() + PAUSE).await?;
                Ok(Err(Hitch::Passing(obstacle, None)))
            }
            obstacle => {
                self.note_input(&page, &step);
                Ok(obstacle.map_or(Ok(()), |obstacle| Err(Hitch::Final(obstacle))))
            }
        }
    }

    fn see(
        &self,
        env: &Env,
        page: &Page,
        text: &Template,
        is_wanted: bool,
        attempt: &mut Attempt<'_>,
    ) -> Result<(), Hitch> {
        let text = text.fill(attempt.facts, Escape::Plain).map_err(Hitch::Final)?;
        let buttons =
            page.controls.iter().filter(|control| control.is(Flag::Submit)).map(|control| &control.name);
        let is_shown = [&page.text].into_iter().chain(buttons).any(|shown| shows(shown, &text));
        let notice = self.notices.iter().find(|notice| shows(notice, &env.session().secrets().masked(&text)));
        let quoted = quote(&env.session().secrets().masked(&text));
        let fields = match (is_wanted, is_shown, notice) {
            (true, false, None) => Err(Hitch::Passing(format!("the page does not show {quoted}"), None)),
            (false, true, _) => Err(Hitch::Passing(format!("the page shows {quoted}"), None)),
            (false, _, _) if page.loading && attempt.pauses < GRACE => {
                Err(Hitch::Passing("the page is loading".into(), None))
            }
            _ => Ok(Field::only(vec![Datum::text(is_wanted.to_string())])),
        }?;
        let raw = notice.into_iter().chain([&page.text]).cloned().collect::<Vec<_>>().join("\n");
        let found = Found {
            raw,
            fields: Ok(fields),
            ..Found::new(Source::Page, format!("whether {} shows {quoted}", page.url))
        };
        attempt.done.found = vec![(String::new(), found)];
        Ok(())
    }

    /// Deals with an overlay, if one may be to blame, and says whether it did.
    async fn clear(
        &mut self,
        env: &mut Env,
        covered: Option<usize>,
        attempt: &mut Attempt<'_>,
    ) -> Result<bool> {
        let Some(observation) = env.observation().cloned().filter(|_| env.is_running()) else {
            return Ok(false);
        };
        let page = &observation.view.page;
        let own = covered.and_then(|index| page.controls.get(index)?.overlay);
        let has_waited = attempt.pauses >= GRACE && !self.is_busy(env)?;
        // A dialog that the last step opened may still be filling up, or about to go by itself.
        let is_to_blame = |index: &usize| match (page.overlays[*index].invited, covered) {
            (false, Some(_)) => true,
            (false, None) | (true, Some(_)) => has_waited,
            (true, None) => false,
        };
        let overlays: Vec<_> =
            (0..page.overlays.len()).filter(|index| own != Some(*index) && is_to_blame(index)).collect();
        let (kept, overlays): (Vec<_>, Vec<_>) =
            overlays.into_iter().partition(|index| concerns_scenario(page, *index, &self.filled));
        if overlays.is_empty() || attempt.done.cleared.len() >= MOST_CLEARINGS {
            return Ok(false);
        }
        // Escape may close any of them.
        let may_escape =
            kept.is_empty() && !own.is_some_and(|own| concerns_scenario(page, own, &self.filled));
        let Some(action) = attempt.clearer.decide(&observation, &overlays, may_escape)? else {
            return Ok(false);
        };
        let step = env.step(action).await?;
        self.note(&step);
        let has_gone =
            |overlay: &&Overlay| step.observation.view.page.overlays.iter().all(|it| it.text != overlay.text);
        let answers = page.overlays.iter().filter(|overlay| overlay.invited).filter(has_gone);
        attempt.done.dismissed.extend(answers.map(|overlay| overlay.text.clone()));
        attempt.done.cleared.push(step.record.description.clone());
        Ok(true)
    }

    fn is_busy(&self, env: &mut Env) -> Result<bool> {
        let page = page_of(env)?;
        let requests = env.session_mut().network().unanswered();
        let is_writing = requests.iter().any(|(method, _)| !matches!(*method, "GET" | "HEAD" | "OPTIONS"));
        let usual = if page.loading { Some(0) } else { self.open_before };
        Ok(is_writing || usual.is_some_and(|usual| page.pending_requests > usual))
    }

    async fn pause(&mut self, env: &mut Env, deadline: Instant) -> Result<()> {
        if env.is_running() {
            let pause = if page_of(env)?.pending_requests > 0 { PAUSE_FOR_REQUEST } else { PAUSE };
            self.note(
                &env.perform(&Interaction::Wait(Wait::Pause(
                    pause.min(deadline.saturating_duration_since(Instant::now())),
                )))
                .await?,
            );
        }
        Ok(())
    }
}

impl Attempt<'_> {
    /// The control to act on. A cached one is only spared the wait for a better match, so that no verdict
    /// depends on the cache.
    fn settle_on(&mut self, page: &Page, meaning: Meaning) -> Result<usize, Hitch> {
        self.done.found_nothing = matches!(meaning, Meaning::Nothing(_));
        let (index, closeness) = match meaning {
            Meaning::One(index, closeness) => (index, closeness),
            Meaning::Several(why) if self.pauses >= GRACE => return Err(Hitch::Final(why)),
            Meaning::Several(why) | Meaning::Nothing(why) => return Err(Hitch::Passing(why, None)),
        };
        let (control, place) = (&page.controls[index], Place::of(page, index));
        let lookup = self
            .cached
            .map_or(Lookup::First, |it| if it.is_like(&place) { Lookup::Cached } else { Lookup::FoundAgain });
        match () {
            () if closeness == Closeness::Part && lookup != Lookup::Cached && self.pauses < GRACE => {
                Err(Hitch::Passing(format!("only {control} comes close"), None))
            }
            () if control.is(Flag::Forbidden) => {
                Err(Hitch::Final(format!("{control} leads out of scope, or is on the `avoid` list")))
            }
            () if control.is(Flag::Covered) => {
                let by = page.overlays.last().map(|overlay| format!(" by {}", quote(&overlay.text)));
                Err(Hitch::Passing(format!("{control} is covered{}", by.unwrap_or_default()), Some(index)))
            }
            () if control.is(Flag::Disabled) => Err(Hitch::Passing(format!("{control} is disabled"), None)),
            () => {
                (self.done.control, self.done.lookup) = (Some((page.describe(index), place)), Some(lookup));
                Ok(index)
            }
        }
    }
}

pub fn page_of(env: &Env) -> Result<Arc<Page>> {
    Ok(env.observation().ok_or(domgym_env::Error::NeedsReset)?.view.page.clone())
}
