//! A diff as JSON, as a page and as text for the terminal. Text from the apps stays text in each.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use domgym_check::error::{Error, Result};
use domgym_check::paint::Paint;
use domgym_check::text::counted;
use domgym_env::text::{printable, shorten};
use itertools::Itertools;
use serde_json::{Value, json};

use super::format::{Builds, Change, Diff, Difference, HTML_FILE, JSON_FILE, Picture};
use crate::report::{describe_finding, describe_steps, kind_name, render_page};
use crate::store::folder::{write_file, write_json};
use crate::store::format::Report;

const MAX_PICTURE_BYTES: usize = 16 << 20;
/// In the terminal.
const MAX_DIFFERENCES: usize = 30;
const MAX_CHANGES: usize = 4;
const MAX_STEPS: usize = 8;
const LINE_LENGTH: usize = 160;
/// Of the text before an edit in a line that has to be cut.
const CONTEXT: usize = 40;

pub fn write(folder: &Path, diff: &Diff) -> Result<()> {
    write_json(&folder.join(JSON_FILE), diff)?;
    let path = folder.join(HTML_FILE);
    write_file(&path, page(diff, folder).map_err(|error| Error::cannot_write(&path, &error))?)
}

/// The differences, then the findings of the new build, and last the figures and the verdict.
pub fn summary(diff: &Diff, report: &Report, folder: &Path, paint: Paint) -> String {
    let mut lines = vec![String::new()];
    for difference in diff.differences.iter().take(MAX_DIFFERENCES) {
        lines.extend(describe(difference, diff, paint));
        lines.push(String::new());
    }
    if diff.differences.len() > MAX_DIFFERENCES {
        lines.push(format!("… and {} more in the report\n", diff.differences.len() - MAX_DIFFERENCES));
    }
    let is_new = |id: &str| diff.findings.iter().any(|it| it.id == id && it.builds == Builds::New);
    for finding in report.all_findings().filter(|finding| is_new(&finding.id)) {
        lines.push(paint.strong("Only in the new build:"));
        lines.extend(describe_finding(finding, paint));
        lines.push(String::new());
    }
    let has_failed = diff.findings.iter().any(|finding| finding.fails_run);
    let findings = if has_failed { paint.bad(findings(diff)) } else { findings(diff) };
    let limitations = report.limitations.iter().map(|it| it.sentence(str::to_owned));
    let mut warnings =
        diff.warnings.iter().cloned().chain(limitations).map(|it| paint.caution(printable(&it)));
    let rows = [
        ("Compared", figures(diff).join(", ")),
        ("Hindered", warnings.join("\n             ")),
        ("Differences", differences(diff)),
        ("Findings", findings),
        ("Report", printable(&folder.join(HTML_FILE).display().to_string())),
    ];
    let rows = rows.into_iter().filter(|(_, text)| !text.is_empty());
    lines.extend(rows.map(|(label, text)| format!("{}  {text}", paint.strong(format!("{label:<11}")))));
    lines.join("\n") + "\n"
}

fn describe(difference: &Difference, diff: &Diff, paint: Paint) -> Vec<String> {
    let Difference { changes, start_url, steps, .. } = difference;
    let line = |text: &str| printable(&shorten(text, LINE_LENGTH));
    let note = paint.faint(line(&format!("{}, id {}", extent(difference), difference.id)));
    let mut lines = vec![format!("{} {note}", paint.caution(title(difference)))];
    for change in changes.iter().take(MAX_CHANGES) {
        for (sign, parts) in ["-", "+"].into_iter().zip(split(change)) {
            let Some([before, edited, after]) = parts else { continue };
            let is_long = [before, edited, after].concat().chars().count() > LINE_LENGTH;
            let cut = before.char_indices().nth_back(CONTEXT).filter(|_| is_long).map(|(at, _)| at);
            let before = cut.map_or(before.to_owned(), |at| format!("…{}", &before[at..]));
            lines.push(format!("  {sign} {}", line(&format!("{before}{edited}{after}"))));
        }
    }
    let more = changes.len().saturating_sub(MAX_CHANGES) + difference.more_changes;
    lines.extend((more > 0).then(|| format!("  … and {more} more")));
    lines.extend(describe_steps(
        (*start_url != diff.new_url).then_some(start_url.as_str()),
        steps,
        MAX_STEPS,
    ));
    lines
}

