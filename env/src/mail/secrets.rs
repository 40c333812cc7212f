//! What in a mail lets its reader act as the recipient: a code, and the tokens in links.

use regex::{Regex, regex};

use crate::address::local_part;
use crate::secrets::names_secret;

patterns! { compile:
    /// In the order of how sure they are. The first group is the code.
    PASSWORD = r#"(?i:password|passwort)\b[^.\d\n]{0,20}?(?:\bis\b:?|:)\s*["“*]*([!-~]{5,63}[!#-)+/-~])"#;
    INTRODUCED = format!(r#"(?:{WORD})[^.\d]{{0,60}}?(?:\bis\b:?|[:：是为])\s*["“*]*({CODE})\b"#).as_str();
    LEADING = format!(r"\b({CODE}) is (?:your|the) [^.\n]{{0,40}}(?:{WORD})").as_str();
    TO_USE = format!(r"(?i:use|enter|type) ({CODE}) to (?i:verify|confirm|activate|log ?in|sign.in)").as_str();
    ALONE = format!(r"(?m)^\s*({CODE})\s*$").as_str();
    NEAR = format!(r"(?:{WORD})(?:[^.]|\.\w){{0,60}}?\s(\d{{4,8}})\b").as_str();
    SPEAKS_OF_CODE = WORD;
    /// These are no secrets, and the app's pages show them.
    OTHER_CODE = r"(?i)\b(?:zip|postal|post|area|country|error|status|product|item|tracking|source) ?codes?\b";
    OTHER_VALUE = r"(?i)\b(?:(?:user ?)?name|address|e-?mail|order|invoice|ticket|call)(?: is| number)?[\s:]*$";
}

const WORD: &str =
    r"(?i:\b(?:\w*code|pin|otp|token|password|código|(?:verification|security) number)\b|验证码|校验码)";
const CODE: &str = r"\d{3}[ -]\d{3}|[A-Za-z0-9]{4,64}(?:-[A-Z0-9]{3,8}){0,4}";

pub(super) fn code_in(text: &str) -> Option<String> {
    let text = OTHER_CODE.replace_all(text, "");
    let is_code = |it: &regex::Match, is_named: bool| {
        let (before, code, rest) = (&text[..it.start()], it.as_str(), &text[it.end()..]);
        let is_measure = regex!(r"^(?:[-/.:]\d| (?:sec|min|hour|day|char))").is_match(rest);
        let is_year = !is_named && regex!(r"^(?:19|20)\d\d$").is_match(code);
        let looks_like_one =
            regex!(r"\d|^[A-Z]+-[A-Z-]+$").is_match(code) || (code.len() >= 8 && changes_case(code));
        let is_date = regex!(r"^\d{1,4}[-/.]\d\d?[-/.]\d").is_match(code);
        looks_like_one && !is_measure && !is_year && !is_date && !OTHER_VALUE.is_match(before)
    };
    let named = [&PASSWORD, &INTRODUCED, &LEADING, &TO_USE].map(|pattern| (pattern, true));
    let guessed = [&ALONE, &NEAR]
        .map(|pattern| (pattern, false))
        .into_iter()
        .filter(|_| SPEAKS_OF_CODE.is_match(&text));
    let found = named.into_iter().chain(guessed).find_map(|(pattern, is_named)| {
        pattern.captures_iter(&text).filter_map(|it| it.get(1)).find(|it| is_code(it, is_named))
    });
    found.map(|code| code.as_str().to_owned())
}

/// The segments and values of `address` that look random, or that its query calls a key.
pub(super) fn tokens_in(address: &str) -> impl Iterator<Item = &str> {
    local_part(address).split(['/', '?', '&', '#', ';']).filter_map(|part| {
        let (name, value) = part.split_once('=').filter(|(_, value)| value.len() > 1).unwrap_or(("", part));
        let is_named = names_secret(name)
            || regex!(
                r"(?i)(?:(?:^|[_-]|activation|confirm|reset|auth)key|code|otk|hash|sig\w*|nonce|^t|^k)$"
            )
            .is_match(name);
        let is_tracking = name.starts_with("utm_") || regex!(r"\.(?:png|jpe?g|gif|pdf)$").is_match(value);
        (value.len() >= 4 && !is_tracking && (is_named || looks_random(value))).then_some(value)
    })
}

/// `issue1234`, `AnnaSmith` and `summer-sale-2030` do not.
fn looks_random(text: &str) -> bool {
    let is_random = |run: &str| {
        let is_words = regex!(r"^[A-Za-z][a-z]*\d{0,7}$|^(?:[A-Z][a-z]{3,}){2,3}$").is_match(run);
        run.len() >= 24 || (run.len() >= 8 && !is_words)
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
