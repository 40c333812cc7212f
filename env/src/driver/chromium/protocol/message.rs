//! The protocol's messages: JSON, each ended by a zero byte.

use chromiumoxide::Method;
use chromiumoxide::types::MethodId;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

/// A reply if it has an id, and else an event.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Message {
    pub id: Option<u64>,
    pub result: Option<Box<RawValue>>,
    pub error: Value,
    pub method: String,
    pub params: Option<Box<RawValue>>,
    pub session_id: Option<String>,
}

/// A command of the protocol.
pub(crate) trait Command: Method + Serialize {}

impl<C: Method + Serialize> Command for C {}

/// Any command, as data that can be kept and compared.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(transparent)]
pub(crate) struct AnyCommand {
    #[serde(skip)]
    method: MethodId,
    pub(super) params: Value,
}

impl AnyCommand {
    pub fn of(command: &impl Command) -> Self {
        let params = serde_json::to_value(command).expect("commands are plain data");
        Self { method: command.identifier(), params }
    }
}

impl Method for AnyCommand {
    fn identifier(&self) -> MethodId {
        self.method.clone()
    }
}

pub(super) fn encode<C: Command>(bytes: &mut Vec<u8>, id: u64, session: Option<&str>, command: &C) {
    #[derive(Serialize)]
    struct Envelope<'a, C> {
        id: u64,
        method: &'a str,
        params: &'a C,
        #[serde(rename = "sessionId", skip_serializing_if = "Option::is_none")]
        session: Option<&'a str>,
    }
    let envelope = Envelope { id, method: &command.identifier(), params: command, session };
    serde_json::to_writer(&mut *bytes, &envelope).expect("commands are plain data");
    bytes.push(0);
}

pub(super) fn decode(bytes: &mut [u8]) -> serde_json::Result<Message> {
    replace_lone_surrogates(bytes);
    serde_json::from_str(&String::from_utf8_lossy(bytes))
}

/// Replaces each escaped half of a surrogate pair that stands alone, as when a page cuts an emoji in
/// two. JavaScript strings can hold one, and Rust's cannot.
pub(crate) fn replace_lone_surrogates(json: &mut [u8]) {
    let unit_at = |json: &[u8], index: usize| {
        let digits = json.get(index..index + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut index = 0;
    while let Some(offset) = json.get(index..).and_then(|rest| rest.iter().position(|byte| *byte == b'\\')) {
        index += offset;
        match unit_at(json, index) {
            Some(0xd800..=0xdbff) if matches!(unit_at(json, index + 6), Some(0xdc00..=0xdfff)) => index += 12,
            Some(0xd800..=0xdfff) => json[index + 2..index + 6].copy_from_slice(b"fffd"),
            _ => index += 2,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn any_javascript_string_is_read(
            units in prop::collection::vec(prop::sample::select(vec![0xd83du16, 0xde80, 0x5c, 0x75, 0x64, 0x38]), 0..12)
        ) {
            let escape = |unit: &u16| match unit {
                0x5c => "\\\\".to_owned(),
                0..0x80 => char::from(*unit as u8).to_string(),
                _ => format!("\\u{unit:04x}"),
            };
            let mut json = format!("\"{}\"", units.iter().map(escape).collect::<String>()).into_bytes();
            replace_lone_surrogates(&mut json);
            prop_assert_eq!(serde_json::from_slice::<String>(&json).unwrap(), String::from_utf16_lossy(&units));
        }
    }
}
