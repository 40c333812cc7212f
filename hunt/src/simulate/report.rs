//! A simulation as JSON, as a page and as text for the terminal. Text from the app stays text in each.

use std::path::Path;

use domgym_check::error::{Error, Exit, Result};
use domgym_check::output::{HTML_FILE, REPORT_FILE};
use domgym_check::paint::Paint;
use domgym_check::text::counted;
use domgym_env::text::{printable, shorten};
use itertools::Itertools;
use serde_json::{Value, json};

use super::format::{Figures, Finding, Interval, Simulation};
use super::locust;
use crate::report::{kind_name, render_page};
use crate::store::folder::{write_file, write_json};

/// In the terminal.
const MOST_ROUTES: usize = 12;
const MOST_STEPS: usize = 6;
const NAME_LENGTH: usize = 50;
const LINE_LENGTH: usize = 160;
/// A plot's size in the units of its SVG.
const PLOT: [f64; 2] = [500.0, 150.0];

pub fn write(folder: &Path, simulation: &Simulation) -> Result<()> {
    write_json(&folder.join(REPORT_FILE), simulation)?;
    let path = folder.join(HTML_FILE);
    write_file(&path, page(simulation).map_err(|error| Error::cannot_write(&path, &error))?)
}

/// The findings, then the busiest routes, and last the figures and the verdict.
pub fn summary(simulation: &Simulation, folder: &Path, paint: Paint) -> String {
    let Simulation { findings, routes, requests, thresholds, .. } = simulation;
    let mut lines = vec![String::new()];
    findings.iter().filter(|it| it.confirmed).for_each(|finding| lines.extend(describe(finding, paint)));
    let name = |row: &Figures| printable(&shorten(&row.name, NAME_LENGTH));
    let shown = routes.iter().take(MOST_ROUTES).chain([requests]).collect_vec();
    let width = shown.iter().map(|row| name(row).chars().count()).max().unwrap_or_default().max(5);
    lines.push(paint.strong(format!("{:width$}  Requests  Errors   p50 ms   p95 ms   p99 ms", "Route")));
    lines.extend(shown.iter().map(|row| {
        let Figures { count, errors, p50, p95, p99, .. } = row;
        format!("{:width$}  {count:8}  {errors:6}  {p50:7.0}  {p95:7.0}  {p99:7.0}", name(row))
    }));
    let verdicts = thresholds.iter().map(|it| {
        let measured = it.measured.as_deref().unwrap_or("nothing fits it");
        match it.passed {
            Some(true) => paint.good(format!("{}: passed, {measured}", it.threshold)),
            Some(false) => paint.bad(format!("{}: failed, {measured}", it.threshold)),
            None => paint.caution(format!("{}: no verdict, {measured}", it.threshold)),
        }
    });
    let path = |file: &str| printable(&folder.join(file).display().to_string());
    let export = simulation.locust.as_ref().map(|it| match it.journeys {
        0 => "no journey could be repeated over HTTP; the report says why".to_owned(),
        count if it.variables.is_empty() => {
            format!("{} in {}", counted(count, "journey"), path(locust::FILE))
        }
        count => format!(
            "{} in {}, which needs {}",
            counted(count, "journey"),
            path(locust::FILE),
            it.variables.join(", ")
        ),
    });
    let rows = [
        ("Simulated", vec![figures(simulation).join(", ")]),
        (
            "Mix",
            Vec::from_iter(
                simulation.mix.iter().map(|it| format!("{:.2} from the log's, on a scale to 1", it.distance)),
            ),
        ),
        ("Warnings", notices(simulation).iter().map(|it| paint.caution(printable(it))).collect()),
        ("Thresholds", verdicts.collect()),
        ("Findings", vec![finding_counts(simulation)]),
        ("Locust", Vec::from_iter(export)),
        ("Report", vec![path(HTML_FILE)]),
    ];
    lines.push(String::new());
    for (label, texts) in rows.into_iter().filter(|(_, texts)| !texts.is_empty()) {
        lines.push(format!("{}  {}", paint.strong(format!("{label:<10}")), texts.join("\n            ")));
    }
    lines.join("\n") + "\n"
}

fn describe(finding: &Finding, paint: Paint) -> Vec<String> {
    let line = |text: &str| printable(&shorten(text, LINE_LENGTH));
    let steps = (1..).zip(&finding.steps).skip(finding.steps.len().saturating_sub(MOST_STEPS));
    let others = finding.others.iter().filter(|_| finding.concurrent != Some(false));
    [
        format!("{} {}", paint.bad(kind_name(finding.kind)), line(&finding.message)),
        format!("   {}", line(&finding.verdict)),
    ]
    .into_iter()
    .chain(steps.map(|(number, step)| format!("{number:>4}. {}", line(step))))
    .chain(others.map(|other| format!("   meanwhile, {}", line(other))))
    .chain([String::new()])
    .collect()
}

