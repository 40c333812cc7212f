//! Runs of keys and strokes of the pointer: what people do in an editor or on a drawing.
//!
//! No policy has these actions. They exist as records, whose `value` spells them out.

use std::fmt;

use chromiumoxide::keys::{KeyDefinition, USKEYBOARD_LAYOUT};

use crate::action::{Record, Target};
use crate::page::Page;
use crate::text::quote;

const KEYS: &str = "keys";
const STROKE: &str = "stroke";
/// The keys or points of one gesture.
const MOST_PARTS: usize = 100;
/// In the order of their bits in the DevTools protocol.
const MODIFIERS: [&str; 4] = ["Alt", "Control", "Meta", "Shift"];
const ALT: u8 = 1;
const CONTROL: u8 = 2;
const META: u8 = 4;
const SHIFT: u8 = 8;

/// The input that a `keys` or `stroke` record stands for.
#[derive(Debug, Clone, PartialEq)]
pub enum Gesture {
    /// Pressed one after another.
    Keys(Vec<Chord>),
    /// Points of the viewport. The button goes down at the first and up at the last.
    Stroke(Vec<[u16; 2]>),
}

/// A key, and the modifiers held with it. It is written as Playwright writes it: `Control+Shift+z`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Chord {
    pub(crate) modifiers: u8,
    pub(crate) key: &'static str,
}

impl Gesture {
    /// None if the record is of another verb, and the cause if its value cannot be read.
    pub fn of(record: &Record) -> Option<Result<Self, String>> {
        let value = record.value.as_deref().unwrap_or_default();
        match record.verb.as_str() {
            KEYS => Some(parts(value, "key", Chord::parse).map(Self::Keys)),
            STROKE => Some(parts(value, "point", parse_point).map(Self::Stroke)),
            _ => None,
        }
    }
}

impl Record {
    /// Presses `keys`, such as `Home Shift+End Control+b`, in control `index` of `page` or else wherever the
    /// focus is.
    pub fn keys(page: &Page, index: Option<usize>, keys: &str) -> Self {
        let place = index.map(|index| format!(" in {}", page.controls[index])).unwrap_or_default();
        let target = index.map(|index| Target::of(page, index));
        Self { target, value: Some(keys.to_owned()), ..Self::planned(KEYS, format!("press {keys}{place}")) }
    }

    /// Drags the pointer through these points of the viewport.
    pub fn stroke(points: &[[u16; 2]]) -> Self {
        let points: Vec<_> = points.iter().map(|[x, y]| format!("{x},{y}")).collect();
        let description = match points.as_slice() {
            [point] => format!("click at {point}"),
            _ => format!("drag the pointer from {}", points.join(" to ")),
        };
        Self { value: Some(points.join(" ")), ..Self::planned(STROKE, description) }
    }

    /// Whether it is a run of keys or a stroke.
    pub fn is_gesture(&self) -> bool {
        self.verb == KEYS || self.verb == STROKE
    }
}

impl Chord {
    pub(crate) fn plain(key: &'static str) -> Self {
        Self { modifiers: 0, key }
    }

    /// What a Mac's user presses for the same effect. Records always say `Control`, so that they replay anywhere.
    pub(crate) fn on_mac(self) -> Self {
        let (modifier, key) = match self.key {
            _ if self.modifiers & CONTROL == 0 => return self,
            "Home" => (META, "ArrowUp"),
            "End" => (META, "ArrowDown"),
            key @ ("ArrowLeft" | "ArrowRight" | "Backspace" | "Delete") => (ALT, key),
            " " | "Tab" => return self,
            key => (META, key),
        };
        Self { modifiers: self.modifiers & !CONTROL | modifier, key }
    }

    /// The editing command for it. On a Mac the system, and not the browser, turns a shortcut into that.
    pub(crate) fn mac_command(self) -> Option<String> {
        let is_shifted = self.modifiers & SHIFT != 0;
        let command = match (self.modifiers & !SHIFT, self.key) {
            (META, "a") => "selectAll",
            (META, "c") => "copy",
            (META, "x") => "cut",
            (META, "v") => "paste",
            (META, "z") if is_shifted => "redo",
            (META, "z") => "undo",
            (META, "ArrowUp") => "moveToBeginningOfDocument",
            (META, "ArrowDown") => "moveToEndOfDocument",
            (ALT, "ArrowLeft") => "moveWordLeft",
            (ALT, "ArrowRight") => "moveWordRight",
            (ALT, "Backspace") => "deleteWordBackward",
            (ALT, "Delete") => "deleteWordForward",
            _ => return None,
        };
        let selects = is_shifted && command.starts_with("move");
        Some(format!("{command}{}", if selects { "AndModifySelection" } else { "" }))
    }

