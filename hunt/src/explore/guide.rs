//! Decides what a policy may choose from, and when it is time to go elsewhere. Every policy has the same.

use domgym_env::{
    Action, Control, ControlId, Flag, Item, Label, Observation, Outcome, PageVerb, Record, Role, Verb, View,
};

use crate::graph::{Chance, Gestures, Graph, Offer, REPEAT, Route, Tries, subject_of, target_of};
use crate::store::trajectory::is_filling;

/// The steps that a policy takes as it likes once nothing untried is left: then only new orders of old
/// actions can show more.
const FREE_STEPS_WHEN_DONE: u32 = 6;
/// For getting rid of an overlay or waiting for a page, and for mending a form that was refused.
const GRACE_STEPS: u32 = 3;
/// Entries in fields like one already filled, after which a form is sent as it is and left. Some forms
/// grow a row for each that is filled, and refuse them all.
const MOST_REPEATED_ENTRIES: u32 = 8;
/// A guided policy chooses among the actions that are worth at least this share of the best.
const GOOD_SHARE: f32 = 0.5;
/// After something new, a policy chooses among the actions that are worth more than this.
const FAINT_WORTH: f32 = 0.03;
/// With an action as good as this at hand, no other state is worth the way.
const STAY_WORTH: f32 = 0.5;
/// A gesture that is worth less is never made.
const GESTURE_WORTH: f32 = 0.12;

pub enum Advice {
    /// The policy chooses, from all but these actions.
    Free {
        barred: Vec<Action>,
    },
    /// The policy chooses from these, which are the most worth trying.
    Among(Vec<Action>),
    Make(Box<Chance>),
    Return(Route),
}

/// What one episode has been doing lately.
#[derive(Debug, Default)]
pub struct Guide {
    gestures: Gestures,
    /// Whether the last step stayed on the page, and was a first click or a fruitful gesture.
    has_new_tool: bool,
    free_steps: u32,
    /// Whether the last step reached something new.
    fruitful: bool,
    grace_used: u32,
    /// Whether the last advice was not free.
    guiding: bool,
    just_returned: bool,
    /// The fields given a value since the last step that gave none.
    filled: Vec<ControlId>,
    /// Whether the last step added to `filled`, or had the form refused.
    in_form: bool,
    refusals: u32,
    effort: Effort,
    /// The kind of the action that put an edge value into one of `filled`.
    edge: Option<u32>,
    /// The field that last got an edge value, and what it held then.
    spoiled: Option<(ControlId, String)>,
}

/// What has been entered since a form was begun, over all its refusals.
#[derive(Debug, Default)]
struct Effort {
    /// Each field, with its subject.
    entries: Vec<(ControlId, u32)>,
    repeats: u32,
    form: Option<u32>,
}

impl Effort {
    fn note(&mut self, field: &Control, subject: u32) {
        let is_owed = field.is(Flag::Required) && self.entries.iter().all(|(id, _)| *id != field.id);
        self.repeats += u32::from(!is_owed && self.entries.iter().any(|(_, other)| *other == subject));
        self.entries.push((field.id, subject));
        self.form = field.form;
    }

    fn is_spent(&self) -> bool {
        self.repeats >= MOST_REPEATED_ENTRIES
    }

    /// The clicks that submit the form.
    fn submissions(&self, view: &View, offers: &[(Action, Offer)]) -> Vec<Action> {
        let submits = |control: &Control| control.form == self.form && control.is(Flag::Submit);
        let is_submission = |action: &Action| match *action {
            Action::Slot(slot, Verb::Click) => view.control(slot).is_some_and(submits),
            _ => false,
        };
        offers.iter().map(|(action, _)| *action).filter(is_submission).collect()
    }
}

impl Guide {
    pub fn new(gestures: Gestures, fruitful: bool) -> Self {
        Self { gestures, fruitful, ..Self::default() }
    }

