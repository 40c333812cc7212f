//! What a browser's storage and cookies say about a login: its tokens, and the account's name.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use regex::{Regex, regex};
use serde_json::Value;

use crate::text::percent_decoded;

/// JSON in a string in JSON, and so on.
const DEPTH: usize = 16;
const SHORTEST_NAMED_TOKEN: usize = 8;
const SHORTEST_BARE_TOKEN: usize = 16;

patterns! { ignoring_case:
    LOGIN_KEY = r"(?:auth|authorization|session|sid|jwt|credentials?|bearer|refresh|access|oidc)(?:\b|_|id|key|state)";
    /// Beside a token stand things that the app shows, and that are no secrets.
    PLAIN_KEY = "(?:id|name|e-?mail|type|scope|url|uri|version|title|slug)$";
    NAME_KEY = "^(?:(?:current|preferred|unique|display|auth)?[_-]?(?:user[_-]?name|user|login|e-?mail)|upn|(?:unique|display|full)_?name)$";
    USER_KEY = "user|auth|session|profile|account|jwt";
    TOKEN = r"^[\w+=~-][\w.+/=~|:%-]*$";
    NO_TOKEN = r"^\d{4}-\d\d-\d\d|://|^[\d.]+$";
}

/// Whether the values under this key, such as `password`, are secrets.
pub fn names_secret(key: &str) -> bool {
    let anywhere = regex!(
        "pass ?(?:word|wd|code|phrase|wort)|pwd|secret|token|(?:api|access|private)[ _-]?key|密码|口令"
    );
    let as_word = regex!("(?:^|[^a-z])(?:pass|pw|pin|otp|cv[cv])(?:$|[^a-z])");
    let key = key.to_lowercase();
    anywhere.is_match(&key) || as_word.is_match(&key)
}

/// The tokens inside the value that is stored under `name`. In a `saved` login, anything that looks random is
/// one. What a running app stores is mostly its data, so there the key must say so too.
pub(crate) fn tokens_in(name: &str, value: &str, saved: bool) -> Vec<String> {
    let is_sensitive = |key: &&str| names_secret(key) || LOGIN_KEY.is_match(key);
    let mut tokens = Vec::new();
    walk(&mut vec![name.to_owned()], &Value::from(value), &mut |keys, text| {
        let text = text.strip_prefix("Bearer ").unwrap_or(text);
        let (mut keys, own) = (keys.iter().map(String::as_str), keys.last().map_or("", String::as_str));
        let is_mixed = text.contains(char::is_numeric)
            || (text.chars().skip(1).any(char::is_uppercase) && text.contains(char::is_lowercase));
        let is_token = match is_sensitive(&own) {
            true => text.len() >= SHORTEST_BARE_TOKEN || (text.len() >= SHORTEST_NAMED_TOKEN && is_mixed),
            false => {
                let looks_random = text.len() >= SHORTEST_BARE_TOKEN && is_mixed;
                looks_random && !PLAIN_KEY.is_match(own) && (saved || keys.any(|key| is_sensitive(&key)))
            }
        };
        if is_token && TOKEN.is_match(text) && !NO_TOKEN.is_match(text) {
            tokens.push(text.to_owned());
        }
    });
    tokens
}

/// The names of an account inside the value that is stored under `name`, JSON web tokens included.
pub(crate) fn names_in(name: &str, value: &str) -> Vec<String> {
    let (mut names, mut claims) = (Vec::new(), Vec::new());
    let mut note = |keys: &[String], text: &str| {
        let [above @ .., own] = keys else { return };
        let is_users = above.iter().any(|key| USER_KEY.is_match(key));
        if (NAME_KEY.is_match(own) && (is_users || above.is_empty()))
            || (is_users && (own == "name" || own == "sub"))
        {
            names.push(text.to_owned());
        }
    };
    walk(&mut vec![name.to_owned()], &Value::from(value), &mut |keys, text| match claims_of(text) {
        Some(found) => claims.push(found),
        None => note(keys, text),
    });
    claims.iter().for_each(|claims| walk(&mut vec!["jwt".to_owned()], claims, &mut note));
    names
}

fn claims_of(text: &str) -> Option<Value> {
    let payload = text.rsplit(' ').next().filter(|token| token.starts_with("eyJ"))?.split('.').nth(1)?;
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload.trim_end_matches('=')).ok()?).ok()
}

/// Visits each text with the keys that lead to it. A text that holds JSON is entered.
fn walk(keys: &mut Vec<String>, value: &Value, visit: &mut impl FnMut(&[String], &str)) {
    match value {
        Value::String(text) => {
            let decoded = percent_decoded(text);
            let parse = |text: &str| serde_json::from_str::<Value>(text).ok().filter(|it| !it.is_number());
            match parse(text).or_else(|| parse(&decoded)).filter(|_| keys.len() < DEPTH) {
                Some(inner) => walk(keys, &inner, visit),
                None => visit(keys, text),
            }
        }
        Value::Array(items) => items.iter().for_each(|item| walk(keys, item, visit)),
        Value::Object(fields) => {
            for (key, field) in fields {
                keys.push(key.clone());
                walk(keys, field, visit);
                keys.pop();
            }
        }
        _ => {}
    }
}

fn ignoring_case(source: &str) -> Regex {
    Regex::new(&format!("(?i-u){source}")).expect("a fixed pattern")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn tokens_are_found_at_any_depth_and_data_is_not() {
        let inner =
            json!({"rt": "Rt9Xk2mQ7pLw4Zc8", "userId": "9f86d081884c7d659a", "at": "2030-01-31T09:00:00Z"});
        let root = json!({"auth": inner.to_string(), "apiKey": ["k3y4b1de"], "hash": "c7d659a2feaa0c55a"});
        assert_eq!(tokens_in("persist:root", &root.to_string(), false), ["k3y4b1de", "Rt9Xk2mQ7pLw4Zc8"]);
        assert_eq!(tokens_in("persist:root", &root.to_string(), true).len(), 3);
        assert_eq!(tokens_in("s", "%7B%22token%22%3A%22abcd1234%22%7D", false), ["abcd1234"]);
        assert!(tokens_in("posts", r#"{"author": "Margaret1234", "token_type": "Bearer"}"#, true).is_empty());
    }

    #[test]
    fn the_accounts_name_is_found_in_storage_and_in_a_token() {
        let claims = BASE64_URL_SAFE_NO_PAD.encode(r#"{"email": "ann@example.com", "iss": "shop"}"#);
        assert_eq!(
            names_in("Authorization", &format!("Bearer eyJhbGciOiJub25lIn0.{claims}.")),
            ["ann@example.com"]
        );
        assert_eq!(
            names_in("state", r#"{"user": {"name": "Ann"}, "contacts": [{"email": "b@c"}]}"#),
            ["Ann"]
        );
        assert_eq!(names_in("username", "ann"), ["ann"]);
    }
}
