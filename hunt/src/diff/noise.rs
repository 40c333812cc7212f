//! Learns what varies between two runs of one build, so that it counts as no difference between the builds.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::format::{Kind, Pair};
use super::items::{Item, WILDCARD, hash, tokens};

/// Shorter typed values also occur in the app's own text.
const LEAST_TYPED: usize = 4;

/// An item, split up for comparing.
#[derive(Debug)]
pub struct Line {
    pub item: Item,
    pub tokens: Vec<String>,
    /// Of the kind and the tokens.
    exact: u64,
    /// Shared by lines that differ only in the tokens that have digits.
    pub shape: u64,
}

/// What one build showed and requested in one step.
#[derive(Debug, Clone, Default)]
pub struct Screen {
    pub route: String,
    pub lines: Vec<Rc<Line>>,
}

#[derive(Debug, Default)]
pub struct Noise {
    /// Most items are on many screens, so each is split up and stored once.
    lines: FxHashMap<Item, Rc<Line>>,
    /// Present if the servers keep what exploring wrote: the values that it typed, the longest first.
    typed: Option<Vec<String>>,
    /// By shape, the positions of the tokens that vary, as in a clock or a counter.
    varying: FxHashMap<u64, FxHashSet<usize>>,
    /// The lines that only one of two runs had.
    unstable: FxHashSet<u64>,
    /// The lines that each build has had, by their scope and then by their tokens.
    seen: Pair<FxHashMap<u64, FxHashMap<u64, Rc<Line>>>>,
    /// The routes whose order varies.
    shuffled: FxHashSet<String>,
}

impl Noise {
    /// For servers that keep what was written. Each build stored it at another time, and one may lack a part.
    pub fn with_stored(typed: impl Iterator<Item = String>) -> Self {
        let is_distinct = |text: &String| text.len() >= LEAST_TYPED && text.contains(char::is_alphabetic);
        let typed = typed.map(|text| text.trim().to_owned()).filter(is_distinct).unique();
        let typed = typed.sorted_by_key(|text| std::cmp::Reverse(text.len())).collect();
        Self { typed: Some(typed), ..Self::default() }
    }

    pub fn screen(&mut self, route: String, items: impl Iterator<Item = Item>) -> Screen {
        let line = |item: Item| {
            let split = |item: &Item| Rc::new(Line::new(item.clone(), self.typed.as_deref()));
            self.lines.entry(item).or_insert_with_key(split).clone()
        };
        Screen { route, lines: items.map(line).collect() }
    }

    /// Notes what the builds showed in one step.
    pub fn see(&mut self, screens: &Pair<&Screen>) {
        for (seen, screen) in [(&mut self.seen.old, screens.old), (&mut self.seen.new, screens.new)] {
            for line in &screen.lines {
                seen.entry(line.scope(&screen.route)).or_default().insert(line.exact, line.clone());
            }
        }
    }

    /// Learns from the same step in two runs of one build.
    pub fn learn(&mut self, first: &Screen, second: &Screen) {
        if first.route != second.route {
            return;
        }
        let exact = |screen: &Screen| screen.lines.iter().map(|line| line.exact).collect::<FxHashSet<_>>();
        let both = &exact(first) & &exact(second);
        for (own, other) in [(first, second), (second, first)] {
            for line in own.lines.iter().filter(|line| !both.contains(&line.exact)) {
                self.unstable.insert(line.exact);
                // With no counterpart it is a further row, and shows what differs from one row to the next.
                let alike = other.lines.iter().filter(|it| it.shape == line.shape);
                let nearest = alike.min_by_key(|it| (both.contains(&it.exact), line.differs_at(it).count()));
                if let Some(nearest) = nearest {
                    self.varying.entry(line.shape).or_default().extend(line.differs_at(nearest));
                }
            }
        }
        let order = |screen: &Screen| {
            screen.lines.iter().map(|line| line.exact).filter(|it| both.contains(it)).unique().collect_vec()
        };
        if order(first) != order(second) {
            self.shuffled.insert(first.route.clone());
        }
    }

    /// The line's tokens, with a wildcard for each that varies.
    pub fn masked<'a>(&self, line: &'a Line) -> Vec<&'a str> {
        let varying = self.varying.get(&line.shape);
        let varies = |at: usize| varying.is_some_and(|varying| varying.contains(&at));
        line.tokens.iter().enumerate().map(|(at, token)| if varies(at) { WILDCARD } else { token }).collect()
    }

    /// The same for lines that differ only by noise.
    pub fn key(&self, line: &Line) -> u64 {
        match self.varying.contains_key(&line.shape) {
            true => hash((line.item.kind, self.masked(line))),
            false => line.exact,
        }
    }

    /// Whether the line comes and goes, and both builds have had it, as with a tip of the day.
    pub fn flickers(&self, line: &Line, route: &str) -> bool {
        let (scope, key) = (line.scope(route), self.key(line));
        let alike = [self.seen.old.get(&scope), self.seen.new.get(&scope)];
        self.unstable.contains(&line.exact)
            && alike
                .iter()
                .all(|lines| lines.is_some_and(|lines| lines.values().any(|it| self.key(it) == key)))
    }

    pub fn is_shuffled(&self, route: &str) -> bool {
        self.shuffled.contains(route)
    }
}

impl Line {
    pub fn new(item: Item, typed: Option<&[String]>) -> Self {
        let mut text = item.text.clone();
        if let Some(typed) = typed {
            for value in typed.iter().filter(|value| item.text.contains(*value)) {
                text = text.replace(value, WILDCARD);
            }
            text = regex::regex!(r"(?i)[0-9]{1,2}:[0-9]{2}(?::[0-9.]+)?(?: ?[ap]m)?")
                .replace_all(&text, WILDCARD)
                .into();
        }
        let tokens = tokens(&text);
        let words = tokens.iter().map(|token| if is_value(token) { WILDCARD } else { token }).collect_vec();
        let has_words =
            item.kind != Kind::Text || words.iter().any(|word| word.contains(char::is_alphabetic));
        let shape = hash((&words, item.kind, (!has_words).then_some(item.label), "shape"));
        Self { exact: hash((item.kind, &tokens)), shape, tokens, item }
    }

    /// Its shape, and for a row its route too: rows come and go with the data, and many lists have a "Delete".
    fn scope(&self, route: &str) -> u64 {
        hash((self.shape, self.item.column.map(|_| route)))
    }

    fn differs_at<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = usize> + 'a {
        self.tokens.iter().zip(&other.tokens).positions(|(own, other)| own != other)
    }
}

/// Whether `token` is a number, a date or a code, and not a word.
pub fn is_value(token: &str) -> bool {
    token.contains(char::is_numeric)
}