    /// `steps` are those left in the episode, and those of a whole one.
    pub fn advise(
        &mut self,
        graph: &mut Graph,
        observation: &Observation,
        offers: &[(Action, Offer)],
        [steps_left, episode_steps]: [usize; 2],
    ) -> Advice {
        let view = &observation.view;
        if view.pending.is_some() {
            let untried = untried_choices(&graph.tries, view);
            let is_guided = self.guiding && !untried.is_empty();
            return if is_guided { Advice::Among(untried) } else { Advice::Free { barred: Vec::new() } };
        }
        if self.effort.is_spent() && std::mem::take(&mut self.in_form) {
            let mut submissions = self.effort.submissions(view, offers);
            submissions.retain(|action| !barred(&graph.tries, offers).contains(action));
            if !submissions.is_empty() {
                return Advice::Among(submissions);
            }
        }
        let just_returned = std::mem::take(&mut self.just_returned);
        // A return was made for an untried action, be it one of a banner that rules would dismiss.
        self.guiding = just_returned || !self.takes_free_step(view);
        if !self.guiding {
            return Advice::Free { barred: barred(&graph.tries, offers) };
        }
        let worths = self.worths(&graph.tries, view, offers);
        let best = worths.iter().map(|(_, worth)| *worth).fold(0.0, f32::max);
        let chance =
            self.gestures.best(&graph.tries, &view.page, self.has_new_tool).filter(|_| !just_returned);
        if let Some(chance) = chance.filter(|chance| chance.worth >= GESTURE_WORTH.max(best * GOOD_SHARE)) {
            return Advice::Make(Box::new(chance));
        }
        if self.fruitful && best > FAINT_WORTH {
            let is_open = |(action, worth): &(Action, f32)| {
                *worth > FAINT_WORTH
                    || (*action == Action::Page(PageVerb::Back) && view.has(Label::ErrorPage))
            };
            return Advice::Among(worths.into_iter().filter(is_open).map(|(action, _)| action).collect());
        }
        // One step is always taken between two returns, so that they cannot use up the run.
        if best < STAY_WORTH
            && !just_returned
            && let Some(route) = graph.plan(view.state, best, steps_left, episode_steps)
        {
            return Advice::Return(route);
        }
        if best <= REPEAT {
            self.free_steps = FREE_STEPS_WHEN_DONE;
        }
        let good = worths.into_iter().filter(|(_, worth)| *worth >= best * GOOD_SHARE && *worth > 0.0);
        let mut good: Vec<_> = good.map(|(action, _)| action).collect();
        good.dedup();
        Advice::Among(if good.is_empty() { vec![Action::Page(PageVerb::Wait)] } else { good })
    }

    /// Whether the form being filled holds an edge value.
    pub fn has_edge_value(&self) -> bool {
        self.edge.is_some()
    }

    /// Whether a form is being filled, with plausible values only.
    pub fn has_valid_entries(&self) -> bool {
        !self.filled.is_empty() && self.edge.is_none()
    }

    /// The kind of action to blame if `offer` freezes the tab: the edge value that it sent, or else itself.
    pub fn culprit(&self, offer: &Offer) -> u32 {
        self.edge.unwrap_or(offer.kind)
    }

    /// Follows a step that the policy chose, and that led to `view`.
    pub fn follow(
        &mut self,
        tries: &Tries,
        record: &Record,
        offer: Option<&Offer>,
        view: &View,
        fruitful: bool,
    ) {
        if record.outcome == Outcome::Pending {
            return;
        }
        self.fruitful = fruitful;
        let is_first_click = record.interaction.verb() == Some(Verb::Click)
            && offer.is_some_and(|it| tries.count(it.kind) == 1);
        self.has_new_tool = record.outcome != Outcome::Navigated
            && (is_first_click || (fruitful && record.interaction.is_gesture()));
        let field = record.target().map(|target| target.id).filter(|_| is_filling(record));
        let is_hopeless =
            target_of(view, record).is_some_and(|control| is_hopeless(tries, view, control.form));
        if let Some(field) = field {
            self.in_form =
                !self.filled.contains(&field) && record.outcome != Outcome::Blocked && !is_hopeless;
            self.filled.push(field);
            if let Some((control, offer)) = target_of(view, record).zip(offer) {
                self.effort.note(control, offer.subject);
            }
            if let Some(offer) = offer.filter(|offer| offer.after.is_some()) {
                self.edge = Some(offer.kind);
                self.spoiled = target_of(view, record).map(|control| (field, control.value.clone()));
            }
            return;
        }
        // An edge value is meant to be refused.
        let was_sent = !std::mem::take(&mut self.filled).is_empty() && self.edge.take().is_none();
        let is_refused = was_sent && is_complaining(view);
        self.refusals = if is_refused { self.refusals + 1 } else { 0 };
        self.in_form = is_refused && self.refusals <= GRACE_STEPS && !self.effort.is_spent() && !is_hopeless;
        if !self.in_form {
            self.effort = Effort::default();
        }
    }

