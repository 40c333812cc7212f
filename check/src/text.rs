//! Text and numbers as reports show them.

use domgym_env::text::quote;
use domgym_env::{Control, Flag, Role, Signal};

const MOST_OPTIONS: usize = 15;

/// `1 step`, `2 steps`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

/// To three decimals, which is all that a reader of the report can use.
pub fn rounded(figure: f64) -> f64 {
    (figure * 1000.0).round() / 1000.0
}

/// Whether `c` would break a line, command a terminal, or reorder the text around it.
pub fn is_unruly(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// `text` with a replacement character for each unruly one, but for line feeds and tabs.
pub fn legible(text: &str) -> String {
    let shown = |c: char| if is_unruly(c) && !matches!(c, '\n' | '\t') { '\u{fffd}' } else { c };
    text.replace("\r\n", "\n").chars().map(shown).collect()
}

pub fn one_line(text: &str) -> String {
    legible(text).replace(['\n', '\t'], " ")
}

/// The present time, as reports and folders' names have it.
pub fn now() -> String {
    humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string()
}

/// `kind: message`, which is also what the user's patterns are matched against.
pub(crate) fn signal_line(signal: &Signal) -> String {
    format!("{}: {}", signal.kind.name(), signal.message)
}

/// A control on one line, with what it holds and what keeps it from being used.
pub(crate) fn control_line(control: &Control) -> String {
    let mut line = control.to_string();
    if !control.value.is_empty() && matches!(control.role, Role::Textbox | Role::Select | Role::Slider) {
        line += &format!(" = {}", quote(&control.value));
    }
    if !control.options.is_empty() {
        let options = control.options.iter().take(MOST_OPTIONS).map(|option| quote(&option.text));
        line += &format!(" of {}", joined(options, ", "));
    }
    let flags =
        [Flag::Checked, Flag::Required, Flag::Invalid, Flag::Disabled, Flag::Covered, Flag::Forbidden];
    line.extend(flags.iter().filter(|flag| control.is(**flag)).map(|flag| format!(" ({})", flag.name())));
    line
}

pub(crate) fn joined(items: impl IntoIterator<Item = impl ToString>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// Each text once, in the order in which they first come.
pub(crate) fn distinct<'a>(texts: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut seen = std::collections::BTreeSet::new();
    texts.filter(|text| seen.insert(*text)).cloned().collect()
}

/// The user's regular expression, or what is wrong with it.
pub(crate) fn compile(pattern: &str) -> Result<regex::Regex, String> {
    let wrong = |error| format!("{} is not a regular expression: {}", quote(pattern), regex_problem(&error));
    regex::Regex::new(pattern).map_err(wrong)
}

/// The cause in the error's last line. The lines above it draw the pattern.
pub(crate) fn regex_problem(error: &regex::Error) -> String {
    error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned()
}
