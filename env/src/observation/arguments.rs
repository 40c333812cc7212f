//! The texts that can be typed into a field: those of the goal, and those of the page.

use std::ops::Range;

use itertools::Itertools;

use super::goal::{Goal, tokens_of};
use super::lexicon::is_minor;
use super::scene::Scene;
use super::terms::{Term, terms};
use super::view::Item;
use crate::page::{Control, Flag, Page, Role};
use crate::quantity::Quantity;
use crate::secrets::MASK;
use crate::values::{in_format_of, takes_only_quantities};

const LONGEST_RUN: usize = 4;
/// Any other minor word ends a name.
const JOINING_WORDS: [&str; 3] = ["of", "the", "and"];
/// A range of whole numbers, as in "from 1 to 9", is offered in full if it has no more than this.
const LONGEST_RANGE: f64 = 20.0;
const RANGE_WORDS: [&str; 6] = ["-", "–", "to", "and", "到", "至"];
/// Texts are taken from so many nodes, those in view first.
const MOST_COPIED_NODES: usize = 200;

/// At most `limit` texts of the goal for `field`, in the goal's order. Dates and numbers are in the field's format.
pub(super) fn of_goal(goal: &Goal, scene: &Scene, field: &Control, limit: usize) -> Vec<Item> {
    let (text, terms) = (goal.text(), &scene.mentions.terms);
    let formatted = |term: &Term| Some((term.start, in_format_of(field, term.quantity?)?));
    let ranges =
        terms.iter().filter(|term| term.quantity.is_some()).tuple_windows().flat_map(|(low, high)| {
            whole_numbers_between(text, low, high).map(|number| (low.start, number.to_string()))
        });
    let numbers = ranges
        .filter(|_| !takes_only_quantities(field) || in_format_of(field, Quantity::number(0.0)).is_some());
    let mut spans: Vec<(usize, String)> = terms.iter().filter_map(formatted).chain(numbers).collect();
    if spans.is_empty() || !takes_only_quantities(field) {
        let offset = |part: &str| part.as_ptr() as usize - text.as_ptr() as usize;
        let tokens: Vec<&str> = goal.tokens().collect();
        let runs = (2..=LONGEST_RUN).flat_map(|length| tokens.windows(length)).filter_map(|run| {
            let (first, last) = (run[0], run[run.len() - 1]);
            let span = &text[offset(first)..offset(last) + last.len()];
            let is_phrase = !is_minor(first)
                && !is_minor(last)
                && run.iter().all(|it| !is_minor(it) || JOINING_WORDS.contains(it))
                && !span.contains(['"', ',', '.', ':', '“', '”']);
            (is_phrase && !goal.is_quoted_at(offset(first))).then_some(span)
        });
        let words = tokens.iter().copied().chain(terms.iter().map(|term| term.text));
        let all = goal.quotations().chain(words.filter(|word| !is_minor(word))).chain(runs);
        spans.extend(all.map(|span| (offset(span), span.to_owned())));
    }
    if spans.is_empty() {
        spans.extend(terms.iter().map(|term| (term.start, term.text.to_owned())));
    }
    let kept = spans.into_iter().unique_by(|(_, text)| text.clone()).take(limit);
    kept.sorted_by_key(|(start, text)| (*start, text.len()))
        .map(|(start, text)| Item::Span { text, start })
        .collect()
}

/// The texts that the page shows, for field `index`: whole ones, and the codes and quantities in them.
pub(super) fn of_page(page: &Page, scene: &Scene, index: usize) -> Vec<Item> {
    let field = &page.controls[index];
    let sources =
        copyable(page, index).sorted_by_key(|(node, _)| !page.content[*node].in_view).take(MOST_COPIED_NODES);
    let texts = sources.sorted().flat_map(|(node, text)| {
        let quantities = terms(text, scene.notation).filter_map(|term| term.quantity);
        let formatted: Vec<String> =
            quantities.filter_map(|quantity| in_format_of(field, quantity)).collect();
        let is_code = |token: &&str| {
            token.chars().skip(1).any(|c| !c.is_lowercase()) || token.starts_with(char::is_numeric)
        };
        let written = std::iter::once(text)
            .chain(Goal::new(text).quotations().collect_vec())
            .chain(tokens_of(text).filter(is_code))
            .take(if field.is_answer_field() { 1 } else { usize::MAX });
        let is_wanted = formatted.is_empty() || !takes_only_quantities(field);
        formatted
            .into_iter()
            .chain(written.filter(move |_| is_wanted).map(str::to_owned))
            .map(move |text| (node, text))
    });
    texts.unique_by(|(_, text)| text.clone()).map(|(node, text)| Item::Text { text, node }).collect()
}

/// The nodes whose text could be copied into field `index`, with that text.
pub(super) fn copyable(page: &Page, index: usize) -> impl Iterator<Item = (usize, &str)> {
    let texts = page.content.iter().enumerate().filter_map(move |(at, node)| match node.control {
        None => Some((at, node.text.as_str())),
        Some(other) => {
            let control =
                page.controls.get(other).filter(|control| other != index && !control.is_password())?;
            // The answer to a question may be what a link reads.
            let is_text = page.controls[index].is_answer_field()
                && control.role == Role::Link
                && !control.is(Flag::Navigation);
            Some((at, if is_text { &control.name } else { &control.value }.as_str()))
        }
    });
    texts.filter(|(_, text)| !text.is_empty() && !text.contains(MASK))
}

fn whole_numbers_between(text: &str, low: &Term, high: &Term) -> Range<i64> {
    let between = text.get(low.start + low.text.len()..high.start).unwrap_or_default().trim();
    let whole =
        |term: &Term| term.quantity.filter(|it| it.is_number() && it.value.fract() == 0.0).map(|it| it.value);
    match whole(low).zip(whole(high)) {
        Some((low, high)) if RANGE_WORDS.contains(&between) && high - low <= LONGEST_RANGE => {
            low as i64..(high as i64).saturating_add(1)
        }
        _ => 0..0,
    }
}
