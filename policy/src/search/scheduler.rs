//! Decides each step of an episode: what the policy may choose from, and when to make a gesture or go elsewhere.

use std::sync::Arc;

use domgym_env::{
    Action, Config, Flag, Interaction, Item, Label, Observation, Outcome, PageVerb, Record, SignalKind, Step,
    Verb, View,
};

use itertools::Itertools;

use super::attempt::{Attempt, Reached};
use super::credit::{Credit, Taken};
use super::form::FormBudget;
use super::gestures::{self, Gestures};
use super::graph::{Discovery, Graph};
use super::keys::{ActionKeys, Candidate, candidates, is_counted};
use super::novelty::{ActionCounts, Feedback, REPEAT_SCORE, UNTRIED_SCORE};
use super::routes::{Route, STAY_SCORE};
use super::scrolling::Scrolling;
use super::valuer::Valuer;
use crate::decision::{Decision, Move, Policy, Source};
use crate::error::Result;
use crate::trajectory::touched_page;

/// The free steps that a policy gets once nothing untried is left: then only new orders of old actions can
/// show more.
const FREE_STEPS_WHEN_DONE: u32 = 6;
/// The free steps for closing an uninvited overlay, or waiting for a page.
const FREE_STEPS_WHEN_HELD_UP: u32 = 3;
/// A policy chooses among the actions that score at least this share of the best.
const TOP_SHARE: f32 = 0.5;
/// After a novel step, it chooses among all that score more than this.
const MIN_SCORE_AFTER_NOVELTY: f32 = 0.03;
/// What has just appeared may go with the next step, and would then cost a return. Menus that stay cost none.
const APPEARED_BONUS: f32 = 0.8;
const MIN_GESTURE_SCORE: f32 = 0.12;
/// The mask always allows it.
const WAIT: Action = Action::Page(PageVerb::Wait);

/// Leads one episode. Call [`next`](Self::next), take that step, pass it to [`observe`](Self::observe), apply the
/// result to the graph, and repeat.
#[derive(Debug)]
pub struct Scheduler {
    search: bool,
    gestures: Gestures,
    max_steps: usize,
    observation: Arc<Observation>,
    candidates: Vec<Candidate>,
    steps: usize,
    has_begun: bool,
    has_ended: bool,
    /// The return under way.
    route: Option<Route>,
    /// The last step, unless it was part of a return or a first pick. It is read once the graph has counted it.
    last: Option<(Arc<Record>, Option<ActionKeys>)>,
    /// Whether no step has been chosen since the last return.
    has_returned: bool,
    /// Whether the last action was not a free one, so that its second pick is not either.
    is_guided: bool,
    free_steps: u32,
    held_up_steps: u32,
    form: FormBudget,
    scrolling: Scrolling,
    valuer: Option<Valuer>,
    /// While a second pick is due, the page and the candidates of the first.
    first_pick: Option<(Arc<Observation>, Vec<Candidate>)>,
    /// The last step, until it is credited.
    taken: Option<Taken>,
    credit: Credit,
}

/// What a worker does next.
#[derive(Debug)]
pub enum Next {
    /// Take this step.
    Step(Decision<Move>),
    /// Begin a new episode, with this route if there is one.
    Restart(Option<Route>),
}

enum Plan {
    /// The policy chooses among all actions that are not excluded.
    Free,
    Among(Vec<Action>),
    Gesture(Decision<Move>),
    Return(Route),
}

impl Scheduler {
    /// Begins an episode on `start`, with the `route` of a [`Next::Restart`]. Without `search`, the policy chooses
    /// every step under the environment's own mask.
    pub fn new(config: &Config, search: bool, start: Arc<Observation>, route: Option<Route>) -> Self {
        Self {
            search,
            gestures: Gestures::allowed_by(config),
            max_steps: config.max_steps as usize,
            candidates: candidates(&start),
            observation: start,
            steps: route.as_ref().and_then(|route| route.snapshot).map_or(0, |(_, taken)| taken),
            has_begun: false,
            has_ended: false,
            has_returned: route.is_some(),
            route,
            last: None,
            is_guided: false,
            free_steps: 0,
            held_up_steps: 0,
            form: FormBudget::default(),
            scrolling: Scrolling::default(),
            valuer: None,
            first_pick: None,
            taken: None,
            credit: Credit::default(),
        }
    }

