//! Encodes a [`View`] as numbers. Training and inference both get their arrays from here.

use std::sync::LazyLock;

use ndarray::{Array1, Array2, Axis};
use rustc_hash::{FxHashMap, FxHashSet};

use super::fit::Fit;
use super::goal::Goal;
use super::labels::Label;
use super::lexicon::{MEANINGS, meanings};
use super::memory::Memory;
use super::plan::Plan;
use super::row::Row;
use super::scene::Scene;
use super::view::{Item, Slot, Tries, View};
use crate::action::{Action, Outcome, PageVerb, Verb};
use crate::config::Config;
use crate::layout::{HISTORY_ROWS, Layout};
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

/// Writes some columns of the row with this index. A layout that has none of them does not pay for them.
type Writer = fn(&mut Row, &PageSummary, usize);

const WRITERS: [&[Writer]; 3] = [
    &[write_slot, |row, summary, slot| summary.scene.write_slot(row, summary.view, summary.memory, slot)],
    &[write_page, write_goal_words, |row, summary, _| summary.scene.write_page(row, &summary.view.page)],
    &[write_past],
];

/// For each layout, the plans of its three layers.
static PLANS: LazyLock<Vec<[Plan<Writer>; 3]>> = LazyLock::new(|| {
    let slot = Slot { item: Item::Choice { index: 0, text: String::new() }, tries: Tries::default() };
    let (view, (scene, memory, config)) = (View { slots: vec![slot], ..View::default() }, Default::default());
    let blank = PageSummary::new(&view, None, &scene, &memory, &config);
    let plans = |layout: &Layout| {
        let layers = [&layout.elements, &layout.page, &layout.history];
        [0, 1, 2].map(|layer| Plan::new(WRITERS[layer], layers[layer], |write, row| write(row, &blank, 0)))
    };
    Layout::all().iter().map(plans).collect()
});

/// The layers `elements`, `page` and `history`.
pub(super) fn layers(
    view: &View,
    goal: Option<&Goal>,
    scene: &Scene,
    memory: &Memory,
    config: &Config,
) -> (Array2<f32>, Array1<f32>, Array2<f32>) {
    let summary = PageSummary::new(view, goal, scene, memory, config);
    let call = |write: Writer, row: &mut Row, index| write(row, &summary, index);
    let [elements, page, history] = &PLANS[config.layout().version as usize - 1];
    (
        elements.encode(config.slots, view.slots.len(), call),
        page.encode(1, 1, call).remove_axis(Axis(0)),
        history.encode(HISTORY_ROWS, memory.history.len(), call),
    )
}

/// What the rows of one observation have in common.
struct PageSummary<'a> {
    view: &'a View,
    goal: Option<&'a Goal<'a>>,
    scene: &'a Scene<'a>,
    memory: &'a Memory,
    config: &'a Config,
    fit: Fit<'a>,
    /// For each control, how many of its role stand before it at its place in the tree.
    ranks: Vec<usize>,
    places: FxHashMap<u32, usize>,
    forms: FxHashMap<Option<u32>, FormProgress>,
    families: FxHashMap<u32, usize>,
}

impl<'a> PageSummary<'a> {
    fn new(
        view: &'a View,
        goal: Option<&'a Goal<'a>>,
        scene: &'a Scene<'a>,
        memory: &'a Memory,
        config: &'a Config,
    ) -> Self {
        let (ranks, places, forms, families) = Default::default();
        let mut summary = Self {
            view,
            goal,
            scene,
            memory,
            config,
            fit: Fit::new(view, goal),
            ranks,
            places,
            forms,
            families,
        };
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
    let text = view.text(index);
    let (rect, own_flag) = match &slot.item {
        Item::Choice { index, .. } => {
            let option = view.control(0).and_then(|list| list.options.get(*index));
            (control.rect, option.filter(|option| option.selected).map(|_| Flag::Checked))
        }
        Item::Node(node) | Item::Text { node, .. } => {
            let node = &view.page.content[*node];
            (node.rect, node.in_view.then_some(Flag::InView))
        }
        Item::Surface(surface) => (view.page.surfaces[*surface].rect, Some(Flag::InView)),
        // Its width and height are those from the first point to the last, and may be negative.
        Item::Stroke { points } => {
            let [[x, y], [last_x, last_y]] =
                [points[0], points[points.len() - 1]].map(|it| it.map(f32::from));
            ([x, y, last_x - x, last_y - y], Some(Flag::InView))
        }
        _ => (control.rect, None),
    };
    row.flag("present", true);
    row.flags("role", Role::ALL.iter().map(|role| (role.name(), held.is_some() && control.role == *role)));
    row.flag("role.choice", matches!(slot.item, Item::Choice { .. }));
    row.flag("role.span", matches!(slot.item, Item::Span { .. }));
    row.flag("awaits_argument", view.pending.is_some() && index == 0);
    let is = |flag: Flag| control.is(flag) || own_flag == Some(flag);
    row.flags("is", Flag::ALL.iter().map(|flag| (flag.name(), is(*flag))));
    row.flag("is.password", control.is_password());

    let scroll = view.page.scroll;
    let [x, y, width, height] = rect;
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
        _ => None,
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

fn write_page(row: &mut Row, summary: &PageSummary, _: usize) {
    let PageSummary { view, goal, memory, config, .. } = *summary;
    let page = &view.page;
    row.flags("label", Label::ALL.iter().map(|label| (label.name(), view.has(*label))));
    row.flags("pending", Verb::ALL.iter().map(|verb| (verb.name(), view.pending == Some(*verb))));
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
    let tried = |verb: &PageVerb| {
        config
            .layout()
            .index(Action::Page(*verb))
            .and_then(|index| view.page_tries.get(index))
            .is_some_and(|count| *count > 0)
    };
    row.flags("tried", PageVerb::ALL.iter().map(|verb| (verb.name(), tried(verb))));
    row.flag("goal.given", goal.is_some());
    row.words("goal", GOAL_WIDTH, goal.into_iter().flat_map(Goal::words));
}

fn write_goal_words(row: &mut Row, summary: &PageSummary, _: usize) {
    let PageSummary { view, goal, .. } = *summary;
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

fn write_past(row: &mut Row, summary: &PageSummary, index: usize) {
    let past = summary.memory.history.get(index);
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
