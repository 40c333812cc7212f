use domgym_env::files::parse_yaml;
use domgym_env::{Cells, Change};
use proptest::prelude::*;

use super::*;

const EDIT: &str = "
changes:
  - {change: note, where: {id: 1}, with: {title: '${title}', edited: '${today} ${any}'}}
  - {add: log, with: {what: title}, optional: true}
ignore: [session, note.views]";

fn cells(text: &str) -> Option<Cells> {
    let pairs = text.split(',').filter_map(|pair| pair.split_once('='));
    (!text.is_empty())
        .then(|| pairs.map(|(column, it)| (column.into(), it.replace("NOW", &present_dates()[0]))).collect())
}

/// Each change is written as `table: before > after`.
fn judge(outcome: &str, changes: &[&str]) -> Result<(), String> {
    let change = |text: &&str| {
        let (table, rest) = text.split_once(':').unwrap();
        let (before, after) = rest.split_once('>').unwrap();
        Change {
            table: table.into(),
            key: vec!["id".into()],
            before: cells(before.trim()),
            after: cells(after.trim()),
        }
    };
    let seen = Observed { changes: changes.iter().map(change).collect(), ..Observed::default() };
    parse_yaml::<Outcome>(outcome).unwrap().judge(&Values::from([("title".into(), "Tea".into())]), &seen)
}

#[test]
fn only_the_goals_change_and_what_is_allowed_pass() {
    let right = "note: id=1,title=a,views=1 > id=1,title=Tea,views=2,edited=NOW 10:00";
    let harmless = ["log: > what=title", "log: > what=title", "session: id=1 >", "note: id=2 > id=2,views=1"];
    assert_eq!(judge(EDIT, &[&[right], &harmless[..]].concat()), Ok(()));
    for (changes, problem) in [
        (&[][..], "the goal is to change a row of \"note\", and that was not done"),
        (
            &[&right.replace("id=1", "id=2")[..]],
            "the goal is to change a row of \"note\", and that was not done",
        ),
        (&[&right.replace("Tea", "Teas")], "\"title\" of \"note\" is not as the goal asks"),
        (&[&right.replace("Tea", "tea")], "\"title\" of \"note\" is not as the goal asks"),
        (&[&right.replace("NOW", "1999-01-01")], "\"edited\" of \"note\" is not as the goal asks"),
        (&[&right.replace("Tea", "Tea,owner=Ann")], "\"owner\" of \"note\" is not as the goal asks"),
        (&[right, "note: id=2,views=1 >"], "a row of \"note\" was removed beyond the goal"),
        (&[right, "log: > what=comment"], "a row of \"log\" was added beyond the goal"),
    ] {
        assert_eq!(judge(EDIT, changes), Err(problem.into()));
    }
}

#[test]
fn each_required_change_happens_exactly_once() {
    let two = "changes: [{add: tag, with: {name: '${any}'}}, {add: tag, with: {name: a}}]";
    let tags = |names: &[&str]| {
        judge(
            two,
            &names
                .iter()
                .map(|it| ["tag: > name=a", "tag: > name=b"][usize::from(*it == "b")])
                .collect::<Vec<_>>(),
        )
    };
    assert_eq!(
        [&["a", "b"][..], &["a"], &["b", "b"], &["a", "b", "b"]].map(|it| tags(it).is_ok()),
        [true, false, false, false]
    );
}

#[test]
fn a_list_must_be_in_order_and_on_its_page() {
    let outcome: Outcome = parse_yaml("{at: /notes, shows: \"Item 1\\nItem 2\", hides: Item 3}").unwrap();
    let passes = |address: &str, texts: &str| {
        let seen = Observed {
            address: address.into(),
            texts: texts.split(',').map(Into::into).collect(),
            ..Observed::default()
        };
        outcome.judge(&Values::new(), &seen).is_ok()
    };
    assert!(passes("/notes?sort=name#top", "Item 1,Edit,Item 2,Item 30"));
    assert!(!passes("/notes", "Item 2,Item 1") && !passes("/notes", "Item 1,Item 2,Item 3"));
    assert!(!passes("/notes/1", "Item 1,Item 2") && !passes("/notes", "Item 10,Item 2"));
}

#[test]
fn an_answer_is_the_value_and_no_list_of_guesses() {
    assert!(is_same_answer(" \"Enamel  kettle\".", "enamel kettle"));
    assert!(is_same_answer("\"Acme Inc.\"", "Acme Inc."));
    assert!(
        !is_same_answer("major or minor", "major")
            && !is_same_answer("-5", "5")
            && !is_same_answer(".5", "5")
    );
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn a_value_stays_text_in_a_pattern(value in r"(\$\{any\}|[ab*$\{}]){1,6}", more in "[ab]{1,2}") {
        let values = Values::from([("v".into(), value.clone())]);
        let (right, longer) = (format!("<{value}>{more}"), format!("<{value}{more}>"));
        prop_assert!(reads_as(&right, "<${v}>${any}", &values), "{}", right);
        prop_assert!(!reads_as(&longer, "<${v}>${any}", &values), "{}", longer);
    }
}
