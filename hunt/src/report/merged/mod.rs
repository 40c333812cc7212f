//! The folders of several jobs, hunts or checks, as one report with one exit code.

mod job;

use std::path::{Path, PathBuf};

use domgym_check::RunResult;
use domgym_check::error::{Error, Exit, Result};
use domgym_check::markdown::code;
use domgym_check::output::{HTML_FILE, REPORT_FILE, check_unused, create_folder};
use domgym_check::report::junit::{self, Case, Problem};
use domgym_check::report::{headline, summary};
use domgym_check::text::{counted, now};
use domgym_env::text::printable;
use itertools::Itertools;
use serde_json::{Value, json};

use self::job::{FORMAT, Job, KIND, folder_of};
use super::junit::{finding_case, run_case};
use super::{labels, markdown, render_page};
use crate::store::folder::{write_file, write_json};
use crate::store::format::Finding;

/// Of one job, in the summary.
const MOST_WARNINGS: usize = 3;

pub struct Merged {
    pub folder: PathBuf,
    jobs: Vec<Job>,
}

/// One bug, which several hunts may have found.
struct Bug<'a> {
    /// From the first of its `jobs`, which is the one that says most for it.
    finding: &'a Finding,
    fails: bool,
    jobs: Vec<usize>,
}

impl Merged {
    /// Copies the jobs in `folders` into a new folder, which so stands alone.
    pub fn gather(folders: &[PathBuf], out: Option<&Path>) -> Result<Self> {
        let jobs: Vec<_> = folders.iter().map(|it| Job::read(it)).flatten_ok().try_collect()?;
        let jobs = jobs.into_iter().unique_by(Job::stored).collect_vec();
        let files: Vec<_> = jobs.iter().map(Job::files).try_collect()?;
        out.into_iter().try_for_each(check_unused)?;
        let folder = create_folder(out, &now())?;
        for (index, (job, files)) in jobs.iter().zip(files).enumerate() {
            job.copy(&files, &folder.join(folder_of(index)))?;
        }
        Ok(Self { folder, jobs })
    }

    /// None unless `folder` holds this kind of report.
    pub fn read(folder: &Path) -> Option<Result<Self>> {
        Some(Job::read_merged(folder)?.map(|jobs| Self { folder: folder.to_owned(), jobs }))
    }

    /// A failure counts before a job that has no verdict, as within one job.
    pub fn exit(&self) -> Exit {
        let has = |exit| self.jobs.iter().any(|job| job.exit() == exit);
        match has(Exit::Failed) {
            true => Exit::Failed,
            false if has(Exit::CouldNotRun) || !self.missing_shards().is_empty() => Exit::CouldNotRun,
            false => Exit::Fine,
        }
    }

