//! Encodes a [`View`] as numbers. Training and inference both get their arrays from here.

use std::sync::LazyLock;

use ndarray::{Array1, Array2};
use rustc_hash::{FxHashMap, FxHashSet};

use super::fit::Fit;
use super::goal::Goal;
use super::labels::Label;
use super::lexicon::{MEANINGS, meanings};
use super::memory::{HISTORY_ROWS, Memory, Past};
use super::row::Row;
use super::view::{Item, Slot, Tries, View};
use crate::action::{Outcome, PageVerb, Verb};
use crate::config::Config;
use crate::page::{Control, Flag, FormProgress, Role, is_in_row};
use crate::text::words;

const NAME_WIDTH: usize = 24;
const GOAL_WIDTH: usize = 24;
/// So many of the goal's words also have columns of their own.
const GOAL_WORDS: usize = 24;
const WORD_WIDTH: usize = 16;
const MOST_NAMES: usize = 1000;
/// The page is cut into this many bands from top to bottom, each with a share of controls tried.
const REGIONS: [&str; 4] = ["region.0", "region.1", "region.2", "region.3"];
const TWO_PICK_VERBS: [Verb; 3] = [Verb::Type, Verb::Select, Verb::Drag];

pub(super) static ELEMENT_COLUMNS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let slot = Slot { item: Item::Choice { index: 0, text: String::new() }, tries: Tries::default() };
    let view = View { slots: vec![slot], ..View::default() };
    Row::names_of(|row| write_slot(row, &PageSummary::new(&view, None), 0))
});
pub(super) static PAGE_COLUMNS: LazyLock<Vec<String>> = LazyLock::new(|| {
    Row::names_of(|row| write_page(row, &View::default(), None, &Memory::default(), &Config::default()))
});
pub(super) static HISTORY_COLUMNS: LazyLock<Vec<String>> =
    LazyLock::new(|| Row::names_of(|row| write_past(row, None)));

pub(super) fn elements(view: &View, goal: Option<&Goal>, slots: usize) -> Array2<f32> {
    let summary = PageSummary::new(view, goal);
    matrix(slots, ELEMENT_COLUMNS.len(), |row| {
        (0..view.slots.len()).for_each(|slot| write_slot(row, &summary, slot))
    })
}

pub(super) fn page(view: &View, goal: Option<&Goal>, memory: &Memory, config: &Config) -> Array1<f32> {
    let mut row = Row::default();
    write_page(&mut row, view, goal, memory, config);
    Array1::from(row.values)
}

pub(super) fn history(memory: &Memory) -> Array2<f32> {
    matrix(HISTORY_ROWS, HISTORY_COLUMNS.len(), |row| {
        memory.history.iter().for_each(|past| write_past(row, Some(past)))
    })
}

/// The rows that `write` gives, padded with zeros.
fn matrix(rows: usize, columns: usize, write: impl FnOnce(&mut Row)) -> Array2<f32> {
    let mut row = Row { values: Vec::with_capacity(rows * columns), names: None };
    write(&mut row);
    row.values.resize(rows * columns, 0.0);
    Array2::from_shape_vec((rows, columns), row.values).expect("the values were just sized to fit")
}

/// What the rows of one observation have in common.
struct PageSummary<'a> {
    view: &'a View,
    fit: Fit<'a>,
    /// For each control, how many of its role stand before it at its place in the tree.
    ranks: Vec<usize>,
    places: FxHashMap<u32, usize>,
    forms: FxHashMap<Option<u32>, FormProgress>,
    families: FxHashMap<u32, usize>,
}

impl<'a> PageSummary<'a> {
    fn new(view: &'a View, goal: Option<&'a Goal<'a>>) -> Self {
        let (ranks, places, forms, families) = Default::default();
        let mut summary = Self { view, fit: Fit::new(view, goal), ranks, places, forms, families };
        for control in &view.page.controls {
            let earlier = summary.places.entry(control.place).or_default();
            summary.ranks.push(*earlier);
            *earlier += 1;
        }
        for control in view.page.controls.iter().filter(|control| control.usable()) {
            *summary.families.entry(control.family).or_default() += 1;
            summary.forms.entry(control.form).or_default().add(control);
        }
        summary
    }
}

