//! An observation in readable form. The arrays are encoded from it.

use std::sync::Arc;

use serde::Serialize;

use super::labels::Label;
use crate::action::{Action, Interaction, Outcome, Record, Verb};
use crate::page::{Control, Page};
use crate::text::quote;

/// An observation as people and rules read it.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct View {
    /// The page, with every control, whether or not it got a slot.
    pub page: Arc<Page>,
    /// The task's instruction, if there is one.
    pub goal: Option<String>,
    /// What each row of the element layer holds.
    pub slots: Vec<Slot>,
    /// The action that awaits its argument. What it acts on is in slot 0, and the arguments follow.
    pub pending: Option<Verb>,
    /// What kind of page this is.
    pub labels: Vec<Label>,
    /// Identifies the state. Near-duplicates of a page share it.
    pub state: u32,
    /// How many steps have ended in this state, this one included.
    pub state_visits: u32,
    /// How often each page-wide action was taken in this state, in the order of the layout's page verbs.
    pub page_tries: Vec<u32>,
    /// The last actions, latest first.
    pub history: Vec<Arc<Record>>,
}

/// One row of the element layer.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Slot {
    /// What it holds.
    pub item: Item,
    /// How it was tried so far.
    pub tries: Tries,
}

/// What a slot holds.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Item {
    /// The control with this index in [`Page::controls`]. While a drag is pending, a place to drop.
    Control(usize),
    /// An option of the pending select, or a position of the pending slider.
    Choice {
        /// Its index among the control's options or positions.
        index: usize,
        /// What it reads.
        text: String,
    },
    /// A span of the goal, to be typed into the pending field.
    Span {
        /// The text to type.
        text: String,
        /// Where it starts in the goal, in bytes.
        start: usize,
    },
    /// The node with this index in [`Page::content`]. It takes no action.
    Node(usize),
    /// The surface with this index in [`Page::surfaces`].
    Surface(usize),
    /// The page itself, in slot 0 while a shortcut awaits its keys.
    Page {},
    /// A text of the page, to be typed into the pending field.
    Text {
        /// The text to type.
        text: String,
        /// The index of the node that shows it.
        node: usize,
    },
    /// Keys to press, one after another, or on a touch screen a gesture.
    Keys {
        /// Such as `Control+a Delete`, or `swipe_left`.
        text: String,
    },
    /// A point to click, or a path to drag the pointer along.
    Stroke {
        /// In the viewport.
        points: Vec<[u16; 2]>,
    },
}

/// How often this environment has tried a control or an argument, and to what effect. Rules and models both read it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Tries {
    /// Actions on it, in any state.
    pub total: u32,
    /// Actions on it in the present state.
    pub here: u32,
    /// Actions on it or on controls like it, such as the same button in other rows.
    pub alike: u32,
    /// Those of `total` that reached new code or a new state.
    pub novel: u32,
    /// The outcome of the latest.
    pub last: Option<Outcome>,
    /// How many steps ago that was: 0 for the step just taken.
    pub age: Option<u32>,
    /// Whether it is a link to a page that has been seen.
    pub visited: bool,
    /// Actions on the controls of its role at its place in the tree: one menu, toolbar or column.
    pub nearby: u32,
    /// How many of those in a row, up to now, reached nothing new.
    pub nearby_fruitless: u32,
    /// The new functions that they ran: a mean in which each counts half as much as the next.
    pub nearby_functions: u32,
    /// The steps since it appeared, unless it was there when the episode began.
    pub shown_for: Option<u32>,
}

impl Item {
    pub(super) fn text<'a>(&'a self, page: &'a Page) -> &'a str {
        match self {
            Self::Control(index) => &page.controls[*index].name,
            Self::Node(index) => &page.content[*index].text,
            Self::Choice { text, .. }
            | Self::Span { text, .. }
            | Self::Text { text, .. }
            | Self::Keys { text } => text,
            Self::Surface(_) | Self::Page {} | Self::Stroke { .. } => "",
        }
    }
}

impl View {
    /// The control in `slot`, if it holds one.
    pub fn control(&self, slot: usize) -> Option<&Control> {
        match self.slots.get(slot)?.item {
            Item::Control(index) => self.page.controls.get(index),
            _ => None,
        }
    }

    /// What the thing in `slot` reads: a control's name, or a text.
    pub fn text(&self, slot: usize) -> &str {
        self.slots.get(slot).map_or("", |slot| slot.item.text(&self.page))
    }

    /// The control in the slot of `action`, if it has one.
    pub fn control_of(&self, action: Action) -> Option<&Control> {
        let Action::Slot(slot, _) = action else { return None };
        self.control(slot)
    }

    /// The control that `record` acted on, if this page has it.
    pub fn target_of(&self, record: &Record) -> Option<&Control> {
        let target = record.target()?;
        self.page.controls.iter().find(|control| control.id == target.id)
    }

    /// Whether the page has `label`.
    pub fn has(&self, label: Label) -> bool {
        self.labels.contains(&label)
    }

    /// An action in plain words, such as `click button "Submit"`.
    pub fn describe(&self, action: Action) -> String {
        let (slot, verb) = match action {
            Action::Page(verb) => return verb.phrase().to_owned(),
            Action::Slot(slot, verb) => (slot, verb),
        };
        let thing = match self.slots.get(slot).map(|slot| &slot.item) {
            None => format!("empty slot {slot}"),
            Some(Item::Control(index)) => self.page.controls[*index].to_string(),
            Some(Item::Choice { text, .. } | Item::Span { text, .. } | Item::Text { text, .. }) => {
                quote(text)
            }
            Some(Item::Node(index)) => self.page.content[*index].describe(),
            Some(Item::Surface(index)) => format!("surface {}", index + 1),
            Some(Item::Page {}) => "the page".to_owned(),
            Some(Item::Keys { text }) => text.clone(),
            Some(Item::Stroke { points }) => Interaction::<usize>::Stroke(points.clone()).to_string(),
        };
        match (verb, self.pending, self.control(0)) {
            (Verb::Pick, Some(Verb::Type | Verb::Copy), Some(field)) => format!("type {thing} into {field}"),
            (Verb::Pick, Some(Verb::Press), Some(control)) => format!("press {thing} in {control}"),
            (Verb::Pick, Some(Verb::Press), None) => format!("press {thing}"),
            (Verb::Pick, Some(Verb::Point | Verb::Draw), _) => thing,
            (Verb::Pick, Some(Verb::Select), Some(list)) => format!("select {thing} in {list}"),
            (Verb::Pick, Some(Verb::Drag), Some(dragged)) => format!("drag {dragged} onto {thing}"),
            _ => format!("{} {thing}", verb.phrase()),
        }
    }
}
