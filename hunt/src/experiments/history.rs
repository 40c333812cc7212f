//! The steps of an episode, and the changes that they have made.

use std::sync::Arc;

use domgym_env::{Condition, Control, Interaction, PageVerb, Verb, tags_in};
use itertools::Itertools;

use super::change::{Change, ChangeKind, Entry};
use super::content::Text;
use super::moment::Moment;
use super::words;

/// No experiment is this long, so a longer episode forgets its beginning.
const MOST_MOMENTS: usize = 256;

#[derive(Debug, Clone, Default)]
pub struct History {
    pub moments: Vec<Arc<Moment>>,
    pub changes: Vec<Arc<Change>>,
    /// The entries of the form that is being filled, each with the position of the page before it.
    filling: Vec<(usize, Entry)>,
    /// A record whose deletion may have to be confirmed in the next step, and where that began.
    deleting: Option<(usize, Vec<String>)>,
}

/// The last change, with the page that showed its result and the same page once it was loaded anew.
pub struct Reload<'a> {
    pub change: &'a Change,
    pub shown: &'a Moment,
    pub loaded: &'a Moment,
}

impl History {
    pub fn push(&mut self, moment: Moment) {
        if self.moments.len() == MOST_MOMENTS {
            *self = Self { moments: self.moments.split_off(MOST_MOMENTS - 1), ..Self::default() };
        }
        self.moments.push(Arc::new(moment));
        if self.moments.len() > 1 {
            let change = self.read_step();
            self.changes.extend(change.map(Arc::new));
        }
    }

    pub fn now(&self) -> &Moment {
        &self.moments[self.moments.len() - 1]
    }

    pub fn last_change(&self) -> Option<&Change> {
        self.changes.last().map(AsRef::as_ref)
    }

    /// The steps from the one that made `change` on.
    pub fn since(&self, change: &Change) -> &[Arc<Moment>] {
        &self.moments[change.at..]
    }

    /// The step that made `change`, and the waits right after it, in which an app may send what it had put off.
    pub fn making(&self, change: &Change) -> impl Iterator<Item = &Moment> + Clone {
        let steps = self.since(change).iter().enumerate();
        steps.take_while(|(index, moment)| *index == 0 || moment.is_wait()).map(|(_, moment)| &**moment)
    }

    /// The write by which the app accepted `change`. If values were typed, it carried one.
    pub fn accepted_write(&self, change: &Change) -> Option<String> {
        let writes = self.making(change).filter(|moment| carries(moment, change));
        writes.flat_map(Moment::accepted_writes).find(|route| stores(route, change))
    }

    /// The same for a write that we made fail.
    pub fn failed_write(&self, change: &Change) -> Option<&String> {
        let moment = &self.moments[change.at];
        moment.activity.failed_writes.iter().find(|route| carries(moment, change) && stores(route, change))
    }

    /// Whether the app refused `change`, or said anything else that may mean that it is not stored yet.
    pub fn was_objected_to(&self, change: &Change) -> bool {
        let before = &self.moments[change.at - 1];
        self.making(change).any(|moment| {
            let content = moment.content();
            // Other records, and another view, may say anything.
            let objects = |text: &Text| match text.row {
                _ if moment.address() != before.address() => false,
                Some(row) => words::marks_unsaved(&text.text) && content.row_with(&change.tags) == Some(row),
                None => is_objection(&text.text),
            };
            moment.writes.iter().any(|write| write.status.is_none_or(|status| status >= 400))
                || !moment.is_sound()
                || moment
                    .page
                    .errors
                    .iter()
                    .any(|error| !before.page.errors.contains(error) && !words::reports_success(error))
                || moment.new_messages(before).any(is_objection)
                || moment.new_texts(before).any(objects)
        })
    }

    /// Whether the present page shows only what was stored after `change`, and no entry that has yet to be sent.
    pub fn is_fresh(&self, change: &Change) -> bool {
        let loads = |it: &Arc<Moment>| it.is_reload() || (it.activity.loaded && !it.answers_form());
        self.since(change).iter().any(loads) && self.filling.is_empty()
    }

