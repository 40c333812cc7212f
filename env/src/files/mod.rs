//! Reads the YAML files that users write.

mod error;
mod node;
mod reader;
mod short;

use std::io::Read;
use std::path::Path;

use regex::regex;
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use self::error::unknown_name;
use self::node::Node;
pub use self::short::{Scalar, Short};
use crate::error::{Error, Result};

const MAX_BYTES: u64 = 16 << 20;

/// Reads a YAML or JSON file in UTF-8, or in UTF-16 with a byte order mark.
///
/// Text is taken as it is written, numbers may stand in quotes, one value may stand for a list, and `<<` merges
/// maps. An error names the file and the line, and for an unknown key the nearest right one.
pub fn read_yaml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse_yaml(&read_text(path)?).map_err(|cause| Error::InvalidFile { path: path.to_owned(), cause })
}

/// Reads a saved browser state. An error quotes nothing from it, since its values are secrets.
pub fn read_storage_state(path: &Path) -> Result<crate::network::StorageState> {
    let invalid = |cause: &str| {
        let cause =
            format!("{cause}, so it is not a storageState file as Playwright and `domgym login` write them");
        Error::InvalidFile { path: path.to_owned(), cause }
    };
    let json = serde_json::from_str(&read_text(path)?)
        .map_err(|error| invalid(&format!("line {}: not valid JSON", error.line())))?;
    from_json(&json).map_err(|cause| invalid(cause.split(", but found").next().unwrap_or_default()))
}

/// Reads a text file in UTF-8, or in UTF-16 with a byte order mark.
pub fn read_text(path: &Path) -> Result<String> {
    decode(&read_bytes(path)?).map_err(|cause| Error::InvalidFile { path: path.to_owned(), cause })
}

/// Reads a file of at most 16 MB.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let invalid = |cause: String| Error::InvalidFile { path: path.to_owned(), cause };
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| invalid(format!("cannot be read: {error}")))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(invalid(format!("is larger than the limit of {} MB", MAX_BYTES >> 20)));
    }
    Ok(bytes)
}

/// Parses YAML or JSON text, with the messages of [`read_yaml`].
pub fn parse_yaml<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    // A no-break space in a line's indentation, after its key, or between the items of `[ ]` or `{ }`. Copying
    // from a web page brings them, and YAML would silently read one as a part of the key or the value.
    let stray_space = regex!(r#"(?m)^[ -]*(?:[^:#"'\n]*: *)?(?:[\[{](?:[^"'\n]*[:,])? *)?\u{a0}"#);
    if let Some(found) = stray_space.find(text) {
        let line = text[..found.end()].lines().count();
        return Err(format!(
            "line {line}: a no-break space (U+00A0) stands where YAML needs an ordinary space"
        ));
    }
    let mut root = match Node::of_yaml(text) {
        Ok(root) => root,
        // JSON escapes an emoji as two halves, which YAML refuses.
        Err(error) => {
            return read_json(serde_json::from_str(text).map_err(|_| syntax_error(text, &error))?);
        }
    };
    reader::read(&root).map_err(|error| match error.node.and_then(|node| root.line_of(node, text)) {
        Some(line) => format!("line {line}: {error}"),
        None => error.to_string(),
    })
}

/// Reads arguments that came as JSON by the rules of [`read_yaml`].
pub fn from_json<T: DeserializeOwned>(value: &serde_json::Value) -> Result<T, String> {
    read_json(Node::deserialize(value).map_err(|error| error.to_string())?)
}

fn read_json<T: DeserializeOwned>(root: Node) -> Result<T, String> {
    reader::read(&root).map_err(|error| error.to_string())
}

fn syntax_error(text: &str, error: &serde_norway::Error) -> String {
    let is_refused = |c: char| c.is_ascii_control() && !matches!(c, '\t' | '\n' | '\r');
    if let Some((at, found)) = text.char_indices().find(|(_, c)| is_refused(*c)) {
        let (line, code) = (text[..=at].lines().count(), found as u32);
        return format!(
            "line {line}: holds the control character U+{code:04X}; save the file as plain UTF-8"
        );
    }
    let message = error.to_string();
    let Some(location) = error.location() else { return message };
    let position = format!(" at line {} column {}", location.line(), location.column());
    let line = text.lines().nth(location.line().saturating_sub(1)).unwrap_or_default();
    let cause = if line.trim_start_matches(' ').starts_with('\t') {
        "indented with a tab, where YAML takes only spaces".to_owned()
    } else if line.starts_with("```") {
        "a Markdown code fence is not YAML; delete the line".to_owned()
    } else if line.contains("${") && message.starts_with("did not find expected") {
        "inside { } or [ ], a value that holds ${…} must stand in quotes".to_owned()
    } else {
        message.replacen(&position, "", 1)
    };
    format!("line {}: {cause}", location.line())
}

