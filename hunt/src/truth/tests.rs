use domgym_env::files::parse_yaml;
use proptest::prelude::*;
use rust_decimal::Decimal;

use super::amount::Reading;
use super::*;

/// Each fact is `name source value|value…`. A value that begins with `#` is held as a number.
fn facts(lines: &[&str]) -> Facts {
    let mut facts = Facts::default();
    for line in lines {
        let [name, source, values] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let datum = |text: &str| text.strip_prefix('#').map_or(Datum::text(text), Datum::number);
        let fields = Field::only(values.split('|').map(datum).collect());
        let problem = (values == "?").then(|| "it is away".to_owned());
        let (source, id) = (parse_yaml(source).unwrap(), Some(format!("e-{name}")));
        facts.set(name, Fact { source, fields, problem, id, decimal: None });
    }
    facts
}

fn judge(check: &str, lines: &[&str]) -> Judgement {
    parse_yaml::<Check>(check).unwrap().judge(&facts(lines), None)
}

fn amount(text: &str, mark: Option<Mark>) -> String {
    match read_amount(&Datum::text(text), mark) {
        Reading::Amount(amount) => amount.value.normalize().to_string(),
        other => format!("{other:?}"),
    }
}

#[test]
fn amounts_are_read_as_their_writers_meant() {
    for (text, value) in [
        ("¥1,299.00", "1299"),
        ("1.299,00 €", "1299"),
        ("1\u{202f}299,5\u{a0}kr", "1299.5"),
        ("CHF 1'299.05", "1299.05"),
        ("₹12,34,567", "1234567"),
        ("￥１，２９９．５０", "1299.5"),
        ("合计：1299元", "1299"),
        ("合计1299元", "1299"),
        ("Total $14.40", "14.4"),
        ("Total: 1\u{a0}299,00 €", "1299"),
        ("Order 1001 is placed.", "1001"),
        ("US$ 0.125", "0.125"),
        ("$.50", "0.5"),
        ("1234.567", "1234.567"),
        ("12,-", "12"),
        ("−$5.00", "-5"),
        ("$-5", "-5"),
        ("($5.00)", "-5"),
        ("Cart (5)", "5"),
        ("− 5,00 €", "-5"),
        ("Discount - $5", "Unclear"),
        ("1,299", "Ambiguous"),
        ("€1.299", "Ambiguous"),
        ("2 items, $36.00", "Unclear"),
        ("Quantity 2 100.00", "Unclear"),
        ("1.2k", "Unclear"),
        ("3万", "Unclear"),
        ("A-17", "Text"),
        ("20%", "Text"),
        ("007", "Text"),
        ("1.2.3", "Text"),
        ("1,29,9.00", "Text"),
        ("$NaN", "Text"),
    ] {
        assert_eq!(amount(text, None), value, "{text}");
    }
    assert_eq!([Mark::Point, Mark::Comma].map(|mark| amount("1,299", Some(mark))), ["1299", "1.299"]);
}

#[test]
fn equality_needs_agreement_and_a_source_better_than_the_page() {
    use Verdict::*;
    for (a, b, verdict) in [
        ("a page Total ¥1,299.00", "b database #1299", Passed),
        ("a page 1.299,00 €", "b api 1299.0", Passed),
        ("a page  Ann  Lee", "b log Ann Lee", Passed),
        ("a page $179", "b api #219", Failed),
        ("a page $0.30", "b database #0.30000000000000004", Failed),
        ("a page $10", "b api €10", Failed),
        ("a page €14.40", "b api 14.40 USD", Failed),
        ("a page CA$5", "b api US$5", Failed),
        ("a page US$5", "b api 5 USD", Passed),
        ("a page Order 12", "b api Ticket 12", Failed),
        ("a api id 12", "b database #12", Failed),
        ("a page $NaN", "b api #18", Failed),
        ("a page $5", "b page $6", Failed),
        ("a page $5", "b page $5", Unverified),
        ("a page $5", "b null 5", Unverified),
        ("a model yes", "b database yes", Unverified),
        ("a page 1.299", "b database #1.299", Unverified),
        ("a page 2 for $36", "b database #36", Unverified),
        ("a page $5", "b database ?", Unverified),
        ("a page $5", "b database #5|#5", Unverified),
        ("a page $5", "b api #5|#6", Unverified),
        ("a page $5", "b api #5|#5", Passed),
    ] {
        let judged = judge("equal: [a, b]", &[a, b]);
        assert_eq!(
            (judged.verdict, judged.evidence),
            (verdict, vec!["e-a".into(), "e-b".into()]),
            "{a}; {b}"
        );
    }
}

