//! The HTML report: the page in `page/`, with the run's data in it as JSON.

use std::collections::{BTreeMap, HashMap};
use std::path::{Component, Path};

use base64::prelude::{BASE64_STANDARD, Engine};
use domgym_env::{Outcome, SignalKind};
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use super::{labels, markdown, playwright, render};
use crate::store::format::{DecisionSource, Report, StepLine};

/// Past these, the page would be slow to open. `steps.jsonl` and `evidence/` hold the rest.
const MAX_STEPS: usize = 200_000;
const MAX_SCREENSHOT_BYTES: usize = 16 << 20;
const PNG_SIGNATURE: &[u8] = b"\x89PNG";

pub const STYLES: [&str; 2] = [domgym_check::report::STYLE, include_str!("page/views.css")];
/// They share one scope, in this order.
const MODULES: [&str; 11] = [
    include_str!("page/data.js"),
    include_str!("page/dom.js"),
    include_str!("page/format.js"),
    include_str!("page/findings.js"),
    include_str!("page/coverage.js"),
    include_str!("page/code.js"),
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
    inconclusive: Option<(String, Option<String>)>,
    kinds: BTreeMap<SignalKind, &'static str>,
    /// What the other formats say of each finding.
    extras: BTreeMap<&'a str, Value>,
    screenshots: Value,
    log: Log,
}

/// The steps, with each distinct text stored once.
#[derive(Serialize)]
struct Log {
    texts: Vec<String>,
    rows: Vec<Row>,
}

/// Step, episode, action, outcome, decision source, confidence in percent, reason, state and findings.
#[derive(Serialize)]
struct Row(u64, u64, usize, Outcome, DecisionSource, u8, usize, u32, Vec<String>);

/// Distinct texts, each with its position in the order first added.
#[derive(Default)]
struct Table(HashMap<String, usize>);

/// The whole page. `read` gives the bytes of a screenshot, by its path in the run's folder.
pub fn page(
    report: &Report,
    steps: impl Iterator<Item = StepLine>,
    read: impl Fn(&str) -> Option<Vec<u8>>,
) -> String {
    let extras = report.all_findings().map(|finding| {
        let file = format!("{}/{}", playwright::FOLDER, playwright::file_name(finding));
        let source = || report.settings.is_served().then(|| playwright::test(report, finding));
        let test = || json!({"file": file, "source": source()});
        let (issue, test) = (markdown::issue(finding), (!finding.is_suspicion()).then(test));
        (finding.id.as_str(), json!({"status": labels::status(finding), "issue": issue, "test": test}))
    });
    let data = Data {
        report,
        seed: report.info.seed.to_string(),
        verdict: labels::verdict(report),
        inconclusive: labels::inconclusive(report, str::to_owned),
        kinds: SignalKind::ALL.iter().map(|kind| (*kind, labels::kind_name(*kind))).collect(),
        extras: extras.collect(),
        screenshots: screenshots(report, read),
        log: log(steps),
    };
    // With no `<` in it, nothing can end the element that holds it, or open a comment.
    let data = serde_json::to_string(&data).expect("every key is text").replace('<', r"\u003c");
    let script: String = MODULES.into_iter().flat_map(without_imports).collect();
    let values = json!({"styles": STYLES.concat(), "script": script, "data": data});
    render(include_str!("page/index.html"), values)
}

fn without_imports(module: &str) -> impl Iterator<Item = &str> {
    let mut parts = module.split("\nimport ");
    parts.next().into_iter().chain(parts.filter_map(|part| Some(part.split_once(';')?.1)))
}

/// Those of the first findings come first, in case there is no room for all.
fn screenshots(report: &Report, read: impl Fn(&str) -> Option<Vec<u8>>) -> Value {
    let paths: HashMap<&str, &str> =
        report.evidence.iter().filter_map(|piece| Some((&*piece.id, piece.picture.as_deref()?))).collect();
    let is_inside =
        |path: &&&str| Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
    let (mut files, mut positions, mut room) = (Table::default(), BTreeMap::new(), MAX_SCREENSHOT_BYTES);
    for id in report.all_findings().flat_map(|finding| &finding.evidence) {
        let bytes = paths.get(id.as_str()).filter(is_inside).and_then(|path| read(path));
        let fits = |bytes: &Vec<u8>| bytes.starts_with(PNG_SIGNATURE) && bytes.len() <= room;
        let Some(bytes) = bytes.filter(fits) else { continue };
        let stored = files.0.len();
        let position = files.add(BASE64_STANDARD.encode(&bytes));
        room -= if position == stored { bytes.len() } else { 0 };
        positions.insert(id, position);
    }
    json!({"files": files.into_list(), "positions": positions})
}

fn log(steps: impl Iterator<Item = StepLine>) -> Log {
    let (mut texts, mut rows) = (Table::default(), Vec::new());
    for StepLine { step, episode, record, decision, state, findings, .. } in steps.take(MAX_STEPS) {
        let obstacle = record.obstacle.as_ref().map(|obstacle| format!(" ({obstacle})"));
        let action = texts.add(format!("{}{}", record.description, obstacle.unwrap_or_default()));
        let (percent, reason) = ((decision.confidence * 100.0).round() as u8, texts.add(decision.reason));
        let (outcome, source) = (record.outcome, decision.source);
        rows.push(Row(step, episode, action, outcome, source, percent, reason, state, findings));
    }
    Log { texts: texts.into_list(), rows }
}

impl Table {
    fn add(&mut self, text: String) -> usize {
        let next = self.0.len();
        *self.0.entry(text).or_insert(next)
    }

    fn into_list(self) -> Vec<String> {
        self.0.into_iter().sorted_by_key(|(_, position)| *position).map(|(text, _)| text).collect()
    }
}
