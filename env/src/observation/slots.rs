//! Decides what the rows of the element layer hold.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::arguments;
use super::goal::Goal;
use super::memory::{Memory, Subject};
use super::scene::Scene;
use super::view::{Item, Slot, Tries, View};
use crate::action::{Verb, gestures};
use crate::config::{Config, Extent};
use crate::page::{Control, Flag, NodeKind, Page, Role};

/// However many controls there are, content gets one slot in so many.
const SLOTS_PER_CONTENT_SLOT: usize = 8;

/// The first pick of an action with two.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pending {
    pub verb: Verb,
    pub on: Receiver,
}

/// What a verb acts on, by its index in the page.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Receiver {
    Control(usize),
    Surface(usize),
    Page,
}

impl Pending {
    pub fn of(view: &View) -> Option<Self> {
        Some(Self { verb: view.pending?, on: Receiver::of(&view.slots.first()?.item)? })
    }
}

impl Receiver {
    pub(super) fn of(item: &Item) -> Option<Self> {
        match *item {
            Item::Control(index) => Some(Self::Control(index)),
            Item::Surface(index) => Some(Self::Surface(index)),
            Item::Page {} => Some(Self::Page),
            _ => None,
        }
    }

    /// What the tries of `item` are counted for, if it is a receiver itself or an argument of this one.
    pub(super) fn subject_of(self, item: &Item, page: &Page) -> Subject {
        let own = match Self::of(item).unwrap_or(self) {
            Self::Control(index) => Subject::control(&page.controls[index]),
            Self::Surface(index) => Subject::default().argument(&page.surfaces[index].path),
            Self::Page => Subject::default(),
        };
        match item {
            Item::Control(_) | Item::Surface(_) | Item::Page {} => own,
            Item::Stroke { points } => own.argument(&format!("{points:?}")),
            _ => own.argument(item.text(page)),
        }
    }

    fn item(self) -> Item {
        match self {
            Self::Control(index) => Item::Control(index),
            Self::Surface(index) => Item::Surface(index),
            Self::Page => Item::Page {},
        }
    }
}

/// Controls come first, then surfaces, then content.
pub(super) fn assign(
    page: &Page,
    scene: &Scene,
    goal: Option<&Goal>,
    pending: Option<Pending>,
    memory: &Memory,
    config: &Config,
) -> Vec<Slot> {
    let on = pending.map_or(Receiver::Page, |pending| pending.on);
    let slot_of = |item: Item| {
        let href = if let Item::Control(index) = item { page.controls[index].href.as_deref() } else { None };
        Slot { tries: memory.tries(on.subject_of(&item, page), href), item }
    };
    if let Some(pending) = pending {
        let arguments = arguments_of(pending, page, scene, goal, config).into_iter().map(slot_of).collect();
        return std::iter::once(slot_of(on.item()))
            .chain(keep_best(arguments, config.slots - 1, page, goal, config))
            .collect();
    }
    let is_observed = |in_view: bool| config.extent == Extent::Page || in_view;
    let surfaces = (0..page.surfaces.len()).filter(|_| config.layout().content).map(Item::Surface);
    let content: Vec<usize> = (0..scene.tree.nodes.len())
        .filter(|index| is_observed(page.content[*index].in_view) && is_told(page, scene, *index))
        .collect();
    let reserved = (surfaces.clone().count() + content.len()).min(config.slots / SLOTS_PER_CONTENT_SLOT);
    let controls =
        (0..page.controls.len()).filter(|index| is_observed(page.controls[*index].is(Flag::InView)));
    let mut slots = keep_best(
        controls.map(Item::Control).map(slot_of).collect(),
        config.slots - reserved,
        page,
        goal,
        config,
    );
    slots.extend(surfaces.take(config.slots - slots.len()).map(slot_of));
    let kept = content
        .into_iter()
        .k_smallest_by_key(config.slots - slots.len(), |index| (content_cost(page, scene, *index), *index));
    slots.extend(kept.sorted().map(|index| Slot { item: Item::Node(index), tries: Tries::default() }));
    slots
}

