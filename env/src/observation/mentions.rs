//! Which terms of the goal each node has, word for word or in meaning.

use super::goal::Goal;
use super::row::Row;
use super::terms::{Term, meaning_of, terms};
use super::tree::Tree;
use super::vectors::Vector;
use crate::page::{Control, Flag, Node, Page, Role};
use crate::quantity::{Notation, Quantity, Unit};

/// So many of the goal's terms have columns of their own.
const TERM_COLUMNS: usize = 32;
const TERM_HASH_WIDTH: usize = 8;
const TERM_MEANING_WIDTH: usize = 24;
const GOAL_MEANING_WIDTH: usize = 16;
/// A text is matched by so many of its terms.
const MOST_TEXT_TERMS: usize = 60;

/// A set of the goal's terms, one bit for each.
type Terms = u64;

#[derive(Debug, Default)]
pub(super) struct Mentions<'a> {
    goal: Option<&'a Goal<'a>>,
    notation: Notation,
    pub terms: Vec<Term<'a>>,
    vectors: Vec<Vector>,
    /// A term that one node has says more than one that many have.
    weights: Vec<f32>,
    /// For each node, the terms that it has itself, and together with what it holds.
    own: Vec<Terms>,
    within: Vec<Terms>,
    best_own: f32,
    best_record: f32,
    on_controls: Terms,
    in_content: Terms,
    /// Those that are in a field, or name something that is ticked.
    entered: Terms,
    acted_on: Terms,
    /// For each term, its two greatest similarities to a row.
    closest: Vec<[f32; 2]>,
}

impl<'a> Mentions<'a> {
    /// `shown` has the quantity of each node, and `was_acted_on` tells whether one was.
    pub fn new(
        page: &Page,
        tree: &Tree,
        goal: &'a Goal<'a>,
        notation: Notation,
        shown: &[Option<Quantity>],
        was_acted_on: impl Fn(&Node) -> bool,
    ) -> Self {
        let terms: Vec<_> = terms(goal.text(), notation).take(Terms::BITS as usize).collect();
        let vectors = terms.iter().map(|term| Vector::of([term.key.as_str()])).collect();
        let mut all = Self { goal: Some(goal), notation, terms, vectors, ..Self::default() };
        for (node, shown) in tree.nodes.iter().zip(shown) {
            let control = node.control.and_then(|index| page.controls.get(index));
            let mut own = all.in_text(control.map_or(&node.text, |control| &control.name));
            if let Some(day) = shown.filter(|shown| shown.unit == Unit::Date) {
                own |= all.such(|term| term.quantity == Some(day));
            }
            *(if control.is_some() { &mut all.on_controls } else { &mut all.in_content }) |= own;
            all.acted_on |= if was_acted_on(node) { own } else { 0 };
            all.entered |= control.map_or(0, |control| all.entered_in(control, own));
            all.own.push(own);
        }
        let holders = |term: usize| all.own.iter().filter(|own| *own >> term & 1 == 1).count().max(1);
        all.weights = (0..all.terms.len()).map(|term| 1.0 / (holders(term) as f32).sqrt()).collect();
        all.within = all.own.clone();
        for index in (0..tree.nodes.len()).rev() {
            tree.parent(index).into_iter().for_each(|parent| all.within[parent] |= all.within[index]);
        }
        all.best_own = all.own.iter().map(|own| all.score(*own)).fold(0.0, f32::max);
        let records = tree.places.iter().filter_map(|place| place.record);
        all.best_record = records.map(|(record, _)| all.score(all.within[record])).fold(0.0, f32::max);
        all
    }

