//! The `pattern` attribute: matching a JavaScript regular expression, and making text that matches one.
//!
//! Rust's engine never backtracks, so no pattern can hang it, but it has no lookarounds. Each becomes an
//! empty group, and is checked separately at the place where that group matched.

use std::ops::RangeInclusive;

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition};

use super::constraints::LONGEST;
use super::length_of;

const COMPILED_BYTES: usize = 1 << 20;
const MOST_LOOKAROUNDS: usize = 12;
const DEEPEST: usize = 40;
const SAMPLES: usize = 200;

type Characters = &'static [(char, char)];
const PLAIN: Characters = &[('0', '9'), ('A', 'Z'), ('a', 'z')];
const MIXED: Characters =
    &[('0', '9'), ('A', 'Z'), ('a', 'z'), ('!', '!'), ('#', '%'), ('*', '*'), ('?', '@')];
const PRINTABLE: Characters = &[('!', '~')];

/// A pattern for a whole value.
pub(super) struct Pattern {
    whole: Regex,
    lookarounds: Vec<Lookaround>,
}

struct Lookaround {
    group: String,
    regex: Regex,
    behind: bool,
    wanted: bool,
}

impl Pattern {
    /// None if there is no pattern, or if it is malformed, huge, or refers back to a group.
    pub fn new(source: &str) -> Option<Self> {
        if source.is_empty() {
            return None;
        }
        let mut reader = Reader { rest: source, lookarounds: Vec::new(), refers_back: false };
        let body = reader.group(0).filter(|_| !reader.refers_back)?;
        Some(Self { whole: compile(&format!("^(?:{body})$"))?, lookarounds: reader.lookarounds })
    }

    pub fn matches(&self, text: &str) -> bool {
        if self.lookarounds.is_empty() {
            return self.whole.is_match(text);
        }
        self.whole.captures(text).is_some_and(|groups| {
            self.lookarounds.iter().all(|look| {
                groups.name(&look.group).is_none_or(|place| {
                    let (before, after) = text.split_at(place.start());
                    look.regex.is_match(if look.behind { before } else { after }) == look.wanted
                })
            })
        })
    }

    /// Random matching text of one of `lengths` that `accept` agrees to, if a bounded search finds any.
    pub fn sample(
        &self,
        lengths: &RangeInclusive<usize>,
        accept: impl Fn(&str) -> bool,
        rng: &mut ChaCha8Rng,
    ) -> Option<String> {
        let tree = regex_syntax::parse(self.whole.as_str()).ok()?;
        let shortest = u32::try_from(*lengths.start()).ok()?;
        // Plain and short first. Lookaheads may need symbols, and the lengths more repeats or fewer.
        let searches = [
            (PLAIN, 8),
            (MIXED, 12),
            (PLAIN, 1),
            (PLAIN, shortest),
            (MIXED, 2 * shortest + 24),
            (PRINTABLE, 12),
        ];
        searches.into_iter().find_map(|(characters, spread)| {
            let tree = bounded(&tree, characters, spread);
            let longest = tree.properties().maximum_len().filter(|longest| *longest <= 4 * LONGEST)?;
            let generator = rand_regex::Regex::with_hir(tree, 0).ok()?;
            let samples = SAMPLES.min(20 * LONGEST / longest.max(1));
            (0..samples).filter_map(|_| rng.sample::<Result<String, _>, _>(&generator).ok()).find(|text| {
                lengths.contains(&length_of(text))
                    && text.trim() == text
                    && self.matches(text)
                    && accept(text)
            })
        })
    }
}

fn compile(source: &str) -> Option<Regex> {
    RegexBuilder::new(source).size_limit(COMPILED_BYTES).build().ok()
}

/// `tree` without anchors, with at most `spread` optional repeats, and with only `characters` where it allows any.
fn bounded(tree: &Hir, characters: Characters, spread: u32) -> Hir {
    let each = |trees: &[Hir]| trees.iter().map(|tree| bounded(tree, characters, spread)).collect();
    match tree.kind() {
        HirKind::Look(_) => Hir::empty(),
        HirKind::Capture(capture) => bounded(&capture.sub, characters, spread),
        HirKind::Concat(parts) => Hir::concat(each(parts)),
        HirKind::Alternation(choices) => Hir::alternation(each(choices)),
        HirKind::Repetition(repeat) => {
            // Repeats within repeats multiply.
            let sub = bounded(&repeat.sub, characters, spread.min(6));
            let most = repeat.min.saturating_add(spread).min(repeat.max.unwrap_or(u32::MAX));
            Hir::repetition(Repetition { min: repeat.min, max: Some(most), greedy: true, sub: Box::new(sub) })
        }
        HirKind::Class(Class::Unicode(class)) => {
            let choices = [characters, PRINTABLE, &[(' ', ' ')]];
            let narrowed = choices.into_iter().map(|ranges| {
                let mut kept =
                    ClassUnicode::new(ranges.iter().map(|(low, high)| ClassUnicodeRange::new(*low, *high)));
                kept.intersect(class);
                kept
            });
            let kept = narrowed.into_iter().find(|kept| !kept.ranges().is_empty());
            Hir::class(Class::Unicode(kept.unwrap_or_else(|| class.clone())))
        }
        HirKind::Empty | HirKind::Literal(_) | HirKind::Class(Class::Bytes(_)) => tree.clone(),
    }
}

