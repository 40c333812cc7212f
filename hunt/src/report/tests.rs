//! What the formats say. `python/tests/reports/test_formats.py` reads them with real parsers and a browser.

use std::sync::Arc;

use domgym_check::error::Error;
use domgym_check::paint::Paint;
use domgym_env::{Assertion, Comparison, Condition, Record, Role, SignalKind, Target};
use serde_json::json;

use super::*;
use crate::options::FailOn;
use crate::store::format::*;
use crate::testing::{clicks, finding, report};

fn step(verb: &str, role: Role, name: &str, unique: bool, value: Option<&str>) -> Arc<Record> {
    let target: Target = serde_json::from_value(json!({
        "id": 1, "role": role, "name": name, "context": "Teapot", "path": "main>ul>li>p>b",
        "rect": [10, 20, 30, 40], "neighbours": ["", ""], "unique": unique,
    }))
    .unwrap();
    let stored =
        json!({"verb": verb, "target": target, "value": value, "description": "a", "outcome": "changed"});
    Arc::new(serde_json::from_value(stored).unwrap())
}

/// What an experiment saw. Its text has a tag, and would end a string, a comment or a code span if it could.
fn compared(message: &str, replay: ReplayStatus, assertion: Assertion) -> Finding {
    let mut typed = step("type", Role::Textbox, "Title", true, Some("Zqbakote"));
    if let domgym_env::Interaction::Type(_, value) = &mut Arc::make_mut(&mut typed).interaction {
        value.recipe = "tag:text".into();
    }
    let steps = vec![
        Record::set_up(Condition::TimeZone("Asia/Tokyo".into())).into(),
        typed,
        Record::set_up(Condition::FailingWrites).into(),
        step("click", Role::Button, "Save", true, None),
        Record::reload().into(),
    ];
    let expected = "The page says that \"Zqbakote\" was not saved.".into();
    let comparison = Some(Comparison { expected, actual: "It says \"*/ `${saved}`\".".into(), assertion });
    let place = "POST /books".into();
    Finding { kind: SignalKind::SilentFailure, comparison, steps, place, ..finding(message, replay) }
}

/// A run with a finding of each status, the results of experiments, a suspicion, a fixed bug and a limitation.
fn eventful() -> Report {
    use ReplayStatus::*;
    let findings =
        [("no row", Reproduced), ("old", Reproduced), ("once", NotReproduced), ("late", Unfinished)];
    let mut report = report(Ok(EndReason::Steps), &findings);
    (report.findings[0].rate, report.findings[1].known) = (Some(Rate { shown: 3, tries: 12 }), true);
    report.findings[0].shortcut = Some(clicks("b"));
    report.suspicions.push(Finding { kind: SignalKind::ConsoleError, ..finding("odd `text`", NotTried) });
    report.findings.insert(1, compared("a write fails unseen", Reproduced, Assertion::Replayed));
    report.suspicions.push(compared("perhaps unseen", NotReproduced, Assertion::Replayed));
    report.suspicions.push(compared("seen late", Unfinished, Assertion::Replayed));
    let Finding { id, kind, message, identity, .. } = finding("gone", Reproduced);
    report.retested.push(Retested { id, kind, message, identity, result: FixStatus::Fixed });
    report.add_limitation(Limitation {
        cause: Cause::ForeignWrite,
        origin: Some("https://api.test".into()),
        count: 3,
    });
    report.warnings.push("a replay was begun again".into());
    (report.info.started, report.controls) = ("2030-01-31T09:00:00Z".into(), Controls { seen: 9, used: 7 });
    report
}

fn terminal(report: &Report) -> String {
    summary(report, Path::new("run"), Paint::default())
}

#[test]
fn the_terminal_and_markdown_summaries_read_like_this() {
    let clean = report(Ok(EndReason::Steps), &[]);
    let at_login = Report { stuck_at_login: true, ..clean.clone() };
    for (name, report) in [("clean", clean), ("findings", eventful()), ("no_verdict", at_login)] {
        insta::assert_snapshot!(format!("terminal_{name}"), terminal(&report));
        insta::assert_snapshot!(format!("markdown_{name}"), markdown::summary(&report));
    }
}

#[test]
fn junit_reads_like_this() {
    insta::assert_snapshot!("junit", junit::junit(&eventful()));
}

#[test]
fn the_published_schema_changes_only_on_purpose() {
    insta::assert_snapshot!("schema", format!("{:#}", schema::schema()));
}

#[test]
fn the_schema_keeps_the_definitions_of_the_first_release() {
    let schema = schema::schema();
    for name in "identity id kind cause outcome when finding step target evidence state".split(' ') {
        assert!(schema["$defs"][name].is_object(), "{name}");
    }
    for reference in schema.to_string().split("\"$ref\":\"#").skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(schema.pointer(pointer).is_some(), "{pointer}");
    }
}

#[test]
fn text_from_the_app_cannot_command_the_terminal() {
    let message = "\x1b[2Jgone\nFindings  none";
    let text = terminal(&report(Ok(EndReason::Steps), &[(message, ReplayStatus::Reproduced)]));
    assert!(!text.contains('\x1b') && !text.contains("\nFindings  none"), "{text}");
}

