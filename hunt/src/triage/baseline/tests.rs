use proptest::prelude::*;
use tempfile::NamedTempFile;

use super::*;
use crate::store::format::{FixStatus, ReplayStatus, Retested};
use crate::testing::finding;

/// A report of confirmed findings, each as `kind|message|place`, and perhaps `|page`.
fn confirmed(findings: &[&str]) -> Report {
    let read = |written: &&str| {
        let parts: Vec<_> = written.split('|').collect();
        let kind = serde_json::from_value(parts[0].into()).unwrap();
        let signal = Signal::new(kind, parts[1], *parts.get(3).unwrap_or(&""), parts[2]);
        let (id, identity, place) = (signal.fingerprint(), vec![signal.identity()], signal.place);
        Finding { id, identity, kind, place, url: signal.url, ..finding(parts[1], ReplayStatus::Reproduced) }
    };
    Report { format: FORMAT, findings: findings.iter().map(read).collect(), ..Report::default() }
}

fn saved(text: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

/// The places of those that fail the run.
fn failures(file: &str, findings: &[&str]) -> Result<Vec<String>> {
    let mut report = confirmed(findings);
    Baseline::load(Some(saved(file).path()), false)?.mark(&mut report);
    Ok(report.failures().map(|finding| finding.place.clone()).collect())
}

fn update(path: &Path, mut report: Report) -> String {
    let mut baseline = Baseline::load(Some(path), true).unwrap();
    baseline.mark(&mut report);
    baseline.update(&report).unwrap();
    std::fs::read_to_string(path).unwrap()
}

const OLD: &str = "exception|no row|/app.js:3:9";
const NEW: &str = "exception|no user|/app.js:8:2";
const ISSUE: &str = "server-error|GET /issue1 answered 500|GET /issue1";
const USER: &str = "server-error|GET /user1 answered 500|GET /user1";

#[test]
fn a_report_serves_as_a_baseline() {
    let earlier = serde_json::to_string(&confirmed(&[OLD])).unwrap();
    assert_eq!(failures(&earlier, &[OLD, NEW]).unwrap(), ["/app.js:8:2"]);
    assert!(Baseline::load(Some(saved(&earlier).path()), true).unwrap_err().message.contains("report"));
}

#[test]
fn an_entry_with_only_a_place_follows_one_bug_down_its_file() {
    let entry =
        |line| format!("{{id: 000000000001, kind: exception, message: no row, place: '/app.js:{line}:9'}}");
    let (one, two) =
        (format!("findings: [{}]", entry(1)), format!("findings: [{}, {}]", entry(1), entry(20)));
    let both = [OLD, "exception|no row|/app.js:22:9"];
    assert_eq!(failures(&one, &[OLD]).unwrap(), [""; 0]);
    assert_eq!(failures(&one, &both).unwrap().len(), 2);
    assert_eq!(failures(&two, &both).unwrap(), [""; 0]);
    for other in ["exception|no row|/cart.js:1:9", "exception|no row|/app.js:30:2", "hang|no row|/app.js:1:9"]
    {
        assert_eq!(failures(&one, &[other]).unwrap().len(), 1, "{other}");
    }
}

#[test]
fn an_id_that_named_two_routes_excuses_the_one_that_it_was_written_for() {
    let bare = "findings: [{id: '843db0e2821e'}]";
    let full = "findings: [{id: '843db0e2821e', kind: server-error, message: GET /issue1 answered 500, place: GET /issue1}]";
    assert_eq!(failures(bare, &[ISSUE]).unwrap(), [""; 0]);
    assert_eq!(failures(bare, &[ISSUE, USER]).unwrap().len(), 2);
    assert_eq!(failures(full, &[ISSUE, USER]).unwrap(), ["GET /user1"]);
    assert_eq!(failures(full, &[USER]).unwrap(), ["GET /user1"]);
}

#[test]
fn an_invariant_is_known_on_its_page_or_with_no_page_on_all() {
    let [cart, pay] =
        ["cart", "pay"].map(|page| format!("invariant|the page shows x|never: x|http://a/{page}"));
    let written = update(saved("").path(), confirmed(&[&cart]));
    assert_eq!(failures(&written, &[&cart, &pay]).unwrap().len(), 1);
    let pageless = "findings: [{id: a, kind: invariant, message: the page shows x, place: 'never: x'}]";
    assert_eq!(failures(pageless, &[&cart, &pay]).unwrap(), [""; 0]);
}

#[test]
fn an_empty_list_knows_nothing_and_another_file_is_refused() {
    for file in ["", "findings:", "format: 1\nfindings: []"] {
        assert_eq!(failures(file, &[NEW]).unwrap().len(), 1);
        assert_eq!(failures(&update(saved(file).path(), confirmed(&[NEW])), &[NEW]).unwrap(), [""; 0]);
    }
    assert!(failures("url: localhost", &[]).unwrap_err().message.contains("`findings`"));
}

#[test]
fn an_update_keeps_the_users_text_and_drops_what_is_fixed() {
    let head = "# Ours\r\nversion: 1.10\r\nfindings:\r\n# Since May\r\n- id: abc  # flaky\r\n  owner: {team: [a]}\r\n";
    let file =
        saved(&format!("{head}- id: gone\r\n  note: |\r\n    two\r\n    lines\r\n\r\nreviewed: yes\r\n"));
    let (id, kind, message) = ("gone".into(), SignalKind::Hang, String::new());
    let fixed = Retested { id, kind, message, identity: Vec::new(), result: FixStatus::Fixed };
    let text = update(file.path(), Report { retested: vec![fixed], ..confirmed(&[NEW]) });
    assert!(text.starts_with(head) && text.ends_with("}\r\n\r\nreviewed: yes\r\n"), "{text}");
    assert!(!text.contains("gone") && failures(&text, &[NEW]).unwrap().is_empty(), "{text}");
}

#[test]
fn a_new_baseline_reads_like_this() {
    insta::assert_snapshot!(update(saved("").path(), confirmed(&[OLD, ISSUE])));
}

#[test]
fn an_update_gives_an_entry_its_identity() {
    let file = saved("findings:\n  - id: '843db0e2821e'\n    note: mine\n");
    let text = update(file.path(), confirmed(&[ISSUE]));
    assert_eq!(failures(&text, &[ISSUE, USER]).unwrap(), ["GET /user1"]);
    assert_eq!(update(file.path(), confirmed(&[ISSUE])), text);
}

#[test]
fn an_update_writes_through_a_link_and_is_refused_early_where_it_cannot_write() {
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("known.yaml");
    std::os::unix::fs::symlink("shared/all.yaml", &link).unwrap();
    for findings in [&[OLD][..], &[OLD, NEW]] {
        assert_eq!(update(&link, confirmed(findings)).matches("- id").count(), findings.len());
        assert!(link.is_symlink());
    }
    assert!(
        Baseline::load(Some(&link.join("more.yaml")), true)
            .unwrap_err()
            .message
            .contains("cannot be written")
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, ..crate::testing::seeded() })]

    #[test]
    fn any_message_is_written_and_read_back_and_keys_are_kept(message in "(?s)[^|]{0,30}[\u{80}-\u{9f}\n]") {
        let (file, finding) = (saved("{findings: [{id: 12e345, ticket: '#7'}]}"), format!("exception|{message}|"));
        let text = update(file.path(), confirmed(&[&finding]));
        let read = Baseline::load(Some(file.path()), false).unwrap().entries;
        prop_assert_eq!((read[0].id.as_str(), read[1].message.as_ref()), ("12e345", Some(&message)));
        prop_assert!(text.contains("ticket: '#7'") && failures(&text, &[&finding]).unwrap().is_empty());
    }
}
