//! Finds what differs between the builds in one step, and which of those changes have one cause.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::format::{Change, Kind, Pair};
use super::items::hash;
use super::noise::{Line, Noise, Screen, is_value};

/// Pairing takes time with the square of this.
const MOST_PAIRED: usize = 300;

/// A change, with the keys by which it is grouped.
#[derive(Debug, Clone)]
pub struct Found {
    pub change: Change,
    /// The same wherever one edit of the app shows.
    pub cause: u64,
    /// Shared by the cells of a column that was added or removed.
    pub column: Option<u64>,
    /// Shared by changes that stand next to each other on this screen.
    pub block: u64,
}

/// A line that only one build has.
struct Lone<'a> {
    line: &'a Line,
    tokens: Vec<&'a str>,
    /// Its place among the lines that both builds have.
    after: u64,
    is_paired: bool,
}

/// What differs in one step, given each run of it. A line counts only if one build always has it and the other
/// never does. With `skips_rows`, the builds have other data, so a row that one lacks says nothing.
pub fn changes(runs: &[Pair<&Screen>], noise: &Noise, skips_rows: bool) -> Vec<Found> {
    let Some(Pair { old, new }) = runs.first() else { return Vec::new() };
    if runs.iter().any(|run| run.old.route != old.route || run.new.route != new.route) {
        return Vec::new();
    }
    if old.route != new.route {
        return vec![whole(Kind::Page, old.route.clone(), new.route.clone(), hash((&old.route, &new.route)))];
    }
    let keys = |screen: &Screen| screen.lines.iter().map(|line| noise.key(line)).collect::<FxHashSet<_>>();
    let (olds, news): (Vec<_>, Vec<_>) = runs.iter().map(|run| (keys(run.old), keys(run.new))).unzip();
    let (mut removed, mut added) = (lone(old, &olds, &news, noise), lone(new, &news, &olds, noise));
    let mut found = pair_up(&mut removed, &mut added);
    for (lines, is_old) in [(&removed, true), (&added, false)] {
        let counts = |it: &&Lone| !(it.is_paired || (skips_rows && it.line.item.column.is_some()));
        found.extend(lines.iter().filter(counts).map(|it| it.found(is_old, &old.route)));
    }
    let is_common = |key: &u64| olds.iter().chain(&news).all(|keys| keys.contains(key));
    found.extend(reordered(runs, noise, is_common).filter(|_| !skips_rows));
    found
}

/// The lines of `screen` that are in each of `own` and in none of `others`.
fn lone<'a>(
    screen: &'a Screen,
    own: &[FxHashSet<u64>],
    others: &[FxHashSet<u64>],
    noise: &Noise,
) -> Vec<Lone<'a>> {
    let (mut lines, mut after, mut listed) = (Vec::new(), 0, FxHashSet::default());
    for line in &screen.lines {
        let key = noise.key(line);
        if others.iter().any(|keys| keys.contains(&key)) {
            after = key;
        } else if own.iter().all(|keys| keys.contains(&key))
            && !noise.flickers(line, &screen.route)
            && listed.insert(key)
        {
            // Requests have no neighbours.
            let after = if line.item.kind == Kind::Request { key } else { after };
            lines.push(Lone { line, tokens: noise.masked(line), after, is_paired: false });
        }
    }
    lines
}

/// Matches removed lines with the added ones that they have become: by their words, and else by their place.
fn pair_up<'a>(removed: &mut [Lone<'a>], added: &mut [Lone<'a>]) -> Vec<Found> {
    let all = (0..removed.len().min(MOST_PAIRED)).cartesian_product(0..added.len().min(MOST_PAIRED));
    let of_one_kind = all.filter(|(old, new)| removed[*old].line.item.kind == added[*new].line.item.kind);
    let scored = of_one_kind.map(|(old, new)| (removed[old].similarity(&added[new]), old, new));
    let scored = scored.sorted_by(|a, b| b.0.total_cmp(&a.0)).collect_vec();
    let mut pairs = Vec::new();
    for by_place in [false, true] {
        let open = |lines: &[Lone]| lines.iter().filter(|it| !it.is_paired).counts_by(Lone::place);
        let open = [open(removed), open(added)];
        for &(score, old, new) in &scored {
            let place = removed[old].place();
            let is_alone = || open.iter().all(|counts| counts.get(&place) == Some(&1));
            let fits = if by_place { place == added[new].place() && is_alone() } else { score > 0.5 };
            if fits && !removed[old].is_paired && !added[new].is_paired {
                (removed[old].is_paired, added[new].is_paired) = (true, true);
                pairs.push((old, new));
            }
        }
    }
    let changed = |(old, new): (usize, usize)| {
        let (old, new) = (&removed[old], &added[new]);
        let (kind, cause) = (old.line.item.kind, edit(&old.tokens, &new.tokens));
        whole(kind, old.line.item.text.clone(), new.line.item.text.clone(), cause)
    };
    let found = pairs.into_iter().sorted().map(changed).collect();
    // A changed line parts the blocks on either side of it.
    for lines in [removed, added] {
        let (mut place, mut parts) = (0, 0);
        for line in lines {
            parts = if line.after == place { parts } else { 0 } + u64::from(line.is_paired);
            (place, line.after) = (line.after, line.after.wrapping_add(parts));
        }
    }
    found
}

