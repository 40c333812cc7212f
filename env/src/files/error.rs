//! What is wrong with a value in a user's file, in words that a user knows.

use std::fmt;

use serde::de::{self, Expected, Unexpected};

use super::node::Node;
use crate::text::{printable, quote, shorten};

const QUOTED_LENGTH: usize = 60;

#[derive(Debug)]
pub(super) struct ValueError {
    cause: String,
    /// The keys that lead to it, such as `.login.steps[0]`.
    path: String,
    /// The number of the innermost node that it concerns.
    pub node: Option<usize>,
}

impl ValueError {
    pub fn at(self, node: &Node) -> Self {
        Self { node: self.node.or(Some(node.number)), ..self }
    }

    pub fn under(self, segment: fmt::Arguments<'_>) -> Self {
        Self { path: format!("{segment}{}", self.path), ..self }
    }
}

impl fmt::Display for ValueError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.strip_prefix('.').unwrap_or(&self.path) {
            "" => f.write_str(&self.cause),
            path => write!(f, "{}: {}", printable(path), self.cause),
        }
    }
}

impl std::error::Error for ValueError {}

impl de::Error for ValueError {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self { cause: cause.to_string(), path: String::new(), node: None }
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let expected = expected.to_string();
        // Text in place of a map may be a password, as in `http_auth: ann:secret`.
        if expected.starts_with("a map") || expected.starts_with("struct ") {
            let found = if found == Unexpected::Seq { "a list" } else { "plain text" };
            return Self::custom(format!("found {found} where `key: value` pairs belong"));
        }
        let found = match found {
            Unexpected::Str(text) => quote(&shorten(text, QUOTED_LENGTH)),
            Unexpected::Bool(value) => value.to_string(),
            Unexpected::Unsigned(number) => number.to_string(),
            Unexpected::Signed(number) => number.to_string(),
            Unexpected::Float(number) => format!("{number:?}"),
            Unexpected::Seq => "a list".into(),
            Unexpected::Map => "`key: value` pairs".into(),
            Unexpected::Unit => "nothing".into(),
            other => other.to_string(),
        };
        Self::custom(format!("expected {}, but found {found}", in_plain_words(&expected)))
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn invalid_length(length: usize, expected: &dyn Expected) -> Self {
        Self::custom(format!("expected {}, but found {length}", in_plain_words(&expected.to_string())))
    }

    fn unknown_variant(unknown: &str, known: &'static [&'static str]) -> Self {
        Self::custom(unknown_name("value", unknown, known))
    }

    fn unknown_field(unknown: &str, known: &'static [&'static str]) -> Self {
        Self::custom(unknown_name("key", unknown, known))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::custom(format!("`{key}` is missing"))
    }

    fn duplicate_field(key: &'static str) -> Self {
        Self::custom(format!("`{key}` is given twice"))
    }
}

/// Says that there is no such key or value, and names the nearest right one or else all of them.
pub fn unknown_name(noun: &str, unknown: &str, known: &[&str]) -> String {
    let likeness = |name: &str| strsim::jaro_winkler(&unknown.to_lowercase(), name);
    let advice = match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(nearest) > 0.75 => format!("did you mean `{nearest}`?"),
        _ => format!("the {noun}s are {}", known.join(", ")),
    };
    format!("unknown {noun} `{}`; {advice}", printable(unknown))
}

/// Serde names what it expects by Rust's types.
fn in_plain_words(expected: &str) -> String {
    let (least, kind) = expected.strip_prefix("a nonzero ").map_or((0, expected), |kind| (1, kind));
    match kind {
        "u8" => format!("a whole number from {least} to {}", u8::MAX),
        "u16" => format!("a whole number from {least} to {}", u16::MAX),
        "u32" => format!("a whole number from {least} to {}", u32::MAX),
        "u64" | "usize" => format!("a whole number of {least} or more"),
        "i32" | "i64" => "a whole number".into(),
        "f32" | "f64" => "a number".into(),
        "a boolean" => "true or false".into(),
        "a string" | "path string" | "field identifier" | "variant identifier" => "one text".into(),
        "a sequence" => "a list".into(),
        _ if kind.starts_with("enum ") => "one word".into(),
        _ => match kind.strip_prefix("an array of length ") {
            Some(length) => format!("a list of {length} values"),
            None => expected.to_owned(),
        },
    }
}
