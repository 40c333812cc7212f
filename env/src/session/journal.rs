//! What an episode has done so far, kept so that a snapshot can do it again.

use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::app::DataSnapshot;
use super::outline::Outline;
use crate::action::{Interaction, PageVerb};
use crate::driver::{Load, Reaction, Storage};
use crate::mail::Mail;
use crate::network::Purpose;
use crate::page::{Control, ControlId, Page};
use crate::scope::Scope;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Journal {
    pub start_page: usize,
    pub seed: u64,
    pub began: SystemTime,
    /// The saved login that the episode began with.
    pub login: Option<Arc<SavedLogin>>,
    pub steps: Vec<Entry>,
    /// A later place than the start from which to replay them, known from an earlier snapshot.
    pub base: Option<Base>,
}

/// One step that reached the driver.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    /// With its secrets, and with no address naming the app's own origin.
    pub interaction: Interaction<ControlKey>,
    /// The driver's clock before it.
    pub clock: u64,
    /// Where it left the pointer.
    pub pointer: Option<[f64; 2]>,
    pub types_password: bool,
    pub arrival: Arrival,
    /// Whether it sent a write that the app did not refuse.
    pub wrote: bool,
    /// Whether it led to what a snapshot's storage does not hold: a popup, another origin or a condition.
    pub is_away: bool,
}

/// Which document a step ended on.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Arrival {
    #[default]
    Same,
    /// A new one, which its address gives again.
    Loaded,
    /// The answer to a form, or one from the history with its scroll position and fields.
    Unrepeatable,
}

/// Finds a control again on a page that is in the same state.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct ControlKey {
    id: ControlId,
    family: u32,
    handle: u32,
}

/// All that outlasts a page: the app's data, and the browser's storage.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Stored {
    pub data: Option<DataSnapshot>,
    pub storage: Storage,
    /// Whether a cookie names a session that the server keeps outside that data, where it cannot be restored.
    pub has_outside_session: bool,
    /// The episode's mail, whose links go with that data.
    #[serde(default)]
    pub mails: Vec<Arc<Mail>>,
}

/// A load of a page, from which the steps after it can be replayed.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Base {
    /// How many steps came before, with the one that loaded the page.
    pub steps: usize,
    pub load: Load,
    pub stored: Arc<Stored>,
}

/// The state just after a login, and the start page that it then led to.
#[derive(Serialize, Deserialize)]
pub(super) struct SavedLogin {
    pub stored: Stored,
    pub load: Load,
    pub start_page: Outline,
    pub functions: Vec<u64>,
}

impl Journal {
    pub fn new(start_page: usize, seed: u64) -> Self {
        Self { start_page, seed, began: SystemTime::now(), login: None, steps: Vec::new(), base: None }
    }

    pub fn has_written(&self) -> bool {
        self.steps.iter().any(|step| step.wrote)
    }

    /// How many steps led to the present document, if it can be loaded with the present data. It cannot after
    /// a write, which a replay would then make a second time.
    pub fn last_load(&self) -> Option<usize> {
        let last = self.steps.iter().rposition(|step| step.arrival != Arrival::Same)?;
        let is_repeatable = self.steps[last].arrival == Arrival::Loaded
            && !self.steps[last + 1..].iter().any(|step| step.wrote)
            && !self.steps.iter().any(|step| step.is_away);
        is_repeatable.then_some(last + 1)
    }
}

impl Entry {
    /// A step that is about to be taken.
    pub fn new(interaction: &Interaction<&Control>, clock: u64, scope: &Scope) -> Self {
        let types_password = matches!(interaction,
            Interaction::Type(field, value) if field.is_password() && value.recipe.is_empty());
        let interaction = match interaction {
            Interaction::Open(address) => Interaction::Open(scope.relative(address).to_owned()),
            _ => interaction.map(|it| ControlKey { id: it.id, family: it.family, handle: it.handle }),
        };
        Self {
            interaction,
            clock,
            pointer: None,
            types_password,
            arrival: Arrival::Same,
            wrote: false,
            is_away: false,
        }
    }

    /// The step for `page`, or `None` if that lacks its control.
    pub fn on<'a>(&self, page: &'a Page, scope: &Scope) -> Option<Interaction<&'a Control>> {
        // A name that holds a time gives its control another id.
        let find = |key: &ControlKey| {
            let in_its_place = |it: &&Control| (it.family, it.handle) == (key.family, key.handle);
            let mut controls = page.controls.iter();
            controls.clone().find(|it| it.id == key.id).or_else(|| controls.find(in_its_place)).ok_or(())
        };
        match &self.interaction {
            Interaction::Open(address) => Some(Interaction::Open(scope.absolute(address))),
            interaction => interaction.try_map(find).ok(),
        }
    }

    /// Notes what the driver saw, before the oracles take it apart.
    pub fn note(&mut self, reaction: &Reaction, scope: &Scope) {
        let mut writes = reaction.exchanges.iter().filter(|it| it.is_new && it.is_write());
        self.wrote = writes.clone().any(|write| write.status().is_none_or(|status| status < 400));
        self.is_away = reaction.page.is_popup
            || scope.relative(&reaction.page.url) == reaction.page.url
            || matches!(self.interaction, Interaction::SetUp(_));
        if reaction.navigated {
            let answers_form =
                writes.any(|it| it.purpose == Purpose::Page && !matches!(it.status(), Some(301..=303)));
            let is_from_history =
                self.interaction.is(PageVerb::Back) || self.interaction.is(PageVerb::Reload);
            self.arrival =
                if answers_form || is_from_history { Arrival::Unrepeatable } else { Arrival::Loaded };
        }
    }
}

impl Stored {
    /// About how many bytes it holds that `other` does not.
    pub fn size_beyond(&self, other: Option<&Self>) -> usize {
        let data = match (&self.data, other.and_then(|other| other.data.as_ref())) {
            (Some(data), Some(other)) => data.size_beyond(other),
            (data, _) => data.as_ref().map_or(0, DataSnapshot::size),
        };
        data + self.storage.items.as_ref().map_or(0, String::len)
    }
}