/// What the second pick chooses from.
fn arguments_of(
    Pending { verb, on }: Pending,
    page: &Page,
    scene: &Scene,
    goal: Option<&Goal>,
    config: &Config,
) -> Vec<Item> {
    let keys =
        |control| gestures::keys(control).into_iter().map(|text| Item::Keys { text: text.into() }).collect();
    let index = match on {
        Receiver::Page => return keys(None),
        Receiver::Surface(index) => {
            return strokes_on(page, index, verb).map(|points| Item::Stroke { points }).collect();
        }
        Receiver::Control(index) => index,
    };
    let (control, room) = (&page.controls[index], config.slots - 1);
    match (verb, goal) {
        (Verb::Type, Some(goal)) if config.layout().content => arguments::of_goal(goal, scene, control, room),
        (Verb::Type, _) => (goal.iter().flat_map(|goal| goal.spans(room)))
            .map(|(start, text)| Item::Span { text: text.to_owned(), start })
            .collect(),
        (Verb::Copy, _) => arguments::of_page(page, scene, index),
        (Verb::Press, _) => {
            let mut all: Vec<Item> = if takes_keys(control) { keys(Some(control)) } else { Vec::new() };
            all.retain(|it| !(page.forbids_enter_in(control) && it.text(page).contains("Enter")));
            let touches = Verb::TOUCHES.iter().filter(|_| control.is(Flag::Touches));
            touches.map(|verb| Item::Keys { text: verb.name().into() }).chain(all).collect()
        }
        (Verb::Drag, _) => drop_targets(page, index).map(Item::Control).collect(),
        _ => control.choices().map(|(index, text)| Item::Choice { index, text: text.to_owned() }).collect(),
    }
}

pub(super) fn is_writable(control: &Control) -> bool {
    control.role == Role::Textbox && control.field.as_ref().is_none_or(|field| field.kind != "readonly")
}

pub(super) fn takes_keys(control: &Control) -> bool {
    is_writable(control) || control.role == Role::Slider || control.is(Flag::Focused)
}

/// The points or paths of `verb` that reach surface `index` and nothing else.
pub(super) fn strokes_on(page: &Page, index: usize, verb: Verb) -> impl Iterator<Item = Vec<[u16; 2]>> {
    let (surface, all) =
        (&page.surfaces[index], if verb == Verb::Point { gestures::points() } else { gestures::strokes() });
    all.into_iter().map(|shares| surface.points(&shares)).filter(|points| surface.is_clear(page, points))
}

/// Whether node `index` tells something that no row of a control does.
fn is_told(page: &Page, scene: &Scene, index: usize) -> bool {
    let (node, place) = (&page.content[index], scene.tree.places[index]);
    let beside = [place.previous, place.next].into_iter().flatten();
    let mut controls = beside.filter_map(|other| page.controls.get(page.content[other].control?));
    node.is_content() && (node.text.is_empty() || controls.all(|control| control.name != node.text))
}

fn content_cost(page: &Page, scene: &Scene, index: usize) -> i32 {
    let node = &page.content[index];
    let worth = [
        (8, scene.mentions.score_of(index) > 0.0),
        (6, node.kind == NodeKind::Message),
        (4, node.in_view),
        (3, scene.tree.places[index].inside(NodeKind::Dialog).is_some()),
        (2, scene.changes[index].age == Some(0)),
        (1, node.kind == NodeKind::Heading),
    ];
    worth.iter().map(|(weight, holds)| -weight * i32::from(*holds)).sum()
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
/// every other gets its turn, unless the observation is to show nothing of visits.
fn keep_best(slots: Vec<Slot>, room: usize, page: &Page, goal: Option<&Goal>, config: &Config) -> Vec<Slot> {
    if slots.len() <= room {
        return slots;
    }
    let mut untried_of_family: FxHashMap<u32, i64> = FxHashMap::default();
    let named = |text: &str| i64::from(goal.is_some_and(|goal| goal.matches(text).at.is_some()));
    let counts_tries = config.without.iter().all(|group| group != "visits");
    let tries = |slot: &Slot| if counts_tries { slot.tries } else { Tries::default() };
    let cost = |slot: &Slot| match &slot.item {
        Item::Control(index) => {
            let control = &page.controls[*index];
            let earlier = untried_of_family.entry(control.family).or_default();
            let cost = control_cost(control, tries(slot)) + (*earlier).min(8) - 100 * named(&control.name);
            *earlier += i64::from(tries(slot).total == 0 && control.usable());
            (!control.usable(), cost)
        }
        argument => (false, i64::from(tries(slot).total) - 100 * named(argument.text(page))),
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
