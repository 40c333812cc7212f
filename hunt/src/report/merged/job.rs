//! One of the folders that a merged report is made of.

use std::fs;
use std::path::{Path, PathBuf};

use domgym_check::error::{Error, Exit, Result};
use domgym_check::output::REPORT_FILE;
use domgym_check::report::CheckReport;
use serde::Deserialize;
use walkdir::WalkDir;

use crate::report::labels;
use crate::store::format::Report;

pub const KIND: &str = "merged";
pub const FORMAT: u32 = 1;

pub struct Job {
    /// Its folder, as it was first given.
    pub name: String,
    folder: PathBuf,
    pub result: JobResult,
}

pub enum JobResult {
    Hunt(Box<Report>),
    Check(CheckReport),
}

/// Where a merged report keeps the job at `index`.
pub fn folder_of(index: usize) -> String {
    format!("jobs/{}", index + 1)
}

impl Job {
    /// The job in `folder`, or all that were merged into it.
    pub fn read(folder: &Path) -> Result<Vec<Self>> {
        let alone = || Ok(vec![Self::read_one(folder, folder.display().to_string())?]);
        Self::read_merged(folder).unwrap_or_else(alone)
    }

    /// None unless `folder` holds a merged report.
    pub fn read_merged(folder: &Path) -> Option<Result<Vec<Self>>> {
        #[derive(Deserialize)]
        struct Named {
            name: String,
        }
        #[derive(Deserialize)]
        struct Listing {
            format: u32,
            kind: String,
            jobs: Vec<Named>,
        }
        let listing: Listing = serde_json::from_slice(&fs::read(folder.join(REPORT_FILE)).ok()?).ok()?;
        let read = |(index, job): (usize, Named)| Self::read_one(&folder.join(folder_of(index)), job.name);
        (listing.format == FORMAT && listing.kind == KIND)
            .then(|| listing.jobs.into_iter().enumerate().map(read).collect())
    }

    fn read_one(folder: &Path, name: String) -> Result<Self> {
        let wrong = |cause: &str| {
            Error::usage(format!("{} {cause}", folder.display()))
                .with_hint("give folders that `domgym explore` or `domgym check` wrote")
        };
        let result = match CheckReport::read(folder) {
            Some(report) => JobResult::Check(report),
            // Its verdict is not in its report.json.
            None if folder.join("diff.json").exists() => {
                return Err(wrong("holds a diff, which cannot be merged"));
            }
            None if !folder.join(REPORT_FILE).exists() => {
                return Err(wrong(&format!("has no {REPORT_FILE}")));
            }
            None => JobResult::Hunt(Report::read(folder)?.into()),
        };
        Ok(Self { name, folder: folder.to_owned(), result })
    }

    pub fn hunt(&self) -> Option<&Report> {
        if let JobResult::Hunt(report) = &self.result { Some(report) } else { None }
    }

    pub fn check(&self) -> Option<&CheckReport> {
        if let JobResult::Check(report) = &self.result { Some(report) } else { None }
    }

    pub fn kind(&self) -> &'static str {
        if self.hunt().is_some() { "explore" } else { "check" }
    }

    pub fn exit(&self) -> Exit {
        match &self.result {
            JobResult::Hunt(report) => report.exit(),
            JobResult::Check(report) => report.exit(),
        }
    }

    pub fn headline(&self) -> String {
        match &self.result {
            JobResult::Hunt(report) => labels::verdict(report),
            JobResult::Check(report) => report.headline(),
        }
    }

    pub fn warnings(&self) -> &[String] {
        self.hunt().map_or(&[], |report| &report.warnings)
    }

    /// The same for a job and its copy in an earlier merge.
    pub fn stored(&self) -> Option<Vec<u8>> {
        fs::read(self.folder.join(REPORT_FILE)).ok()
    }

    pub fn started(&self) -> &str {
        match &self.result {
            JobResult::Hunt(report) => &report.info.started,
            JobResult::Check(report) => &report.started,
        }
    }

    /// Its files, relative to its folder. Links are left out, since they may lead anywhere.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        let entries =
            WalkDir::new(&self.folder).into_iter().filter_entry(|it| it.file_name() != "node_modules");
        let entries: Vec<_> =
            entries.collect::<Result<_, _>>().map_err(|error| Error::usage(error.to_string()))?;
        let files = entries.iter().filter(|it| it.file_type().is_file());
        Ok(files.filter_map(|it| it.path().strip_prefix(&self.folder).ok()).map(Path::to_owned).collect())
    }

    pub fn copy(&self, files: &[PathBuf], to: &Path) -> Result<()> {
        files.iter().try_for_each(|file| {
            let copy = to.join(file);
            let copied = fs::create_dir_all(copy.with_file_name(""))
                .and_then(|()| fs::copy(self.folder.join(file), &copy));
            copied.map(drop).map_err(|error| Error::cannot_write(&copy, &error))
        })
    }
}
