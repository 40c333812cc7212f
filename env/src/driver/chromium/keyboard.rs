//! What the browser must be told about a key. A [`Chord`]'s modifier bits are those of the DevTools protocol.

use chromiumoxide::keys::{KeyDefinition, USKEYBOARD_LAYOUT};

use crate::action::Chord;

/// What a Mac's user presses for the same effect. Records always say `Control`, so that they replay anywhere.
pub(super) fn on_mac(chord: &Chord) -> Chord {
    let (modifier, key) = match chord.key.as_str() {
        _ if chord.modifiers & Chord::CONTROL == 0 => return chord.clone(),
        "Home" => (Chord::META, "ArrowUp"),
        "End" => (Chord::META, "ArrowDown"),
        key @ ("ArrowLeft" | "ArrowRight" | "Backspace" | "Delete") => (Chord::ALT, key),
        " " | "Tab" => return chord.clone(),
        key => (Chord::META, key),
    };
    Chord { modifiers: chord.modifiers & !Chord::CONTROL | modifier, key: key.to_owned() }
}

/// The editing command for it. On a Mac the system, and not the browser, turns a shortcut into that.
pub(super) fn mac_command(chord: &Chord) -> Option<String> {
    let is_shifted = chord.modifiers & Chord::SHIFT != 0;
    let command = match (chord.modifiers & !Chord::SHIFT, chord.key.as_str()) {
        (Chord::META, "a") => "selectAll",
        (Chord::META, "c") => "copy",
        (Chord::META, "x") => "cut",
        (Chord::META, "v") => "paste",
        (Chord::META, "z") if is_shifted => "redo",
        (Chord::META, "z") => "undo",
        (Chord::META, "ArrowUp") => "moveToBeginningOfDocument",
        (Chord::META, "ArrowDown") => "moveToEndOfDocument",
        (Chord::ALT, "ArrowLeft") => "moveWordLeft",
        (Chord::ALT, "ArrowRight") => "moveWordRight",
        (Chord::ALT, "Backspace") => "deleteWordBackward",
        (Chord::ALT, "Delete") => "deleteWordForward",
        _ => return None,
    };
    let selects = is_shifted && command.starts_with("move");
    Some(format!("{command}{}", if selects { "AndModifySelection" } else { "" }))
}

/// The key of a US keyboard, on the main block unless the table has it on the number pad alone.
pub(super) fn definition_of(key: &str) -> Option<&'static KeyDefinition> {
    let definitions = USKEYBOARD_LAYOUT.iter().filter(|known| known.key == key);
    definitions.min_by_key(|known| known.code.starts_with("Numpad"))
}

/// What pressing `key` writes.
pub(super) fn text_of(key: &str, modifiers: u8) -> Option<&str> {
    let text = if key == "Enter" { Some("\r") } else { Some(key).filter(|key| key.len() == 1) };
    text.filter(|_| modifiers & !Chord::SHIFT == 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_of_a_chord_is_on_the_keyboard() {
        let named = Chord::NAMED_KEYS.into_iter().chain(["F1", "F12"]).map(String::from);
        for key in ('!'..='~').map(String::from).chain(named) {
            assert!(definition_of(&Chord::parse(&key).unwrap().key).is_some(), "{key}");
        }
        assert_eq!(["-", "*"].map(|key| definition_of(key).unwrap().code), ["Minus", "NumpadMultiply"]);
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
            let chord = on_mac(&Chord::parse(written).unwrap());
            assert_eq!((chord.to_string().as_str(), mac_command(&chord).as_deref()), (pressed, command));
        }
    }

    #[test]
    fn a_shortcut_writes_nothing() {
        let written = [("b", 0), ("B", Chord::SHIFT), ("b", 2), ("Enter", 0), ("Home", 0)];
        let expected = [Some("b"), Some("B"), None, Some("\r"), None];
        assert_eq!(written.map(|(key, modifiers)| text_of(key, modifiers)), expected);
    }
}
