//! How a field relates to the others of its form: repeats, ranges, signing in.

use super::grid::Side;
use super::meaning::{Meaning, spaced};
use super::{expression, field_of};
use crate::page::{Control, ControlId, Flag, Page, Role};

/// Only this many fields on each side are looked at, since a grid can have thousands.
const REACH: usize = 12;

patterns! { expression:
    REPEAT = r"\b(repeat|confirm(ation)?|again|re ?(type|enter)|verify)\b|确认|再次|重复|再输";
    CURRENT = r"\b(current|old|existing)\b|[旧原]始?密码|当前密码";
    RECOVERY = r"\b(forgot(ten)?|lost|reset|recover(y)?|resend)\b|找回|重置|忘记";
    NEW = r"\bnew\b|新";
    START = r"\b(starts?|from|begins?|since|check ?in|pick ?up|min(imum)?)\b|开始|起始|入住|最[低小]";
    END = r"\b(ends?|to|until|due|check ?out|return|drop ?off|max(imum)?)\b|结束|截止|退房|返[回程]|最[高大]";
    /// A guest arrives first and a traveller departs first, so only their order on the page decides.
    EITHER_END = r"\b(arriv|depart)|出发|到达";
}

/// The text fields around one control that share its form.
pub(super) struct Form<'a> {
    pub page: &'a Page,
    id: Option<u32>,
    entries: Vec<Entry<'a>>,
}

struct Entry<'a> {
    control: &'a Control,
    meaning: Meaning,
    /// Its label, name and placeholder.
    words: String,
}

impl<'a> Form<'a> {
    pub fn around(page: &'a Page, control: &Control) -> Self {
        let beside = |other: &&Control| {
            other.role == Role::Textbox && other.form == control.form && other.overlay == control.overlay
        };
        let fields: Vec<_> = page.controls.iter().filter(beside).collect();
        let place = fields.iter().position(|other| other.id == control.id).unwrap_or(0);
        let near = fields.into_iter().take(place + REACH + 1).skip(place.saturating_sub(REACH));
        Self { page, id: control.form, entries: near.map(Entry::new).collect() }
    }

