//! Decides what the rows of the element layer hold.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::goal::Goal;
use super::memory::{Memory, Subject};
use super::view::{Item, Slot, Tries};
use crate::action::Verb;
use crate::config::{Config, Extent};
use crate::page::{Control, Flag, Page, Role};

/// The first pick of an action with two.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pending {
    pub verb: Verb,
    /// An index into the page's controls.
    pub control: usize,
}

pub(super) fn assign(
    page: &Page,
    goal: Option<&Goal>,
    pending: Option<Pending>,
    memory: &Memory,
    config: &Config,
) -> Vec<Slot> {
    let slot_of = |index: usize| {
        let control = &page.controls[index];
        Slot {
            item: Item::Control(index),
            tries: memory.tries(Subject::control(control), control.href.as_deref()),
        }
    };
    let observed = (0..page.controls.len())
        .filter(|index| config.extent == Extent::Page || page.controls[*index].is(Flag::InView));
    let Some(Pending { verb, control: index }) = pending else {
        return keep_best(observed.map(slot_of).collect(), config.slots, page, goal);
    };

    let control = &page.controls[index];
    let room = config.slots - 1;
    let argument =
        |text: &str, item| Slot { item, tries: memory.tries(Subject::argument(control, text), None) };
    let choice = |index, text: &str| argument(text, Item::Choice { index, text: text.to_owned() });
    let arguments: Vec<Slot> = match verb {
        Verb::Type => (goal.iter().flat_map(|goal| goal.spans(room)))
            .map(|(start, text)| argument(text, Item::Span { text: text.to_owned(), start }))
            .collect(),
        Verb::Drag => drop_targets(page, index).map(slot_of).collect(),
        _ => control.choices().map(|(index, text)| choice(index, text)).collect(),
    };
    std::iter::once(slot_of(index)).chain(keep_best(arguments, room, page, goal)).collect()
}

/// The places where control `dragged` could be dropped: those that say so, or else any.
pub(super) fn drop_targets(page: &Page, dragged: usize) -> impl Iterator<Item = usize> {
    let others =
        move || (0..page.controls.len()).filter(move |i| *i != dragged && page.controls[*i].usable());
    let takes_drops =
        |index: &usize| [Flag::Drops, Flag::Drags].iter().any(|flag| page.controls[*index].is(*flag));
    let any_says_so = others().any(|index| takes_drops(&index));
    others().filter(move |index| !any_says_so || takes_drops(index))
}

/// The `room` most promising slots, still in their order. Trying one raises its cost, so that in time
/// every other gets its turn.
fn keep_best(slots: Vec<Slot>, room: usize, page: &Page, goal: Option<&Goal>) -> Vec<Slot> {
    if slots.len() <= room {
        return slots;
    }
    let mut untried_of_family: FxHashMap<u32, i64> = FxHashMap::default();
    let named = |text: &str| i64::from(goal.is_some_and(|goal| goal.matches(text).at.is_some()));
    let cost = |slot: &Slot| match &slot.item {
        Item::Control(index) => {
            let control = &page.controls[*index];
            let earlier = untried_of_family.entry(control.family).or_default();
            let cost = control_cost(control, slot.tries) + (*earlier).min(8) - 100 * named(&control.name);
            *earlier += i64::from(slot.tries.total == 0 && control.usable());
            (!control.usable(), cost)
        }
        Item::Choice { text, .. } | Item::Span { text, .. } => {
            (false, i64::from(slot.tries.total) - 100 * named(text))
        }
    };
    let kept = slots.iter().map(cost).zip(0..).k_smallest(room).map(|(_, index): (_, usize)| index);
    kept.sorted().map(|index| slots[index].clone()).collect()
}

fn control_cost(control: &Control, tries: Tries) -> i64 {
    // A form is of no use with a field or its button missing.
    let of_a_form = control.field.is_some() || control.role == Role::Select || control.is(Flag::Submit);
    let urgent = of_a_form || control.overlay.is_some();
    10 * i64::from(tries.total) + i64::from(tries.alike.min(4)) + 2 * i64::from(tries.visited)
        - 60 * i64::from(urgent)
        - i64::from(control.is(Flag::InView))
}