    /// With a `valuer` the search learns, and tells the policy its scores.
    pub fn with_valuer(mut self, valuer: Option<Valuer>) -> Self {
        self.valuer = valuer;
        self.rate();
        self
    }

    /// The present page.
    pub fn observation(&self) -> &Arc<Observation> {
        &self.observation
    }

    /// What the present page adds to `graph`.
    pub fn discover(&self, graph: &Graph) -> Discovery {
        graph.discover(&self.observation.view, &self.candidates)
    }

    /// `is_novel` says whether the last step, or else the start page, reached anything new to the run.
    pub fn next(&mut self, graph: &mut Graph, policy: &mut dyn Policy, is_novel: bool) -> Result<Next> {
        if self.search && !std::mem::replace(&mut self.has_begun, true) {
            graph.counts.weights = self.valuer.as_ref().map(Valuer::count_weights);
            policy.start_episode(&self.observation)?;
        }
        if self.search {
            policy.observe(&self.observation)?;
        }
        loop {
            if let Some(record) = self.follow_route(graph) {
                let reason = "on the way back to a state with untried actions".to_owned();
                let action = Move::Replay(record);
                return Ok(Next::Step(Decision { action, source: Source::Return, confidence: 1.0, reason }));
            }
            if self.has_ended {
                return Ok(Next::Restart(None));
            }
            if !self.search {
                return Ok(Next::Step(policy.decide(&self.observation)?.map(Move::Act)));
            }
            let decision = match self.plan(graph, is_novel) {
                Plan::Return(route) if route.start_page.is_some() => return Ok(Next::Restart(Some(route))),
                Plan::Return(route) => {
                    (self.route, self.has_returned) = (Some(route), true);
                    (self.free_steps, self.form) = Default::default();
                    continue;
                }
                Plan::Gesture(decision) => decision,
                Plan::Free => {
                    let excluded = self.candidates.iter().filter(|(_, keys)| graph.counts.is_excluded(keys));
                    let excluded: Vec<_> = excluded.map(|(action, _)| *action).collect();
                    let keep = |action| action == WAIT || (is_counted(action) && !excluded.contains(&action));
                    self.ask(&graph.counts, policy, keep, "")?
                }
                Plan::Among(actions) => {
                    let note = "; offered only what is least tried";
                    self.ask(&graph.counts, policy, |action| actions.contains(&action), note)?
                }
            };
            return Ok(Next::Step(decision));
        }
    }

    /// Takes in the step that followed [`next`](Self::next). The discovery is None if the step reached no page.
    pub fn observe(&mut self, graph: &Graph, step: &Step) -> (Option<Discovery>, Feedback) {
        let before = std::mem::replace(&mut self.observation, step.observation.clone());
        let offered = std::mem::replace(&mut self.candidates, candidates(&step.observation));
        let (offered_on, offered) = self.first_pick.take().unwrap_or_else(|| (before.clone(), offered));
        let (before, view, record) = (&before.view, &step.observation.view, &step.record);
        self.rate();
        self.steps += 1;
        self.has_ended = step.terminated || step.truncated;

        let mut keys = ActionKeys::of_record(before, record).or_else(|| gestures::keys_of(before, record));
        let is_finished = record.outcome != Outcome::Pending;
        if is_finished {
            let is_taken = |(_, it): &&Candidate| {
                keys.is_some_and(|keys| (keys.variant, keys.context) == (it.variant, it.context))
            };
            let rated = offered.iter().find(is_taken);
            keys = rated.map(|it| it.1).or(keys);
            let offer = rated.map(|it| (offered_on, it.0));
            self.taken = Some(Taken { record: record.clone(), keys, offer });
        } else {
            self.first_pick = Some((offered_on, offered));
        }
        self.last = (is_finished && self.route.is_none()).then(|| (record.clone(), keys));
        if self.route.is_none() {
            self.scrolling.update(before, record, view);
        }
        let has_hung = step.signals.iter().any(|it| matches!(it.kind, SignalKind::Hang | SignalKind::Crash));
        let submits = before.target_of(record).is_some_and(|control| control.is(Flag::Submit));
        let feedback = Feedback {
            keys,
            // If the form held an edge value, that is to blame and not the button.
            hung_by: keys.filter(|_| has_hung).map(|keys| self.form.edge_kind.unwrap_or(keys.kind)),
            refused: self.form.was_refused(view).filter(|_| submits),
        };
        // What a blocked step finds changed, it did not change: there is no path there to remember.
        let has_page =
            is_finished && !step.terminated && (touched_page(record) || view.state != before.state);
        (has_page.then(|| self.discover(graph)), feedback)
    }

