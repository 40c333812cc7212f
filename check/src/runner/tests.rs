//! Snapshots of what `domgym check` prints and writes.

use serde_json::json;

use super::*;
use crate::scenario::{RunResult, Scenario};

fn report() -> CheckReport {
    let run = |name: &str, changes: serde_json::Value| {
        let mut run = json!(RunResult {
            name: name.into(),
            file: "pay.yaml".into(),
            seconds: 1.25,
            ..RunResult::default()
        });
        run.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        serde_json::from_value(run).unwrap()
    };
    let moved = json!({"step": "click \"Pay\"", "state": "done", "lookup": "found_again", "cleared": [], "planned": [], "evidence": []});
    let differs = "shown is \"<b>&\u{1b}[2J\u{0}\u{ffff}\" (page),\n\tstored is 18 (database)";
    let check =
        json!({"check": "shown = stored", "verdict": "failed", "message": differs, "evidence": ["e2"]});
    let mut report = CheckReport::new("2031-03-01T12:00:00Z".into(), 5);
    report.scenarios = vec![
        run("Pay", json!({"verdict": "passed", "row": 1, "evidence": ["e1"], "steps": [moved]})),
        run(
            "Browse",
            json!({"verdict": "passed", "page_only": true, "warnings": ["step 1 closed \"Saved\""]}),
        ),
        run(
            "Pay",
            json!({"verdict": "failed", "row": 2, "message": differs, "checks": [check], "evidence": ["e2"]}),
        ),
        run("Refund", json!({"message": "nothing answers at http://localhost:1/", "could_not_run": true})),
    ];
    let (mut store, found) =
        (Store::default(), crate::evidence::RawEvidence::new(crate::assertions::Source::Api, "GET /total"));
    for name in ["billed", "stored"] {
        store.add(name, &found, None, &Default::default()).unwrap();
    }
    report.complete(store.pieces());
    report
}

#[test]
fn terminal_text() {
    let (report, paint) = (report(), Paint::default());
    let results: String = report.scenarios.iter().map(|run| text::result(run, paint)).collect();
    insta::assert_snapshot!(results + &text::totals(&report, "out".as_ref(), paint));
}

#[test]
fn list() {
    let scenario =
        Scenario::parse("{tags: smoke, data: [{a: 1}, {a: 2}], steps: {see: A}}", "pay.yaml".as_ref())
            .unwrap();
    let last = LastRun {
        verdict: Verdict::Passed,
        page_only: true,
        time: "2031-03-01T12:00:00Z".into(),
        host: "localhost".into(),
    };
    let line = |row, last| text::listed(&scenario, row, last, Paint::default());
    insta::assert_snapshot!(line(0, Some(&last)) + &line(1, None));
}

#[test]
fn junit() {
    insta::assert_snapshot!(report().junit());
}
