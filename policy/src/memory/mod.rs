//! What the rules remember of an episode. It is all read from the observations' history, so it is the
//! same whoever chose the actions.

mod forms;
mod grouping;
mod loops;

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use domgym_env::{Action, Control, ControlId, Outcome, Record, Role, Verb, View};

pub(crate) use self::forms::{FormAttempts, FormState, Status};
use self::loops::RecentSteps;
pub(crate) use self::loops::{ActionId, AnyVerb};

#[derive(Debug, Default)]
pub(crate) struct Memory {
    previous: Option<View>,
    pub forms: FormAttempts,
    recent: RecentSteps,
    appeared: HashSet<ControlId>,
    /// The hashes of each verb with the kind of control that it was used on.
    used: HashSet<u64>,
    /// Actions by the hash of their control's role and place in the tree.
    places: HashMap<u64, usize>,
}

/// What has happened since the last observation.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Since<'a> {
    /// An episode has begun.
    Start,
    /// It is the same observation.
    Nothing,
    /// This one step.
    Step(&'a Record),
    /// Steps that the policy was not shown.
    Gap,
}

impl Memory {
    pub fn observe<'a>(&mut self, view: &'a View) -> Since<'a> {
        let is_last_seen = |age| {
            self.previous.as_ref().is_some_and(|it| same_record(it.history.first(), view.history.get(age)))
        };
        let since = match view.history.first() {
            None => Since::Start,
            Some(_) if is_last_seen(0) => return Since::Nothing,
            Some(record) if is_last_seen(1) => Since::Step(record),
            Some(_) => Since::Gap,
        };
        if matches!(since, Since::Start) {
            *self = Self::default();
        }
        if let (Since::Step(record), Some(previous)) = (since, self.previous.replace(view.clone())) {
            self.add_step(&previous, record, view);
        } else {
            self.appeared.clear();
            self.forms.show(&view.page);
        }
        since
    }

    /// Whether the last action brought `control` onto the page that it was taken on.
    pub fn has_appeared(&self, control: &Control) -> bool {
        self.appeared.contains(&control.id)
    }

    pub fn has_used(&self, verb: Verb, control: &Control) -> bool {
        self.used.contains(&hash_without_digits((Some(verb), control.role, &control.path), &[&control.name]))
    }

    /// How many actions went to controls of this role and place: one menu, one toolbar, one column.
    pub fn actions_around(&self, control: &Control) -> usize {
        self.places.get(&hash_without_digits(control.role, &[&control.path])).copied().unwrap_or(0)
    }

    /// What completes the last step never loops: a second pick, or the submission of what was just
    /// entered. Such a loop is broken at its first half.
    pub fn would_loop(&self, view: &View, action: Action) -> bool {
        let submits = self.forms.just_filled.is_some_and(|field| match action {
            Action::Slot(slot, Verb::Click) => {
                view.control(slot).is_some_and(|control| control.role == Role::Button && control.id != field)
            }
            Action::Slot(_, verb) => verb == Verb::Enter,
            Action::Page(_) => false,
        });
        view.pending.is_none()
            && !submits
            && self.recent.would_loop(view.state, ActionId::of_action(view, action))
    }

    fn add_step(&mut self, previous: &View, record: &Record, view: &View) {
        if record.outcome == Outcome::Pending {
            return self.forms.show(&view.page);
        }
        self.appeared.clear();
        if record.outcome != Outcome::Navigated {
            let before: HashSet<_> = previous.page.controls.iter().map(|control| control.id).collect();
            self.appeared
                .extend(view.page.controls.iter().map(|now| now.id).filter(|id| !before.contains(id)));
        }
        let target = record.target();
        if let Some(target) = target {
            let exact = (record.interaction.verb(), target.role, &target.path);
            self.used.insert(hash_without_digits(exact, &[&target.name]));
            *self.places.entry(hash_without_digits(target.role, &[&target.path])).or_default() += 1;
        }
        let is_new_state = view.state != previous.state && view.state_visits == 1;
        let novel_tries = |view: &View| {
            let slot = (0..view.slots.len())
                .find(|slot| view.control(*slot).map(|held| held.id) == target.map(|it| it.id));
            slot.map(|slot| view.slots[slot].tries.novel)
        };
        let ran_new_code = novel_tries(previous).zip(novel_tries(view)).is_some_and(|(then, now)| now > then);
        if is_new_state || ran_new_code {
            self.recent.clear();
        } else {
            self.recent.push(previous.state, ActionId::of_record(record), record.outcome);
        }
        self.forms.add_step(&previous.page, record, &view.page, &self.appeared);
    }
}

/// Two steps can have equal records, so only identity distinguishes a new step from one that was seen before.
fn same_record(a: Option<&Arc<Record>>, b: Option<&Arc<Record>>) -> bool {
    a.map(Arc::as_ptr) == b.map(Arc::as_ptr)
}

/// A hash that leaves out the digits of `texts`, which only number the rows of a list.
fn hash_without_digits(exact: impl Hash, texts: &[&str]) -> u64 {
    let mut hasher = DefaultHasher::new();
    exact.hash(&mut hasher);
    for text in texts {
        text.split(|c: char| c.is_ascii_digit()).for_each(|part| hasher.write(part.as_bytes()));
        hasher.write_u8(0xff);
    }
    hasher.finish()
}