    pub fn note_return(&mut self) {
        *self = Self { just_returned: true, grace_used: self.grace_used, ..Self::new(self.gestures, false) };
    }

    fn takes_free_step(&mut self, view: &View) -> bool {
        let is_held_up = view.has(Label::Uninvited) || view.has(Label::Loading);
        self.grace_used = if is_held_up { self.grace_used + 1 } else { 0 };
        if self.in_form || (is_held_up && self.grace_used <= GRACE_STEPS) {
            return true;
        }
        let has_one = self.free_steps > 0;
        self.free_steps -= u32::from(has_one);
        has_one
    }

    /// A form is refused for its first bad value, so one edge value is mended before another is tried.
    fn worths(&self, tries: &Tries, view: &View, offers: &[(Action, Offer)]) -> Vec<(Action, f32)> {
        let is_spoiled = |slot: &usize| {
            let held = view.control(*slot).zip(self.spoiled.as_ref());
            held.is_some_and(|(control, (id, value))| control.id == *id && control.value == *value)
        };
        let is_writable =
            |slot: &usize| offers.iter().any(|(action, _)| *action == Action::Slot(*slot, Verb::Type));
        let spoiled = (0..view.slots.len()).find(is_spoiled).filter(is_writable);
        let form_of = |slot| view.control(slot).and_then(|control| control.form);
        let worth = |(action, offer): &(Action, Offer)| match (*action, spoiled) {
            (Action::Slot(slot, Verb::TypeEdge), Some(spoiled))
                if slot != spoiled && form_of(slot).is_some() && form_of(slot) == form_of(spoiled) =>
            {
                // Less, so that the spoiled field's own edge values come first.
                (Action::Slot(spoiled, Verb::Type), tries.worth(offer) * GOOD_SHARE * GOOD_SHARE)
            }
            _ => (*action, tries.worth(offer)),
        };
        offers.iter().map(worth).collect()
    }
}

/// Whether a return that has come by these offers should stop for one of them.
pub fn is_worth_stopping(tries: &Tries, offers: &[(Action, Offer)]) -> bool {
    offers.iter().any(|(_, offer)| tries.worth(offer) > STAY_WORTH)
}

/// Makes a double click of `action`, once for each kind of button whose click has written. A form that
/// takes it is sent twice.
pub fn doubled(tries: &Tries, view: &View, action: Action) -> Option<Record> {
    let Action::Slot(slot, Verb::Click) = action else { return None };
    let Item::Control(index) = view.slots.get(slot)?.item else { return None };
    let control = &view.page.controls[index];
    let kind = |verb| Offer::of_control(view, control, verb, "").kind;
    let is_due = control.role == Role::Button
        && tries.has_written(kind(Verb::Click))
        && !tries.has_tried(kind(Verb::DoubleClick));
    is_due.then(|| Record::new(&view.page, &domgym_env::Interaction::On(index, Verb::DoubleClick)))
}

fn is_hopeless(tries: &Tries, view: &View, form: Option<u32>) -> bool {
    let mut buttons = view.page.controls.iter().filter(|it| it.form == form && it.is(Flag::Submit));
    buttons.next().is_some_and(|button| tries.is_hopeless(subject_of(view, button)))
}

fn barred(tries: &Tries, offers: &[(Action, Offer)]) -> Vec<Action> {
    let barred = offers.iter().filter(|(_, offer)| tries.bars(offer));
    barred.map(|(action, _)| *action).filter(|action| *action != Action::Page(PageVerb::Wait)).collect()
}

pub fn is_complaining(view: &View) -> bool {
    view.has(Label::Error) || view.page.controls.iter().any(|control| control.is(Flag::Invalid))
}

/// The picks of the pending select's options that have never been chosen, or else not in this state.
fn untried_choices(tries: &Tries, view: &View) -> Vec<Action> {
    let Some(select) = view.control(0) else { return Vec::new() };
    let untried_by = |key: fn(Offer) -> u32| -> Vec<Action> {
        let untried = view.slots.iter().enumerate().filter(|(_, slot)| match &slot.item {
            Item::Choice { index, text } => {
                select.options.get(*index).is_some_and(|option| !option.selected)
                    && !tries.has_tried(key(Offer::of_control(view, select, Verb::Select, text)))
            }
            _ => false,
        });
        untried.map(|(slot, _)| Action::Slot(slot, Verb::Pick)).collect()
    };
    let never = untried_by(|offer| offer.variant);
    if never.is_empty() { untried_by(|offer| offer.context) } else { never }
}
