//! Values that can be recognised when the app shows them again.

use jiff::ToSpan;
use jiff::civil::Date;
use rand::RngExt;

use super::meaning::Meaning;
use super::pattern::Pattern;
use super::{Values, field_of};
use crate::action::Value;
use crate::page::{Control, Field, MARKER_ELEMENT, Page, Role, new_tag, replace_tags};

const RECIPE: &str = "tag:";
const TAG_LENGTH: usize = 8;
/// An app that escapes or decodes text wrongly changes one of these.
const SPECIAL: &str = " O'Neil & \"Zoë\" 日本";
const SENTENCE: &str = "Here are a few words on ";
const FILLER: [&str; 5] = [" with", " some", " more", " text", " here"];
/// Past the 255 characters of many database columns.
const LONG: usize = 280;
/// A date that is this far off cannot be mistaken for the day on which its record was made.
const LEAST_DAYS: i32 = 4;

/// What a recognisable value is like.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wording {
    /// A text has only its tag.
    Plain,
    /// It also has quotes, letters outside ASCII, and an inert element.
    Special,
    /// It also has many plain words.
    Long,
    /// Any field that takes free text gets a tag in the inert element, though the app may then refuse it.
    Element,
    /// A number is 0, if it may be.
    Zero,
    /// As a person would write it: a search is for a word of the page, and a longer text is a sentence with a tag.
    Natural,
}

impl Values {
    /// A value that `control` is likely to accept: a text with a tag, an amount with cents, or a date far from today.
    pub fn recognisable(&mut self, page: &Page, control: &Control, wording: Wording) -> Value {
        use Meaning::*;
        let (plausible, field) = (self.plausible(page, control), field_of(control));
        // Any other recipe means that the field takes only certain values.
        let Ok(meaning) = plausible.recipe.parse::<Meaning>() else { return plausible };
        let is_free = matches!(field.kind.as_str(), "text" | "textarea" | "search" | "tel");
        let takes_cents = field.kind != "number" || matches!(field.step.as_str(), "any" | "0.01" | ".01");
        let allows = |limit: &str, holds: fn(f64) -> bool| limit.parse().ok().is_none_or(holds);
        let has_room_for_amount =
            allows(&field.min, |min| min <= 100.0) && allows(&field.max, |max| max >= 1000.0);
        let (tag, room) = (new_tag(&mut self.rng), field.max_length.unwrap_or(usize::MAX));
        let pattern = Pattern::new(&field.pattern);
        let fits = |text: &String| {
            text.chars().count() <= room && pattern.as_ref().is_none_or(|it| it.matches(text))
        };
        let text = match meaning {
            _ if wording == Wording::Element && is_free => {
                Some(format!("<{MARKER_ELEMENT}>{tag}</{MARKER_ELEMENT}>"))
            }
            Search | Amount | Number | Date | Birthday if wording == Wording::Natural => None,
            Prose
                if wording == Wording::Natural
                    && fits(&format!("{SENTENCE}{tag}"))
                    && field.min_length.is_none() =>
            {
                Some(format!("{SENTENCE}{tag}"))
            }
            Amount | Number if wording == Wording::Zero && allows(&field.min, |min| min <= 0.0) => {
                Some("0".to_owned())
            }
            Amount if takes_cents && has_room_for_amount => Some(self.amount()),
            Number if takes_cents && has_room_for_amount && field.kind == "number" => Some(self.amount()),
            Date | Birthday if field.kind == "date" => away_from(self.today, &plausible.text, field),
            Email => Some(format!("{tag}@example.com")),
            Url => Some(format!("https://example.com/{tag}")),
            Username | Slug | Identifier => Some(tag),
            Text | Prose | Search | Name | GivenName | FamilyName | Company | Street | City => {
                let texts =
                    [wording, Wording::Plain].map(|it| worded(&tag, it, field.min_length.unwrap_or(0), room));
                texts.into_iter().find(fits)
            }
            _ => None,
        };
        text.filter(fits).map_or(plausible, |text| Value::new(text, format!("{RECIPE}{}", meaning.name())))
    }

    /// `text` as it reads in a replay, whose tags are new: the app may still hold the recorded ones.
    pub fn retagged(&self, text: &str) -> String {
        replace_tags(text, |tag| self.remade.get(tag).cloned()).into_owned()
    }

    pub(super) fn renew_tags(&mut self, recipe: &str, recorded: &str) {
        for tag in crate::page::tags_in(recorded).filter(|_| recipe.starts_with(RECIPE)) {
            self.remade.entry(tag).or_insert_with(|| new_tag(&mut self.rng));
        }
    }

    /// One that loses a cent when it is multiplied by 100 and cut, as 19.99 does.
    fn amount(&mut self) -> String {
        let mut drawn = std::iter::repeat_with(|| f64::from(self.rng.random_range(10_000..100_000)));
        let cents = drawn.find(|cents| (cents / 100.0 * 100.0).floor() != *cents && cents % 10.0 != 0.0);
        format!("{:.2}", cents.unwrap_or_default() / 100.0)
    }
}

impl Value {
    /// Whether it was made to be recognised.
    pub fn is_recognisable(&self) -> bool {
        self.recipe.starts_with(RECIPE)
    }

    /// Whether it was made with [`Wording::Element`].
    pub fn is_element(&self) -> bool {
        self.is_recognisable() && self.text.starts_with('<')
    }

    /// Whether it was made for a field that searches or filters.
    pub fn is_search(&self) -> bool {
        self.recipe.trim_start_matches(RECIPE) == Meaning::Search.name()
    }
}

impl Page {
    /// Whether `control` is a field that searches or filters, and not one such as "Keywords" among a record's others.
    pub fn is_search_box(&self, control: &Control) -> bool {
        let is_alone = || self.form_of(control).filter(|it| it.role == Role::Textbox).count() == 1;
        match control.field.as_deref().map(|field| field.kind.as_str()) {
            Some("search") => true,
            Some("text") => Meaning::of(control) == Meaning::Search && (control.form.is_none() || is_alone()),
            _ => false,
        }
    }
}

fn away_from(today: Date, day: &str, field: &Field) -> Option<String> {
    let day = day.parse::<Date>().ok()?;
    let days = (day - today).get_days();
    let shift = if days.abs() >= LEAST_DAYS {
        0
    } else if days < 0 {
        -LEAST_DAYS
    } else {
        LEAST_DAYS
    };
    let text = day.checked_add(shift.days()).ok()?.to_string();
    (text >= field.min && (field.max.is_empty() || text <= field.max)).then_some(text)
}

fn worded(tag: &str, wording: Wording, least: usize, room: usize) -> String {
    let mut text = format!("Z{}", &tag[1..]);
    // An editor that is meant for markup turns the stars or the quotes into bold text.
    let element = format!(" <{MARKER_ELEMENT}>**''{tag}''**</{MARKER_ELEMENT}>");
    let mut add = |part: &str| {
        let fits = text.chars().count() + part.chars().count() <= room;
        text += if fits { part } else { "" };
    };
    let length = match wording {
        Wording::Special => {
            [SPECIAL, &element].into_iter().for_each(&mut add);
            least
        }
        Wording::Long => LONG.max(least),
        _ => least,
    };
    FILLER
        .into_iter()
        .cycle()
        .take(length.saturating_sub(TAG_LENGTH).div_ceil(FILLER[0].len()))
        .for_each(add);
    text
}