#[test]
fn junit_fails_just_what_fails_the_run() {
    let findings = [
        ("old", ReplayStatus::Reproduced),
        ("new", ReplayStatus::Reproduced),
        ("once", ReplayStatus::NotReproduced),
    ];
    let mut report = report(Ok(EndReason::Steps), &findings);
    report.findings[0].known = true;
    for (fail_on, failures) in [(FailOn::Never, 0), (FailOn::Confirmed, 1), (FailOn::Unconfirmed, 2)] {
        report.info.fail_on = fail_on;
        let xml = junit::junit(&report);
        assert!(
            xml.contains(r#"tests="4""#) && xml.contains(&format!(r#"failures="{failures}" errors="0""#)),
            "{xml}"
        );
        assert_eq!(
            (xml.matches("<failure ").count(), xml.matches("<skipped ").count()),
            (failures, 3 - failures)
        );
    }
}

#[test]
fn a_run_that_did_not_finish_is_never_reported_as_clean() {
    let down = Error::could_not_run("the app went down");
    let at_login = Report { stuck_at_login: true, ..report(Ok(EndReason::Steps), &[]) };
    for report in [report(Err(&down), &[]), report(Ok(EndReason::Interrupted), &[]), at_login] {
        assert!(junit::junit(&report).contains(r#"errors="1""#));
        assert!(markdown::summary(&report).contains("> **The run "));
    }
}

#[test]
fn the_summary_stays_short() {
    let mut report = report(Ok(EndReason::Steps), &[]);
    let mut long = finding(&"m".repeat(5000), ReplayStatus::Reproduced);
    long.steps = clicks(&"a".repeat(100));
    report.findings = vec![long; 300];
    let summary = markdown::summary(&report);
    assert!(
        summary.starts_with("## domgym: 300 confirmed findings") && summary.contains("290 more findings")
    );
    assert!(summary.len() < 6000, "{}", summary.len());
}

#[test]
fn the_summary_names_the_page_and_the_place_in_the_source() {
    let mut report = report(Ok(EndReason::Steps), &[("no total", ReplayStatus::Reproduced)]);
    (report.findings[0].url, report.findings[0].place) =
        ("http://localhost/cart".into(), "/src/sum.ts:4:2".into());
    assert!(markdown::summary(&report).contains("`http://localhost/cart`, at `/src/sum.ts:4:2`"));
}

#[test]
fn a_test_says_no_more_of_a_control_than_it_takes_to_find_it() {
    let mut report = report(Ok(EndReason::Steps), &[("TypeError: no \"row\"", ReplayStatus::Reproduced)]);
    report.findings[0].steps = vec![
        step("click", Role::Button, "Add", false, None),
        step("type", Role::Textbox, "Coupon", true, Some("SAVE")),
        step("type", Role::Textbox, "Password", true, Some("[secret]")),
        step("double_click", Role::Clickable, "Note", true, None),
        step("click", Role::Link, "Pay", true, None),
    ];
    insta::assert_snapshot!("exported_test", playwright::test(&report, &report.findings[0]));
}

#[test]
fn the_test_of_a_check_runs_domgym() {
    let mut report =
        report(Ok(EndReason::Steps), &[("{{ no }} order was saved", ReplayStatus::NotReproduced)]);
    report.findings[0].place = format!("{}saved", domgym_check::request_check::PLACE);
    insta::assert_snapshot!("exported_check", playwright::test(&report, &report.findings[0]));
}

#[test]
fn the_test_of_an_experiment_sets_up_its_conditions_and_ends_with_its_assertion() {
    let mut report = report(Ok(EndReason::Steps), &[]);
    report.settings.timezone = Some("Europe/Oslo".into());
    let finding = compared("unseen", ReplayStatus::Reproduced, Assertion::ControlUnchanged { step: 3 });
    insta::assert_snapshot!("exported_experiment", playwright::test(&report, &finding));
    insta::assert_snapshot!("issue_experiment", markdown::issue(&finding));
}

#[test]
fn what_the_helpers_cannot_check_is_left_to_domgym() {
    let report = report(Ok(EndReason::Steps), &[]);
    // The last step of the second has no control.
    for assertion in [Assertion::Replayed, Assertion::ControlUnchanged { step: 4 }] {
        let test = playwright::test(&report, &compared("unseen", ReplayStatus::Reproduced, assertion));
        assert!(test.contains("expect(replay(") && test.contains(r"\nExpected: The page"), "{test}");
    }
}

#[test]
fn a_test_turns_as_many_pages_as_the_list_has_then() {
    let complete = Assertion::Complete { row: "Dune".into(), total: "of 23".into() };
    let mut finding = compared("a row is missed", ReplayStatus::Reproduced, complete);
    finding.steps = ["Books", "2", "3"].map(|name| step("click", Role::Link, name, true, None)).into();
    let test = playwright::test(&report(Ok(EndReason::Steps), &[]), &finding);
    assert_eq!(test.matches(".click()").count(), 1, "{test}");
    assert!(test.contains(r#"next: app.getByRole("link", { name: "2" }) });"#), "{test}");
}

#[test]
fn the_page_takes_only_pictures_from_the_runs_folder() {
    let mut report = report(Ok(EndReason::Steps), &[("bug", ReplayStatus::Reproduced)]);
    for path in ["evidence/a.png", "../b.png", "/c.png", "notes.txt"] {
        let (id, picture) = (path.to_owned(), Some(path.to_owned()));
        report.findings[0].evidence.push(id.clone());
        report.evidence.push(Evidence {
            id,
            source: "screenshot-after".into(),
            time: String::new(),
            content: None,
            picture,
        });
    }
    let read = |path: &str| Some(if path.ends_with(".png") { b"\x89PNG".to_vec() } else { b"text".to_vec() });
    let page = html::page(&report, std::iter::empty(), read);
    assert!(page.contains(r#""positions":{"evidence/a.png":0}"#));
}
