//! A Playwright test for each finding, which fails for as long as the bug shows.
//!
//! The app's text goes into string literals and nowhere else: not into a comment, a name or a pattern.

mod script;
mod setup;
mod steps;

use base64::prelude::{BASE64_STANDARD, Engine};
use domgym_check::text::one_line;
use domgym_env::SignalKind;
use domgym_env::text::shorten;
use serde_json::json;
use url::Url;

use self::script::{Script, object, string};
use super::wording;
use crate::store::format::{Finding, Report, Server};

pub const FOLDER: &str = "tests";
const TITLE_LENGTH: usize = 100;
const PACKAGE: &str = r#"{ "private": true, "type": "module", "devDependencies": { "@playwright/test": "^1.66" } }
"#;

macro_rules! sources {
    ($($path:literal),+) => { [$(($path, include_str!($path))),+] };
}

/// Each file's path in [`FOLDER`], and its text. A run with no findings has none.
pub fn files(report: &Report) -> Vec<(String, String)> {
    if report.findings.is_empty() {
        return Vec::new();
    }
    let fixed = sources!(
        "playwright.config.js",
        "domgym/app.js",
        "domgym/control.js",
        "domgym/hooks.js",
        "domgym/index.js",
        "domgym/locate.js",
        "domgym/replay.js",
        "domgym/targets.js",
        "domgym/traffic.js",
        "domgym/values.js",
        "domgym/watch.js"
    );
    let samples = samples();
    let shared = fixed.into_iter().chain([("package.json", PACKAGE), ("domgym/samples.js", &samples)]);
    let tests = report
        .findings
        .iter()
        .filter(|it| can_test(it))
        .map(|finding| (file_name(finding), test(report, finding)));
    let checks = report.findings.iter().filter(|it| is_check(it));
    let extracts =
        checks.map(|it| (format!("domgym/findings/{}/report.json", id_of(it)), extract(report, it)));
    shared.map(|(name, text)| (name.to_owned(), text.to_owned())).chain(tests).chain(extracts).collect()
}

pub fn can_test(finding: &Finding) -> bool {
    finding.kind.is_finding()
}

pub fn file_name(finding: &Finding) -> String {
    format!("{}-{}.spec.js", finding.kind.name(), id_of(finding))
}

