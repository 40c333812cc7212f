//! What the formats say. `python/tests/test_reports.py` reads them with real parsers and a browser.

use std::sync::Arc;

use domgym_env::{Label, Outcome, Record, Role, SignalKind, Target};
use serde_json::{Value, json};

use super::*;
use crate::store::format::{Ending, Evidence, FailOn, Replay};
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

#[test]
fn the_schema_names_every_variant() {
    let schema: Value = serde_json::from_str(SCHEMA).unwrap();
    for (pointer, variants) in [
        ("/$defs/kind/enum", json!(SignalKind::ALL)),
        ("/$defs/outcome/enum", json!(Outcome::ALL)),
        ("/$defs/target/properties/role/enum", json!(Role::ALL)),
        ("/$defs/state/properties/labels/items/enum", json!(Label::ALL)),
    ] {
        let sorted = |names: &Value| {
            names.as_array().unwrap().iter().map(Value::to_string).collect::<std::collections::BTreeSet<_>>()
        };
        assert_eq!(sorted(schema.pointer(pointer).unwrap()), sorted(&variants), "{pointer}");
    }
}

#[test]
fn junit_fails_just_what_fails_the_run() {
    let findings =
        [("old", Replay::Reproduced), ("new", Replay::Reproduced), ("once", Replay::NotReproduced)];
    let mut report = report(Ok(Ending::Steps), &findings);
    report.findings[0].known = true;
    for (fail_on, failures) in [(FailOn::Never, 0), (FailOn::Confirmed, 1), (FailOn::Unconfirmed, 2)] {
        report.heading.fail_on = fail_on;
        let xml = junit::junit(&report);
        assert!(xml.contains(&format!(r#"tests="4" failures="{failures}" errors="0""#)), "{xml}");
        assert_eq!(
            (xml.matches("<failure ").count(), xml.matches("<skipped ").count()),
            (failures, 3 - failures)
        );
    }
}

#[test]
fn a_run_that_did_not_finish_is_never_told_of_as_clean() {
    let down = Error::could_not_run("the app went down");
    let at_login = Report { stuck_at_login: true, ..report(Ok(Ending::Steps), &[]) };
    for report in [report(Err(&down), &[]), report(Ok(Ending::Interrupted), &[]), at_login] {
        assert!(junit::junit(&report).contains(r#"errors="1""#));
        assert!(markdown::summary(&report).contains("> **The run "));
    }
}

#[test]
fn the_summary_stays_short() {
    let mut report = report(Ok(Ending::Steps), &[]);
    let mut long = finding(&"m".repeat(5000), Replay::Reproduced);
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
    let mut report = report(Ok(Ending::Steps), &[("no total", Replay::Reproduced)]);
    (report.findings[0].url, report.findings[0].place) =
        ("http://localhost/cart".into(), "/src/sum.ts:4:2".into());
    assert!(markdown::summary(&report).contains("`http://localhost/cart`, at `/src/sum.ts:4:2`"));
}

#[test]
fn a_test_says_no_more_of_a_control_than_it_takes_to_find_it() {
    let mut report = report(Ok(Ending::Steps), &[("TypeError: no \"row\"", Replay::Reproduced)]);
    report.findings[0].steps = vec![
        step("click", Role::Button, "Add", false, None),
        step("type", Role::Textbox, "Coupon", true, Some("SAVE")),
        step("type", Role::Textbox, "Password", true, Some("[secret]")),
        step("double_click", Role::Clickable, "Note", true, None),
        step("click", Role::Link, "Pay", true, None),
    ];
    let expected = r#"// Fails while the bug exists. Found by domgym; confirmed by replay.
// It needs these environment variables: DOMGYM_SECRET_PASSWORD.

import { expect, test, variable } from "./domgym/index.js";

test.use({
  baseURL: process.env.DOMGYM_URL || "http://localhost",
  viewport: { width: 1280, height: 800 },
  locale: "en-US",
});

test("Uncaught exception: TypeError: no \"row\"", async ({ app }) => {
  await app.seedRandom(7);
  await app.blockForeignWrites();

  app.watchFor({ kind: "exception", message: "TypeError: no \"row\"" });
  await app.goto("/");
  await app.getByRole("button", { name: "Add", near: "Teapot", at: [10, 20] }).click();
  await app.getByLabel("Coupon").fill("SAVE");
  await app.getByLabel("Password").fill(variable("DOMGYM_SECRET_PASSWORD"));
  await app.getByText("Note", { path: "li>p>b" }).dblclick();
  await app.getByRole("link", { name: "Pay" }).click();

  expect(await app.sightings(), "the bug is still there").toEqual([]);
});
"#;
    assert_eq!(playwright::test(&report, &report.findings[0]), expected);
}

#[test]
fn the_page_takes_only_pictures_from_the_runs_folder() {
    let mut report = report(Ok(Ending::Steps), &[("bug", Replay::Reproduced)]);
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
