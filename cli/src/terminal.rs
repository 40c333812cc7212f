//! Writes results to stdout and all else to stderr, with no panic when nobody is reading.

use std::io::{self, ErrorKind, Write};

use domgym_check::error::{Error, Result};
use domgym_check::paint::Paint;
use domgym_env::text::printable;
use indicatif::WeakProgressBar;
use parking_lot::Mutex;

static BAR: Mutex<Option<WeakProgressBar>> = Mutex::new(None);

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

/// Writes one line to stderr, above the progress bar if there is one.
pub fn status(line: &str) {
    // There is nowhere left to say that stderr is closed.
    let write = || drop(io::stderr().write_all(format!("{line}\n").as_bytes()));
    let bar = BAR.lock().as_ref().and_then(WeakProgressBar::upgrade);
    bar.map_or_else(write, |bar| bar.suspend(write));
}

/// Keeps later lines clear of `bar`.
pub fn set_bar(bar: WeakProgressBar) {
    *BAR.lock() = Some(bar);
}

pub fn warn(message: &str) {
    status(&format!("{} {}", Paint::stderr().caution("warning:"), printable(message)));
}

/// Writes `error: …` and `hint: …` to stderr.
pub fn error(error: &Error) {
    let paint = Paint::stderr();
    status(&format!("{} {}", paint.bad("error:"), printable(&error.message)));
    if let Some(hint) = &error.hint {
        status(&format!("{} {}", paint.strong("hint:"), printable(hint)));
    }
}
