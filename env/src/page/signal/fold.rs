//! Normalizes messages, routes and file names: removes what differs between occurrences of one bug.

use std::borrow::Cow;

use itertools::Itertools;
use regex::{Captures, regex};

use crate::text::{fold_address, percent_decoded, printable};

/// Words whose number is part of a name (`oauth2`), and not the id of a record (`issue7`).
const NUMBERED_NAMES: [&str; 19] = [
    "api", "base", "ec", "h", "http", "ipv", "level", "md", "mp", "oauth", "phase", "s", "saml", "sha",
    "stage", "step", "tab", "utf", "version",
];

/// Query keys whose value selects the page that a script serves, as in `?action=edit`.
pub const COMMAND_KEYS: [&str; 12] =
    ["action", "cmd", "do", "mode", "module", "op", "page", "route", "section", "tab", "task", "view"];

/// More such keys, which select the code that handles a request.
const CONTROLLER_KEYS: [&str; 6] = ["act", "c", "controller", "option", "r", "template"];

/// `text` without origins, queries, e-mail addresses and quotations. The property that a `TypeError` names stays.
pub(super) fn without_values(text: &str) -> Cow<'_, str> {
    let value = regex!(
        r#"((?:reading|setting|property) '[^']*')|https?://[^/\s]+|\?[^\s=]+=\S*|[^\s@]+@[^\s@]+|"[^\n]*"|\B'[^'\n]*'"#
    );
    value.replace_all(text, "$1")
}

/// `text` without values, such as numbers, quotations and what was typed.
pub(super) fn message(text: &str, typed: &[String]) -> String {
    // The browser adds this to one and the same error only at times.
    let incidental = regex!(r"Failed to execute '\w+' on '\w+': ");
    let text = untyped(without_excerpt(text), typed);
    let text = without_minified_names(&incidental.replace(&text, ""));
    let fold = |word: &str| if word.starts_with('/') { path(word, &[]) } else { fold_address(word) };
    without_values(&text).split_whitespace().map(fold).join(" ")
}

/// A parser shows the line that it stopped at, with a caret below. From there on, its message is about its input.
fn without_excerpt(text: &str) -> &str {
    regex!(r"\n.*\n[-~ \t|]*\^[-~^ ]*(?:\n|$)").find(text).map_or(text, |excerpt| &text[..excerpt.start()])
}

/// `text` with 0 for each typed part. Part of a longer word is there by chance, as is the browser's `undefined`.
fn untyped(text: &str, typed: &[String]) -> String {
    let replace = |text: String, part: &String| {
        let pieces: Vec<_> = text.split(part.as_str()).collect();
        let mut result = pieces[0].to_owned();
        for pair in pieces.windows(2) {
            let is_letter = |c: char| c.is_ascii_alphabetic();
            let is_within_word = pair[0].ends_with(is_letter) || pair[1].starts_with(is_letter);
            result.extend([if is_within_word { part } else { "0" }, pair[1]]);
        }
        result
    };
    typed.iter().filter(|part| *part != "undefined").fold(text.to_owned(), replace)
}

/// V8 quotes code in some messages, and an error's class may begin one. A minifier renames both.
fn without_minified_names(text: &str) -> String {
    let quoted_code = regex!(
        r"^[\w$]{1,3}: |(?:TypeError: |^).* is not (?:a function|a constructor|(?:async )?iterable)|\b\w{1,2} is not defined"
    );
    let names = regex!(r" is not .*|\.?[\w$]+");
    let erase = |name: &Captures| match &name[0] {
        short if short.len() <= 3 && short.starts_with('.') => "._".to_owned(),
        short if short.len() <= 3 => "_".to_owned(),
        other => other.to_owned(),
    };
    quoted_code
        .replace_all(text, |code: &Captures| names.replace_all(&code[0], erase).into_owned())
        .into_owned()
}

/// A path with `#` for each id, and with braces around each segment that was typed.
pub(super) fn path(path: &str, typed: &[String]) -> String {
    let segments: Vec<_> = path.split('/').collect();
    let fold = |(index, segment): (usize, &&str)| {
        let follows_api = index > 0 && matches!(segments[index - 1], "api" | "rest");
        let is_version = follows_api && index + 1 < segments.len() && segment.len() <= 3;

        match () {
            () if is_version => (*segment).to_owned(),
            () if typed.iter().any(|part| part == segment) => format!("{{{}}}", self::segment(segment)),
            () => self::segment(&untyped(segment, typed)),
        }
    };
    // A typed text may hold a slash.
    match typed.iter().find(|part| part.contains('/') && path.contains(*part)) {
        Some(part) => self::path(&path.replace(part, "0"), typed),
        None => segments.iter().enumerate().map(fold).join("/"),
    }
}

