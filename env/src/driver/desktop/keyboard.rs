//! Finds the keys for characters and chords. A character that no key has is given a spare one.

use rustc_hash::FxHashMap;

use super::display::Display;
use crate::action::Chord;
use crate::error::Result;

/// The codes from here on are for media keys.
const FIRST_SPARE: u8 = 136;
const SHIFT: u32 = 0xffe1;
const MODIFIERS: [(u8, u32); 4] =
    [(Chord::ALT, 0xffe9), (Chord::CONTROL, 0xffe3), (Chord::META, 0xffeb), (Chord::SHIFT, SHIFT)];
const F1: u32 = 0xffbe;

pub(super) struct Keyboard {
    /// By symbol: the key's code, and whether it needs Shift.
    keys: FxHashMap<u32, (u8, bool)>,
    spare: Vec<u8>,
    /// How many characters have been given one.
    mapped: usize,
}

impl Keyboard {
    pub fn new(display: &Display) -> Result<Self> {
        let (mut keys, mut spare) = (FxHashMap::default(), Vec::new());
        for (code, [plain, shifted], is_modifier) in display.keys()? {
            if code >= FIRST_SPARE && !is_modifier {
                spare.push(code);
            } else {
                keys.entry(plain).or_insert((code, false));
                keys.entry(shifted).or_insert((code, true));
            }
        }
        Ok(Self { keys, spare, mapped: 0 })
    }

    /// How many characters can be typed before the app must have read them, since their keys may be given away.
    pub fn batch(&self) -> usize {
        (self.spare.len() / 2).max(1)
    }

    pub fn type_character(&mut self, display: &Display, character: char) -> Result<()> {
        self.strike(display, symbol_of(character), 0)
    }

    pub fn press(&mut self, display: &Display, Chord { modifiers, key }: &Chord) -> Result<()> {
        let symbol = match key.as_str() {
            "Backspace" => 0xff08,
            "Tab" => 0xff09,
            "Enter" => 0xff0d,
            "Escape" => 0xff1b,
            "Home" => 0xff50,
            "ArrowLeft" => 0xff51,
            "ArrowUp" => 0xff52,
            "ArrowRight" => 0xff53,
            "ArrowDown" => 0xff54,
            "PageUp" => 0xff55,
            "PageDown" => 0xff56,
            "End" => 0xff57,
            "Insert" => 0xff63,
            "Delete" => 0xffff,
            other => match other.strip_prefix('F').and_then(|number| number.parse::<u32>().ok()) {
                Some(number) => F1 + number - 1,
                None => symbol_of(other.chars().next().unwrap_or(' ')),
            },
        };
        self.strike(display, symbol, *modifiers)
    }

    fn strike(&mut self, display: &Display, symbol: u32, modifiers: u8) -> Result<()> {
        let (code, needs_shift) = self.key_of(display, symbol)?;
        let modifiers = modifiers | if needs_shift { Chord::SHIFT } else { 0 };
        let held = MODIFIERS.iter().filter(|(bit, _)| modifiers & bit != 0);
        let codes: Vec<_> =
            held.filter_map(|(_, symbol)| Some(self.keys.get(symbol)?.0)).chain([code]).collect();
        codes.iter().try_for_each(|code| display.key(*code, true))?;
        codes.iter().rev().try_for_each(|code| display.key(*code, false))
    }

    /// The key that was given away longest ago is taken again.
    fn key_of(&mut self, display: &Display, symbol: u32) -> Result<(u8, bool)> {
        let known = self.keys.get(&symbol).copied();
        let next = self.mapped % self.spare.len();
        let is_due = |code: &u8| self.spare.iter().cycle().skip(next).take(self.batch()).any(|it| it == code);
        if let Some(key) = known.filter(|(code, _)| !is_due(code)) {
            return Ok(key);
        }
        let code = self.spare[next];
        self.mapped += 1;
        self.keys.retain(|_, (other, _)| *other != code);
        self.keys.insert(symbol, (code, false));
        display.map_key(code, symbol).map(|()| (code, false))
    }
}

fn symbol_of(character: char) -> u32 {
    match character {
        '\n' => 0xff0d,
        ' '..='~' | '\u{a0}'..='\u{ff}' => character.into(),
        _ => 0x0100_0000 + u32::from(character),
    }
}