    /// Takes in what the [observed](Self::observe) step has `reached`, before that is applied to `graph`. Returns the
    /// attempts that it has ended, which are to be applied too.
    pub fn credit(&mut self, graph: &Graph, reached: Reached) -> Vec<Attempt> {
        let add = |taken| self.credit.add(&graph.counts, self.valuer.as_ref(), taken, reached);
        self.taken.take().map(add).unwrap_or_default()
    }

    /// Ends the episode, since the step that [`next`](Self::next) gave failed with an error.
    pub fn abort(&mut self, graph: &mut Graph) {
        self.has_ended = true;
        if let Some(mut route) = self.route.take() {
            route.end_leg(graph, false);
        }
    }

    fn rate(&mut self) {
        if let Some(valuer) = &self.valuer {
            valuer.rate(&self.observation, &mut self.candidates);
        }
    }

    fn follow_route(&mut self, graph: &mut Graph) -> Option<Arc<Record>> {
        let step =
            self.route.as_mut()?.next_step(graph, &self.observation.view, &self.candidates, !self.has_ended);
        self.route.take_if(|_| step.is_none());
        step
    }

    fn plan(&mut self, graph: &mut Graph, is_novel: bool) -> Plan {
        let observation = self.observation.clone();
        let (view, counts) = (&observation.view, &graph.counts);
        if view.pending.is_some() {
            let untried = untried_options(counts, view);
            return if self.is_guided && !untried.is_empty() { Plan::Among(untried) } else { Plan::Free };
        }
        let mut has_new_tool = false;
        if let Some((record, keys)) = self.last.take() {
            self.form.update(counts, &record, keys, view);
            // A mail's link leads to a form that is worth filling in earnest, such as the first login.
            self.form.is_open |=
                matches!(record.interaction, Interaction::OpenMail(_)) && view.has(Label::Form);
            let is_first_click = record.interaction.verb() == Some(Verb::Click)
                && keys.is_some_and(|keys| counts.get(keys.kind).tries == 1);
            has_new_tool = record.outcome != Outcome::Navigated
                && (is_first_click || (is_novel && record.interaction.is_gesture()));
        }
        let submissions = self.form.forced_submissions(counts, view, &self.candidates);
        if !submissions.is_empty() {
            return Plan::Among(submissions);
        }
        // A return was made for an untried action, even one of a banner that the rules would dismiss. Taking it
        // also keeps returns from using up the run.
        let has_returned = std::mem::take(&mut self.has_returned);
        self.is_guided = has_returned || !self.takes_free_step(view);
        if !self.is_guided {
            return Plan::Free;
        }
        let in_list = self.scrolling.actions(counts, view, &self.candidates);
        if !in_list.is_empty() {
            return Plan::Among(in_list);
        }
        let scores = self.scores(counts, view);
        let best = scores.iter().map(|(_, score)| *score).fold(0.0, f32::max);
        let with_score = |keep: &dyn Fn(f32) -> bool| -> Vec<Action> {
            scores.iter().filter(|(_, score)| keep(*score)).map(|(action, _)| *action).collect()
        };
        if !has_returned {
            let gesture = self.gestures.best(counts, view, has_new_tool);
            // No model values gestures, so they compete with what an untried action scores without one.
            let least = MIN_GESTURE_SCORE.max(best.min(UNTRIED_SCORE) * TOP_SHARE);
            if let Some(gesture) = gesture.filter(|it| it.score >= least) {
                return Plan::Gesture(gesture.decision(&view.page));
            }
            let has_known_gain = self.candidates.iter().any(|(_, keys)| counts.has_known_gain(keys));
            let steps_left = self.max_steps.saturating_sub(self.steps);
            // What is known to reach code goes before whatever this page may hold.
            if graph.counts.gains.are_inherited()
                && let Some(route) =
                    Route::plan(graph, view.state, best.max(UNTRIED_SCORE), steps_left, self.max_steps)
            {
                return Plan::Return(route);
            }
            if is_novel && best > MIN_SCORE_AFTER_NOVELTY && !has_known_gain {
                let mut actions = with_score(&|score| score > MIN_SCORE_AFTER_NOVELTY);
                actions.extend(view.has(Label::ErrorPage).then_some(Action::Page(PageVerb::Back)));
                return Plan::Among(actions);
            }
            if best < STAY_SCORE
                && let Some(route) = Route::plan(graph, view.state, best, steps_left, self.max_steps)
            {
                return Plan::Return(route);
            }
        }
        if best <= REPEAT_SCORE {
            tracing::info!("nothing untried is left, so the policy gets {FREE_STEPS_WHEN_DONE} free steps");
            self.free_steps = FREE_STEPS_WHEN_DONE;
        }
        Plan::Among(if best > 0.0 { with_score(&|score| score >= best * TOP_SHARE) } else { vec![WAIT] })
    }