    fn parse(written: &str) -> Option<Self> {
        let (mut rest, mut modifiers) = (written, 0);
        while let Some((name, after)) = rest.split_once('+').filter(|(_, after)| !after.is_empty()) {
            modifiers |= 1 << MODIFIERS.iter().position(|modifier| *modifier == name)?;
            rest = after;
        }
        Some(Self { modifiers, key: definition_of(if rest == "Space" { " " } else { rest })?.key })
    }
}

impl fmt::Display for Chord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let held = MODIFIERS.iter().enumerate().filter(|(bit, _)| self.modifiers & 1 << bit != 0);
        held.into_iter().try_for_each(|(_, name)| write!(f, "{name}+"))?;
        f.write_str(if self.key == " " { "Space" } else { self.key })
    }
}

/// The key of a US keyboard, on the main block unless the table has it on the number pad alone.
pub(crate) fn definition_of(key: &str) -> Option<&'static KeyDefinition> {
    let definitions = USKEYBOARD_LAYOUT.iter().filter(|known| known.key == key);
    definitions.min_by_key(|known| known.code.starts_with("Numpad"))
}

/// What pressing `key` writes.
pub(crate) fn text_of(key: &str, modifiers: u8) -> Option<&str> {
    let text = if key == "Enter" { Some("\r") } else { Some(key).filter(|key| key.len() == 1) };
    text.filter(|_| modifiers & !SHIFT == 0)
}

fn parts<T>(value: &str, what: &str, parse: fn(&str) -> Option<T>) -> Result<Vec<T>, String> {
    if !(1..=MOST_PARTS).contains(&value.split_whitespace().count()) {
        return Err(format!("the record must have from 1 to {MOST_PARTS} {what}s"));
    }
    let read = |part| parse(part).ok_or_else(|| format!("{} is no {what}", quote(part)));
    value.split_whitespace().map(read).collect()
}

fn parse_point(written: &str) -> Option<[u16; 2]> {
    let (x, y) = written.split_once(',')?;
    Some([x.parse().ok()?, y.parse().ok()?])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(value: &str) -> Result<Gesture, String> {
        Gesture::of(&Record::keys(&Page::default(), None, value)).unwrap()
    }

    #[test]
    fn keys_read_back_as_they_were_written() {
        let written = "a ( + Space Control++ Control+Shift+z Alt+ArrowUp";
        let Ok(Gesture::Keys(chords)) = keys(written) else { panic!("no keys") };
        assert_eq!(chords.iter().map(Chord::to_string).collect::<Vec<_>>().join(" "), written);
        assert_eq!(chords[5], Chord { modifiers: 10, key: "z" });
    }

    #[test]
    fn every_printable_key_can_be_pressed() {
        assert!(('!'..='~').all(|key| keys(&key.to_string()).is_ok()));
        assert_eq!(["-", "*"].map(|key| definition_of(key).unwrap().code), ["Minus", "NumpadMultiply"]);
    }

    #[test]
    fn a_stroke_reads_back_as_its_points() {
        let points = vec![[3, 4], [500, 0]];
        assert_eq!(Gesture::of(&Record::stroke(&points)), Some(Ok(Gesture::Stroke(points))));
        assert_eq!(Gesture::of(&Record::wait()), None);
    }

    #[test]
    fn a_wrong_value_is_named() {
        assert_eq!(keys("a Hyper+b"), Err(r#""Hyper+b" is no key"#.into()));
        assert_eq!(keys("Retrun"), Err(r#""Retrun" is no key"#.into()));
        assert_eq!(keys(" "), Err("the record must have from 1 to 100 keys".into()));
        let stroke = Record { value: Some("1,2 3,-4".into()), ..Record::stroke(&[]) };
        assert_eq!(Gesture::of(&stroke), Some(Err(r#""3,-4" is no point"#.into())));
    }

    #[test]
    fn a_mac_has_shortcuts_of_its_own() {
        for (written, pressed, command) in [
            ("Control+a", "Meta+a", Some("selectAll")),
            ("Control+Shift+z", "Meta+Shift+z", Some("redo")),
            ("Control+k", "Meta+k", None),
            ("Control+End", "Meta+ArrowDown", Some("moveToEndOfDocument")),
            ("Control+Shift+ArrowRight", "Alt+Shift+ArrowRight", Some("moveWordRightAndModifySelection")),
            ("Control+Space", "Control+Space", None),
            ("Shift+End", "Shift+End", None),
        ] {
            let chord = Chord::parse(written).unwrap().on_mac();
            assert_eq!((chord.to_string().as_str(), chord.mac_command().as_deref()), (pressed, command));
        }
    }

    #[test]
    fn a_shortcut_writes_nothing() {
        let written = [("b", 0), ("B", SHIFT), ("b", 2), ("Enter", 0), ("Home", 0)];
        let expected = [Some("b"), Some("B"), None, Some("\r"), None];
        assert_eq!(written.map(|(key, modifiers)| text_of(key, modifiers)), expected);
    }
}
