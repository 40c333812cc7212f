//! Asks git which lines differ from a revision.

use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, Stdio};

use domgym_check::error::{Error, Result};
use domgym_env::text::{printable, quote};
use domgym_env::{Config, Lines, SourceFiles};

use super::read_text;
use crate::store::event::ChangedLines;

/// They undo whatever the user's own settings would change in the format.
const DIFF: &str = "-c core.quotePath=false diff --unified=0 --inter-hunk-context=0 --find-renames --no-color \
                    --no-ext-diff --no-textconv --ignore-submodules --src-prefix=a/ --dst-prefix=b/";

/// What the working tree has that a revision's last common ancestor with it has not.
#[derive(Debug)]
pub struct Changes {
    since: String,
    pub sources: SourceFiles,
    pub hunks: Vec<Hunk>,
}

/// Lines that were added or replaced, in one place.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Hunk {
    pub path: String,
    /// The first and the last.
    pub lines: (u32, u32),
    /// The same before the change. If nothing was replaced, they are the lines above and below.
    pub old_path: String,
    pub old_lines: (u32, u32),
}

impl Changes {
    pub fn read(config: &Config, since: &str) -> Result<Self> {
        let sources = SourceFiles::new(config)?;
        let Some(folder) = sources.first_folder() else {
            return Err(Error::usage("--changed needs `app.source`, to see which lines the server runs")
                .with_hint("set `app: {start: COMMAND, source: [FOLDER]}` in domgym.yaml"));
        };
        if !config.coverage {
            return Err(Error::usage("--changed needs lines to be counted, but `coverage` is false"));
        }
        let top = git(folder, &["rev-parse", "--show-toplevel"])?.map_err(|said| {
            Error::usage(format!("--changed needs {} to be in a git repository: {said}", folder.display()))
        })?;
        let top = Path::new(top.trim_end_matches('\n'));
        let base = merge_base(top, since)?;
        let failed = |said| Error::could_not_run(format!("git cannot list the changes: {said}"));
        let diff: Vec<_> = DIFF.split_whitespace().chain([base.trim(), "--"]).collect();
        let mut hunks = parse(&git(top, &diff)?.map_err(failed)?);
        let untracked = git(top, &["ls-files", "-z", "--others", "--exclude-standard"])?.map_err(failed)?;
        for path in untracked.split_terminator('\0').filter(|path| sources.name(&top.join(path)).is_some()) {
            let lines = (1, read_text(&top.join(path)).lines().count() as u32);
            hunks.push(Hunk { path: path.into(), lines, ..Hunk::default() });
        }
        for path in hunks.iter_mut().flat_map(|hunk| [&mut hunk.path, &mut hunk.old_path]) {
            *path = sources.relative(&top.join(&*path));
        }
        Ok(Self { since: since.into(), sources, hunks })
    }

    /// Whether any of them is in `app.source`.
    pub fn touch_source(&self) -> bool {
        self.hunks.iter().any(|hunk| self.sources.name(Path::new(&hunk.path)).is_some())
    }

    pub fn lines(&self) -> ChangedLines {
        let mut changed = ChangedLines { since: self.since.clone(), ..ChangedLines::default() };
        for hunk in &self.hunks {
            changed.files.entry(hunk.path.clone()).or_default().add(&hunk.line_set());
        }
        changed
    }
}

impl Hunk {
    pub fn line_set(&self) -> Lines {
        (self.lines.0..=self.lines.1).collect()
    }
}

fn merge_base(top: &Path, since: &str) -> Result<String> {
    let revision = format!("{since}^{{commit}}");
    let commit =
        git(top, &["rev-parse", "--verify", "--quiet", "--end-of-options", &revision])?.map_err(|_| {
            Error::usage(format!("--changed: {} has no revision {}", top.display(), quote(since))).with_hint(
                "name a branch, tag or commit; in CI it may have to be fetched, and be called origin/NAME",
            )
        })?;
    git(top, &["merge-base", commit.trim(), "HEAD"])?.map_err(|_| {
        Error::usage(format!("--changed: {} and HEAD have no common ancestor", quote(since)))
            .with_hint("in a shallow clone, run `git fetch --unshallow` first")
    })
}

/// What git prints, or the first line of its complaint.
fn git(folder: &Path, words: &[&str]) -> Result<Result<String, String>> {
    let mut command = Command::new("git");
    command.args(words).current_dir(folder).env_remove("GIT_DIFF_OPTS").stdin(Stdio::null());
    let output = command.output().map_err(|error| match error.kind() {
        ErrorKind::NotFound => Error::could_not_run("--changed needs git, which is not on PATH"),
        _ => Error::could_not_run(format!("git cannot be run: {error}")),
    })?;
    Ok(match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(printable(String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default())),
    })
}

/// The hunks of a diff with no context, but for those that only delete.
fn parse(diff: &str) -> Vec<Hunk> {
    let (mut hunks, mut file, mut is_in_header) = (Vec::new(), Hunk::default(), false);
    for line in diff.lines() {
        match line.split_once(' ') {
            Some(("diff", _)) => (file, is_in_header) = (Hunk::default(), true),
            Some(("---", path)) if is_in_header => file.old_path = path_in_header(path),
            Some(("+++", path)) if is_in_header => file.path = path_in_header(path),
            Some(("@@", ranges)) => {
                is_in_header = false;
                let mut ranges = ranges.split(' ').map(range);
                if let (Some(Some((old, replaced))), Some(Some((new, added @ 1..)))) =
                    (ranges.next(), ranges.next())
                {
                    let (old_lines, lines) =
                        ((old, old + replaced.checked_sub(1).unwrap_or(1)), (new, new + added - 1));
                    hunks.push(Hunk { old_lines, lines, ..file.clone() });
                }
            }
            _ => {}
        }
    }
    hunks
}

/// The start and length in `+3,2` or `-7`.
fn range(text: &str) -> Option<(u32, u32)> {
    let text = text.strip_prefix(['-', '+'])?;
    let (start, length) = text.split_once(',').unwrap_or((text, "1"));
    Some((start.parse().ok()?, length.parse().ok()?))
}

/// Git ends a name that has a space with a tab, and quotes one that has a quote or a backslash.
fn path_in_header(text: &str) -> String {
    let text = text.trim_end_matches('\t');
    let path: String = serde_json::from_str(text).unwrap_or_else(|_| text.to_owned());
    path.strip_prefix("a/").or(path.strip_prefix("b/")).unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hunks_have_both_places_and_their_text_is_no_header() {
        let diff = "diff --git a/a b.py b/c.py\n--- a/a b.py\t\n+++ \"b/c\\\".py\"\n@@ -3,0 +4,2 @@ def f():\n\
                    +++ b/other\n+x\n@@ -9,2 +10,0 @@\n--- a/other\n-y\n@@ -20,3 +19 @@\n";
        let hunk =
            |old_lines, lines| Hunk { path: "c\".py".into(), lines, old_path: "a b.py".into(), old_lines };
        assert_eq!(parse(diff), [hunk((3, 4), (4, 5)), hunk((20, 22), (19, 19))]);
    }
}
