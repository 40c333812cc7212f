//! Tracebacks and failed assertions in what a program writes to stdout and stderr.

use regex::regex;

use crate::driver::ErrorLog;
use crate::page::{EvidenceSource, Signal, SignalKind};
use crate::text::shorten;

const MESSAGE_LENGTH: usize = 300;
const MOST_SIGNALS: usize = 10;
const EVIDENCE_LINES: usize = 30;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Failure {
    pub message: String,
    /// Innermost call first, each as `function (file:line:0)`.
    pub stack: Vec<String>,
    place: String,
    /// False for a check after which a library goes on.
    pub is_fatal: bool,
}

/// If the program has died of them, the crash is the finding.
pub(super) fn check(log: &ErrorLog) -> Vec<Signal> {
    let mut has_gone_on = false;
    let signal = |Failure { message, stack, place, is_fatal }| {
        // GTK 3 trips over its own objects for tabs and cells, which it makes only for readers of the tree.
        // GDK's checks are about the display, which is ours.
        let of_reading =
            regex!(r"(?i)^(atk|gdk|gtk_(notebook|tree|cell|icon_view|list_store))_|at-?spi|accessib|a11y");
        let is_ours = of_reading.is_match(&format!("{message} {place}"));
        // At the start, it may only miss a service that the sandbox lacks.
        let is_doubtful = log.is_start || is_ours;
        // A library that goes on with a bad value fails check after check, for one bug.
        let follows = !is_doubtful && !is_fatal && std::mem::replace(&mut has_gone_on, true);
        let kind = if is_doubtful || follows { SignalKind::ConsoleError } else { SignalKind::Exception };
        Signal { stack, ..Signal::new(kind, message, &log.url, place) }
            .backed_by(EvidenceSource::Log, last_lines(log))
    };
    let failures = failures(&log.output).into_iter().filter(|_| log.tab_failure.is_none());
    failures.take(MOST_SIGNALS).map(signal).collect()
}

pub(super) fn last_lines(log: &ErrorLog) -> String {
    let lines: Vec<_> = log.output.trim().lines().map(|line| shorten(line, MESSAGE_LENGTH)).collect();
    lines[lines.len().saturating_sub(EVIDENCE_LINES)..].join("\n")
}

pub(super) fn failures(output: &str) -> Vec<Failure> {
    let lines: Vec<_> = output.lines().map(str::trim_end).collect();
    let mut found: Vec<Failure> = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let rest = &lines[index + 1..];
        // Python has printed the cause first, and the exception that was not caught follows.
        if regex!("^(During handling of the above|The above exception was the direct cause)").is_match(line) {
            found.pop();
        }
        let failure = python(line, rest)
            .or_else(|| panic(line, rest))
            .or_else(|| thrown(line, rest))
            .or_else(|| assertion(line));
        let failure = failure.map(|it| Failure { message: shorten(it.message.trim(), MESSAGE_LENGTH), ..it });
        found.extend(failure.filter(|it| !found.contains(it)));
    }
    found
}