fn write_slot(row: &mut Row, summary: &PageSummary, index: usize) {
    static NO_CONTROL: LazyLock<Control> = LazyLock::new(Control::default);
    let (view, slot) = (summary.view, &summary.view.slots[index]);
    let held = view.control(index);
    let control = held.unwrap_or(&NO_CONTROL);
    let (text, chosen) = match &slot.item {
        Item::Control(_) => (&control.name, false),
        Item::Span { text, .. } => (text, false),
        Item::Choice { index, text } => (
            text,
            view.control(0).and_then(|list| list.options.get(*index)).is_some_and(|option| option.selected),
        ),
    };
    row.flag("present", true);
    row.flags("role", Role::ALL.iter().map(|role| (role.name(), held.is_some() && control.role == *role)));
    row.flag("role.choice", matches!(slot.item, Item::Choice { .. }));
    row.flag("role.span", matches!(slot.item, Item::Span { .. }));
    row.flag("awaits_argument", view.pending.is_some() && index == 0);
    let is = |flag: Flag| control.is(flag) || (flag == Flag::Checked && chosen);
    row.flags("is", Flag::ALL.iter().map(|flag| (flag.name(), is(*flag))));
    row.flag("is.password", control.is_password());

    let scroll = view.page.scroll;
    let [x, y, width, height] = control.rect;
    row.share("x", x + width / 2.0, scroll.width);
    row.share("y", y + height / 2.0, 2.0 * scroll.height);
    row.share("width", width, scroll.width);
    row.share("height", height, scroll.height);
    row.share("order", index as f32, view.slots.len() as f32);
    let overlay = control.overlay.and_then(|overlay| view.page.overlays.get(overlay));
    row.flag("in_overlay", overlay.is_some());
    row.flag("in_uninvited", overlay.is_some_and(|overlay| !overlay.invited));
    row.count("family_size", held.and_then(|held| summary.families.get(&held.family)).copied().unwrap_or(0));
    row.count("place_size", held.and_then(|held| summary.places.get(&held.place)).copied().unwrap_or(0));
    let rank = match slot.item {
        Item::Control(index) => Some(summary.ranks[index]),
        Item::Choice { index, .. } => Some(index),
        Item::Span { .. } => None,
    };
    row.number("rank", rank.map_or(0.0, |rank| 1.0 / (1.0 + rank as f32)));
    row.flag("in_row", is_in_row(control));
    row.number("appeared", slot.tries.shown_for.map_or(0.0, |steps| 1.0 / (1.0 + steps as f32)));
    row.flag("has_address", control.href.is_some());
    let is_same_document = |href: &String| href.split('#').next() == view.page.url.split('#').next();
    row.flag("leads_within_page", control.href.as_ref().is_some_and(is_same_document));

    let form = held.and_then(|held| summary.forms.get(&held.form)).copied().unwrap_or_default();
    row.flag("form.member", control.form.is_some());
    row.count("form.fields", form.fields);
    row.share("form.filled", form.filled as f32, form.fields as f32);
    row.flag("form.wanting", form.missing + form.invalid > 0);

    write_tries(row, slot.tries);
    summary.fit.write(row, &slot.item, control, text, rank);
    row.flags("means", MEANINGS.iter().map(|(name, ..)| *name).zip(meanings(text)));
    row.count("name.length", text.chars().count());
    row.flag("name.digits", text.contains(char::is_numeric));
    row.flag("name.capital", text.starts_with(char::is_uppercase));
    let words = words(text);
    row.number("name.brevity", if words.is_empty() { 0.0 } else { 1.0 / words.len() as f32 });
    row.words("name", NAME_WIDTH, words.iter().map(String::as_str));
}

fn write_tries(row: &mut Row, tries: Tries) {
    row.flag("tries.none", tries.total == 0);
    row.flag("tries.none_here", tries.here == 0);
    row.flag("tries.none_alike", tries.alike == 0);
    row.count("tries.total", tries.total as usize);
    row.count("tries.here", tries.here as usize);
    row.count("tries.alike", tries.alike as usize);
    row.share("tries.novel", tries.novel as f32, tries.total as f32);
    row.number("tries.recency", tries.age.map_or(0.0, |age| 1.0 / (1.0 + age as f32)));
    row.flag("tries.in_vain", matches!(tries.last, Some(Outcome::NoEffect | Outcome::Blocked)));
    row.flag("tries.navigated", tries.last == Some(Outcome::Navigated));
    row.flag("tries.visited", tries.visited);
    row.flag("tries.none_nearby", tries.nearby == 0);
    row.count("tries.nearby", tries.nearby as usize);
    row.count("tries.nearby_fruitless", tries.nearby_fruitless as usize);
    row.count("tries.nearby_functions", tries.nearby_functions as usize);
}