    /// Takes in the meanings of all rows, so that each can be told how it compares.
    pub fn compare_rows<'m>(&mut self, meanings: impl Iterator<Item = &'m Vector> + Clone) {
        let two_greatest = |term: &Vector| {
            let similarities = meanings.clone().map(|meaning| meaning.similarity(term));
            similarities
                .fold([0.0_f32; 2], |[first, second], next| [first.max(next), second.max(first.min(next))])
        };
        self.closest = self.vectors.iter().map(two_greatest).collect();
    }

    /// Whether the goal has all of `text`, word for word.
    pub fn names(&self, text: &str) -> bool {
        self.goal.is_some_and(|goal| goal.matches(text).at.is_some())
    }

    /// How much node `index` has of the goal.
    pub fn score_of(&self, index: usize) -> f32 {
        self.own.get(index).map_or(0.0, |own| self.score(*own))
    }

    /// `text` is what the row reads, `held` what it holds, and `start` where it stands in the goal if it is a span.
    pub fn write(&self, row: &mut Row, tree: &Tree, subject: Mentioned) {
        let Mentioned { node, text, held, start, meaning } = subject;
        let node = node.filter(|_| self.goal.is_some());
        let within = |index: Option<usize>| index.map_or(0, |index| self.within[index]);
        let place = node.map(|node| tree.places[node]).unwrap_or_default();
        let own = node.map_or_else(|| self.in_text(text), |node| self.own[node]);
        let record = within(place.record.map(|(record, _)| record));
        let squashed = |terms: Terms| self.score(terms) / (1.0 + self.score(terms));
        row.number("mention.own", squashed(own));
        row.share("mention.best", self.score(own), self.best_own);
        row.number("mention.held", squashed(self.in_text(held)));
        row.number("mention.previous", squashed(within(place.previous)));
        row.number("mention.next", squashed(within(place.next)));
        row.number("mention.header", squashed(within(place.header)));
        row.number("mention.group", squashed(within(node.and_then(|node| tree.parent(node))) & !own));
        row.share("mention.record", self.score(record), self.best_record);
        let rank = place.record.map(|(_, rank)| rank + 1);
        row.flag(
            "mention.ordinal",
            self.goal.zip(rank).is_some_and(|(goal, rank)| goal.ordinals().contains(&rank)),
        );

        let major =
            self.terms.iter().zip(&self.vectors).enumerate().filter(|(_, (term, _))| !term.is_minor());
        let similar = major.map(|(index, (_, vector))| (index, vector.similarity(meaning)));
        let similar = similar.filter(|(_, similarity)| *similarity > 0.0).max_by(|a, b| a.1.total_cmp(&b.1));
        let at = |start| self.terms.iter().position(|term| term.start + term.text.len() > start);
        let anchor = start.and_then(at).or(self.weightiest(own)).or(similar.map(|(index, _)| index));
        // A network finds the term's own columns by this, and those of the terms around it.
        let column = |term: Option<usize>| {
            term.filter(|term| *term < TERM_COLUMNS).map_or(0.0, |term| term as f32 + 1.0)
        };
        row.share("mention.anchor", column(anchor), TERM_COLUMNS as f32);
        row.share("mention.record_anchor", column(self.weightiest(record & !own)), TERM_COLUMNS as f32);
        row.flag("mention.entered", anchor.is_some_and(|term| self.entered >> term & 1 == 1));
        row.number("mention.similarity", similar.map_or(0.0, |(_, similarity)| similarity));
        let margin = similar.and_then(|(term, similarity)| {
            let [first, second] = *self.closest.get(term)?;
            Some(similarity - if similarity >= first { second } else { first })
        });
        row.number("mention.margin", 2.0 * margin.unwrap_or(0.0));

        let shown = if held.is_empty() { text } else { held };
        let quotations = || self.goal.into_iter().flat_map(Goal::quotations);
        row.flag("mention.starts", quotations().any(|it| shown.starts_with(it)));
        row.flag("mention.ends", quotations().any(|it| shown.ends_with(it)));
        let contained = quotations().filter(|it| shown.contains(it)).count();
        row.share("mention.quotations", contained as f32, quotations().count() as f32);
    }

    pub fn write_goal(&self, row: &mut Row) {
        row.count("goal.entered", self.entered.count_ones() as usize);
        row.numbers("goal.meaning", meaning_of(&self.terms).leading(GOAL_MEANING_WIDTH));
        for index in 0..TERM_COLUMNS {
            let term = self.terms.get(index);
            let unit = term.and_then(|term| term.quantity).map(|quantity| quantity.unit);
            row.item("term", index, |row| {
                row.flag("present", term.is_some());
                row.flag(
                    "quoted",
                    self.goal.zip(term).is_some_and(|(goal, term)| goal.is_quoted_at(term.start)),
                );
                row.flag("capital", term.is_some_and(|term| term.text.starts_with(char::is_uppercase)));
                row.flag("minor", term.is_some_and(Term::is_minor));
                row.flag("number", matches!(unit, Some(Unit::Number | Unit::Money | Unit::Percent)));
                row.flag("date", matches!(unit, Some(Unit::Date | Unit::Month)));
                row.flag("time", matches!(unit, Some(Unit::Time | Unit::Duration)));
                row.flag("on_control", self.on_controls >> index & 1 == 1);
                row.flag("in_content", self.in_content >> index & 1 == 1);
                row.flag("entered", self.entered >> index & 1 == 1);
                row.flag("acted_on", self.acted_on >> index & 1 == 1);
                row.words("hash", TERM_HASH_WIDTH, term.map(|term| term.key.as_str()).into_iter());
                row.numbers(
                    "meaning",
                    self.vectors.get(index).unwrap_or(&Vector::UNKNOWN).leading(TERM_MEANING_WIDTH),
                );
            });
        }
    }

    /// Minor words count only in a text that has no others.
    fn in_text(&self, text: &str) -> Terms {
        if self.terms.is_empty() || text.is_empty() {
            return 0;
        }
        let own: Vec<_> = terms(text, self.notation).take(MOST_TEXT_TERMS).collect();
        let all_minor = own.iter().all(Term::is_minor);
        self.such(|term| own.iter().any(|it| it.is_same(term)) && (all_minor || !term.is_minor()))
    }

    fn such(&self, holds: impl Fn(&Term) -> bool) -> Terms {
        self.terms.iter().enumerate().fold(0, |set, (index, term)| set | Terms::from(holds(term)) << index)
    }

    fn entered_in(&self, control: &Control, named: Terms) -> Terms {
        let is_ticked = control.is(Flag::Checked) && matches!(control.role, Role::Checkbox | Role::Radio);
        self.in_text(&control.value) | if is_ticked { named } else { 0 }
    }

    fn members(terms: Terms) -> impl Iterator<Item = usize> {
        let rests = std::iter::successors(Some(terms), |rest| Some(rest & rest.wrapping_sub(1)));
        rests.take_while(|rest| *rest != 0).map(|rest| rest.trailing_zeros() as usize)
    }

    fn score(&self, terms: Terms) -> f32 {
        Self::members(terms).map(|term| self.weights[term]).fold(0.0, |sum, weight| sum + weight)
    }

    /// Of equally rare terms, a name or a quantity says the most.
    fn weightiest(&self, terms: Terms) -> Option<usize> {
        let weight = |index: &usize| {
            let is_plain = self.terms[*index].text.starts_with(char::is_lowercase) || *index == 0;
            self.weights[*index] * if is_plain { 0.6 } else { 1.0 }
        };
        Self::members(terms).min_by(|a, b| weight(b).total_cmp(&weight(a)))
    }
}

/// A row, as far as the goal may speak of it.
pub(super) struct Mentioned<'a> {
    pub node: Option<usize>,
    pub text: &'a str,
    pub held: &'a str,
    pub start: Option<usize>,
    pub meaning: &'a Vector,
}