fn python(line: &str, rest: &[&str]) -> Option<Failure> {
    line.ends_with("Traceback (most recent call last):").then_some(())?;
    let end = rest.iter().position(|line| !line.starts_with(' '))?;
    let frames = rest[..end]
        .iter()
        .rev()
        .filter_map(|line| regex!(r#"^  File "(.*)", line (\d+), in (.*)"#).captures(line));
    Some(with_stack(
        rest[end],
        frames.map(|it| format!("{} ({}:{}:0)", &it[3], file_name(&it[1]), &it[2])).collect(),
    ))
}

/// Rust's.
fn panic(line: &str, rest: &[&str]) -> Option<Failure> {
    let place = regex!(r"^thread '.*'( \(\d+\))? panicked at (.*):$").captures(line)?[2].to_owned();
    Some(Failure { message: format!("panic: {}", rest.first()?), stack: Vec::new(), place, is_fatal: true })
}

/// JavaScript's and Java's, whose frames follow the message.
fn thrown(line: &str, rest: &[&str]) -> Option<Failure> {
    let message =
        regex!(r"[\w.]*(Error|Exception)(: .*)?$").find(line).filter(|_| !line.starts_with("Caused by"))?;
    let frame = regex!(r"^\s+at (?:(.*?) ?\()?([^()]*?):(\d+)(?::(\d+))?\)?$");
    let frames = rest
        .iter()
        .take_while(|line| line.trim_start().starts_with("at "))
        .filter_map(|line| frame.captures(line));
    let text =
        |found: &regex::Captures, group, absent| found.get(group).map_or(absent, |it| it.as_str()).to_owned();
    let stack: Vec<_> = frames
        .map(|it| format!("{} ({}:{}:{})", text(&it, 1, ""), file_name(&it[2]), &it[3], text(&it, 4, "0")))
        .collect();
    (!stack.is_empty()).then(|| with_stack(message.as_str(), stack))
}

fn assertion(line: &str) -> Option<Failure> {
    let patterns = [
        // GLib's g_return_if_fail, after a process id and a time.
        regex!(r"CRITICAL \*\*: (?:[\d:.]+: )?(?<message>.*assertion .* failed)(?<file>)(?<line>)"),
        // GLib's g_assert.
        regex!(
            r"^(?:[\w-]+:)?ERROR:(?<file>[^:]+):(?<line>\d+):(?<message>.*(?:assertion failed|should not be reached).*)"
        ),
        // C's assert.
        regex!(r"^[^:]+: (?<file>[^:]+):(?<line>\d+): (?<message>.*Assertion .* failed)"),
        // Qt's Q_ASSERT.
        regex!(r"^(?<message>ASSERT(?: failure in |: ).*?),? (?:in )?file (?<file>.*), line (?<line>\d+)"),
        // C++, for an exception that nothing caught.
        regex!(r"^terminate called after (?<message>throwing an instance of .*)(?<file>)(?<line>)"),
    ];
    let found = patterns.iter().find_map(|pattern| pattern.captures(line))?;
    let place = if found["file"].is_empty() {
        String::new()
    } else {
        format!("{}:{}:0", file_name(&found["file"]), &found["line"])
    };
    Some(Failure {
        message: found["message"].to_owned(),
        stack: Vec::new(),
        place,
        is_fatal: !line.contains("CRITICAL **"),
    })
}

fn with_stack(message: &str, stack: Vec<String>) -> Failure {
    let place = stack
        .first()
        .and_then(|frame| frame.rsplit_once(" (")?.1.strip_suffix(')'))
        .unwrap_or_default()
        .to_owned();
    Failure { message: message.to_owned(), stack, place, is_fatal: true }
}

/// The folders differ from one machine to the next.
fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PYTHON: &str = "Traceback (most recent call last):\n  File \"/a/main.py\", line 3, in run\n    save()\n  \
                          File \"/a/store.py\", line 9, in save\n    1 / 0\nZeroDivisionError: division by zero\n";

    fn read(output: &str) -> Vec<String> {
        failures(output).iter().map(|it| format!("{} @ {}", it.message, it.place)).collect()
    }

    #[test]
    fn each_languages_failure_has_its_message_and_place() {
        for (output, expected) in [
            (PYTHON, "ZeroDivisionError: division by zero @ store.py:9:0"),
            ("thread 'main' panicked at src/a.rs:4:5:\nno rows\n", "panic: no rows @ src/a.rs:4:5"),
            ("TypeError: x is null\n    at save (/a/main.js:7:2)\n", "TypeError: x is null @ main.js:7:2"),
            (
                "Exception in thread \"ui\" java.lang.NullPointerException\n\tat a.B.save(B.java:12)\n",
                "java.lang.NullPointerException @ B.java:12:0",
            ),
            (
                "(edit:31): Gtk-CRITICAL **: 09:00:00.250: gtk_widget_show: assertion 'w != NULL' failed",
                "gtk_widget_show: assertion 'w != NULL' failed @ ",
            ),
            ("ERROR:../a.c:8:save: assertion failed: (n > 0)", "save: assertion failed: (n > 0) @ a.c:8:0"),
            ("edit: a.c:8: save: Assertion `n > 0' failed.", "save: Assertion `n > 0' failed @ a.c:8:0"),
            ("ASSERT: \"n > 0\" in file /a/b.cpp, line 8", "ASSERT: \"n > 0\" @ b.cpp:8:0"),
        ] {
            assert_eq!(read(output), [expected]);
        }
    }

    #[test]
    fn warnings_are_nothing_and_a_chain_of_exceptions_is_its_last() {
        assert!(
            read(
                "Gtk-WARNING **: no icon\nError: none\nassertion count: 3\nTraceback (most recent call last):"
            )
            .is_empty()
        );
        let chain = format!(
            "{PYTHON}\nDuring handling of the above exception, another:\n\n{}",
            PYTHON.replace("Zero", "No")
        );
        assert_eq!(read(&chain), ["NoDivisionError: division by zero @ store.py:9:0"]);
    }

    #[test]
    fn checks_that_fail_in_a_row_are_one_finding() {
        let output =
            "Gtk-CRITICAL **: a: assertion 'x' failed\nGtk-CRITICAL **: b: assertion 'y' failed".into();
        let kinds: Vec<_> =
            check(&ErrorLog { output, ..ErrorLog::default() }).iter().map(|it| it.kind).collect();
        assert_eq!(kinds, [SignalKind::Exception, SignalKind::ConsoleError]);
    }

    #[test]
    fn a_failure_at_the_start_or_of_accessibility_is_only_a_suspicion() {
        let kind = |output: &str, is_start| {
            check(&ErrorLog { output: output.into(), is_start, ..ErrorLog::default() })[0].kind
        };
        assert_eq!(
            [kind(PYTHON, false), kind(PYTHON, true)],
            [SignalKind::Exception, SignalKind::ConsoleError]
        );
        assert_eq!(
            kind("Atk-CRITICAL **: atk_text_get: assertion 'a' failed", false),
            SignalKind::ConsoleError
        );
    }
}