fn figures(simulation: &Simulation) -> Vec<String> {
    let Simulation { users, seconds, requests, personas, seed, .. } = simulation;
    let (visits, writes) = personas.iter().fold((0, 0), |sum, it| (sum.0 + it.visits, sum.1 + it.writes));
    vec![
        format!("{} for {seconds:.0} s", counted(*users, "user")),
        counted(visits, "visit"),
        counted(writes, "write"),
        format!("{:.1} requests/s", requests.count as f64 / seconds.max(1.0)),
        format!("seed {seed}"),
    ]
}

fn notices(simulation: &Simulation) -> Vec<String> {
    let machine = &simulation.machine;
    let strain = machine.is_bottleneck.then(|| {
        format!(
            "this machine, and not the app, was the bottleneck for {:.0}% of the time, so the times are too high; \
             use fewer users, or Locust",
            machine.strained_share * 100.0
        )
    });
    let company = machine.busy_share.filter(|busy| *busy > 0.9 && !machine.is_bottleneck).map(|_| {
        "this machine's cores were full, mostly with other programs; unless that was the app, the times are too high".into()
    });
    let unfinished = simulation.inconclusive.iter().map(|cause| format!("there is no verdict: {cause}"));
    unfinished.chain(strain).chain(company).chain(simulation.warnings.iter().cloned()).collect()
}

fn finding_counts(simulation: &Simulation) -> String {
    let confirmed = simulation.findings.iter().filter(|it| it.confirmed).count();
    let first = if confirmed == 0 { "none".into() } else { format!("{confirmed} confirmed") };
    match simulation.findings.len() - confirmed {
        0 => first,
        suspicions => format!("{first}; {} in the report", counted(suspicions, "suspicion")),
    }
}

fn headline(simulation: &Simulation) -> String {
    let findings = simulation.findings.iter().filter(|it| it.confirmed).count();
    let broken = simulation.thresholds.iter().filter(|it| it.passed == Some(false)).count();
    let counts =
        [(findings, "finding"), (broken, "broken threshold")].into_iter().filter(|(count, _)| *count > 0);
    match simulation.exit() {
        Exit::Failed => counts.map(|(count, noun)| counted(count, noun)).join(", "),
        Exit::Fine => format!("No finding with {}", counted(simulation.users, "user")),
        _ => "No verdict".into(),
    }
}

type Series = (&'static str, &'static str, fn(&Interval) -> Option<f64>);

fn plot(simulation: &Simulation, title: &str, series: &[Series]) -> Value {
    let values = series.iter().flat_map(|(.., value)| simulation.timeline.iter().filter_map(value));
    let highest = values.fold(1.0, f64::max);
    // The axis ends on a round number.
    let unit = 10_f64.powf(highest.log10().floor());
    let top = [1.0, 2.0, 4.0, 6.0, 8.0, 10.0]
        .map(|it| it * unit)
        .into_iter()
        .find(|it| *it >= highest)
        .unwrap_or(highest);
    let line = |(name, tone, value): &Series| {
        let point = |it: &Interval| {
            Some(format!(
                "{:.1},{:.1}",
                it.second / simulation.seconds.max(1.0) * PLOT[0],
                (1.0 - value(it)? / top) * PLOT[1]
            ))
        };
        json!({"name": name, "tone": tone, "points": simulation.timeline.iter().filter_map(point).join(" ")})
    };
    json!({"title": title, "marks": ([top, top / 2.0, 0.0].map(|it| it.to_string())), "lines": series.iter().map(line).collect_vec()})
}

fn page(simulation: &Simulation) -> Result<String, minijinja::Error> {
    let rates: [Series; 2] = [
        ("requests", "accent", |it| Some(it.requests_per_second)),
        ("errors", "bad", |it| Some(it.errors_per_second)),
    ];
    let context = json!({
        "run": simulation,
        "headline": headline(simulation),
        "tone": match simulation.exit() { Exit::Fine => "good", Exit::Failed => "bad", _ => "warn" },
        "figures": figures(simulation),
        "notices": notices(simulation),
        "kinds": simulation.findings.iter().map(|finding| kind_name(finding.kind)).collect_vec(),
        "plots": [
            plot(simulation, "Users", &[("users", "teal", |it| Some(it.users as f64))]),
            plot(simulation, "Requests in a second", &rates),
            plot(simulation, "Latency in ms", &[("p50", "accent", |it| it.p50), ("p95", "violet", |it| it.p95)]),
        ],
    });
    render_page(include_str!("report.html"), context)
}
