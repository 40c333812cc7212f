//! The lines that a run has run, the steps that first ran them, and the lines that it was asked to reach.

use std::collections::BTreeSet;

use domgym_env::{Coverage, FileLines, Lines};

use super::Episode;
use crate::store::event::{ChangedLines, Survey};
use crate::store::format::{ChangeCoverage, ChangedFile, CoveredFile, LineCount, LineCoverage, Side};
use crate::store::trajectory::Trajectory;

/// A line this close to a changed one is likely to be in the same function.
const NEAR: u32 = 15;

#[derive(Debug, Default)]
pub struct LineState {
    pub server: Coverage,
    /// One for each step that ran new lines.
    pub reaches: Vec<Reach>,
    pub survey: Survey,
    pub changed: Option<ChangedLines>,
}

/// An episode up to a step, with the server's lines that this step was the first to run.
#[derive(Debug)]
pub struct Reach {
    pub lines: Coverage,
    pub start_page: usize,
    pub steps: Trajectory,
}

impl LineState {
    /// Adds the new lines of the last step of `episode`.
    pub(super) fn add_step(&mut self, lines: Coverage, episode: &Episode) {
        self.server.add(&lines);
        if lines.count() > 0 && !episode.trajectory.is_empty() {
            self.reaches.push(Reach {
                lines,
                start_page: episode.start_page,
                steps: episode.trajectory.clone(),
            });
        }
    }

    /// A resumed run adds to what the browser ran before.
    pub(super) fn add_survey(&mut self, mut survey: Survey) {
        survey.browser.add(&self.survey.browser);
        survey.copies.add(&self.survey.copies);
        self.survey = survey;
    }

    /// Whether `lines` ran a changed line, or one close to it.
    pub(super) fn is_near_change(&self, lines: &Coverage) -> bool {
        self.changed.iter().flat_map(|it| &it.files).any(|(path, changed)| {
            let is_near =
                |line: u32| (line.saturating_sub(NEAR)..=line + NEAR).any(|it| changed.contains(it));
            lines.0.get(path).is_some_and(|file| file.ran.iter().any(is_near))
        })
    }

    /// Whether the server has run each of these lines that can run.
    pub fn has_run(&self, path: &str, lines: &Lines) -> bool {
        self.server.0.get(path).is_some_and(|file| file.missed().within(lines).is_empty())
    }

    pub(super) fn coverage(&self) -> Option<LineCoverage> {
        let Survey { root, unmeasured, unloaded, browser, copies, .. } = &self.survey;
        let unloaded = unloaded.0.iter().filter(|(path, _)| !self.server.0.contains_key(*path));
        let server = self.server.0.iter().chain(unloaded).map(|file| (file, Side::Server, false));
        let browser = browser.0.iter().map(|file| (file, Side::Browser, false));
        let copies = copies.0.iter().map(|file| (file, Side::Browser, true));
        let mut files = Vec::new();
        for ((path, lines), side, copy) in server.chain(browser).chain(copies) {
            let (path, ran, missed) = (path.clone(), lines.ran.clone(), lines.missed());
            files.extend((!lines.runnable.is_empty()).then_some(CoveredFile {
                path,
                side,
                ran,
                missed,
                copy,
            }));
        }
        files.sort_by(|a, b| (a.side == Side::Browser, &a.path).cmp(&(b.side == Side::Browser, &b.path)));
        let [server, browser] = [Side::Server, Side::Browser].map(|side| {
            LineCount::of(files.iter().filter(|it| it.side == side).map(|it| (&it.ran, &it.missed)))
        });
        let unmeasured = unmeasured.clone().filter(|_| self.server.is_empty());
        let is_worth_telling = !files.is_empty() || unmeasured.is_some();
        is_worth_telling.then(|| LineCoverage { root: root.clone(), unmeasured, server, browser, files })
    }

    pub(super) fn change_coverage(&self) -> Option<ChangeCoverage> {
        let changed = self.changed.as_ref()?;
        let (mut files, mut unmeasured) = (Vec::new(), BTreeSet::new());
        for (path, lines) in &changed.files {
            let server = self.server.0.get(path).or(self.survey.unloaded.0.get(path));
            let mut both = FileLines::default();
            server.into_iter().chain(self.survey.browser.0.get(path)).for_each(|side| both.add(side));
            let (ran, missed) = (both.ran.within(lines), both.missed().within(lines));
            if both.runnable.is_empty() {
                unmeasured.insert(path.clone());
            } else if !ran.is_empty() || !missed.is_empty() {
                files.push(ChangedFile { path: path.clone(), ran, missed });
            }
        }
        let lines = LineCount::of(files.iter().map(|it| (&it.ran, &it.missed)));
        let (since, unmeasured) = (changed.since.clone(), unmeasured.into_iter().collect());
        Some(ChangeCoverage { since, lines, files, unmeasured })
    }
}
