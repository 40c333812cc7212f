//! `coverage/lcov.info`, which `genhtml`, `diff-cover` and coverage services read.

use std::path::Path;

use itertools::Itertools;

use crate::store::format::{COPIES_FOLDER, CoveredFile, Report, Side};

pub const FILE: &str = "coverage/lcov.info";

/// Paths are in full, so that it can be read from any working folder. A line that ran has the count 1.
pub fn lcov(report: &Report, folder: &Path) -> String {
    let Some(coverage) = &report.coverage else { return String::new() };
    let copies = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned()).join(COPIES_FOLDER);
    let record = |CoveredFile { path, side, ran, missed, copy }: &CoveredFile| {
        let name = if *side == Side::Server { "server" } else { "browser" };
        let path = if *copy { copies.join(path) } else { Path::new(&coverage.root).join(path) };
        let counts = ran.iter().map(|line| (line, 1)).merge(missed.iter().map(|line| (line, 0)));
        let lines: String = counts.map(|(line, count)| format!("DA:{line},{count}\n")).collect();
        let (hit, found) = (ran.len(), ran.len() + missed.len());
        format!("TN:{name}\nSF:{}\n{lines}LF:{found}\nLH:{hit}\nend_of_record\n", path.display())
    };
    // The format cannot escape a line break.
    coverage.files.iter().filter(|file| !file.path.contains(['\n', '\r'])).map(record).collect()
}
