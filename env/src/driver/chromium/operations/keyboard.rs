//! Typing and key presses. A [`Chord`]'s modifier bits are those of the DevTools protocol.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::input::DispatchKeyEventType::{KeyDown, KeyUp, RawKeyDown};
use chromiumoxide::cdp::browser_protocol::input::{DispatchKeyEventParams, InsertTextParams};
use chromiumoxide::keys::{KeyDefinition, USKEYBOARD_LAYOUT};
use serde_json::{Value, json};

use super::{Browser, Pending, Result, SentInput, await_input, call_on_control, unless_stale};
use crate::action::Chord;
use crate::config::Clock;

/// A quick typist's. On the real clock, which confirms findings, keys come no faster.
const BETWEEN_KEYS: Duration = Duration::from_millis(60);

/// Inserts all but the last character at once, and presses the key of that one. Pages that listen
/// for keys see the whole text, and are spared a render for each letter.
pub(crate) async fn fill(browser: &mut Browser, handle: u32, text: &str) -> Result<Option<SentInput>> {
    let focused = call_on_control(browser, handle, "focus", json!({"text": text})).await?;
    if focused["filled"] == true {
        return Ok(None);
    }
    if focused["isWidget"] == true {
        return press_in_widget(browser, handle).await.map(|()| None);
    }
    if let Some(interval) = browser.setup.config.key_interval.filter(|_| !text.is_empty()) {
        return type_slowly(browser, text, interval).await.map(|()| None);
    }
    let ends_in_key = focused["ignoresKeys"] != true && text.ends_with(|last: char| last.is_ascii_graphic());
    let (inserted, key) = text.split_at(text.len() - usize::from(ends_in_key));
    let mut events = Vec::new();
    if !inserted.is_empty() {
        events.push(browser.send_to_page(&InsertTextParams::new(inserted))?);
    }
    let presses_key = ends_in_key || text.is_empty();
    if presses_key {
        events.extend(press(browser, if ends_in_key { key } else { "Delete" }, 0, None)?);
    }
    Ok(Some(SentInput { commands: events, last_event: if presses_key { "keyup" } else { "beforeinput" } }))
}

async fn type_slowly(browser: &mut Browser, text: &str, interval: Duration) -> Result<()> {
    for letter in text.chars() {
        let events = match letter.is_ascii_graphic() || letter == ' ' {
            true => press(browser, &letter.to_string(), 0, None)?,
            false => vec![browser.send_to_page(&InsertTextParams::new(letter))?],
        };
        let due = tokio::time::Instant::now() + interval;
        await_input(browser, events).await?;
        browser.wait_until(due, |_| false).await?;
    }
    Ok(())
}

/// Presses the keys that the agent asks for, which watches the widget react. See `agent/widgets.js`.
async fn press_in_widget(browser: &mut Browser, handle: u32) -> Result<()> {
    // The last box of a code often submits it, and the page leaves.
    while let Some(Value::Array(keys)) =
        unless_stale(call_on_control(browser, handle, "nextKeys", json!({})).await)?
    {
        for key in keys.iter().filter_map(Value::as_str) {
            let events = press(browser, key, 0, None)?;
            await_input(browser, events).await?;
        }
    }
    Ok(())
}

pub(crate) async fn press_all(
    browser: &mut Browser,
    handle: Option<u32>,
    chords: &[Chord],
) -> Result<Option<SentInput>> {
    if let Some(handle) = handle {
        call_on_control(browser, handle, "focus", json!({})).await?;
    }
    for (index, chord) in chords.iter().enumerate() {
        if index > 0 && browser.setup.config.clock == Clock::Real {
            browser.wait_for(BETWEEN_KEYS, |_| false).await?;
        }
        let chord = if cfg!(target_os = "macos") { on_mac(chord) } else { chord.clone() };
        let command = mac_command(&chord).filter(|_| cfg!(target_os = "macos"));
        let events = press(browser, &chord.key, chord.modifiers, command)?;
        if chords.len() == 1 {
            return Ok(Some(SentInput { commands: events, last_event: "keyup" }));
        }
        await_input(browser, events).await?;
    }
    Ok(None)
}

fn press(browser: &mut Browser, key: &str, modifiers: u8, command: Option<String>) -> Result<Vec<Pending>> {
    let mut event = DispatchKeyEventParams::new(KeyUp);
    (event.key, event.modifiers) = (Some(key.to_owned()), Some(modifiers.into()));
    if let Some(definition) = definition_of(key) {
        event.code = Some(definition.code.to_owned());
        event.windows_virtual_key_code = Some(definition.key_code);
    }
    let text = text_of(key, modifiers);
    let kind = if text.is_some() { KeyDown } else { RawKeyDown };
    let (text, commands) = (text.map(str::to_owned), command.map(|command| vec![command]));
    let down = DispatchKeyEventParams { r#type: kind, text, commands, ..event.clone() };
    Ok(vec![browser.send_to_page(&down)?, browser.send_to_page(&event)?])
}

/// What a Mac's user presses for the same effect. Records always say `Control`, so that they replay anywhere.
fn on_mac(chord: &Chord) -> Chord {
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
fn mac_command(chord: &Chord) -> Option<String> {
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
fn definition_of(key: &str) -> Option<&'static KeyDefinition> {
    let definitions = USKEYBOARD_LAYOUT.iter().filter(|known| known.key == key);
    definitions.min_by_key(|known| known.code.starts_with("Numpad"))
}

/// What pressing `key` writes.
fn text_of(key: &str, modifiers: u8) -> Option<&str> {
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
