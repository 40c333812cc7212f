//! Writing to stdout and stderr: colour where it shows, and no panic when nobody is reading.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};

use clap::builder::styling::{AnsiColor, Style};
use domgym_env::text::printable;

use crate::error::{Error, Result};

/// Writes a command's result to stdout. A reader that has gone, as `head` does, is no error.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    // The host process is Python, which does not flush Rust's buffer when it exits.
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::could_not_run(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes one line to stderr.
pub fn tell(line: &str) {
    // There is nowhere left to say that stderr is closed.
    let _ = writeln!(io::stderr(), "{line}");
}

/// Writes `warning: …` to stderr.
pub fn warn(message: &str) {
    tell(&format!("{} {}", Paint::stderr().caution("warning:"), printable(message)));
}

/// Writes `error: …` and `hint: …` to stderr.
pub fn complain(error: &Error) {
    let paint = Paint::stderr();
    tell(&format!("{} {}", paint.bad("error:"), printable(&error.message)));
    if let Some(hint) = &error.hint {
        tell(&format!("{} {}", paint.strong("hint:"), printable(hint)));
    }
}

/// `1 step`, `2 steps`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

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
