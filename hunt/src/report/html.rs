//! The HTML report: the page in `page/`, with the run's data in it as JSON.

use std::collections::{BTreeMap, HashMap};
use std::path::{Component, Path};

use base64::prelude::{BASE64_STANDARD, Engine};
use domgym_env::{Outcome, SignalKind};
use serde::Serialize;

use super::{markdown, playwright, wording};
use crate::store::format::{Decider, Report, StepLine};

/// Past these, the page would be slow to open. `steps.jsonl` and `evidence/` hold the rest.
const MOST_STEPS: usize = 200_000;
const MOST_PICTURE_BYTES: usize = 16 << 20;
const PNG_SIGNATURE: &[u8] = b"\x89PNG";

const SHELL: &str = include_str!("page/index.html");
const STYLES: [&str; 2] = [domgym_check::report::STYLE, include_str!("page/views.css")];
/// They share one scope, in this order.
const MODULES: [&str; 10] = [
    include_str!("page/data.js"),
    include_str!("page/dom.js"),
    include_str!("page/words.js"),
    include_str!("page/findings.js"),
    include_str!("page/coverage.js"),
    include_str!("page/layout.js"),
    include_str!("page/map.js"),
    include_str!("page/unreached.js"),
    include_str!("page/steps.js"),
    include_str!("page/main.js"),
];

/// `Data` in `page/types.d.ts`.
#[derive(Serialize)]
struct Data<'a> {
    report: &'a Report,
    /// As text, since JavaScript's numbers hold only 53 bits.
    seed: String,
    verdict: String,
    /// Why there is no verdict, and the next step.
    caveat: Option<(String, Option<String>)>,
    kinds: BTreeMap<SignalKind, &'static str>,
    extras: BTreeMap<&'a str, Extra>,
    pictures: Pictures<'a>,
    log: Log,
}

/// What the other formats say of a finding.
#[derive(Serialize)]
struct Extra {
    standing: &'static str,
    issue: String,
    test: Option<Test>,
}

#[derive(Serialize)]
struct Test {
    file: String,
    source: String,
}

#[derive(Default, Serialize)]
struct Pictures<'a> {
    /// In Base64, each once.
    files: Table,
    /// By the id of their evidence.
    positions: BTreeMap<&'a str, usize>,
}

/// The steps, with each distinct text stored once.
#[derive(Default, Serialize)]
struct Log {
    texts: Table,
    rows: Vec<Row>,
}

/// Step, episode, action, outcome, decider, confidence in percent, reason, state and findings.
#[derive(Serialize)]
struct Row(u64, u64, usize, Outcome, Decider, u8, usize, u32, Vec<String>);

/// Distinct texts, written as a list in the order first added.
#[derive(Default)]
struct Table(HashMap<String, usize>);

/// The whole page. `read` gives the bytes of a picture, by its path in the run's folder.
pub fn page(
    report: &Report,
    steps: impl Iterator<Item = StepLine>,
    read: impl Fn(&str) -> Option<Vec<u8>>,
) -> String {
    let extras = report.findings.iter().chain(&report.suspicions).map(|finding| {
        let test = playwright::can_test(finding).then(|| Test {
            file: format!("{}/{}", playwright::FOLDER, playwright::file_name(finding)),
            source: playwright::test(report, finding),
        });
        (
            finding.id.as_str(),
            Extra { standing: wording::standing(finding), issue: markdown::issue(finding), test },
        )
    });
    let data = Data {
        report,
        seed: report.heading.seed.to_string(),
        verdict: wording::verdict(report),
        caveat: wording::caveat(report, str::to_owned),
        kinds: SignalKind::ALL.iter().map(|kind| (*kind, wording::kind_name(*kind))).collect(),
        extras: extras.collect(),
        pictures: pictures(report, read),
        log: log(steps),
    };
    // With no `<` in it, nothing can end the element that holds it, or open a comment.
    let json = serde_json::to_string(&data).expect("every key is text").replace('<', r"\u003c");
    let script: String = MODULES.into_iter().flat_map(without_imports).collect();
    // The data goes in last, so that nothing in it is taken for a place to fill.
    SHELL.replacen("/* styles */", &STYLES.concat(), 1).replacen("/* script */", &script, 1).replacen(
        "\"data goes here\"",
        &json,
        1,
    )
}

fn without_imports(module: &str) -> impl Iterator<Item = &str> {
    let mut parts = module.split("\nimport ");
    parts.next().into_iter().chain(parts.filter_map(|part| Some(part.split_once(';')?.1)))
}

/// Those of the first findings come first, in case there is no room for all.
fn pictures(report: &Report, read: impl Fn(&str) -> Option<Vec<u8>>) -> Pictures<'_> {
    let paths: HashMap<&str, &str> = report
        .evidence
        .iter()
        .filter_map(|piece| Some((piece.id.as_str(), piece.picture.as_deref()?)))
        .collect();
    let is_inside =
        |path: &&&str| Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
    let (mut pictures, mut room) = (Pictures::default(), MOST_PICTURE_BYTES);
    for id in report.findings.iter().chain(&report.suspicions).flat_map(|finding| &finding.evidence) {
        let bytes = paths.get(id.as_str()).filter(is_inside).and_then(|path| read(path));
        let Some(bytes) = bytes.filter(|bytes| bytes.starts_with(PNG_SIGNATURE) && bytes.len() <= room)
        else {
            continue;
        };
        let stored = pictures.files.0.len();
        let position = pictures.files.add(BASE64_STANDARD.encode(&bytes));
        room -= if position == stored { bytes.len() } else { 0 };
        pictures.positions.insert(id, position);
    }
    pictures
}

fn log(steps: impl Iterator<Item = StepLine>) -> Log {
    let mut log = Log::default();
    for StepLine { step, episode, record, decision, state, findings, .. } in steps.take(MOST_STEPS) {
        let obstacle = record.obstacle.as_ref().map(|obstacle| format!(" ({obstacle})"));
        let action = log.texts.add(format!("{}{}", record.description, obstacle.unwrap_or_default()));
        let (percent, reason) = ((decision.confidence * 100.0).round() as u8, log.texts.add(decision.reason));
        log.rows.push(Row(
            step,
            episode,
            action,
            record.outcome,
            decision.source,
            percent,
            reason,
            state,
            findings,
        ));
    }
    log
}

impl Table {
    fn add(&mut self, text: String) -> usize {
        let next = self.0.len();
        *self.0.entry(text).or_insert(next)
    }
}

impl Serialize for Table {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let in_order: BTreeMap<_, _> = self.0.iter().map(|(text, position)| (position, text)).collect();
        serializer.collect_seq(in_order.values())
    }
}
