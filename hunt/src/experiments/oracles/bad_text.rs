//! `undefined`, `NaN`, `[object Object]` or a template's placeholder, where a value belongs.
//!
//! The environment suspects such a word wherever it stands. This tells a value from prose and code.

use domgym_env::text::quote;
use domgym_env::{Interaction, NodeKind, Page, Signal, SignalKind};
use regex::{Regex, regex};

use super::{Mismatch, lacks};
use crate::experiments::content::Text;
use crate::experiments::history::History;
use crate::experiments::moment::Moment;

pub const CODE: &str =
    "code, pre, kbd, samp, tt, var, q, [contenteditable], [role=code], [class*=editor i], [class*=code i]";
/// A longer text is prose.
const MOST_WORDS: usize = 9;

fn stray() -> &'static Regex {
    regex!(
        r"\[object Object\]|\bundefined\b|\bNaN\b|\bInvalid Date\b|\{\{ ?[\w.]+(?: ?\|[^{}]{1,30})? ?\}\}|\$\{[\w.]+\}|<%=? ?[\w.]+ ?%>|\{% \w+[^{}]{0,60}%\}|%\(\w+\)s|%\{\w+\}"
    )
}

pub fn may_have_stray_text(page: &Page) -> bool {
    stray().is_match(&page.text) || page.controls.iter().any(|control| stray().is_match(&control.value))
}

pub fn check(history: &History) -> Vec<Signal> {
    let now = history.now();
    if !may_have_stray_text(&now.page) || !now.is_sound() || history.is_disturbed() {
        return Vec::new();
    }
    let was_typed = |word: &str| {
        history.moments.iter().any(
            |it| matches!(it.interaction(), Some(Interaction::Type(_, value)) if value.text.contains(word)),
        )
    };
    let texts = now.content().texts.iter().filter_map(|text| Some((text.text.as_str(), in_text(now, text)?)));
    let values = now.fields().filter(|field| !field.is(domgym_env::Flag::Multiline)).filter_map(|field| {
        let word = stray().find(&field.value)?.as_str();
        (word == field.value && !is_template(word) && !is_about_code(now)).then_some((word, word))
    });
    let before = history
        .moments
        .iter()
        .rev()
        .nth(1)
        .filter(|before| before.address() == now.address() && !now.activity.loaded);
    let is_new = |text: &str| {
        before.is_none_or(|before| {
            !before.page.text.contains(text) && before.fields().all(|it| it.value != text)
        })
    };
    let found =
        texts.chain(values).filter(|(text, word)| is_new(text) && !was_typed(word)).map(|(text, word)| {
            let what = if is_template(word) { "a template's placeholder" } else { word };
            let mismatch = Mismatch {
                message: format!("{what} shows where a value belongs"),
                expected: "The page shows a value there, or leaves the place empty.".into(),
                actual: format!("It shows {}.", quote(text)),
                assertion: lacks(text),
            };
            mismatch.on_page(SignalKind::BadText, history)
        });
    found.collect()
}

/// The stray word of `text`, if it stands for a value.
fn in_text<'t>(moment: &Moment, text: &'t Text) -> Option<&'t str> {
    let found = stray().find(&text.text)?;
    let (before, word, after) = (&text.text[..found.start()], found.as_str(), &text.text[found.end()..]);
    let is_quoted = before.ends_with(['"', '\'', '`', '“', '‘', '«']);
    let is_in_source = format!("{before}{after}").contains(['<', '`', '\\', ';']);
    if is_quoted
        || is_in_source
        || moment.code.iter().any(|code| code.contains(word))
        || speaks_of_code(&format!("{before} {after}"))
    {
        return None;
    }
    let is_short = text.text.split_whitespace().count() <= MOST_WORDS;
    let has_unit = (word == "NaN"
        || (word == "undefined" && (!before.is_empty() || regex!(r"^ (items|results)").is_match(after))))
        && (before.ends_with(['$', '€', '£', '¥', '/', '-'])
            || regex!(r"^( ?[%€/]| (?:items|results|ago|kg|km|[KMG]B)\b)").is_match(after)
            || (word == "NaN" && regex!(r"^([:-]| [a-z]{3,}s\b)").is_match(after)));
    let follows_label = regex!(r"([:,#=·(|]| [-–—]|\b(by|at|on|for|to|from|due|hello|hi|welcome)) ?$")
        .is_match(&before.to_lowercase())
        && regex!(r"^ ?($|[!.,)·|]|undefined)").is_match(after);
    // By itself it may be the title of an article, or an entry in a table of types.
    let is_alone = text.text == word
        && (text.kind != NodeKind::Heading || text.row.is_some())
        && (text.control.is_none() || text.row.is_some());
    let stands_for_value = match word {
        _ if is_template(word) || word.starts_with('[') => is_short || text.row.is_some(),
        _ => is_short && (has_unit || follows_label || is_alone),
    };
    (stands_for_value && (has_unit || !is_about_code(moment))).then_some(word)
}

fn is_template(word: &str) -> bool {
    word.contains(['{', '%'])
}

fn speaks_of_code(text: &str) -> bool {
    regex!(r"(?i)\b(use|uses|write|insert\w*|placeholders?|variables?|templates?|syntax|examples?|e\.g|such as|means?|returns?|prints?|why|is|bug|fix\w*|shows?|displays?)\b").is_match(text)
}

fn is_about_code(moment: &Moment) -> bool {
    regex!(r"(?i)\b(javascript|typescript|typeof|boolean|json|placeholders?|templates?|translations?|variables|merge tags?|pandas|ieee|traceback)\b").is_match(&moment.page.text)
}
