//! Describes a place in a script by the code there, so that it is known again after edits and rebuilds.
//!
//! Only words and strings count, and no name so short that a minifier may have given it. Code in a
//! function that has a name goes by that name and its statement. Other code goes by the words around it.

use std::hash::Hasher;
use std::ops::Range;

use super::tokens::{Kind, Token, split};
use crate::text::{StableHasher, fold_variable_parts};

/// The words on each side that describe code with no name.
const WINDOW: usize = 12;
/// With fewer words than this, other code may well have the same.
const FEWEST_DISTINCT_WORDS: usize = 6;
const LONGEST_LABEL: usize = 8;
/// In tokens. It bounds the work on code that is one long expression.
const LONGEST_SEARCH: usize = 400;
const MINIFIED_LINE: usize = 500;
/// Words that bundlers and formatters add, drop and exchange.
const INCIDENTAL: [&str; 12] = [
    "async",
    "const",
    "default",
    "export",
    "false",
    "function",
    "let",
    "return",
    "true",
    "undefined",
    "var",
    "void",
];
const ASSET_ENDINGS: [&str; 6] = [".js", ".css", ".png", ".jpg", ".svg", ".webp"];

/// The code at one place.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Shape {
    pub hash: u64,
    /// Of its function. If that has a name, this outlasts edits within it.
    pub function: u64,
    /// Of its statement alone, if its function has no name.
    pub statement: Option<u64>,
    /// See [`Code`](crate::page::Code) for these three.
    pub is_generic: bool,
    pub copy: u32,
    pub is_minified: bool,
    pub takes_arguments: bool,
}

/// A function or a class, as positions among the tokens.
struct Scope {
    /// Where its parameters begin. Its name, or what it is passed to, comes before.
    head: usize,
    body: Range<usize>,
    takes_arguments: bool,
}

struct Outline<'s> {
    tokens: Vec<Token<'s>>,
    /// For each bracket, the position of its other half.
    partners: Vec<Option<usize>>,
    is_minified: bool,
    is_inline: bool,
}

/// The code at a line and a column, which count from 0. The column is in UTF-16 units, as V8's are.
///
/// A script that `is_inline` in a page may have data written into it.
pub(crate) fn shape_at(source: &str, line: u32, column: u32, is_inline: bool) -> Option<Shape> {
    let mut lines = source.split_inclusive('\n');
    let before: usize = lines.by_ref().take(line as usize).map(str::len).sum();
    let (text, mut units) = (lines.next()?, 0);
    let is_before = |c: &char| {
        units += c.len_utf16();
        units <= column as usize
    };
    let offset = before + text.chars().take_while(is_before).map(char::len_utf8).sum::<usize>();
    // A source map may give only the line, and so point at its indentation.
    let offset = source.len() - source[offset..].trim_start().len();
    let outline = Outline::new(source, is_inline);
    let site = outline.tokens.partition_point(|token| token.start <= offset).saturating_sub(1);
    (site < outline.tokens.len()).then(|| outline.shape(site))
}

impl<'s> Outline<'s> {
    fn new(source: &'s str, is_inline: bool) -> Self {
        let tokens = split(source);
        let (mut partners, mut open) = (vec![None; tokens.len()], Vec::new());
        for (at, token) in tokens.iter().enumerate().filter(|(_, token)| token.kind == Kind::Sign) {
            match token.text {
                "(" | "[" | "{" => open.push(at),
                ")" | "]" | "}" => {
                    if let Some(opening) = open.pop() {
                        (partners[opening], partners[at]) = (Some(at), Some(opening));
                    }
                }
                _ => {}
            }
        }
        let lines = tokens.iter().filter(|token| token.begins_line).count().max(1);
        // At about five characters a token.
        let is_minified = tokens.len() / lines > MINIFIED_LINE / 5;
        Self { tokens, partners, is_minified, is_inline }
    }