fn segment(text: &str) -> String {
    let version = regex!(r"^[vV]\d{1,2}(?:[._]\d+)*(?:[a-z]+\d*)?$");
    let uuid = regex!(r"(?i)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b");
    let words = regex!(r"[\p{Alphabetic}\p{N}]+");
    // The groups of a date or a decimal are one part, however many there are.
    let groups = regex!(r"#(?:[-.,:]#)+");
    let text = printable(&percent_decoded(text));
    if version.is_match(&text) {
        return text;
    }
    let text = uuid.replace_all(&text, "#");
    groups.replace_all(&words.replace_all(&text, |found: &Captures| word(&found[0])), "#").into_owned()
}

fn word(word: &str) -> String {
    let name = regex!(r"^(?:v\d{1,2}|[23](?:d|ds|fa)|[a-z]\d{1,2}[g-z]|[bc]2[bc])$");
    // Such as `ordersV2` or `s3upload`: random ids seldom have so few digits and so many small letters in a row.
    let spelled = regex!(r"^[A-Za-z]*\d{1,2}[A-Za-z]*$");
    let letters = regex!(r"[a-z]{5}");
    let is_hex = |least| word.len() >= least && word.chars().all(|c| c.is_ascii_hexdigit());
    let stem = word.trim_end_matches(char::is_numeric);
    let is_plain = !stem.chars().skip(1).any(char::is_uppercase) || !stem.chars().any(char::is_lowercase);
    let is_irregular = stem.contains(char::is_numeric) || !is_plain;
    let is_name = !word.contains(char::is_numeric) || name.is_match(word);
    let is_numbered_name =
        NUMBERED_NAMES.contains(&stem.to_lowercase().as_str()) && word.len() - stem.len() <= 3;
    let is_spelled = !is_hex(4) && is_irregular && spelled.is_match(word) && letters.is_match(word);
    match () {
        () if is_hex(8) => "#".to_owned(),
        () if is_name || is_numbered_name || is_spelled => word.to_owned(),
        () if is_hex(4) || is_irregular => "#".to_owned(),
        () => format!("{stem}#"),
    }
}

/// The part of the address's query that chooses a page, such as `do=edit`.
pub(super) fn command(url: &str, typed: &[String]) -> String {
    let query =
        url.split('#').next().and_then(|address| address.split_once('?')).map_or("", |(_, query)| query);
    let is_command = |pair: &&str| {
        pair.split_once('=').is_some_and(|(key, value)| {
            let is_word = value.chars().all(|c| c.is_ascii_alphabetic() || "_-/.".contains(c));
            let key = key.trim_start_matches("%40").trim_start_matches(['@', '_']);
            (COMMAND_KEYS.contains(&key) || CONTROLLER_KEYS.contains(&key))
                && is_word
                && !typed.iter().any(|part| part == value)
        })
    };
    query.split('&').filter(is_command).sorted().join("&")
}

