//! A key and its modifiers, written as Playwright writes them: `Control+Shift+z`.

use std::fmt;

use serde::{Deserialize, Serialize};

const MODIFIERS: [&str; 4] = ["Alt", "Control", "Meta", "Shift"];

/// A key, and the modifiers that are held with it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chord {
    /// A sum of [`ALT`](Self::ALT) and its like.
    pub(crate) modifiers: u8,
    /// Its `KeyboardEvent.key`.
    pub(crate) key: String,
}

impl Chord {
    pub(crate) const ALT: u8 = 1;
    pub(crate) const CONTROL: u8 = 2;
    pub(crate) const META: u8 = 4;
    pub(crate) const SHIFT: u8 = 8;

    /// The keys that have names, besides `F1` to `F12`. Any other key is a printable ASCII character.
    pub const NAMED_KEYS: [&str; 15] = [
        "Enter",
        "Escape",
        "Tab",
        "Backspace",
        "Delete",
        "Space",
        "ArrowDown",
        "ArrowUp",
        "ArrowLeft",
        "ArrowRight",
        "Home",
        "End",
        "PageDown",
        "PageUp",
        "Insert",
    ];

    /// Reads one such as `a`, `Space` or `Control+Shift+z`.
    pub fn parse(text: &str) -> Option<Self> {
        let (mut key, mut modifiers) = (text, 0);
        while let Some((name, rest)) = key.split_once('+').filter(|(_, rest)| !rest.is_empty()) {
            modifiers |= 1 << MODIFIERS.iter().position(|modifier| *modifier == name)?;
            key = rest;
        }
        let is_known = Self::NAMED_KEYS.contains(&key)
            || matches!(key.as_bytes(), [b'!'..=b'~'] | [b'F', b'1'..=b'9'] | [b'F', b'1', b'0'..=b'2']);
        is_known.then(|| Self { modifiers, key: if key == "Space" { " " } else { key }.to_owned() })
    }

    pub(crate) fn plain(key: &str) -> Self {
        Self { modifiers: 0, key: key.to_owned() }
    }
}

impl fmt::Display for Chord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut held = MODIFIERS.iter().enumerate().filter(|(bit, _)| self.modifiers & 1 << bit != 0);
        held.try_for_each(|(_, name)| write!(f, "{name}+"))?;
        f.write_str(if self.key == " " { "Space" } else { &self.key })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_read_back_as_they_were_written() {
        let printable = ('!'..='~').map(String::from);
        let others = "Space F1 F12 Control++ Control+Shift+z Alt+ArrowUp".split(' ').map(String::from);
        for text in printable.chain(others) {
            assert_eq!(Chord::parse(&text).unwrap().to_string(), text);
        }
        assert_eq!(Chord::parse("Control+Shift+z").unwrap().modifiers, Chord::CONTROL | Chord::SHIFT);
        assert_eq!(["", "F13", "Hyper+b", "Control+", "é"].map(Chord::parse), [const { None }; 5]);
    }
}