pub fn test(report: &Report, finding: &Finding) -> String {
    let mut script = Script::new(Url::parse(&report.heading.url).ok());
    let (fixture, options, lines, sightings) = match is_check(finding) {
        true => {
            let options = setup::base_url(&script).map(|base| ("baseURL", base)).into_iter().collect();
            let sightings = format!("replay({}, baseURL)", string(&id_of(finding)));
            ("baseURL", options, Vec::new(), sightings)
        }
        false => {
            let options = setup::options(&mut script, &report.settings);
            ("app", options, statements(&mut script, report, finding), "await app.sightings()".to_owned())
        }
    };
    let lines =
        [lines, vec![format!("expect({sightings}, \"the bug is still there\").toEqual([]);")]].concat();

    let mut notes =
        vec![format!("Fails while the bug exists. Found by domgym; {}.", wording::standing(finding))];
    let variables = script.variables();
    if !variables.is_empty() {
        notes.push(format!("It needs these environment variables: {}.", variables.join(", ")));
    }
    if is_check(finding) {
        notes
            .push("It runs `domgym replay`, which reads the check from domgym.yaml or DOMGYM_CONFIG.".into());
    } else if finding.shrinking.server == Server::Reset {
        notes.push("It starts from fresh data: put the command that resets the app in DOMGYM_RESET.".into());
    }
    let notes: String = notes.iter().map(|note| format!("// {note}\n")).collect();
    let imports = match (is_check(finding), variables.is_empty()) {
        (true, _) => "expect, replay, test",
        (false, true) => "expect, test",
        (false, false) => "expect, test, variable",
    };
    let title = format!(
        "{}: {}",
        wording::kind_name(finding.kind),
        shorten(&one_line(&finding.message), TITLE_LENGTH)
    );
    let tag = if finding.confirmed { "" } else { r#"{ tag: "@unconfirmed" }, "# };
    let options: String = options.iter().map(|(key, value)| format!("  {key}: {value},\n")).collect();
    let body: String =
        lines.join("\n").lines().map(|line| format!("  {line}").trim_end().to_owned() + "\n").collect();
    format!(
        "{notes}\nimport {{ {imports} }} from \"./domgym/index.js\";\n\ntest.use({{\n{options}}});\n\n\
         test({}, {tag}async ({{ {fixture} }}) => {{\n{body}}});\n",
        string(&title),
    )
}

fn statements(script: &mut Script, report: &Report, finding: &Finding) -> Vec<String> {
    let mut lines = setup::preparations(script, &report.settings, finding.seed);
    lines.push(format!("\napp.watchFor({});", bug(report, finding)));
    lines.push(format!("await app.goto({});", script.address(&finding.start_url)));
    lines.extend(finding.steps.iter().map(|record| steps::statement(script, record)));
    lines.push(String::new());
    lines
}

/// A page cannot see what a check sees, in the database or the logs, so its test has domgym replay it.
fn is_check(finding: &Finding) -> bool {
    finding.place.starts_with(domgym_check::request_check::PLACE)
}

fn id_of(finding: &Finding) -> String {
    finding.id.chars().filter(char::is_ascii_alphanumeric).collect()
}

/// The report with this finding alone, for a test that has been moved away from its run.
fn extract(report: &Report, finding: &Finding) -> String {
    let mut extract = json!(report);
    extract["findings"] = json!([finding]);
    for list in ["suspicions", "evidence", "timeline", "unreached"] {
        extract[list] = json!([]);
    }
    let lists = extract["graph"].as_object_mut().into_iter().flat_map(|graph| graph.values_mut());
    lists.filter_map(|list| list.as_array_mut()).for_each(Vec::clear);
    format!("{extract:#}\n")
}

/// `Bug` in `domgym/watch.js`.
fn bug(report: &Report, finding: &Finding) -> String {
    let details = match finding.kind {
        SignalKind::Exception | SignalKind::Rejection => vec![("message", finding.message.as_str())],
        SignalKind::BrokenLink if finding.message.ends_with("not-found view") => {
            let pieces = report.evidence.iter().filter(|piece| finding.evidence.contains(&piece.id));
            let said = pieces.filter_map(|piece| piece.content.as_ref()?.split_once(" says: ")).next();
            vec![("heading", said.map_or("Not found", |(_, heading)| heading))]
        }
        SignalKind::ServerError | SignalKind::BrokenLink => {
            // The names of GraphQL operations follow the method and the path.
            let end = finding.place.match_indices(' ').nth(1).map_or(finding.place.len(), |(at, _)| at);
            let (request, names) = finding.place.split_at(end);
            let operation = names.split_whitespace().next().map(|name| ("operation", name));
            let error = finding.message.split_once(" with the error: ").map(|(_, error)| ("error", error));
            [("request", request)].into_iter().chain(operation).chain(error).collect()
        }
        SignalKind::Invariant => finding
            .place
            .split_once(": ")
            .filter(|(key, _)| ["holds", "never"].contains(key))
            .into_iter()
            .collect(),
        _ => Vec::new(),
    };
    object([("kind", finding.kind.name())].into_iter().chain(details).map(|(key, text)| (key, string(text))))
}

fn samples() -> String {
    let line = |sample: domgym_env::Sample| {
        let base64 = BASE64_STANDARD.encode(&sample.bytes);
        format!(
            "  {},\n",
            json!({"extensions": sample.extensions, "types": sample.media_types, "base64": base64})
        )
    };
    let lines: String = domgym_env::samples().map(line).collect();
    format!("// The files that the explorer uploads.\n\nexport const SAMPLES = [\n{lines}];\n")
}
