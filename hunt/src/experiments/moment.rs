//! One step of an episode with the page that it led to, as plain data.

use std::sync::{Arc, OnceLock};

use domgym_env::{
    Activity, Condition, Control, Interaction, NodeKind, Notation, Page, PageVerb, Record, Role, Target,
    Value, Write, local_part, tags_in,
};

use super::content::{Content, Text};
use super::rights::Rights;
use super::words;

/// The bytes on either side of a quoted value that belong to the same message.
const COMPLAINT_REACH: usize = 60;

#[derive(Debug, Default)]
pub struct Moment {
    /// None for the start page.
    pub record: Option<Arc<Record>>,
    pub page: Arc<Page>,
    /// Whose page it is. None for the main user.
    pub role: Option<Rights>,
    pub writes: Vec<Write>,
    pub activity: Activity,
    pub notation: Notation,
    /// The text of each marker element.
    pub markers: Vec<String>,
    /// The column headers that say that their table is sorted by them.
    pub sorted_by: Vec<String>,
    /// The texts that are marked up as code. They are read only if the page has stray text.
    pub code: Vec<String>,
    pub(super) content: OnceLock<Content>,
}

impl Moment {
    /// It is worked out when first needed, which for most of the explorer's steps is never.
    pub fn content(&self) -> &Content {
        self.content.get_or_init(|| Content::of(&self.page))
    }

    pub fn interaction(&self) -> Option<&Interaction<Target>> {
        self.record.as_ref().map(|record| &record.interaction)
    }

    /// The field that the step typed into, and the value.
    pub fn typed(&self) -> Option<(&Target, &Value)> {
        match self.interaction()? {
            Interaction::Type(field, value) => Some((field, value)),
            _ => None,
        }
    }

    pub fn is_wait(&self) -> bool {
        self.interaction().is_some_and(|it| it.is(PageVerb::Wait))
    }

    pub fn condition(&self) -> Option<&Condition> {
        match self.interaction()? {
            Interaction::SetUp(condition) => Some(condition),
            _ => None,
        }
    }

    /// Whether we loaded the page, which then shows only what the app has stored.
    pub fn is_reload(&self) -> bool {
        self.interaction().is_none_or(|it| it.is(PageVerb::Reload) || matches!(it, Interaction::Open(_)))
    }

    /// Whether the page is the server's answer to a form, which a reload would send again.
    pub fn answers_form(&self) -> bool {
        self.activity.loaded
            && self.writes.iter().any(|it| it.route == self.path() && !matches!(it.status, Some(301..=303)))
    }

    /// The method and path of each write that the app answered and did not refuse.
    pub fn accepted_writes(&self) -> impl Iterator<Item = String> {
        let accepted = self.writes.iter().filter(|write| write.status.is_some_and(|status| status < 400));
        accepted.map(|write| format!("{} {}", write.method, write.route))
    }

    pub fn address(&self) -> &str {
        local_part(&self.page.url)
    }

    pub fn path(&self) -> &str {
        self.address().split(['?', '#']).next().unwrap_or_default()
    }

    /// Whether it shows the app, and has finished loading.
    pub fn is_sound(&self) -> bool {
        let page = &self.page;
        page.status.is_none_or(|status| status < 400) && !page.loading && page.hindrances.is_empty()
    }

    pub fn fields(&self) -> impl Iterator<Item = &Control> {
        self.page.controls.iter().filter(|control| control.role == Role::Textbox)
    }

    /// The field that holds `tag`.
    pub fn field_with(&self, tag: &str) -> Option<&Control> {
        self.fields().find(|field| tags_in(&field.value).any(|held| held == tag))
    }

    /// The only control with the role and the name of `field`, in the form that holds `anchor`.
    pub fn field_like(&self, field: &Control, anchor: &Control) -> Option<&Control> {
        let is_same = |other: &&Control| {
            (other.role, &other.name, other.form, other.overlay)
                == (field.role, &field.name, anchor.form, anchor.overlay)
        };
        let mut same = self.page.controls.iter().filter(is_same);
        same.next().filter(|_| same.next().is_none() && !field.name.is_empty())
    }

    /// Whether the page quotes `text` among words that say that something is wrong.
    pub fn complains_of(&self, text: &str) -> bool {
        let all = &self.page.text;
        all.match_indices(text).any(|(at, _)| {
            let (start, end) = (at.saturating_sub(COMPLAINT_REACH), at + text.len() + COMPLAINT_REACH);
            words::reports_trouble(&all[all.floor_char_boundary(start)..all.floor_char_boundary(end)])
        })
    }

    /// Whether `tag` is anywhere: in the text, in a message or in a field.
    pub fn has(&self, tag: &str) -> bool {
        self.content().lower.contains(tag) || self.content().shows(tag) || self.field_with(tag).is_some()
    }

    /// False for part of a form that has text to type. A write that comes of it is for a preview or a draft.
    pub fn saves_by_itself(&self, control: &Control) -> bool {
        control.form.is_none() || !self.fields().any(|field| field.form == control.form)
    }

    /// Whether the page is about the record with `tags`, as its title or a heading says.
    pub fn is_about(&self, tags: &[String]) -> bool {
        let is_heading = |it: &Text| it.kind == NodeKind::Heading && it.row.is_none();
        let title = self.page.title.to_lowercase();
        tags.iter().any(|tag| title.contains(tag) || self.content().showing(tag).any(is_heading))
    }

    /// Whether a list has rows on later pages.
    pub fn has_later_rows(&self) -> bool {
        !self.content().is_whole || self.content().next_control(&self.page, 1).is_some()
    }

    pub fn has_earlier_rows(&self) -> bool {
        !self.content().is_whole
            || self.page.controls.iter().any(|it| it.usable() && words::goes_back(&it.name))
    }

    /// The messages of this step that the page `before` lacked.
    pub fn new_messages<'a>(&'a self, before: &'a Self) -> impl Iterator<Item = &'a str> {
        let passing = self.content().texts.iter().filter(|text| text.is_passing && text.control.is_none());
        let all = self.page.notices.iter().chain(&self.page.errors).chain(passing.map(|text| &text.text));
        all.map(String::as_str).filter(|message| !before.page.text.contains(message))
    }

    /// The other texts that it lacked.
    pub fn new_texts<'a>(&'a self, before: &'a Self) -> impl Iterator<Item = &'a Text> {
        let was_there = |text: &String| {
            before.page.text.contains(text) || before.content().texts.iter().any(|it| it.text == *text)
        };
        self.content().texts.iter().filter(move |it| !it.is_passing && !was_there(&it.text))
    }

    /// The message that says that the step after `before` has succeeded.
    pub fn success<'a>(&'a self, before: &'a Self) -> Option<&'a str> {
        let loose =
            self.new_texts(before).filter(|it| it.row.is_none() && it.control.is_none() && it.cell.is_none());
        let loose =
            loose.map(|it| it.text.as_str()).filter(|text| text.len() < 100 && !words::is_about_time(text));
        self.new_messages(before).chain(loose).find(|text| words::reports_success(text))
    }
}