/// Rewrites JavaScript's syntax as Rust's. It is as lenient as JavaScript without flags, because apps
/// apply patterns that the browser would reject.
struct Reader<'a> {
    rest: &'a str,
    lookarounds: Vec<Lookaround>,
    refers_back: bool,
}

impl Reader<'_> {
    /// Reads up to the parenthesis that closes a group, or at depth 0 to the end.
    fn group(&mut self, depth: usize) -> Option<String> {
        let mut out = String::new();
        while let Some(c) = self.next() {
            match c {
                ')' => return (depth > 0).then_some(out),
                '(' if depth < DEEPEST => out += &self.opened_group(depth + 1)?,
                '(' => return None,
                '[' => out += &self.class(depth)?,
                '\\' => out += &self.escape(false)?,
                '{' => out += &self.counts().unwrap_or_else(|| r"\{".into()),
                '}' | ']' => out += &literal(c),
                _ => out.push(c),
            }
        }
        (depth == 0).then_some(out)
    }

    fn opened_group(&mut self, depth: usize) -> Option<String> {
        let Some(opening) = ["?=", "?!", "?<=", "?<!"].into_iter().find(|opening| self.eat(opening)) else {
            let flags = if self.eat("?i:") { "i" } else { "" };
            if !self.eat("?:") && self.eat("?<") {
                self.until('>')?;
            }
            return Some(format!("(?{flags}:{})", self.group(depth)?));
        };
        let (outer_refers_back, known) = (std::mem::take(&mut self.refers_back), self.lookarounds.len());
        let body = self.group(depth)?;
        let exact =
            !std::mem::replace(&mut self.refers_back, outer_refers_back) && self.lookarounds.len() == known;
        // One that cannot be checked is taken to hold: most only forbid what random text rarely has.
        if !exact || known == MOST_LOOKAROUNDS {
            return Some("(?:)".into());
        }
        let (behind, group) = (opening.contains('<'), format!("look{known}"));
        let regex = compile(&if behind { format!("(?:{body})$") } else { format!("^(?:{body})") })?;
        let marker = format!("(?<{group}>)");
        self.lookarounds.push(Lookaround { group, regex, behind, wanted: opening.ends_with('=') });
        Some(marker)
    }

    fn class(&mut self, depth: usize) -> Option<String> {
        let negated = self.eat("^");
        if self.eat("]") {
            return Some(if negated { "(?s:.)" } else { "[a&&b]" }.into());
        }
        let mut out = String::from(if negated { "[^" } else { "[" });
        // Whether the last member was one character, which a hyphen can make the start of a range.
        let mut can_start_range = false;
        loop {
            if let Some(operator) =
                ["--[", "&&["].into_iter().find(|operator| depth < DEEPEST && self.eat(operator))
            {
                out = out + &operator[..2] + &self.class(depth + 1)?;
                continue;
            }
            let ends_range = can_start_range && !self.rest.starts_with("-]") && self.eat("-");
            let member = match self.next()? {
                ']' => return Some(out + "]"),
                '\\' => self.escape(true)?,
                c => literal(c),
            };
            let single = member.starts_with(r"\x");
            if ends_range {
                out += if single { "-" } else { r"\-" };
            }
            can_start_range = single && !ends_range;
            out += &member;
        }
    }

    fn escape(&mut self, in_class: bool) -> Option<String> {
        let c = self.next()?;
        Some(match c {
            'd' => "[0-9]".into(),
            'D' => "[^0-9]".into(),
            'w' => "[0-9A-Za-z_]".into(),
            'W' => "[^0-9A-Za-z_]".into(),
            's' | 'S' => format!(r"\{c}"),
            'b' | 'B' if !in_class => format!(r"(?-u:\{c})"),
            // All the world's letters, repeated, compile to megabytes. These are the ones that get typed.
            'p' if self.eat("{L}") => r"[\p{L}&&[A-\x{52f}\x{4e00}-\x{9fff}]]".into(),
            'p' | 'P' if self.eat("{") => format!(r"\{c}{{{}}}", self.until('}')?),
            'u' if self.eat("{") => format!(r"\x{{{}}}", self.until('}')?),
            'u' | 'x' => {
                let (digits, rest) = self.rest.split_at_checked(if c == 'u' { 4 } else { 2 })?;
                self.rest = rest;
                format!(r"\x{{{digits}}}")
            }
            '1'..='9' | 'k' if !in_class => {
                self.refers_back = true;
                "(?:)".into()
            }
            'n' => literal('\n'),
            'r' => literal('\r'),
            't' => literal('\t'),
            'f' => literal('\x0c'),
            'v' => literal('\x0b'),
            '0' => literal('\0'),
            _ => literal(c),
        })
    }

    /// The rest of `{2}` or `{2,5}`. Any other brace is an ordinary character.
    fn counts(&mut self) -> Option<String> {
        let (counts, rest) = self.rest.split_once('}')?;
        let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
        (!least.is_empty() && least.chars().chain(most.chars()).all(|c| c.is_ascii_digit())).then(|| {
            self.rest = rest;
            format!("{{{counts}}}")
        })
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, end: char) -> Option<&str> {
        let (read, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(read)
    }
}

fn literal(c: char) -> String {
    format!(r"\x{{{:x}}}", u32::from(c))
}