#[test]
fn a_message_names_each_value_and_its_source() {
    let judged = judge("equal: [a, b, 14.40]", &["a page $14.40", "b database #18"]);
    assert_eq!(judged.message, "a is \"$14.40\" (page), b is 18 (database), 14.4 is expected");
    let judged = judge("equal: [a, {value: paid}, b]", &["a api sent", "b database ?"]);
    assert!(judged.message.starts_with("`b` is missing: it is away; the rest differ already"));
}

#[test]
fn sums_are_exact() {
    let sum = |paid| {
        let facts = ["price page $0.10", "n page 3", "off api #0.2", "fee api #0.2", paid];
        judge("sum: price * n - off + 2 * fee = paid", &facts).verdict
    };
    assert_eq!(sum("paid database #0.50"), Verdict::Passed);
    assert_eq!(sum("paid database #0.5000001"), Verdict::Failed);
    assert_eq!(sum("paid database null"), Verdict::Failed);
    assert_eq!(sum("paid database ?"), Verdict::Unverified);
    assert_eq!(judge("sum: a * a = 1", &["a api #1e20"]).verdict, Verdict::Unverified);
}

#[test]
fn a_sequence_fails_on_an_illegal_move_and_waits_for_its_end() {
    use Verdict::*;
    let exact = "sequence: {of: s, is: [new, paid, sent]}";
    let graph = "sequence: {of: s, allowed: {new: [paid, void], paid: [sent]}, starts: new, ends: sent}";
    for (states, verdict) in [
        ("new|paid|sent", Passed),
        ("new|sent", Failed),
        ("paid|sent", Failed),
        ("new|paid|paid|sent", Failed),
        ("new|paid|sent|new", Failed),
        ("new|paid", Unverified),
    ] {
        assert_eq!(
            [exact, graph].map(|check| judge(check, &[&format!("s log {states}")]).verdict),
            [verdict; 2]
        );
    }
    let skipped = judge(exact, &["s log new|sent"]).message;
    assert_eq!(skipped, "`s` went \"new\" → \"sent\", but only \"paid\" may follow \"new\"");
    assert_eq!(judge("sequence: {of: s, allowed: {new: [paid]}}", &["s log lost"]).verdict, Failed);
}

#[test]
fn a_check_that_could_not_fail_is_refused() {
    for check in [
        "equal: [a]",
        "equal: [a, a]",
        "equal: []",
        "sum: a + b",
        "sum: a = a",
        "sum: a + = b",
        "sequence: {of: s}",
        "name: x",
    ] {
        assert!(parse_yaml::<Check>(check).is_err(), "{check}");
    }
}

#[test]
fn a_value_stays_text_wherever_it_is_put() {
    let facts = facts(&["v page a/b?\"(", "base null http://a/b"]);
    let fill = |text, escape| Template::new(text).fill(&facts, escape).unwrap();
    assert_eq!(fill("${base}/${v} $${v}", Escape::Address), "http://a/b/a%2Fb%3F%22%28 ${v}");
    assert_eq!(fill("sqlite:${v}/a.db", Escape::Place), "sqlite:a/b?\"(/a.db");
    assert_eq!(fill("mysql://${v}@db", Escape::Place), "mysql://a%2Fb%3F%22%28@db");
    assert_eq!(fill("^${ v }", Escape::Pattern), r#"^a/b\?"\("#);
    assert!(!fill("${v}", Escape::Selector).contains(['"', '(']));
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn an_amount_with_cents_reads_the_same_in_every_style(
        cents in -99_999_999_999i64..99_999_999_999,
        (group, point) in prop::sample::select(vec![(",", "."), (".", ","), (" ", ","), ("'", "."), ("", ","), ("", ".")]),
        (before, after) in prop::sample::select(vec![("$", ""), ("", " €"), ("", "元"), ("EUR ", ""), ("", "")]),
    ) {
        let whole = (cents.abs() / 100).to_string();
        let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(|it| str::from_utf8(it).unwrap()).collect();
        let sign = if cents < 0 { "-" } else { "" };
        let text = format!("{sign}{before}{}{point}{:02}{after}", groups.join(group), cents.abs() % 100);
        prop_assert_eq!(amount(&text, None), Decimal::new(cents, 2).normalize().to_string());
    }

    #[test]
    fn any_text_is_read_or_refused(text in "[-+*=() .,'’$€元a0-9]{0,40}") {
        prop_assert!(!amount(&text, None).is_empty());
        prop_assert!(text.parse::<sum::Sum>().is_err() || text.contains('='));
    }
}