/// A script's path without the hash that a bundler ends its name with.
pub(super) fn file(file: &str) -> String {
    let build_hash = regex!(r"([/.-])([A-Za-z0-9_-]{8})((?:\.chunk|\.min|\.bundle)?\.m?js)$");
    let erase = |found: &Captures| {
        // `Checkout` is a name.
        let is_hash = found[2].contains(char::is_numeric) || found[2][1..].contains(char::is_uppercase);
        if is_hash { format!("{}0{}", &found[1], &found[3]) } else { found[0].to_owned() }
    };
    path(&build_hash.replace(file, erase), &[])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn check(fold: impl Fn(&str) -> String, alike: &[(&str, &str)], apart: &[(&str, &str)]) {
        alike.iter().for_each(|(a, b)| assert_eq!(fold(a), fold(b)));
        apart.iter().for_each(|(a, b)| assert_ne!(fold(a), fold(b)));
    }

    #[test]
    fn ids_are_folded_and_names_with_digits_are_not() {
        let alike = [
            ("/issue1", "/issue482"),
            ("/orders/7/lines/2031-03-01", "/orders/81/lines/2030-12-24"),
            ("/a/123e4567-e89b-12d3-a456-426614174000", "/a/abcdefab-ab12-4abc-beef-0a1b2c3d4e5f"),
            ("/commit/abc1234", "/commit/9f86d08"),
            ("/s/x7Kq2Lm", "/s/PqRs9"),
            ("/api/17", "/api/4"),
            ("/%E8%AE%A2%E5%8D%95/3", "/%E8%AE%A2%E5%8D%95/41"),
        ];
        let apart = [
            ("/issue1", "/user1"),
            ("/api/v1/orders", "/api/v2/orders"),
            ("/v1.1/orders", "/v1.2/orders"),
            ("/rest/api/2/issue", "/rest/api/3/issue"),
            ("/api/ordersV2", "/api/usersV2"),
            ("/s3upload", "/b2bOrders"),
            ("/orders-v1", "/orders-v2"),
            ("/settings/oauth2", "/settings/s3"),
            ("/settings/2fa", "/settings/i18n"),
            ("/checkout/step1", "/checkout/step2"),
            ("/%E8%AE%A2%E5%8D%95", "/%E7%94%A8%E6%88%B7"),
        ];
        check(|text| path(text, &[]), &alike, &apart);
    }

    #[test]
    fn values_and_minified_names_are_folded_in_messages() {
        let alike = [
            ("can't load http://localhost/a?q=pen", "can't load http://127.0.0.1:81/a?q=ink"),
            ("no user 'ann' <ann@example.com>", "no user 'bob lee' <bob@example.org>"),
            ("TypeError: e.flush is not a function", "TypeError: $t.flush is not a function"),
            ("TypeError: (0 , r.A)(...) is not iterable", "TypeError: (0 , n1.Ay)(...) is not iterable"),
            ("Xe: no stock", "t: no stock"),
            (
                "Parse error on line 1:\n\n^\nExpecting 'a'",
                "Parse error on line 9:\n{ a b\n--^\nExpecting 'b', '}'",
            ),
            ("bad mapping (1:2)\n 1 | a: b: c\n------^", "bad mapping (1:7)\n 1 | shelf\n   |  ^^^"),
            ("ReferenceError: Cannot access 'e' before", "ReferenceError: Cannot access 'tn' before"),
        ];
        let apart = [
            ("TypeError: e.flush is not a function", "TypeError: e.map is not a function"),
            ("TypeError: cart.sum is not a function", "TypeError: order.sum is not a function"),
            ("ReferenceError: foo is not defined", "ReferenceError: bar is not defined"),
            ("null (reading 'a')", "null (reading 'b')"),
            ("bad mapping\na b\n--^", "bad escape\na b\n--^"),
            ("failed:\nno stock\n^a$ is the pattern", "failed:\nno price\n^a$ is the pattern"),
            ("GET /api/v1/a failed", "GET /api/v2/a failed"),
        ];
        check(|text| message(text, &[]), &alike, &apart);
    }

    #[test]
    fn typed_text_is_folded_only_where_it_stands_by_itself() {
        let typed = ["order".to_owned(), "undefined".to_owned()];
        assert_eq!(path("/orders/order/order.pdf", &typed), "/orders/{order}/#.pdf");
        assert_eq!(message("no order: undefined border", &typed), "no #: undefined border");
    }

    #[test]
    fn a_files_build_hash_is_folded() {
        let alike = [
            ("/index-BxKqPzTe.js", "/index-C4x_9Lm2.js"),
            ("/main.3f2a1b9c0d4e5f607182.js", "/main.a81c00de55aa9f3b2c1d.js"),
        ];
        check(file, &alike, &[("/checkout.js", "/settings.js"), ("/Checkout.js", "/Settings.js")]);
    }

    #[test]
    fn only_a_word_that_chooses_the_page_is_kept_of_a_query() {
        assert_eq!(command("http://a/doku.php?id=start&do=edit&page=2#top", &[]), "do=edit");
        assert_eq!(command("/?controller=Orders&@action=list", &[]), "@action=list&controller=Orders");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_path_keeps_its_segments_whatever_they_hold(text in "[/avé订1{}.-]{0,20}") {
            prop_assert_eq!(path(&text, &["vé1".into()]).matches('/').count(), text.matches('/').count());
            prop_assert!(!message(&text, &[]).contains('\n') && file(&text).len() <= text.len());
        }
    }
}