    fn takes_free_step(&mut self, view: &View) -> bool {
        let is_held_up = view.has(Label::Uninvited) || view.has(Label::Loading);
        self.held_up_steps = if is_held_up { self.held_up_steps + 1 } else { 0 };
        if self.form.is_open || (is_held_up && self.held_up_steps <= FREE_STEPS_WHEN_HELD_UP) {
            return true;
        }
        let has_one = self.free_steps > 0;
        self.free_steps -= u32::from(has_one);
        has_one
    }

    /// A form is refused for its first bad value, so one edge value is corrected before another field gets one.
    fn scores(&self, counts: &ActionCounts, view: &View) -> Vec<(Action, f32)> {
        let edge =
            self.form.edge_slot(view).filter(|slot| self.observation.allows(Action::Slot(*slot, Verb::Type)));
        let form_of = |slot| view.control(slot).and_then(|control| control.form);
        let score = |(action, keys): &Candidate| match (*action, edge) {
            (Action::Slot(slot, Verb::TypeEdge), Some(edge))
                if slot != edge && form_of(slot).is_some() && form_of(slot) == form_of(edge) =>
            {
                // Less, so that the first field's own edge values come first.
                (Action::Slot(edge, Verb::Type), counts.score(keys) * TOP_SHARE * TOP_SHARE)
            }
            (Action::Slot(slot, _), _) if self.valuer.is_some() && counts.score(keys) > REPEAT_SCORE => {
                let shown_for = view.slots.get(slot).and_then(|slot| slot.tries.shown_for);
                let bonus = shown_for.map_or(0.0, |steps| APPEARED_BONUS / (1.0 + steps as f32));
                (*action, counts.score(keys) * (1.0 + bonus))
            }
            _ => (*action, counts.score(keys)),
        };
        self.candidates.iter().map(score).collect()
    }

    /// Asks `policy` under a mask that has only what `keep` is true for. `note` is added to its reason.
    fn ask(
        &self,
        counts: &ActionCounts,
        policy: &mut dyn Policy,
        keep: impl Fn(Action) -> bool,
        note: &str,
    ) -> Result<Decision<Move>> {
        let mut narrowed = Observation::clone(&self.observation);
        narrowed.restrict(|_, action| keep(action));
        let mut decision = match self.valuer {
            Some(_) => policy.decide_weighted(&narrowed, &self.scores(counts, &narrowed.view))?,
            None => policy.decide(&narrowed)?,
        };
        decision.reason += note;
        let double = self.gestures.double_click(counts, &narrowed.view, decision.action);
        let Some(record) = double.filter(|_| self.form.edge_kind.is_none()) else {
            return Ok(decision.map(Move::Act));
        };
        decision.reason += "; made a double click, to see whether it writes twice";
        Ok(decision.map(|_| Move::Replay(record)))
    }
}

/// The picks of the pending select's options that have never been chosen, or else not in this state.
fn untried_options(counts: &ActionCounts, view: &View) -> Vec<Action> {
    let Some(select) = view.control(0) else { return Vec::new() };
    let untried_by = |key: fn(ActionKeys) -> u32| -> Vec<Action> {
        let untried = view.slots.iter().positions(|slot| match &slot.item {
            Item::Choice { index, text } => {
                select.options.get(*index).is_some_and(|option| !option.selected)
                    && !counts.has_tried(key(ActionKeys::of_control(view, select, Verb::Select, text)))
            }
            _ => false,
        });
        untried.map(|slot| Action::Slot(slot, Verb::Pick)).collect()
    };
    let never = untried_by(|keys| keys.variant);
    if never.is_empty() { untried_by(|keys| keys.context) } else { never }
}