    /// Some if this step is the first to load anew the page that showed the last change.
    pub fn reload(&self) -> Option<Reload<'_>> {
        self.reload_at(self.moments.len() - 1)
    }

    /// The same for the step at `position`.
    pub fn reload_at(&self, position: usize) -> Option<Reload<'_>> {
        let change = self.last_change()?;
        let [earlier @ .., loaded] = self.moments.get(change.at..=position)? else { return None };
        let shown = earlier.last()?;
        let is_same_view = shown.address() == loaded.address() || shown.answers_form();
        let is_first = loaded.is_reload() && !earlier.iter().any(|moment| moment.is_reload());
        let is_undisturbed = earlier[1..].iter().all(|moment| moment.is_wait());
        (is_first && is_undisturbed && is_same_view && shown.is_sound() && loaded.is_sound())
            .then_some(Reload { change, shown, loaded })
    }

    /// The latest entry for each field of the record that has `tags`, with the change that made it.
    pub fn entries_of(&self, tags: &[String]) -> Vec<(&Change, &Entry)> {
        let own = self.changes.iter().rev().filter(|change| change.tags.iter().any(|tag| tags.contains(tag)));
        let mut all = Vec::new();
        for change in own {
            all.extend(change.entries.iter().map(|entry| (&**change, entry)));
        }
        // The form that edits a field may call it something else.
        all.retain(|(_, entry)| {
            !self.changes.iter().flat_map(|it| it.replaced_tags()).any(|tag| entry.tag() == Some(tag))
        });
        all.into_iter().unique_by(|(_, entry)| &entry.field.name).collect()
    }

    /// Whether we have made a write fail since the page was loaded. The app is not to blame for the errors that follow.
    pub fn is_disturbed(&self) -> bool {
        let since_load = self.moments.iter().rev().take_while(|moment| !moment.is_reload());
        since_load.into_iter().any(|moment| !moment.activity.failed_writes.is_empty())
    }

    /// Whether a role has had a part in the episode, or is about to.
    pub fn has_roles(&self) -> bool {
        self.moments.iter().any(|moment| moment.condition().is_some_and(Condition::involves_roles))
    }

    /// The condition under which the step at `position` was taken.
    pub fn condition_at(&self, position: usize) -> Option<&Condition> {
        self.moments[position.checked_sub(1)?].condition()
    }

    fn read_step(&mut self) -> Option<Change> {
        let at = self.moments.len() - 1;
        let (before, now) = (self.moments[at - 1].clone(), self.moments[at].clone());
        let interaction = now.interaction()?;
        if now.is_reload() || interaction.is(PageVerb::Back) {
            (self.filling, self.deleting) = Default::default();
        }
        let target = interaction.control().filter(|_| interaction.verb() != Some(Verb::Hover))?;
        let index = before.page.controls.iter().position(|control| control.id == target.id)?;
        let control = &before.page.controls[index];
        let has_tags = self.filling.iter().any(|(_, entry)| entry.tag().is_some());
        let wrote = now.accepted_writes().next().is_some() || !now.activity.failed_writes.is_empty();
        let change = |kind, begun, tags| Change {
            kind,
            begun,
            at,
            control: control.clone(),
            entries: Vec::new(),
            tags,
        };
        let deleting = self.deleting.take().filter(|_| words::confirms(&control.name));
        if let Some(entry) = Entry::of(control, &now) {
            if wrote
                && !has_tags
                && before.saves_by_itself(control)
                && !matches!(interaction, Interaction::Type(..))
            {
                return Some(change(ChangeKind::Toggle, at - 1, Vec::new()));
            }
            self.filling.retain(|(_, known)| known.field.id != control.id);
            self.filling.push((at - 1, entry));
            return None;
        }
        let mut filling = std::mem::take(&mut self.filling);
        // A picker may have thrown away what was typed into it.
        filling.retain(|(_, entry)| entry.tag().is_none_or(|tag| before.field_with(tag).is_some()));
        let has_tags = filling.iter().any(|(_, entry)| entry.tag().is_some());
        if has_tags && (!words::does_not_save(&control.name) || interaction.verb() == Some(Verb::Enter)) {
            let (begun, entries): (Vec<_>, Vec<_>) = filling.into_iter().unzip();
            let (kind, tags) = self.classify(&entries, &self.moments[begun[0]], control);
            return Some(Change { entries, ..change(kind, begun[0], tags) });
        }
        let record = || self.record_at(&before, index).filter(|_| words::deletes(words::label(control)));
        self.deleting = deleting.or_else(|| Some((at - 1, record()?)));
        match self.deleting.clone() {
            Some((begun, tags)) if wrote || !tags.iter().any(|tag| now.has(tag)) => {
                Some(change(ChangeKind::Delete, begun, tags))
            }
            None if wrote && before.saves_by_itself(control) => {
                Some(change(ChangeKind::Toggle, at - 1, Vec::new()))
            }
            _ => None,
        }
    }

    /// What a form does with `entries`, by what it held when it was `begun`, and the tags of its record.
    fn classify(&self, entries: &[Entry], begun: &Moment, button: &Control) -> (ChangeKind, Vec<String>) {
        let new = entries.iter().filter_map(Entry::tag).map(str::to_owned);
        let held =
            begun.fields().filter(|field| field.form == button.form).flat_map(|field| tags_in(&field.value));
        let held = held.collect_vec();
        let replaced = entries.iter().flat_map(|entry| tags_in(&entry.field.value)).unique().collect_vec();
        let is_first_filled =
            entries.iter().find(|it| it.tag().is_some()).is_some_and(|it| !it.field.value.is_empty());
        // A form for new records may keep what was last typed into it.
        let keeps_values = |made: &Change| {
            made.kind == ChangeKind::Create && made.control.id == button.id && !words::saves(&button.name)
        };
        match self.changes.iter().rev().find(|change| change.tags.iter().any(|tag| held.contains(tag))) {
            Some(earlier) if !keeps_values(earlier) => {
                let kept = earlier.tags.iter().filter(|tag| !replaced.contains(tag)).cloned();
                (ChangeKind::Edit(replaced.clone()), new.chain(kept).collect())
            }
            None if is_first_filled => (ChangeKind::Overwrite, new.collect()),
            _ => (ChangeKind::Create, new.collect()),
        }
    }

    /// The tags of our record that control number `index` belongs to: the one in its row, or else the page's only one.
    fn record_at(&self, moment: &Moment, index: usize) -> Option<Vec<String>> {
        if self.changes.iter().all(|change| change.tags.is_empty()) {
            return None;
        }
        let content = moment.content();
        let row = content.row_of_control(index).filter(|row| {
            content.texts_of(*row).any(|text| text.control.is_none())
                || tags_in(&content.rows[*row].text).next().is_some()
        });
        let is_there = |tag: &String| match row {
            Some(row) => content.rows[row].text.to_lowercase().contains(tag),
            None => moment.has(tag),
        };
        let mut records = self.changes.iter().rev().filter(|change| change.tags.iter().any(is_there));
        let latest = records.next()?;
        let is_same = |other: &Arc<Change>| {
            other.tags.iter().any(|tag| latest.tags.contains(tag) || latest.replaced_tags().contains(tag))
        };
        records.all(is_same).then(|| latest.tags.clone())
    }
}

fn is_objection(text: &str) -> bool {
    words::reports_trouble(text) && !words::asks(text)
}

fn stores(route: &str, change: &Change) -> bool {
    !words::only_asks(route) && (change.kind != ChangeKind::Toggle || !words::only_reports(route))
}

fn carries(moment: &Moment, change: &Change) -> bool {
    let activity = &moment.activity;
    change.entries.is_empty()
        || activity.sent_unread
        || change.new_tags().any(|tag| activity.sent_tags.iter().any(|sent| sent == tag))
}