/// Names the edit that turns `old` into `new`, whatever stands around it and whatever its numbers are.
fn edit(old: &[&str], new: &[&str]) -> u64 {
    let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (from, to) = (&old[start..old.len() - end], &new[start..new.len() - end]);
    // Words that both have, such as a name between two edits, are no part of it.
    let own = |tokens: &[&str], others: &[&str]| {
        tokens
            .iter()
            .filter(|token| !others.iter().any(|other| other == *token))
            .map(|token| folded(token))
            .collect_vec()
    };
    let (from, to) = (own(from, to), own(to, from));
    // Two numbers that changed have one cause only if they come after the same words.
    let before = old[start.saturating_sub(2)..start].iter().map(|token| folded(token)).collect_vec();
    hash((&from, &to, (from == to).then_some(before)))
}

/// The first two lines that the builds show in the other order, if each does so in every run.
fn reordered(runs: &[Pair<&Screen>], noise: &Noise, is_common: impl Fn(&u64) -> bool) -> Option<Found> {
    let first = runs.first().filter(|run| !noise.is_shuffled(&run.old.route))?;
    // A line that shows twice has no one place.
    let repeats =
        |screen: &Screen| screen.lines.iter().map(|line| noise.key(line)).duplicates().collect_vec();
    let repeated: FxHashSet<_> = runs.iter().flat_map(|run| [run.old, run.new]).flat_map(repeats).collect();
    let order = |screen: &Screen| {
        let shown = screen.lines.iter().filter(|line| line.item.kind != Kind::Request);
        shown
            .map(|line| noise.key(line))
            .filter(|key| is_common(key) && !repeated.contains(key))
            .collect_vec()
    };
    let (old, new) = (order(first.old), order(first.new));
    let (a, b) = old.iter().zip(&new).find(|(a, b)| a != b)?;
    if runs.iter().any(|run| order(run.old) != old || order(run.new) != new) {
        return None;
    }
    let item = |key: &u64| first.old.lines.iter().find(|line| noise.key(line) == *key).map(|line| &line.item);
    let (one, other) = (item(a)?, item(b)?);
    // Rows that are sorted another way begin with other rows whenever the data changes.
    let cause = if one.column.is_some() { hash(&first.old.route) } else { hash((a, b)) };
    let (one, other) = (&one.text, &other.text);
    Some(whole(Kind::Order, format!("{one}, then {other}"), format!("{other}, then {one}"), cause))
}

/// A change that is grouped by its cause alone.
fn whole(kind: Kind, old: String, new: String, cause: u64) -> Found {
    Found { change: Change { kind, old: Some(old), new: Some(new) }, cause, column: None, block: cause }
}

fn folded(token: &str) -> String {
    if is_value(token) { "#" } else { token }.to_owned()
}

impl Lone<'_> {
    /// With a control's role, since a link is not what a button in its place has become.
    fn place(&self) -> u64 {
        let kind = self.line.item.kind;
        hash((self.after, kind, self.tokens.first().filter(|_| kind == Kind::Control)))
    }

    /// The share of words that both have, from 0 to 1. Lines that differ only in numbers are nearly the same.
    fn similarity(&self, other: &Self) -> f32 {
        // Most controls and requests begin alike.
        let skipped = usize::from(self.line.item.kind != Kind::Text);
        let words = |tokens: &[&str]| {
            let words = tokens.iter().skip(skipped).filter(|token| token.contains(char::is_alphanumeric));
            words.map(hash).collect::<FxHashSet<_>>()
        };
        let (own, others) = (words(&self.tokens), words(&other.tokens));
        let share = 2.0 * own.intersection(&others).count() as f32 / (own.len() + others.len()).max(1) as f32;
        let is_in_place = f32::from(self.after == other.after) / 100.0;
        is_in_place + if self.line.shape == other.line.shape { 0.6 + 0.4 * share } else { share }
    }

    fn found(&self, is_old: bool, route: &str) -> Found {
        let (item, text) = (&self.line.item, Some(self.line.item.text.clone()));
        let (old, new) = if is_old { (text, None) } else { (None, text) };
        Found {
            change: Change { kind: item.kind, old, new },
            cause: hash((is_old, self.line.shape)),
            column: item.column.map(|column| hash((is_old, item.kind, route, column))),
            block: self.after,
        }
    }
}
