//! What a policy sees: three layers of numbers, a mask, and the same in readable form.

mod arguments;
mod axes;
mod changes;
mod decode;
mod encode;
mod fit;
mod goal;
mod labels;
mod lexicon;
mod looks;
mod mask;
mod memory;
mod mentions;
mod plan;
mod relations;
mod row;
mod scene;
mod slots;
mod states;
mod terms;
mod tree;
mod vectors;
mod view;

use std::sync::Arc;

use ndarray::{Array1, Array2, Array3};

pub(crate) use self::decode::Decoded;
pub use self::labels::Label;
pub(crate) use self::memory::{Memory, Past, Subject};
pub(crate) use self::slots::Pending;
pub use self::states::StateCounter;
pub use self::view::{Item, Slot, Tries, View};
use crate::action::Action;
use crate::config::Config;
use crate::layout::Layout;
use crate::page::Page;

/// The state of an environment between two steps. Every number lies between -1 and 1.
#[derive(Debug, Clone, PartialEq)]
pub struct Observation {
    /// It names the columns, and numbers the actions.
    pub layout: &'static Layout,
    /// One row for each slot. Used rows come first.
    pub elements: Array2<f32>,
    /// The page as a whole.
    pub page: Array1<f32>,
    /// One row for each recent action, latest first.
    pub history: Array2<f32>,
    /// 1 for each action that can be taken now. At least one can.
    pub mask: Array1<i8>,
    /// The viewport as rows of RGB pixels, if the `screenshot` setting asks for it.
    pub screenshot: Option<Arc<Array3<u8>>>,
    /// The same, readable.
    pub view: View,
}

impl Observation {
    /// How `page` looks to an agent that has done nothing yet. It needs no browser.
    pub fn of_page(mut page: Page, goal: Option<&str>, config: &Config) -> Self {
        crate::page::assign_ids(&mut page);
        let mut memory = Memory::default();
        memory.arrive(&page, None);
        Self::new(Arc::new(page), goal, None, &memory, config)
    }

    pub(crate) fn new(
        page: Arc<Page>,
        goal: Option<&str>,
        pending: Option<Pending>,
        memory: &Memory,
        config: &Config,
    ) -> Self {
        let matcher = goal.map(goal::Goal::new);
        let layout = config.layout();
        let mut scene = scene::Scene::new(&page, matcher.as_ref(), memory, config);
        let view = View {
            slots: slots::assign(&page, &scene, matcher.as_ref(), pending, memory, config),
            goal: goal.map(str::to_owned),
            pending: pending.map(|pending| pending.verb),
            labels: labels::of(&page),
            state: memory.state,
            state_visits: memory.state_visits(),
            page_tries: memory.page_tries(&layout.page_verbs),
            history: memory.history.iter().map(|past| past.record.clone()).collect(),
            page: page.clone(),
        };
        if layout.content {
            scene.read_slots(&view);
        }
        let (mut elements, mut page, mut history) =
            encode::layers(&view, matcher.as_ref(), &scene, memory, config);
        layout.blank(&config.without, &mut elements, &mut page, &mut history);
        Self { layout, elements, page, history, mask: mask::of(&view, config), screenshot: None, view }
    }

    /// Whether the mask allows `action`.
    pub fn allows(&self, action: Action) -> bool {
        self.layout.index(action).and_then(|index| self.mask.get(index)) == Some(&1)
    }

    /// Masks every action that `keep` is false for.
    pub fn restrict(&mut self, keep: impl Fn(&View, Action) -> bool) {
        for (index, on) in self.mask.iter_mut().enumerate().filter(|(_, on)| **on == 1) {
            *on = keep(&self.view, self.layout.action(index)).into();
        }
    }

    /// The actions that the mask allows, in order of index.
    pub fn actions(&self) -> impl Iterator<Item = Action> + '_ {
        self.mask.iter().enumerate().filter(|(_, on)| **on == 1).map(|(index, _)| self.layout.action(index))
    }
}
