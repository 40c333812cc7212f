//! What a policy remembers of an episode. It is all read from the observations' history, so it is the
//! same whoever chose the actions.

mod forms;
mod grouping;
mod trail;

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use domgym_env::{Action, Control, ControlId, Outcome, Record, Role, Verb, View};

pub(crate) use self::forms::{FormState, Forms, Status};
use self::trail::Trail;

#[derive(Debug, Default)]
pub(crate) struct Memory {
    previous: Option<View>,
    forms: Forms,
    trail: Trail,
    appeared: HashSet<ControlId>,
    /// The hashes of each verb with the kind of control that it was used on.
    used: HashSet<u64>,
    /// Actions by the hash of their control's role and place in the tree.
    places: HashMap<u64, usize>,
}

/// How an observation follows from the one before it.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Seen<'a> {
    /// It is the first of an episode.
    Start,
    /// It is the same one.
    Again,
    /// This one step lies between them.
    Step(&'a Record),
    /// Steps lie between them that the policy was not shown.
    Gap,
}

/// An action named by what it acts on, since slots change from step to step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Move {
    verb: Option<&'static str>,
    target: Option<ControlId>,
}

impl Memory {
    pub fn observe<'a>(&mut self, view: &'a View) -> Seen<'a> {
        let seen = match (&self.previous, view.history.first()) {
            (_, None) => Seen::Start,
            (Some(previous), _) if same_record(previous.history.first(), view.history.first()) => {
                return Seen::Again;
            }
            (Some(previous), Some(record)) if same_record(previous.history.first(), view.history.get(1)) => {
                Seen::Step(record)
            }
            _ => Seen::Gap,
        };
        match (seen, self.previous.take()) {
            (Seen::Step(record), Some(previous)) => self.follow(&previous, record, view),
            (Seen::Start, _) => {
                *self = Self::default();
                self.forms.arrive(&view.page);
            }
            _ => {
                self.appeared.clear();
                self.forms.arrive(&view.page);
            }
        }
        self.previous = Some(view.clone());
        seen
    }

    pub fn forms(&self) -> &Forms {
        &self.forms
    }

    /// Whether the last action brought `control` onto the page that it was taken on.
    pub fn has_appeared(&self, control: &Control) -> bool {
        self.appeared.contains(&control.id)
    }

    pub fn has_used(&self, verb: Verb, control: &Control) -> bool {
        self.used.contains(&usage(verb.name(), control.role, &control.path, &control.name))
    }

    /// How many actions went to controls of this role and place: one menu, one toolbar, one column.
    pub fn actions_around(&self, control: &Control) -> usize {
        self.places.get(&likeness(control.role, &[&control.path])).copied().unwrap_or(0)
    }

    /// What completes the last step never loops: a second pick, or the submission of what was just
    /// entered. Such a loop is broken at its first half.
    pub fn would_loop(&self, view: &View, action: Action) -> bool {
        let submits = self.forms.just_filled().is_some_and(|field| match action {
            Action::Slot(slot, Verb::Click) => {
                view.control(slot).is_some_and(|control| control.role == Role::Button && control.id != field)
            }
            Action::Slot(_, verb) => verb == Verb::Enter,
            Action::Page(_) => false,
        });
        view.pending.is_none() && !submits && self.trail.would_loop(view.state, Move::intended(view, action))
    }

    fn follow(&mut self, previous: &View, record: &Record, view: &View) {
        if record.outcome == Outcome::Pending {
            return self.forms.arrive(&view.page);
        }
        self.appeared.clear();
        if record.outcome != Outcome::Navigated {
            let before: HashSet<_> = previous.page.controls.iter().map(|control| control.id).collect();
            self.appeared
                .extend(view.page.controls.iter().map(|now| now.id).filter(|id| !before.contains(id)));
        }
        let taken = Move::taken(record);
        if let Some(target) = record.target() {
            self.used.insert(usage(record.interaction.verb_name(), target.role, &target.path, &target.name));
            *self.places.entry(likeness(target.role, &[&target.path])).or_default() += 1;
        }
        let is_new_state = view.state != previous.state && view.state_visits == 1;
        let novel_tries = |view: &View| {
            let slot =
                (0..view.slots.len()).find(|slot| view.control(*slot).map(|held| held.id) == taken.target);
            slot.map(|slot| view.slots[slot].tries.novel)
        };
        let ran_new_code = novel_tries(previous).zip(novel_tries(view)).is_some_and(|(then, now)| now > then);
        if is_new_state || ran_new_code {
            self.trail.clear();
        } else {
            self.trail.push(previous.state, taken, record.outcome);
        }
        self.forms.follow(&previous.page, record, &view.page, &self.appeared);
    }
}

impl Move {
    /// How history will record `action`. A second pick goes down as the action that it completes.
    pub fn intended(view: &View, action: Action) -> Self {
        let (verb, slot) = match (action, view.pending) {
            (Action::Page(verb), _) => (verb.name(), None),
            (Action::Slot(_, Verb::Pick), Some(pending)) => (pending.name(), Some(0)),
            (Action::Slot(slot, verb), _) => (verb.name(), Some(slot)),
        };
        Self { verb: Some(verb), target: slot.and_then(|slot| view.control(slot)).map(|control| control.id) }
    }

    pub fn taken(record: &Record) -> Self {
        let mut verbs = (0..Action::count(1)).map(|index| Action::from_index(index).verb_name());
        Self {
            verb: verbs.find(|verb| *verb == record.interaction.verb_name()),
            target: record.target().map(|target| target.id),
        }
    }
}

/// Two steps can have equal records, so only identity tells a new step from the same one seen again.
fn same_record(a: Option<&Arc<Record>>, b: Option<&Arc<Record>>) -> bool {
    a.map(Arc::as_ptr) == b.map(Arc::as_ptr)
}

fn usage(verb: &str, role: Role, path: &str, name: &str) -> u64 {
    likeness((verb, role, path), &[name])
}

/// A hash that leaves out the digits of `texts`, which only number the rows of a list.
fn likeness(exact: impl Hash, texts: &[&str]) -> u64 {
    let mut hasher = DefaultHasher::new();
    exact.hash(&mut hasher);
    for text in texts {
        text.split(|c: char| c.is_ascii_digit()).for_each(|part| hasher.write(part.as_bytes()));
        hasher.write_u8(0xff);
    }
    hasher.finish()
}
