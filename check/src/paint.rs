//! Colour for text that goes to a terminal.

use std::fmt::Display;
use std::io::{self, IsTerminal};

use clap::builder::styling::{AnsiColor, Style};

/// Styles text for one stream, or leaves it plain, which is the default.
#[derive(Debug, Clone, Copy, Default)]
pub struct Paint {
    colour: bool,
}

impl Paint {
    pub fn stdout() -> Self {
        Self::of(&io::stdout())
    }

    pub fn stderr() -> Self {
        Self::of(&io::stderr())
    }

    pub fn strong(self, text: impl Display) -> String {
        self.apply(Style::new().bold(), text)
    }

    pub fn faint(self, text: impl Display) -> String {
        self.apply(Style::new().dimmed(), text)
    }

    pub fn good(self, text: impl Display) -> String {
        self.apply(AnsiColor::Green.on_default().bold(), text)
    }

    pub fn caution(self, text: impl Display) -> String {
        self.apply(AnsiColor::Yellow.on_default().bold(), text)
    }

    pub fn bad(self, text: impl Display) -> String {
        self.apply(AnsiColor::Red.on_default().bold(), text)
    }

    fn of(stream: &impl IsTerminal) -> Self {
        let declined = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        let dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        Self { colour: stream.is_terminal() && !declined && !dumb }
    }

    fn apply(self, style: Style, text: impl Display) -> String {
        if self.colour { format!("{style}{text}{style:#}") } else { text.to_string() }
    }
}