fn decode(bytes: &[u8]) -> Result<String, String> {
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
    // UTF-16 without its mark would pass for UTF-8 that is full of zero bytes.
    if malformed || text.contains('\0') {
        let line = text.split(['\u{fffd}', '\0']).next().unwrap_or_default().matches('\n').count() + 1;
        return Err(format!("line {line}: not valid {}; save the file as UTF-8", encoding.name()));
    }
    Ok(text.into_owned())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::Config;

    fn read(bytes: &[u8]) -> Result<Config, String> {
        parse_yaml(&decode(bytes)?)
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let text = "url: http://localhost/购物车\nmax_steps: 7\n";
        let expected = Config { max_steps: 7, ..Config::new("http://localhost/购物车") };
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
        let saved: [Vec<u8>; 4] = [
            text.into(),
            marked.clone().into(),
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
        ];
        for bytes in saved {
            assert_eq!(read(&bytes), Ok(expected.clone()));
        }
    }

    #[test]
    fn a_file_that_cannot_be_read_as_meant_is_refused() {
        for (text, line, cause) in [
            ("url: x\ndata:\n\u{a0}\u{a0}name: [Ann]", 3, "no-break space"),
            ("url:\u{a0}x", 1, "no-break space"),
            ("url: x\r\navoid:\r\n  -\u{a0}Export", 3, "no-break space"),
            ("url: x\ndata:\n  first name: \u{a0}Ann", 3, "no-break space"),
            ("url: x\ndata: {a: b,\u{a0}c: d}", 2, "no-break space"),
            ("```yaml\nurl: x\n```", 1, "code fence"),
            ("url: x\nmax_steps: 7\n\u{1a}", 3, "U+001A"),
            ("u\0r\0l\0:\0 \0x\0", 1, "save the file as UTF-8"),
        ] {
            let error = read(text.as_bytes()).unwrap_err();
            assert!(
                error.starts_with(&format!("line {line}: ")) && error.contains(cause),
                "{text:?}: {error}"
            );
        }
        let inside = read("url: x\navoid:\n  - 5\u{a0}€\n  - 'Total:\u{a0}5'".as_bytes());
        assert_eq!(inside.unwrap().avoid, ["5\u{a0}€", "Total:\u{a0}5"]);
    }

    #[test]
    fn mistakes_name_their_line_and_cause() {
        let error = |bytes: &[u8]| read(bytes).unwrap_err();
        assert_eq!(
            error(b"url: x\nmax_step: 7"),
            "line 2: unknown key `max_step`; did you mean `max_steps`?"
        );
        assert_eq!(
            error(b"http_auth: ann:secret"),
            "line 1: http_auth: found plain text where `key: value` pairs belong"
        );
        assert_eq!(error(b"url: x\n# caf\xe9\n"), "line 2: not valid UTF-8; save the file as UTF-8");
        assert_eq!(error(b"reward:\n\ttask: 1"), "line 2: indented with a tab, where YAML takes only spaces");
    }

    #[test]
    fn what_people_type_means_the_same() {
        let typed = "x-base: &base {slots: '9', max_steps: 1}\n<<: *base\nmax_steps: 7.0\navoid: Export\n\
                     read_only: 'True'\ninvariants: {never: 500}\ndata: {v: 1.10, 2: [true, +49, 0x1F, 1e3]}";
        let strict = r#"{"slots": 9, "max_steps": 7, "avoid": ["Export"], "read_only": true,
            "invariants": [{"never": "500"}], "data": {"v": ["1.10"], "2": ["true", "+49", "0x1F", "1e3"]}}"#;
        assert_eq!(read(typed.as_bytes()), Ok(serde_json::from_str(strict).unwrap()));
        let keywords = from_json::<Config>(&serde_json::json!({"slots": "9", "allow": "a:1"})).unwrap();
        assert_eq!((keywords.slots, keywords.allow), (9, vec!["a:1".to_owned()]));
        assert_eq!(read(br#"{"url": "\ud83d\ude00"}"#), Ok(Config::new("😀")));
    }

    #[test]
    fn a_short_value_keeps_its_spelling() {
        let scalar = |text: &str, is_number| Short::<Config>::Scalar(Scalar { text: text.into(), is_number });
        let expected = vec![scalar("1.10", true), scalar("1.10", false), scalar("True", false)];
        assert_eq!(parse_yaml("[1.10, '1.10', True]"), Ok(expected));
    }

    #[test]
    fn a_wrong_value_is_told_in_plain_words() {
        for (text, message) in [
            ("slots: many", "slots: expected a whole number of 0 or more, but found \"many\""),
            ("headed: 2", "headed: expected true or false, but found \"2\""),
            ("viewport: [1, 2, 3]", "viewport: expected a list of 2 values, but found 3"),
            ("allow: [a, [b]]", "allow[1]: expected one text, but found a list"),
            ("login: {steps: {type: {into: a}}}", "login.steps: `type` needs either `text` or `totp`"),
            ("<<: 1", "`<<` takes a map, or a list of maps"),
            ("locale: !de", "locale: a value that begins with ! must stand in quotes"),
        ] {
            assert_eq!(read(format!("url: x\n{text}").as_bytes()), Err(format!("line 2: {message}")));
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_plain_scalar_is_read_as_written(text in "[+-]?[0-9][0-9a-fxo._]{0,24}|[tT]rue|NO|\\.inf") {
            let config = read(format!("<<: {{avoid: {text}}}").as_bytes()).unwrap();
            prop_assert_eq!(config.avoid, [text]);
        }

        #[test]
        fn any_bytes_give_a_value_or_a_message(bytes in prop::collection::vec(any::<u8>(), 0..64)) {
            prop_assert!(read(&bytes).err().is_none_or(|message| !message.is_empty()));
        }
    }
}