    pub fn controls(&self) -> impl Iterator<Item = &'a Control> {
        self.entries.iter().map(|entry| entry.control)
    }

    /// The field that `control` must repeat.
    pub fn original_of(&self, control: &Control) -> Option<&'a Control> {
        let place = self.place_of(control)?;
        let (entry, earlier) = (&self.entries[place], &self.entries[..place]);
        let alike = earlier.iter().rev().find(|other| other.meaning == entry.meaning);
        let original = match entry.meaning {
            Meaning::Password => alike.filter(|other| {
                let changes = NEW.is_match(&entry.words) && !NEW.is_match(&other.words);
                !other.is_current() && !entry.is_current() && (REPEAT.is_match(&entry.words) || !changes)
            }),
            _ if !REPEAT.is_match(&entry.words) => None,
            // A bare "Confirm" means the field before it. "Confirm project name" names its own.
            Meaning::Text | Meaning::Identifier | Meaning::OneTimeCode => {
                let label = spaced(&control.name);
                let named = |other: &&Entry| {
                    !other.control.name.is_empty() && label.contains(&spaced(&other.control.name))
                };
                let bare = REPEAT.replace_all(&label, "").trim().is_empty();
                earlier.iter().rev().find(named).or(earlier.last().filter(|_| bare))
            }
            _ => alike,
        };
        original.map(|original| original.control)
    }

    /// The field that must repeat `control`.
    pub fn repeat_of(&self, control: &Control) -> Option<&'a Control> {
        let mut later = self.controls().skip(self.place_of(control)? + 1);
        later.find(|other| self.original_of(other).is_some_and(|original| original.id == control.id))
    }

    /// Whether `control` is one end of a range of dates, times or numbers.
    pub fn side_of(&self, control: &Control) -> Option<Side<'a>> {
        let entry = &self.entries[self.place_of(control)?];
        let is_end = |other: &&Entry| {
            other.meaning == entry.meaning
                && field_of(other.control).kind == field_of(control).kind
                && [&START, &END, &EITHER_END].iter().any(|words| words.is_match(&other.words))
        };
        let ends: Vec<_> = self.entries.iter().filter(is_end).collect();
        let pair = ends.chunks_exact(2).find(|pair| pair.iter().any(|end| end.control.id == control.id))?;
        let reversed = !START.is_match(&pair[0].words) && START.is_match(&pair[1].words);
        let (start, end) = (pair[usize::from(reversed)].control, pair[usize::from(!reversed)].control);
        Some(if start.id == control.id { Side::Start(&end.value) } else { Side::End(&start.value) })
    }

    /// Whether `control` wants what was given at sign-up.
    pub fn asks_for_account(&self, control: &Control) -> bool {
        let entry = self.place_of(control).map(|place| &self.entries[place]);
        self.signs_in()
            || self.recovers_account()
            || entry.is_some_and(|entry| entry.meaning == Meaning::Password && entry.is_current())
    }

    /// Whether the form sets a password together with the name that it belongs to.
    pub fn makes_account(&self) -> bool {
        let names_user = |entry: &Entry| entry.meaning.is_credential() && entry.meaning != Meaning::Password;
        self.passwords().count() > 0
            && !self.passwords().any(Entry::is_current)
            && self.entries.iter().any(names_user)
            && !self.signs_in()
    }

    /// The fields that would change the login of an account whose name the form came with.
    pub fn credentials_of_another(&self, is_ours: impl Fn(&Control) -> bool) -> Vec<ControlId> {
        let came_filled = |entry: &&Entry| {
            let control = entry.control;
            matches!(entry.meaning, Meaning::Username | Meaning::Email)
                && !(control.value.is_empty() || control.is(Flag::Disabled) || is_ours(control))
                && field_of(control).kind != "readonly"
        };
        let is_new = |entry: &Entry| field_of(entry.control).autocomplete.contains("new-password");
        // A sign-up form needs its password, and one that asks for the present password guards itself.
        let may_set_password = (self.passwords().count() > 1 || self.passwords().any(is_new))
            && !self.passwords().any(|entry| entry.is_current() || entry.control.is(Flag::Required))
            && !self.signs_in();
        match self.entries.iter().find(came_filled).filter(|_| may_set_password) {
            Some(name) => self.passwords().chain([name]).map(|entry| entry.control.id).collect(),
            None => Vec::new(),
        }
    }

    /// The page's errors that name `control`, or those that name no field if it is refused without a word.
    pub fn errors_about(&self, control: &Control) -> Vec<&'a String> {
        let names = |error: &str, control: &Control| {
            let label = spaced(control.name.split(['(', '（']).next().unwrap_or_default());
            let error = format!(" {} ", spaced(error));
            !label.is_empty() && error.contains(&if label.is_ascii() { format!(" {label} ") } else { label })
        };
        let unexplained = control.is(Flag::Invalid) && field_of(control).message.is_empty();
        let claimed = |error: &str| {
            self.controls().any(|other| names(error, other) || field_of(other).message.contains(error))
        };
        let is_about = |error: &&String| names(error, control) || (unexplained && !claimed(error));
        self.page.errors.iter().filter(is_about).collect()
    }

    /// Whether it asks only who has lost their password, or their mail.
    fn recovers_account(&self) -> bool {
        let buttons = self.page.controls.iter().filter(|it| it.role == Role::Button && it.form == self.id);
        let mut words = buttons.map(|button| &button.name).chain([&self.page.title, &self.page.url]);
        self.entries.len() <= 2
            && self.passwords().count() == 0
            && words.any(|it| RECOVERY.is_match(&spaced(it)))
    }

    fn signs_in(&self) -> bool {
        let buttons =
            self.page.controls.iter().filter(|other| other.role == Role::Button && other.form == self.id);
        // A sign-up form often has a second button that leads to signing in.
        let submits = buttons.clone().any(|button| button.is(Flag::Submit));
        let mut main = buttons.filter(|button| !submits || button.is(Flag::Submit));
        self.passwords().count() == 1 && main.any(|button| crate::page::says_log_in(&spaced(&button.name)))
    }

    fn passwords(&self) -> impl Iterator<Item = &Entry<'a>> {
        self.entries.iter().filter(|entry| entry.meaning == Meaning::Password)
    }

    fn place_of(&self, control: &Control) -> Option<usize> {
        self.controls().position(|other| other.id == control.id)
    }
}

impl<'a> Entry<'a> {
    fn new(control: &'a Control) -> Self {
        let field = field_of(control);
        let words = spaced(&format!("{} {} {}", control.name, field.key, field.placeholder));
        Self { control, meaning: Meaning::of(control), words }
    }

    fn is_current(&self) -> bool {
        CURRENT.is_match(&self.words)
    }
}
