//! One report from a server, as `docs/reference/coverage.md` defines it, and what reports add up to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::sources::SourceFiles;
use crate::page::{Coverage, FileLines, ServerException, Traceback};
use crate::text::{hash, printable, shorten};

const VERSION: u32 = 1;
/// In one step.
const MOST_TRACEBACKS: usize = 100;
const MOST_FRAMES: usize = 40;
const MOST_PROBLEMS: usize = 5;
const LONGEST_TEXT: usize = 2000;

#[derive(Debug, Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Report {
    version: u32,
    reporter: Option<String>,
    problem: Option<String>,
    files: BTreeMap<String, File>,
    exceptions: Vec<Exception>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct File {
    ran: Vec<u32>,
    lines: Vec<u32>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Exception {
    #[serde(rename = "type")]
    class: String,
    message: String,
    frames: Vec<Frame>,
    request: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Frame {
    file: String,
    line: u32,
    function: String,
}

/// What has been reported, and not yet taken by a step.
#[derive(Debug, Default)]
pub(super) struct Received {
    pub coverage: Coverage,
    pub tracebacks: Vec<Traceback>,
    pub problems: BTreeSet<String>,
    reporters: BTreeSet<String>,
    has_had_lines: bool,
    /// What each reported path is called, if it is in `app.source`.
    names: FxHashMap<String, Option<String>>,
}

impl Received {
    pub fn add(&mut self, json: &[u8], sources: &SourceFiles) {
        let report = match parse(json) {
            Ok(report) => report,
            Err(cause) => {
                return self.add_problem(&format!("a report of the server cannot be read: {cause}"));
            }
        };
        let reporter = shorten(report.reporter.as_deref().unwrap_or("the server"), 60);
        if let Some(problem) = &report.problem {
            self.add_problem(&format!("{reporter} cannot be measured: {problem}"));
        }
        self.reporters.insert(reporter);
        for (path, File { ran, lines }) in report.files {
            if let Some(name) = self.name(&path, sources) {
                let lines =
                    FileLines { ran: ran.into_iter().collect(), runnable: lines.into_iter().collect() };
                self.coverage.add_file(&name, &lines);
                self.has_had_lines = true;
            }
        }
        for exception in report.exceptions.into_iter().take(MOST_TRACEBACKS - self.tracebacks.len()) {
            let traceback = self.traceback(exception, sources);
            self.tracebacks.push(traceback);
        }
    }

    pub fn add_problem(&mut self, problem: &str) {
        if self.problems.len() < MOST_PROBLEMS {
            self.problems.insert(printable(&shorten(problem, 300)));
        }
    }

    /// Why no line has been reported, if none has.
    pub fn why_unmeasured(&self) -> Option<String> {
        if self.has_had_lines {
            return None;
        }
        Some(if !self.problems.is_empty() {
            self.problems.iter().join("; ")
        } else if self.reporters.is_empty() {
            "no process of app.start has reported. domgym measures Python, Node.js and PHP, if the command \
             passes its environment on, and adds to PYTHONPATH, NODE_OPTIONS or PHP_INI_SCAN_DIR instead of \
             replacing them"
                .into()
        } else {
            let reporters = printable(&self.reporters.iter().join(" and "));
            format!(
                "{reporters} started, but ran no file in app.source; check that it names the code that runs"
            )
        })
    }

    fn name(&mut self, path: &str, sources: &SourceFiles) -> Option<String> {
        self.names.entry(path.to_owned()).or_insert_with(|| sources.name(Path::new(path))).clone()
    }

    fn traceback(&mut self, exception: Exception, sources: &SourceFiles) -> Traceback {
        let Exception { class, message, frames, request } = exception;
        let names: Vec<_> = frames.iter().map(|frame| self.name(&frame.file, sources)).collect();
        let file = |at: usize| names[at].clone().unwrap_or_else(|| library_name(&frames[at].file, sources));
        let own = names.iter().position(Option::is_some);
        let (class, message) = (shorten(&class, LONGEST_TEXT), shorten(&message, LONGEST_TEXT));
        let mut exception = ServerException { class, message, ..ServerException::default() };
        if let Some(frame) = frames.get(own.unwrap_or(0)) {
            (exception.file, exception.line) = (file(own.unwrap_or(0)), frame.line);
            exception.function.clone_from(&frame.function);
            exception.statement = own.map(|_| statement(frame, sources)).unwrap_or_default();
        }
        let describe = |at: usize| match &frames[at] {
            Frame { function, line, .. } if function.is_empty() => format!("{}:{line}", file(at)),
            Frame { function, line, .. } => format!("{function} ({}:{line})", file(at)),
        };
        // The app's own calls are kept however deep in a library it was raised.
        let shown = (0..frames.len()).filter(|at| *at < MOST_FRAMES / 2 || names[*at].is_some());
        Traceback { exception, stack: shown.take(MOST_FRAMES).map(describe).collect(), request }
    }
}

/// Another version may have keys of other types, so its number is the better error.
fn parse(json: &[u8]) -> Result<Report, String> {
    let report = serde_json::from_slice::<Report>(json);
    let version = match &report {
        Ok(report) => Some(report.version),
        Err(_) => serde_json::from_slice::<Versioned>(json).ok().map(|it| it.version),
    };
    match version.filter(|version| *version != VERSION) {
        Some(version) => Err(format!("its version is {version}, and this domgym reads {VERSION}")),
        None => report.map_err(|error| error.to_string()),
    }
}

/// A hash of the frame's line, whatever its spacing.
fn statement(frame: &Frame, sources: &SourceFiles) -> String {
    let bytes = std::fs::read(sources.root().join(&frame.file)).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let line = text.lines().nth(frame.line.saturating_sub(1) as usize).unwrap_or_default();
    format!("{:012x}", hash(&line.split_whitespace().collect::<String>()) >> 16)
}

/// A path without the part that says where on this machine the library is installed.
fn library_name(path: &str, sources: &SourceFiles) -> String {
    let prefix = regex::regex!(r"^.*/(?:(?:site|dist)-packages|node_modules|vendor|lib/python[\d.]+)/");
    sources.relative(Path::new(&*prefix.replace(path, "")))
}