fn write_page(row: &mut Row, view: &View, goal: Option<&Goal>, memory: &Memory, config: &Config) {
    let page = &view.page;
    row.flags("label", Label::ALL.iter().map(|label| (label.name(), view.has(*label))));
    row.flags("pending", TWO_PICK_VERBS.map(|verb| (verb.name(), view.pending == Some(verb))));
    row.share("scroll.top", page.scroll.top, page.scroll.document_height);
    row.share("scroll.shown", page.scroll.height, page.scroll.document_height);
    row.count("requests.pending", page.pending_requests as usize);
    row.count("requests.failed", page.failed_requests as usize);
    row.flag("notice", !page.notices.is_empty());
    row.flag("can_go_back", page.can_go_back);
    row.count("state.visits", view.state_visits as usize);
    row.flag("state.new", view.state_visits == 1);
    row.share("episode.elapsed", memory.steps as f32, config.max_steps as f32);
    row.count("episode.since_novelty", memory.steps_since_novelty as usize);

    let usable =
        || (0..view.slots.len()).filter_map(|slot| Some((view.control(slot)?, view.slots[slot].tries)));
    let usable = || usable().filter(|(control, _)| control.usable());
    row.count("controls.usable", usable().count());
    row.count("controls.untried", usable().filter(|(_, tries)| tries.total == 0).count());
    row.count("controls.untried_alike", usable().filter(|(_, tries)| tries.alike == 0).count());
    let mut regions = [(0.0, 0.0); REGIONS.len()];
    for (control, tries) in usable() {
        let depth = (control.rect[1] + page.scroll.top) / page.scroll.document_height.max(1.0);
        let (tried, all) = &mut regions[((depth * REGIONS.len() as f32) as usize).min(REGIONS.len() - 1)];
        *tried += f32::from(tries.total > 0);
        *all += 1.0;
    }
    REGIONS.iter().zip(regions).for_each(|(name, (tried, all))| row.share(name, tried, all));
    let tried = |verb: &PageVerb| view.page_tries.get(*verb as usize).is_some_and(|count| *count > 0);
    row.flags("tried", PageVerb::ALL.iter().map(|verb| (verb.name(), tried(verb))));
    row.flag("goal.given", goal.is_some());
    row.words("goal", GOAL_WIDTH, goal.into_iter().flat_map(Goal::words));
    write_goal_words(row, view, goal);
}

fn write_goal_words(row: &mut Row, view: &View, goal: Option<&Goal>) {
    let named = view.page.controls.iter().take(if goal.is_some() { MOST_NAMES } else { 0 });
    let on_page: FxHashSet<String> = named.flat_map(|control| words(&control.name)).collect();
    for index in 0..GOAL_WORDS {
        let word = goal.and_then(|goal| goal.word(index));
        row.item("word", index, |row| {
            row.flag("present", word.is_some());
            row.flag("quoted", goal.is_some_and(|goal| goal.is_quoted(index)));
            row.flag("capital", goal.is_some_and(|goal| goal.is_capital(index)));
            row.flag("digits", word.is_some_and(|word| word.contains(char::is_numeric)));
            row.flag("on_page", word.is_some_and(|word| on_page.contains(word)));
            row.words("text", WORD_WIDTH, word.into_iter());
        });
    }
}

fn write_past(row: &mut Row, past: Option<&Past>) {
    let record = past.map(|past| &past.record);
    row.flag("present", past.is_some());
    let verbs = Verb::ALL.iter().map(|verb| verb.name()).chain(PageVerb::ALL.iter().map(|verb| verb.name()));
    row.flags("verb", verbs.map(|verb| (verb, past.is_some_and(|past| past.verb == verb))));
    let outcome = record.map(|record| record.outcome);
    row.flags("outcome", Outcome::ALL.iter().map(|each| (each.name(), outcome == Some(*each))));
    row.flag("novel", past.is_some_and(|past| past.novel));
    let role = record.and_then(|record| record.target()).map(|target| target.role);
    row.flags(
        "role",
        [Role::Button, Role::Link, Role::Textbox].map(|each| (each.name(), role == Some(each))),
    );
}
