//! A Playwright test for each finding, which fails for as long as the bug shows.
//!
//! The app's text goes into string literals and nowhere else: not into a comment, a name or a pattern.

mod assertion;
mod manifest;
mod script;
mod setup;
mod steps;

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use domgym_check::error::Result;
use domgym_check::text::one_line;
use domgym_env::text::shorten;
use domgym_env::{Condition, Interaction, MAIL_PLACE, Record, SignalKind, tags_in};
use itertools::Itertools;
use serde_json::json;
use url::Url;

use self::assertion::Check;
use self::script::{Script, object, string};
use super::{labels, render};
use crate::store::format::{Finding, Report};

pub const FOLDER: &str = "tests";
const TITLE_LENGTH: usize = 100;
const PACKAGE: &str = r#"{ "private": true, "type": "module", "devDependencies": { "@playwright/test": "^1.66" } }
"#;

macro_rules! sources {
    ($($path:literal),+) => { [$(($path, include_str!($path))),+] };
}

/// A file that the user has edited is kept while the others are replaced, so the names between them must stay.
const HELPERS: [(&str, &str); 18] = sources!(
    "playwright.config.js",
    "domgym/app.js",
    "domgym/conditions.js",
    "domgym/control.js",
    "domgym/data.js",
    "domgym/hooks.js",
    "domgym/index.js",
    "domgym/journal.js",
    "domgym/locate.js",
    "domgym/matching.js",
    "domgym/outcome.js",
    "domgym/replay.js",
    "domgym/targets.js",
    "domgym/touch.js",
    "domgym/traffic.js",
    "domgym/values.js",
    "domgym/view.js",
    "domgym/watch.js"
);

/// Writes the tests into the `run`'s folder, if it has findings in an app that Playwright can open.
pub fn write(run: &Path, report: &Report) -> Result<()> {
    if report.findings.is_empty() || !report.settings.is_served() {
        return Ok(());
    }
    let mut files = vec![("package.json".into(), PACKAGE.into()), ("domgym/samples.js".into(), samples())];
    files.push(("domgym/widgets.js".into(), widgets()));
    files.extend(HELPERS.map(|(name, text)| (name.to_owned(), text.to_owned())));
    for finding in &report.findings {
        files.push((file_name(finding), test(report, finding)));
        if is_replayed(report, finding) {
            files.push((format!("domgym/findings/{}/report.json", id_of(finding)), extract(report, finding)));
        }
    }
    for kept in manifest::write(&run.join(FOLDER), files)? {
        let kept = kept.display();
        tracing::warn!("{kept} may have been edited, and is kept; to have it written anew, delete it");
    }
    Ok(())
}

pub fn file_name(finding: &Finding) -> String {
    format!("{}-{}.spec.js", finding.kind.name(), id_of(finding))
}

pub fn test(report: &Report, finding: &Finding) -> String {
    let script = &mut Script::new(Url::parse(&report.info.url).ok());
    let (options, setup, steps, assertion) = if is_replayed(report, finding) {
        (Vec::from_iter(setup::base_url(script).map(|base| ("baseURL", base))), Vec::new(), Vec::new(), None)
    } else {
        let check = finding.comparison.as_ref().and_then(|it| assertion::check(finding, &it.assertion));
        let steps = statements(script, finding, check.as_ref());
        let (options, setup) = preparations(script, report, finding);
        (options, setup, steps, check.map(|check| check.call))
    };
    let sentences = finding.comparison.as_ref();
    let sides = sentences.map(|it| format!("\nExpected: {}\nActual:   {}", it.expected, it.actual));
    let message = shorten(&one_line(&finding.message), TITLE_LENGTH);
    let values = json!({
        "id": id_of(finding),
        "title": string(&format!("{}: {message}", labels::kind_name(finding.kind))),
        "status": labels::status(finding),
        "confirmed": finding.confirmed,
        "check": is_check(finding),
        "replayed": is_replayed(report, finding),
        "failure": string(&format!("the bug is still there{}", sides.unwrap_or_default())),
        "sentences": sentences.map(|it| [string(&it.expected), string(&it.actual)]),
        "assertion": assertion,
        "server": finding.shrinking.server,
        "has_data": report.settings.app.as_ref().is_some_and(|app| !app.data.is_empty()),
        "has_reset": report.settings.app.as_ref().is_some_and(|app| app.reset.is_some()),
        "variables": script.variables.iter().join(", "),
        "options": options,
        "setup": setup,
        "bug": bug(report, finding),
        "steps": steps,
    });
    render(include_str!("test.spec.js.jinja"), values)
}

