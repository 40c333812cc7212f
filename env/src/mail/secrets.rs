//! What in a mail lets its reader act as the recipient: a code, and the tokens in links.

use regex::{Regex, regex};

use crate::address::local_part;
use crate::secrets::names_secret;

patterns! { compile:
    /// In the order of how sure they are. The first group is the code.
    INTRODUCED = format!(r#"(?:{WORD})[^.\d]{{0,60}}?(?:\bis\b:?|[:：是为])\s*["“*]*({CODE})\b"#).as_str();
    LEADING = format!(r"\b({CODE}) is (?:your|the) [^.\n]{{0,40}}(?:{WORD})").as_str();
    ALONE = format!(r"(?m)^\s*({CODE})\s*$").as_str();
    NEAR = format!(r"(?:{WORD})[^.\d]{{0,40}}\b(\d{{5,8}})\b").as_str();
    SPEAKS_OF_CODE = WORD;
    /// These are no secrets, and the app's pages show them.
    OTHER_CODE = r"(?i)\b(?:zip|postal|post|area|country|error|status|product|item|tracking|source) ?codes?\b";
}

const WORD: &str = r"(?i:\b(?:\w*code|pin|otp|token|password|código)\b|验证码|校验码)";
const CODE: &str = r"\d{3}[ -]\d{3}|[A-Za-z0-9]{4,64}(?:-[A-Z0-9]{3,8}){0,4}";

pub(super) fn code_in(text: &str) -> Option<String> {
    let text = OTHER_CODE.replace_all(text, "");
    let patterns =
        [&INTRODUCED, &LEADING, &ALONE, &NEAR].into_iter().filter(|_| SPEAKS_OF_CODE.is_match(&text));
    let is_code = |it: &regex::Match| {
        let (code, rest) = (it.as_str(), &text[it.end()..]);
        let is_date = regex!(r"^[-/.:]\d").is_match(rest);
        !is_date && (code.contains(|c: char| c.is_ascii_digit()) || (code.len() >= 8 && changes_case(code)))
    };
    let found =
        patterns.flat_map(|pattern| pattern.captures_iter(&text)).filter_map(|it| it.get(1)).find(is_code);
    found.map(|code| code.as_str().to_owned())
}

/// The segments and values of `address` that look random, or that its query calls a key.
pub(super) fn tokens_in(address: &str) -> impl Iterator<Item = &str> {
    local_part(address).split(['/', '?', '&', '#', ';']).filter_map(|part| {
        let (name, value) = part.split_once('=').filter(|(_, value)| value.len() > 1).unwrap_or(("", part));
        let is_named =
            names_secret(name) || regex!(r"(?i)(?:key|code|otk|hash|sig\w*|nonce|^t|^k)$").is_match(name);
        let is_tracking = name.starts_with("utm_") || regex!(r"\.(?:png|jpe?g|gif|pdf)$").is_match(value);
        (value.len() >= 4 && !is_tracking && (is_named || looks_random(value))).then_some(value)
    })
}

/// `issue1234` and `summer-sale-2030` do not.
fn looks_random(text: &str) -> bool {
    let is_random = |run: &str| {
        let is_numbered_word = regex!(r"^[A-Za-z][a-z]*\d{0,7}$").is_match(run);
        run.len() >= 20 || (run.len() >= 8 && !is_numbered_word)
    };
    let is_dense = text.len() >= 16 && text.contains(|c: char| c.is_ascii_digit()) && changes_case(text);
    let plain = crate::text::percent_decoded(text);
    plain.is_ascii() && (is_dense || plain.split(|c: char| !c.is_alphanumeric()).any(is_random))
}

fn changes_case(text: &str) -> bool {
    regex!("[a-z][A-Z]").is_match(text)
}

fn compile(source: &str) -> Regex {
    Regex::new(source).expect("a fixed pattern")
}
