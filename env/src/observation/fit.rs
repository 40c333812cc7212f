//! The columns that say how an element fits the goal.

use rustc_hash::FxHashMap;

use super::goal::{Goal, Match, tokens_of};
use super::row::Row;
use super::view::{Item, View};
use crate::page::{Control, Role};
use crate::text::{stem, words};

const LEAD_WIDTH: usize = 12;
const TRAIL_WIDTH: usize = 8;

/// What the elements of one observation are compared with.
pub(super) struct Fit<'a> {
    view: &'a View,
    goal: Option<&'a Goal<'a>>,
    ordinals: Vec<usize>,
    /// How well each text around a control is singled out by the goal, where the best has 1.
    contexts: FxHashMap<&'a str, f32>,
    /// The words that name the field whose text is being picked.
    field_words: Vec<String>,
}

impl<'a> Fit<'a> {
    pub fn new(view: &'a View, goal: Option<&'a Goal<'a>>) -> Self {
        let field = view.pending.and(view.control(0));
        Self {
            view,
            goal,
            ordinals: goal.map(Goal::ordinals).unwrap_or_default(),
            contexts: goal.map(|goal| rate_contexts(view, goal)).unwrap_or_default(),
            field_words: words(
                field.map_or("", |it| if it.name.is_empty() { &it.context } else { &it.name }),
            ),
        }
    }

    /// `text` is what the item reads, and `rank` its place among its like, from 0.
    pub fn write(&self, row: &mut Row, item: &Item, control: &Control, text: &str, rank: Option<usize>) {
        let name = self.matches(text);
        let at = match *item {
            Item::Span { start, .. } => self.goal.map(|goal| goal.word_at(start)),
            _ => name.at,
        };
        row.number("goal.share", name.share);
        row.flag("goal.phrase", name.at.is_some());
        row.flag("goal.exact", name.exact);
        row.flag("goal.quoted", name.quoted);
        row.flag("goal.holds_quotation", name.holds_quotation);
        let length = self.goal.map_or(0, |goal| goal.words().len());
        row.share("goal.place", at.map_or(0.0, |at| at as f32 + 1.0), length as f32);
        row.number("goal.context", self.matches(&control.context).share);
        row.number("goal.context_best", self.contexts.get(control.context.as_str()).copied().unwrap_or(0.0));
        row.flag("goal.value", self.matches(&control.value).exact);
        let offers_match =
            self.goal.is_some() && control.options.iter().any(|option| self.matches(&option.text).exact);
        row.flag("goal.option", offers_match);
        row.flag("goal.ordinal", rank.is_some_and(|rank| self.ordinals.contains(&(rank + 1))));
        let field = control.field.as_ref().filter(|_| control.role == Role::Textbox);
        let kind = field.map_or(control.role.name(), |field| &field.kind);
        let names_kind = self.goal.is_some_and(|goal| goal.words().any(|word| word == kind));
        row.flag("goal.kind", matches!(item, Item::Control(_)) && names_kind);

        let found = self.goal.zip(at);
        let own = if found.is_some() { words(text) } else { Vec::new() };
        let lead = || found.into_iter().flat_map(|(goal, at)| goal.lead(at));
        let trail = found.and_then(|(goal, at)| goal.word(at + own.len()));
        row.flag("goal.lead_names_field", lead().any(|word| self.names_field(word)));
        row.flag("goal.trail_names_field", trail.is_some_and(|word| self.names_field(word)));
        row.flag("goal.names_field", own.iter().any(|word| self.names_field(word)));
        let others = || self.view.page.controls.iter().filter(|_| matches!(item, Item::Span { .. }));
        row.flag("goal.typed", others().any(|other| other.value == text));
        row.flag("goal.names_control", others().any(|other| other.name.eq_ignore_ascii_case(text)));
        row.words("goal.lead", LEAD_WIDTH, lead());
        row.words("goal.trail", TRAIL_WIDTH, trail.into_iter());
    }

    fn matches(&self, text: &str) -> Match {
        self.goal.map(|goal| goal.matches(text)).unwrap_or_default()
    }

    fn names_field(&self, word: &str) -> bool {
        self.field_words.iter().any(|own| stem(own) == stem(word))
    }
}

/// A word of the goal that only one row has says more than one that every row has.
fn rate_contexts<'a>(view: &'a View, goal: &Goal) -> FxHashMap<&'a str, f32> {
    let controls = (0..view.slots.len()).filter_map(|slot| view.control(slot));
    let mut rated: FxHashMap<&str, f32> = controls.map(|control| (control.context.as_str(), 0.0)).collect();
    let tokens: Vec<(&str, Vec<&str>)> =
        rated.keys().map(|text| (*text, tokens_of(text).collect())).collect();
    for wanted in goal.tokens() {
        let holders = || tokens.iter().filter(|(_, tokens)| tokens.contains(&wanted));
        let weight = 1.0 / holders().count().max(1) as f32;
        holders().for_each(|(text, _)| *rated.entry(text).or_default() += weight);
    }
    let best = rated.values().copied().fold(f32::MIN_POSITIVE, f32::max);
    rated.values_mut().for_each(|rating| *rating /= best);
    rated
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::config::Config;
    use crate::layout;
    use crate::observation::Observation;

    /// The column `name` for three "Remove" buttons in rows, and a text area.
    fn column(goal: &str, name: &str) -> Vec<f32> {
        let button = |row| json!({"role": "button", "name": "Remove", "context": row, "path": "li>button"});
        let area = json!({"role": "textbox", "field": {"kind": "textarea"}});
        let controls = [button("the pen @ann"), button("the ink @bo"), button("the cap, for ann"), area];
        let page = serde_json::from_value(json!({"controls": controls})).unwrap();
        let column = layout::element_columns().iter().position(|other| other == name).unwrap();
        Observation::of_page(page, Some(goal), &Config::default()).elements.column(column).to_vec()[..4]
            .into()
    }

    #[test]
    fn a_row_is_singled_out_by_what_only_it_has() {
        assert_eq!(column("Remove the thing of @ann.", "goal.context_best"), [1.0, 0.25, 0.25, 0.0]);
    }

    #[test]
    fn a_control_is_known_by_its_place_in_an_order_and_by_its_kind() {
        assert_eq!(column("Remove the 3rd", "goal.ordinal"), [0.0, 0.0, 1.0, 0.0]);
        assert_eq!(column("Click the textarea", "goal.kind"), [0.0, 0.0, 0.0, 1.0]);
    }
}
