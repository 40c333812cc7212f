//! Finds the steps that touch what a role is denied, and keeps count, so that a run can say what it has not tested.

use std::collections::BTreeSet;

use domgym_env::text::{fold_address, quote};
use domgym_env::{Condition, Protected, Verb, address_shape};
use itertools::Itertools;

use super::clues::{Clue, LeadKind};
use super::history::History;
use super::moment::Moment;
use super::rights::{Rights, covers, has_phrase, is_write_of};

/// The entries of all roles' `may_not_see` and `may_not_change`.
#[derive(Debug, Default)]
pub struct Denials {
    pub roles: Vec<Rights>,
    /// Those that a step of the main user has matched, and those that their role has then tried.
    matched: BTreeSet<String>,
    tried: BTreeSet<String>,
}

impl Denials {
    pub fn new(roles: Vec<Rights>) -> Self {
        Self { roles, ..Self::default() }
    }

    /// What the explorer's last step gives a role to try. Forms are left to their round trip.
    pub fn clues(&self, history: &History) -> Vec<Clue> {
        let now = history.now();
        if !now.is_sound() {
            return Vec::new();
        }
        let before = history.moments.iter().rev().nth(1);
        let step = now.record.clone().filter(|record| record.target().is_some());
        let shown = self.roles.iter().flat_map(|role| exposed(role, now)).unique().join(" ");
        // A step that stays on its page may be what made a script read.
        let reading = step.clone().filter(|_| {
            now.activity.reads > 0
                && now.writes.is_empty()
                && before.is_some_and(|it| without_query(it.address()) == without_query(now.address()))
        });
        let seeing = (!shown.is_empty()).then(|| Clue {
            kind: LeadKind::DeniedPage,
            key: shown,
            was_taken: reading.is_some(),
            step: reading,
        });
        let is_bare = history
            .last_change()
            .is_some_and(|it| it.at + 1 == history.moments.len() && it.entries.is_empty())
            && now.interaction().is_some_and(|it| matches!(it.verb(), Some(Verb::Click | Verb::Select)));
        let mut writes = now.activity.write_addresses.iter().filter(|_| is_bare);
        let write = writes.find(|write| self.roles.iter().any(|role| role.forbids(write)));
        let changing = write.map(|write| Clue {
            kind: LeadKind::DeniedWrite,
            key: fold_address(without_query(write)),
            step,
            was_taken: true,
        });
        seeing.into_iter().chain(changing).collect()
    }

    /// Takes note of the last step, whoever took it.
    pub fn count(&mut self, history: &History) {
        let now = history.now();
        let is_switch = matches!(now.condition(), Some(Condition::Role(_)));
        for role in self.roles.iter().filter(|role| now.role.as_ref().is_none_or(|it| it == *role)) {
            let is_seen = |entry: &&Protected| match now.role {
                None => place_of(entry, now).is_some(),
                Some(_) => {
                    let mut mains = history.moments.iter().filter(|it| it.role.is_none());
                    !is_switch && mains.any(|it| place_of(entry, it).is_some())
                }
            };
            let seen = role.may_not_see.iter().filter(is_seen).map(|it| label(role, "may_not_see", it));
            let writes = &now.activity.write_addresses;
            let sent =
                role.may_not_change.iter().filter(|it| writes.iter().any(|write| is_write_of(it, write)));
            let noted = if now.role.is_some() { &mut self.tried } else { &mut self.matched };
            noted.extend(seen.chain(sent.map(|it| label(role, "may_not_change", it))));
        }
    }

    /// One for each entry that its role has not tried.
    pub fn warnings(&self) -> Vec<String> {
        let entries = self.roles.iter().flat_map(|role| {
            let seen = role.may_not_see.iter().map(move |it| label(role, "may_not_see", it));
            seen.chain(role.may_not_change.iter().map(move |it| label(role, "may_not_change", it)))
        });
        let warning = |entry: String| match self.matched.contains(&entry) {
            true => format!("{entry} was not tested: it matched, but the role did not get to try it"),
            false => format!("{entry} was not tested: it matched nothing that the main user did or saw"),
        };
        entries.filter(|entry| !self.tried.contains(entry)).map(warning).collect()
    }
}

/// The shapes of the addresses at which the step of `moment` got something that `role` may not see.
pub fn exposed<'a>(role: &'a Rights, moment: &'a Moment) -> impl Iterator<Item = String> + 'a {
    let places = role.may_not_see.iter().filter_map(|entry| place_of(entry, moment));
    places.map(|address| address_shape(without_query(address)))
}

fn place_of<'m>(entry: &Protected, moment: &'m Moment) -> Option<&'m str> {
    let reads = moment.activity.read_addresses.iter().map(String::as_str);
    match entry {
        Protected::Text(text) => has_phrase(&moment.page.text, text).then(|| moment.address()),
        Protected::Address(_) => [moment.address()].into_iter().chain(reads).find(|it| covers(entry, it)),
    }
}

fn without_query(address: &str) -> &str {
    address.split('?').next().unwrap_or_default()
}

fn label(role: &Rights, key: &str, entry: &impl ToString) -> String {
    format!("{} in roles.{}.{key}", quote(&entry.to_string()), role.name)
}