    /// The findings and suspicions of all hunts.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.jobs.iter().filter_map(Job::hunt).flat_map(|report| report.all_findings())
    }

    pub fn write(&self) -> Result<()> {
        let (report, page) = (self.json(), self.folder.join(HTML_FILE));
        write_json(&self.folder.join(REPORT_FILE), &report)?;
        write_file(&self.folder.join("junit.xml"), self.junit())?;
        write_file(&self.folder.join("summary.md"), self.markdown())?;
        write_file(&page, self.html(report).map_err(|error| Error::cannot_write(&page, &error))?)
    }

    /// For the terminal.
    pub fn text(&self) -> String {
        let jobs = self.jobs.iter().map(|job| format!("{:<8} {}: {}", job.kind(), job.name, job.headline()));
        let last = [self.headline(), format!("Report: {}", self.folder.join(HTML_FILE).display())];
        jobs.chain([String::new()]).chain(last).map(|line| printable(&line) + "\n").collect()
    }

    fn headline(&self) -> String {
        let checks = || self.jobs.iter().filter_map(Job::check);
        let runs = self.runs().map(|(_, run)| run).collect_vec();
        let scenarios = checks().next().map(|_| {
            let planned: usize = checks().map(|it| it.planned).sum();
            format!("{}: {}", counted(planned, "scenario"), headline(&runs, planned))
        });
        let findings = self.jobs.iter().find_map(Job::hunt).map(|_| {
            match self.bugs().iter().filter(|it| it.fails).count() {
                0 => "no failing findings".into(),
                count => counted(count, "failing finding"),
            }
        });
        let open = self.jobs.iter().filter(|job| job.exit() == Exit::CouldNotRun).count();
        let open = (open > 0).then(|| format!("{} without a verdict", counted(open, "job")));
        let missing = self.missing_shards().into_iter().map(|shard| format!("shard {shard} is missing"));
        let parts = scenarios.into_iter().chain(findings).chain(open).chain(missing).join("; ");
        labels::sentence(&parts).trim_end_matches('.').to_owned()
    }

    /// Such as `2/3`. A job that was lost must not leave the build green.
    fn missing_shards(&self) -> Vec<String> {
        let checks = self.jobs.iter().filter_map(Job::check);
        let given = checks
            .filter_map(|it| it.shard.map(|shard| (&it.suite, shard.count, shard.number)))
            .collect_vec();
        let due = given
            .iter()
            .flat_map(|(suite, count, _)| (1..=*count).map(move |number| (*suite, *count, number)));
        due.unique()
            .filter(|it| !given.contains(it))
            .map(|(_, count, number)| format!("{number}/{count}"))
            .collect()
    }

    /// Each with the index of its job.
    fn runs(&self) -> impl Iterator<Item = (usize, &RunResult)> {
        let checks = self.jobs.iter().enumerate().filter_map(|(index, job)| Some((index, job.check()?)));
        checks.flat_map(|(index, report)| report.scenarios.iter().map(move |run| (index, run)))
    }

    /// Those that fail come first. A suspicion is among them only if it fails its job.
    fn bugs(&self) -> Vec<Bug<'_>> {
        let hunts = self.jobs.iter().enumerate().filter_map(|(index, job)| Some((index, job.hunt()?)));
        let found = hunts.flat_map(|(index, report)| {
            let fails = |finding: &Finding| report.failures().any(|it| it.id == finding.id);
            report.all_findings().map(move |finding| Bug {
                finding,
                fails: fails(finding),
                jobs: vec![index],
            })
        });
        let found = found.filter(|it| it.fails || !it.finding.is_suspicion());
        let mut bugs: Vec<Bug> = Vec::new();
        for new in found.sorted_by_key(|it| (!it.fails, !it.finding.confirmed, it.finding.steps.len())) {
            let is_same = |old: &&mut Bug| {
                !old.jobs.contains(&new.jobs[0])
                    && new.finding.identities().iter().all(|it| old.finding.is(it))
            };
            match bugs.iter_mut().find(is_same) {
                Some(old) => old.jobs.extend(new.jobs),
                None => bugs.push(new),
            }
        }
        bugs
    }

    fn started(&self) -> &str {
        self.jobs.iter().map(Job::started).min().unwrap_or_default()
    }

    fn json(&self) -> Value {
        let with = |mut item: Value, key: &str, value: Value| {
            item[key] = value;
            item
        };
        let job = |(index, job): (usize, &Job)| json!({"name": job.name, "folder": folder_of(index), "kind": job.kind(), "exit": job.exit() as u8, "headline": job.headline(), "warnings": job.warnings()});
        let bug =
            |bug: &Bug| with(json!(bug.finding), "jobs", bug.jobs.iter().map(|it| folder_of(*it)).collect());
        let run = |(index, run)| with(json!(run), "job", folder_of(index).into());
        json!({
            "format": FORMAT,
            "kind": KIND,
            "started": self.started(),
            "exit": self.exit() as u8,
            "missing_shards": self.missing_shards(),
            "jobs": self.jobs.iter().enumerate().map(job).collect_vec(),
            "findings": self.bugs().iter().map(bug).collect_vec(),
            "scenarios": self.runs().map(run).collect_vec(),
        })
    }

    fn junit(&self) -> String {
        let (hunts, checks) =
            (self.jobs.iter().filter_map(Job::hunt), self.jobs.iter().filter_map(Job::check));
        let seconds = hunts
            .map(|it| it.duration.exploring + it.duration.confirming)
            .chain(checks.clone().map(|it| it.seconds()));
        let explored = |job: &Job| {
            Some(Case { name: format!("the app was explored in {}", job.name), ..run_case(job.hunt()?) })
        };
        let missing = |shard| Case {
            result: Some((Problem::Error, "its folder was not among those given".into())),
            ..Case::passed("run", format!("shard {shard} was run"))
        };
        let cases = (self.jobs.iter().filter_map(explored))
            .chain(self.bugs().into_iter().map(|bug| finding_case(bug.finding, bug.fails)))
            .chain(checks.flat_map(|it| it.cases()))
            .chain(self.missing_shards().into_iter().map(missing));
        junit::suite(&cases.collect_vec(), seconds.sum(), self.started())
    }

    fn markdown(&self) -> String {
        let jobs = self
            .jobs
            .iter()
            .map(|job| {
                let warnings = job
                    .warnings()
                    .iter()
                    .take(MOST_WARNINGS)
                    .map(|it| format!("\n  - {}", code(it)))
                    .join("");
                format!("- {} {}: {}{warnings}", job.kind(), code(&job.name), job.headline())
            })
            .join("\n");
        let failing = self.bugs().into_iter().filter(|bug| bug.fails).map(|bug| bug.finding).collect_vec();
        let blocks = [format!("## domgym: {}", self.headline()), jobs].into_iter();
        let blocks = blocks
            .chain(summary::paragraphs(self.runs().map(|(_, run)| run)))
            .chain(markdown::paragraphs(&failing));
        blocks.chain(["`report.html` has the rest.\n".into()]).join("\n\n")
    }

    fn html(&self, report: Value) -> Result<String, minijinja::Error> {
        let bug = |Bug { finding, fails, jobs }: Bug| {
            json!({
                "finding": finding,
                "fails": fails,
                "jobs": jobs,
                "kind": labels::kind_name(finding.kind),
                "status": labels::status_and_rate(finding),
                "sides": labels::sides(finding).collect_vec(),
                "steps": labels::steps(finding).collect_vec(),
            })
        };
        let run = |(job, run): (usize, &RunResult)| json!({"job": job, "title": run.title(), "label": run.label(), "result": run});
        let runs = self.runs().sorted_by_key(|(_, run)| (std::cmp::Reverse(run.verdict), &run.file, run.row));
        let context = json!({
            "report": report,
            "headline": self.headline(),
            "bugs": self.bugs().into_iter().map(bug).collect_vec(),
            "runs": runs.map(run).collect_vec(),
        });
        render_page(include_str!("merged.html"), context)
    }
}
