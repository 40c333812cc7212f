//! The app's text in Markdown. It is always set as code, where it is no markup, link or mention.

use domgym_env::text::shorten;

use crate::text::one_line;

const LINE_LENGTH: usize = 200;

pub fn code(text: &str) -> String {
    code_up_to(text, LINE_LENGTH)
}

pub fn code_up_to(text: &str, length: usize) -> String {
    let text = shorten(one_line(text).trim(), length);
    let fence = fence_for(&text, 1);
    let space = if text.is_empty() || text.contains('`') { " " } else { "" };
    format!("{fence}{space}{text}{space}{fence}")
}

/// More backticks than `text` has in a row.
pub fn fence_for(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(least.max(longest + 1))
}
