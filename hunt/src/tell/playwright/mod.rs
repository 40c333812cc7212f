//! A Playwright test for each finding, which fails for as long as the bug shows.
//!
//! The app's text goes into string literals and nowhere else: not into a comment, a name or a pattern.

mod script;
mod setup;
mod steps;

use base64::prelude::{BASE64_STANDARD, Engine};
use domgym_env::text::shorten;
use domgym_env::{SignalKind, reenact};
use serde_json::json;
use url::Url;

use self::script::{Script, object, string};
use super::{one_line, wording};
use crate::report::{Finding, Report, Server};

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
        "domgym/index.js",
        "domgym/locate.js",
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
    shared.map(|(name, text)| (name.to_owned(), text.to_owned())).chain(tests).collect()
}

/// A test cannot see what a check sees, in the database or the logs.
pub fn can_test(finding: &Finding) -> bool {
    finding.kind.is_finding() && !finding.place.starts_with(crate::audit::PLACE)
}

pub fn file_name(finding: &Finding) -> String {
    let id: String = finding.id.chars().filter(char::is_ascii_alphanumeric).collect();
    format!("{}-{id}.spec.js", finding.kind.name())
}

pub fn test(report: &Report, finding: &Finding) -> String {
    let mut script = Script::new(Url::parse(&report.heading.url).ok());
    let options = setup::options(&mut script, &report.settings);
    let mut lines = setup::preparations(&mut script, &report.settings);
    lines.extend((!lines.is_empty()).then(String::new));
    lines.push(format!("app.watchFor({});", bug(finding)));
    lines.push(format!("await app.goto({});", script.address(&finding.start_url)));
    lines.extend(finding.steps.iter().map(|record| steps::statement(&mut script, record)));
    lines.push("\nexpect(await app.sightings(), \"the bug is still there\").toEqual([]);".into());

    let mut notes =
        vec![format!("Fails while the bug exists. Found by domgym; {}.", wording::standing(finding))];
    let variables = script.variables();
    if !variables.is_empty() {
        notes.push(format!("It needs these environment variables: {}.", variables.join(", ")));
    }
    if finding.shrinking.server == Server::Reset {
        notes.push("It starts from fresh data: put the command that resets the app in DOMGYM_RESET.".into());
    }
    let notes: String = notes.iter().map(|note| format!("// {note}\n")).collect();
    let imports = if variables.is_empty() { "expect, test" } else { "expect, test, variable" };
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
         test({}, {tag}async ({{ app }}) => {{\n{body}}});\n",
        string(&title),
    )
}

/// `Bug` in `domgym/watch.js`.
fn bug(finding: &Finding) -> String {
    let detail = match finding.kind {
        SignalKind::Exception | SignalKind::Rejection => Some(("message", finding.message.as_str())),
        SignalKind::ServerError | SignalKind::BrokenLink => Some(("request", finding.place.as_str())),
        SignalKind::Invariant => {
            finding.place.split_once(": ").filter(|(key, _)| ["holds", "never"].contains(key))
        }
        _ => None,
    };
    object([("kind", finding.kind.name())].into_iter().chain(detail).map(|(key, text)| (key, string(text))))
}

fn samples() -> String {
    let line = |sample: reenact::Sample| {
        let base64 = BASE64_STANDARD.encode(&sample.bytes);
        format!(
            "  {},\n",
            json!({"extensions": sample.extensions, "types": sample.media_types, "base64": base64})
        )
    };
    let lines: String = reenact::samples().map(line).collect();
    format!("// The files that the explorer uploads.\n\nexport const SAMPLES = [\n{lines}];\n")
}