fn page(diff: &Diff, folder: &Path) -> Result<String, minijinja::Error> {
    let mut room = MAX_PICTURE_BYTES;
    let mut picture = |picture: &Option<Picture>| {
        let Picture { file, area } = picture.as_ref()?;
        let png = std::fs::read(folder.join(file)).ok().filter(|png| png.len() <= room);
        room -= png.as_ref().map_or(0, Vec::len);
        Some(json!({"file": file, "area": area, "png": png.map(|png| BASE64_STANDARD.encode(png))}))
    };
    let card = |difference: &Difference| {
        json!({
            "difference": difference,
            "title": title(difference),
            "extent": extent(difference),
            "length": counted(difference.steps.len(), "step"),
            "changes": difference.changes.iter().map(split).collect_vec(),
            "pictures": [picture(&difference.pictures.old), picture(&difference.pictures.new)],
        })
    };
    let cards: Vec<Value> = diff.differences.iter().map(card).collect();
    let has_failed = diff.findings.iter().any(|finding| finding.fails_run);
    let needs_a_look = diff.inconclusive.is_some() || !diff.differences.is_empty();
    let context = json!({
        "diff": diff,
        "headline": headline(diff),
        "tone": if has_failed { "bad" } else if needs_a_look { "warn" } else { "good" },
        "figures": figures(diff),
        "cards": cards,
        "kinds": diff.findings.iter().map(|finding| kind_name(finding.kind)).collect_vec(),
    });
    render_page(include_str!("diff.html"), context)
}

/// The old text and the new, each as the words before the edit, those in it, and those after.
fn split(change: &Change) -> [Option<[&str; 3]>; 2] {
    let (old, new) = (change.old.as_deref(), change.new.as_deref());
    let words = [old, new].map(|text| text.unwrap_or_default().split_inclusive(' ').collect_vec());
    let start = words[0].iter().zip(&words[1]).take_while(|(a, b)| a == b).count();
    let ends = words[0][start..].iter().rev().zip(words[1][start..].iter().rev());
    let after: usize = ends.take_while(|(a, b)| a == b).map(|(word, _)| word.len()).sum();
    let before = words[0][..start].concat().len();
    [old, new]
        .map(|text| text.map(|it| [&it[..before], &it[before..it.len() - after], &it[it.len() - after..]]))
}

/// Such as `Control removed`.
fn title(difference: &Difference) -> String {
    let changes = &difference.changes;
    let kinds = changes.iter().map(|change| <&str>::from(change.kind)).unique().join(" and ");
    let verb = match (changes.iter().any(|it| it.old.is_some()), changes.iter().any(|it| it.new.is_some())) {
        (true, true) => "changed",
        (true, false) => "removed",
        (false, _) => "added",
    };
    format!("{}{} {verb}", kinds[..1].to_uppercase(), &kinds[1..])
}

fn extent(difference: &Difference) -> String {
    let unconfirmed = if difference.confirmed { "" } else { ", not replayed" };
    match &difference.pages[..] {
        [page] => format!("on {page}{unconfirmed}"),
        pages => format!("on {}{unconfirmed}", counted(pages.len(), "page")),
    }
}

fn headline(diff: &Diff) -> String {
    let failures = diff.findings.iter().filter(|finding| finding.fails_run).count();
    let differences = match diff.differences.len() {
        0 if diff.inconclusive.is_some() => "No verdict".to_owned(),
        0 => "No differences".to_owned(),
        count => counted(count, "difference"),
    };
    match failures {
        0 => differences,
        _ if diff.differences.is_empty() => counted(failures, "new finding"),
        _ => format!("{}, {differences}", counted(failures, "new finding")),
    }
}

fn figures(diff: &Diff) -> Vec<String> {
    let steps = diff.steps;
    let mut figures = vec![format!("{} on both builds", counted(steps.compared, "step"))];
    figures.extend((steps.not_followed > 0).then(|| format!("{} not followed", steps.not_followed)));
    figures.extend((steps.left > 0).then(|| format!("{} left untried", steps.left)));
    figures.extend([format!("{} explored", steps.explored), format!("seed {}", diff.seed)]);
    figures
}

fn differences(diff: &Diff) -> String {
    match diff.differences.len() {
        0 if diff.inconclusive.is_some() => "unknown".into(),
        0 => "none".into(),
        count => format!("{count} to review"),
    }
}

fn findings(diff: &Diff) -> String {
    let labels = [
        (Builds::New, "only in the new build"),
        (Builds::Both, "in both builds"),
        (Builds::Unknown, "not tried on the old build"),
    ];
    let counts =
        labels.map(|(builds, label)| (diff.findings.iter().filter(|it| it.builds == builds).count(), label));
    let mut parts =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, label)| format!("{count} {label}"));
    match diff.findings.is_empty() {
        true if diff.inconclusive.is_some() => "unknown".into(),
        true => "none".into(),
        false => parts.join(", "),
    }
}