    fn shape(&self, site: usize) -> Shape {
        let scopes: Vec<_> = (0..self.tokens.len()).filter_map(|at| self.scope_opened_by(at)).collect();
        let around: Vec<_> =
            scopes.iter().filter(|scope| (scope.head..scope.body.end).contains(&site)).collect();
        let own = around.last();
        let body = own.map_or(0..self.tokens.len(), |scope| scope.head..scope.body.end);
        let label = own.map(|scope| self.label(scope)).unwrap_or_default();
        let mut hasher = StableHasher::default();
        // A minifier joins and moves functions, so what lies around one says nothing then.
        let named = &around[if self.is_minified { around.len().saturating_sub(1) } else { 0 }..];
        for word in named.iter().flat_map(|scope| self.label(scope)) {
            hasher.text(&word);
        }
        let is_named = !self.is_minified && own.is_some_and(|scope| self.is_named(scope));
        let by_name = hasher.finish();
        let by_statement = is_named || own.is_none();
        let words = if by_statement { self.in_statement(site, &body) } else { self.in_window(site, &body) };
        for word in &words {
            hasher.text(word);
        }
        let is_copy = |other: &&Scope| {
            let range = other.head..other.body.end;
            range.len() == body.len()
                && self.words(range).eq(self.words(body.clone()))
                && self.label(other) == label
        };
        let copies: Vec<_> = scopes.iter().filter(|_| !by_statement).filter(is_copy).collect();
        let is_repeat = |at: &usize| {
            is_named
                && self.tokens[*at].text == self.tokens[site].text
                && self.in_statement(*at, &body) == words
        };
        let repeats = (body.start.max(site.saturating_sub(LONGEST_SEARCH))..site).filter(is_repeat).count();
        let is_brief = label.len() + words.len() <= FEWEST_DISTINCT_WORDS;
        let statement = || crate::text::hash(&self.in_statement(site, &body).join(" "));
        Shape {
            statement: (!by_statement && copies.len() == 1).then(statement),
            hash: hasher.finish(),
            function: if is_named { by_name } else { hasher.finish() },
            is_generic: !by_statement && (is_brief || copies.len() > 1),
            copy: (repeats + copies.iter().filter(|other| other.head < body.start).count()) as u32,
            is_minified: self.is_minified,
            takes_arguments: own.is_some_and(|scope| scope.takes_arguments),
        }
    }

    /// The function or class whose arrow or opening brace is at `at`.
    fn scope_opened_by(&self, at: usize) -> Option<Scope> {
        let token = &self.tokens[at];
        let last = at.checked_sub(1).filter(|_| token.is("=>") || token.is("{"))?;
        let parameters = self.parameters_ending(last);
        let with = |head: usize, end| {
            let takes_arguments = !self.tokens.get(head + 1).is_some_and(|next| next.is(")"));
            Scope { head, body: at..end, takes_arguments }
        };
        if token.is("=>") {
            let block =
                self.tokens.get(at + 1).filter(|next| next.is("{")).and_then(|_| self.partners[at + 1]);
            return Some(with(
                parameters.unwrap_or(last),
                block.unwrap_or_else(|| self.expression_end(at + 1)),
            ));
        }
        let end = self.partners[at]?;
        match parameters {
            Some(head) => {
                let keyword = ["if", "for", "while", "switch", "catch", "with", "await"];
                let is_statement = self.tokens[head.checked_sub(1)?].is_word(&keyword);
                (!is_statement).then(|| with(head, end))
            }
            None => {
                let mut head = self.tokens[..at].iter().rev().take_while(|token| token.kind == Kind::Word);
                head.any(|token| token.text == "class").then_some(Scope {
                    head: at,
                    body: at..end,
                    takes_arguments: false,
                })
            }
        }
    }

    /// The opening bracket of the parameters that end at `last`, or before a return type that does.
    fn parameters_ending(&self, last: usize) -> Option<usize> {
        let is_of_type = |token: &&Token| token.kind == Kind::Word || "<>[]|.".contains(token.text);
        let type_length =
            self.tokens[..=last].iter().rev().take(LONGEST_LABEL * 2).take_while(is_of_type).count();
        let colon =
            last.checked_sub(type_length).filter(|colon| type_length > 0 && self.tokens[*colon].is(":"));
        // Before an arrow, `) : name` may as well be the end of a conditional.
        let is_lone_name = type_length == 1 && self.is_minified;
        let closing = colon.filter(|_| !is_lone_name).map_or(Some(last), |colon| colon.checked_sub(1))?;
        self.partners[closing].filter(|_| self.tokens[closing].is(")"))
    }

    /// Whether a statement begins at `at` though no semicolon says so.
    fn begins_statement(&self, at: usize) -> bool {
        let token = &self.tokens[at];
        token.begins_line && token.kind == Kind::Word && at > 0 && self.tokens[at - 1].may_end_expression()
    }

    fn expression_end(&self, start: usize) -> usize {
        let mut at = start;
        for _ in 0..LONGEST_SEARCH {
            let Some(token) = self.tokens.get(at) else { break };
            let is_closing = self.partners[at].is_some_and(|partner| partner < at);
            if token.is(",") || token.is(";") || is_closing || (at > start && self.begins_statement(at)) {
                break;
            }
            at = self.partners[at].unwrap_or(at) + 1;
        }
        at
    }