/// The keys and values for `test.use`, and the statements before the first step.
fn preparations(
    script: &mut Script,
    report: &Report,
    finding: &Finding,
) -> (Vec<(&'static str, String)>, Vec<String>) {
    let mut options = setup::options(script, &report.settings);
    let mut statements = setup::preparations(script, &report.settings, finding.seed);
    // Only one session can set the time zone, so the run's own is set in the same way as the experiment's.
    if conditions(finding).any(|condition| matches!(condition, Condition::TimeZone(_))) {
        let zones = options.extract_if(.., |(key, _)| *key == "timezoneId");
        statements.splice(
            ..0,
            zones.map(|(_, zone)| format!("await app.setTimeZone({zone}, {{ isStep: false }});")),
        );
    }
    let typed = finding.steps.iter().filter_map(|step| match &step.interaction {
        Interaction::Type(_, value) if value.is_recognisable() => Some(tags_in(&value.text)),
        _ => None,
    });
    let tags = typed.flatten().unique().map(|tag| string(&tag)).join(", ");
    statements.extend((!tags.is_empty()).then(|| format!("app.values.renewTags({tags});")));
    (options, statements)
}

/// The steps, from opening the start page on.
fn statements(script: &mut Script, finding: &Finding, check: Option<&Check>) -> Vec<String> {
    let taken = &finding.steps[..check.map_or(finding.steps.len(), |check| check.steps)];
    let mut statements = vec![format!("await app.goto({});", script.address(&finding.start_url))];
    statements.extend(taken.iter().map(|record| steps::statement(script, record)));
    if let Some((step, statement)) = check.and_then(|check| check.preparation.clone()) {
        statements.insert(step + 1, statement);
    }
    statements
}

fn conditions(finding: &Finding) -> impl Iterator<Item = &Condition> {
    finding.steps.iter().filter_map(|step| match &step.interaction {
        Interaction::SetUp(condition) => Some(condition),
        _ => None,
    })
}

/// Whether its test has domgym replay it, since the helpers cannot set it up or cannot see it.
fn is_replayed(report: &Report, finding: &Finding) -> bool {
    let needs_mail = |step: &Record| match &step.interaction {
        Interaction::Type(_, value) => value.is_mailed_code(),
        other => matches!(other, Interaction::OpenMail(_)),
    };
    is_check(finding)
        || finding.place == MAIL_PLACE
        || finding.steps.iter().any(|step| needs_mail(step))
        || report.settings.login.iter().flat_map(|login| &login.steps).any(|step| !setup::can_export(step))
        || conditions(finding).any(|condition| steps::set_up(condition).is_none())
        || finding.comparison.as_ref().is_some_and(|it| assertion::check(finding, &it.assertion).is_none())
}

/// A page cannot see what a check sees, in the database or the logs.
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

/// The explorer's own module, inside one function, since that is all that Playwright sends to a page.
fn widgets() -> String {
    let body = domgym_env::WIDGETS_MODULE.replace("\nexport ", "\n");
    let call = "keysFor(field, text, () => isGuarded)";
    format!("export function widgetKeys(field, {{ text, isGuarded }}) {{\n{body}\nreturn {call};\n}}\n")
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
        SignalKind::Invariant => {
            Vec::from_iter(finding.place.split_once(": ").filter(|(key, _)| ["holds", "never"].contains(key)))
        }
        _ => Vec::new(),
    };
    object([("kind", finding.kind.name())].into_iter().chain(details).map(|(key, text)| (key, string(text))))
}

fn samples() -> String {
    let line = |sample: &domgym_env::Sample| {
        let base64 = BASE64_STANDARD.encode((sample.make)());
        let sample = json!({"extensions": sample.extensions, "types": sample.media_types, "base64": base64});
        format!("  {sample},\n")
    };
    let lines: String = domgym_env::SAMPLES.iter().map(line).collect();
    format!("// The files that the explorer uploads.\n\nexport const SAMPLES = [\n{lines}];\n")
}