    /// Where the statement or property begins that goes on at `end`. Commas between arguments don't part it.
    fn statement_start(&self, end: usize) -> usize {
        let (mut at, mut comma) = (end, None);
        for _ in 0..LONGEST_SEARCH {
            let Some(token) = at.checked_sub(1).map(|before| &self.tokens[before]) else { break };
            if token.is(";") || token.is("{") || token.is("}") || token.is("=>") || self.begins_statement(at)
            {
                break;
            }
            match self.partners[at - 1] {
                Some(opening) if opening < at - 1 => at = opening + 1,
                Some(_) if token.is("(") => comma = None,
                _ if token.is(",") => comma = comma.or(Some(at)),
                _ => {}
            }
            at -= 1;
        }
        comma.unwrap_or(at)
    }

    /// The words before and after `site`, with a gap between them.
    fn in_window(&self, site: usize, range: &Range<usize>) -> Vec<String> {
        let before = self.words(range.start..site).rev().take(WINDOW);
        before.chain([String::new()]).chain(self.words(site..range.end).take(WINDOW)).collect()
    }

    /// The words of the statement at `site`, and of the conditions and loops that it stands under.
    fn in_statement(&self, site: usize, body: &Range<usize>) -> Vec<String> {
        let end = self.expression_end(site).min(body.end);
        // The blocks and functions that it goes on with have statements of their own.
        let end =
            (site + 1..end).find(|at| self.tokens[*at].is("{") || self.tokens[*at].is("=>")).unwrap_or(end);
        let mut words = self.in_window(site, &(self.statement_start(site).max(body.start)..end));
        let is_block = |at: &usize| self.tokens[*at].is("{") && self.partners[*at] > Some(site);
        for block in (body.start..site).filter(is_block).filter(|at| self.partners[*at] < Some(body.end)) {
            words.extend(self.words(self.statement_start(block).max(body.start)..block).take(LONGEST_LABEL));
        }
        words
    }

    /// The words that lead up to a function: `pay` in `const pay = () =>`, or `#pay on click` for a listener.
    fn label(&self, scope: &Scope) -> Vec<String> {
        self.words(self.statement_start(scope.head)..scope.head).rev().take(LONGEST_LABEL).collect()
    }

    /// Whether it is declared under a name. That of a handler, such as `onClick`, is the name of many.
    fn is_named(&self, scope: &Scope) -> bool {
        let is_filler = |at: &usize| {
            self.tokens[*at].is_word(&INCIDENTAL) || self.tokens[*at].is("=") || self.tokens[*at].is(":")
        };
        let name =
            (0..scope.head).rev().find(|at| !is_filler(at)).filter(|at| self.tokens[*at].kind == Kind::Word);
        let is_handler = |at: usize| {
            let is_property = self.tokens[at + 1].is(":") || (at > 0 && self.tokens[at - 1].is("."));
            is_property && self.tokens[at].text.starts_with("on")
        };
        name.is_some_and(|at| self.word(at).is_some() && !is_handler(at))
    }

    fn words(&self, range: Range<usize>) -> impl DoubleEndedIterator<Item = String> {
        range.filter_map(|at| self.word(at))
    }

    /// The token as it counts, if it does.
    fn word(&self, at: usize) -> Option<String> {
        let before = |back: usize| at.checked_sub(back).map(|at| &self.tokens[at]);
        let Token { kind, text, .. } = self.tokens[at];
        match kind {
            Kind::Word => {
                let is_property =
                    before(1).is_some_and(|dot| dot.is(".")) && !before(2).is_some_and(|dot| dot.is("."));
                let longest_minified = if self.is_minified && !is_property { 3 } else { 2 };
                // A bundler tells namesakes apart as `pay$1`.
                let name = text
                    .rsplit_once('$')
                    .filter(|(_, number)| number.parse::<u8>().is_ok())
                    .map_or(text, |(name, _)| name);
                (name.len() > longest_minified && (is_property || !INCIDENTAL.contains(&name)))
                    .then(|| name.to_owned())
            }
            Kind::Text => {
                let finders =
                    ["getElementById", "querySelector", "querySelectorAll", "addEventListener", "$"];
                let is_code = !self.is_inline || before(2).is_some_and(|callee| callee.is_word(&finders));
                let has_build_hash = ASSET_ENDINGS.iter().any(|ending| text.ends_with(ending));
                (is_code && !has_build_hash && !text.is_empty()).then(|| fold_variable_parts(text))
            }
            Kind::Number | Kind::Sign => None,
        }
    }
}

#[cfg(test)]
mod tests;
