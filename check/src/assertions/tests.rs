use domgym_env::files::parse_yaml;
use proptest::prelude::*;
use rust_decimal::Decimal;

use super::amount::Reading;
use super::*;

/// Each variable is `name source value|value…`. A value that begins with `#` is JSON, one with `~` a
/// float of 32 bits, and one with `%` bytes.
fn variables(lines: &[&str]) -> Variables {
    let mut variables = Variables::default();
    for line in lines {
        let [name, source, values] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let scalar = |text: &str| match text.split_at_checked(1) {
            Some(("#", json)) => Scalar::of_json(json),
            Some(("~", number)) => Scalar::new(Kind::Single, number),
            Some(("%", _)) => Scalar::bytes(&percent_encoding::percent_decode_str(text).collect::<Vec<_>>()),
            _ => Scalar::text(text),
        };
        let fields = Field::only(values.split('|').map(scalar).collect());
        let problem = (values == "?").then(|| "it is away".to_owned());
        let (source, id) = (parse_yaml(source).unwrap(), Some(format!("e-{name}")));
        variables.set(name, Variable { source, fields, problem, id, decimal: None, is_empty: false });
    }
    variables
}

fn evaluate(check: &str, lines: &[&str]) -> CheckResult {
    parse_yaml::<Check>(check).unwrap().evaluate(&variables(lines), None)
}

fn amount(text: &str, mark: Option<DecimalMark>) -> String {
    match read_amount(&Scalar::text(text), mark) {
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
    assert_eq!(
        [DecimalMark::Point, DecimalMark::Comma].map(|mark| amount("1,299", Some(mark))),
        ["1299", "1.299"]
    );
}

#[test]
fn equality_needs_agreement_and_a_source_better_than_the_page() {
    use Verdict::*;
    for (a, b, verdict) in [
        ("a page Total ¥1,299.00", "b database #1299", Passed),
        ("a page 1.299,00 €", "b api 1299.0", Passed),
        ("a page  Ann  Lee", "b log Ann Lee", Passed),
        ("a page $179", "b api #219", Failed),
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
        let result = evaluate("equal: [a, b]", &[a, b]);
        assert_eq!(
            (result.verdict, result.evidence),
            (verdict, vec!["e-a".into(), "e-b".into()]),
            "{a}; {b}"
        );
    }
}

/// Each pair is evaluated in both orders.
fn assert_verdicts(options: &str, cases: &[(&str, &str, Verdict)]) {
    for (a, b, verdict) in cases {
        for names in ["a, b", "b, a"] {
            let result = evaluate(
                &format!("{{equal: [{names}], {options}}}"),
                &[&format!("a {a}"), &format!("b {b}")],
            );
            assert_eq!(result.verdict, *verdict, "{a}; {b}: {}", result.message);
        }
    }
}

#[test]
fn a_floats_rounding_error_is_no_difference_but_a_cent_is() {
    use Verdict::*;
    assert_verdicts(
        "",
        &[
            ("page $0.30", "database #0.30000000000000004", Passed),
            ("api #0.10", "database #0.09999999999999432", Passed),
            ("api #0", "database #5.551115123125783e-17", Passed),
            ("api #0.33333333333333333333", "database #0.3333333333333333", Passed),
            ("page 0.3333333333333333", "database #0.3333333333333333", Passed),
            ("page $0.30", "database ~0.30000001", Passed),
            ("page $123,456.78", "database ~123456.78", Passed),
            ("page $123,456.80", "database ~123456.78", Failed),
            ("page $0.31", "database #0.30000000000000004", Failed),
            ("page €0.30", "api $0.30", Failed),
            ("api #1e-12", "database #2e-12", Failed),
            ("api #9007199254740993", "database #9007199254740992", Failed),
            ("api #1234567890123.45", "database #1234567890123.46", Failed),
            ("page $0.30", "database #0.30000000447034836", Unverified),
        ],
    );
    let variables = ["a api #0.1", "b api #0.2", "c database #0.30000000000000004"];
    assert_eq!(evaluate("sum: a + b = c", &variables).verdict, Passed);
}

#[test]
fn times_are_compared_as_instants() {
    use Verdict::*;
    let utc = "api 2026-01-02T03:04:05Z";
    assert_verdicts(
        "",
        &[
            (utc, "database 2026-01-02 03:04:05", Passed),
            (utc, "database 2026-01-02T04:04:05+01:00", Passed),
            (utc, "database 2026-01-02 03:04:05.000 +00:00", Passed),
            (utc, "database 2026-01-02 03:04:05.678901+00", Passed),
            (utc, "log 2026-01-01 22:04:05 -0500 EST", Passed),
            (utc, "log Fri, 02 Jan 2026 03:04:05 GMT", Passed),
            (utc, "database #1767323045", Passed),
            (utc, "database #1767323045000", Passed),
            ("api 2026-01-02T04:04:05+01:00", "database 2026-01-02 03:04:05", Passed),
            ("api 2026-01-02T03:04:04.700Z", "database 2026-01-02 03:04:05", Passed),
            ("api 2026-01-02T00:00:00.000Z", "database 2026-01-02", Passed),
            ("page 9:30", "database 09:30:00", Passed),
            (utc, "database 2026-01-02 03:04:06", Failed),
            (utc, "database 2026-01-02T03:04:05+01:00", Failed),
            (utc, "database 2026-01-03 03:04:05", Failed),
            (utc, "database #1767323046", Failed),
            (utc, "page Invalid Date", Failed),
            ("api 2026-01-02T03:04:05.120Z", "database 2026-01-02 03:04:05.123", Failed),
            ("page 2:10", "database 02:10", Failed),
            (utc, "database 2026-01-02 04:04:05", Unverified),
            (utc, "page 2026-01-02", Unverified),
            (utc, "page 1/2/2026", Unverified),
        ],
    );
    assert_verdicts(
        "zone: '+01:00'",
        &[(utc, "database 2026-01-02 04:04:05", Passed), (utc, "database 2026-01-02 03:04:05", Failed)],
    );
    assert_verdicts("zone: UTC", &[(utc, "database 2026-01-02 04:04:05", Failed)]);
}

#[test]
fn booleans_nulls_documents_and_bytes_are_compared_by_type() {
    use Verdict::*;
    let bytes = "database %12%3e%45%67%e8%9b%12%d3%a4%56%42%66%14%17%40%00";
    let uuid = "api 123E4567-e89b-12d3-a456-426614174000";
    assert_verdicts(
        "",
        &[
            ("api #true", "database #1", Passed),
            ("api #false", "database f", Passed),
            ("page true", "database #1", Passed),
            ("page No", "database #false", Passed),
            ("api #true", "database #0", Failed),
            ("api #true", "database #2", Failed),
            ("api #false", "database #null", Failed),
            ("page yes", "database on", Failed),
            ("page Paid", "database #true", Unverified),
            ("api #null", "database #null", Passed),
            ("null null", "database #null", Passed),
            ("page ", "database #null", Passed),
            ("api null", "database #null", Failed),
            ("page null", "database #null", Unverified),
            (r#"api {"a":1,"b":[2.0]}"#, r#"database {"b": [2], "a": 1}"#, Passed),
            (r#"api {"a":1}"#, r#"database {"a": "1"}"#, Failed),
            (r#"api {"a":"x y"}"#, r#"database {"a":"x y","b":null}"#, Failed),
            ("api [1,2]", "database [2, 1]", Failed),
            (uuid, bytes, Passed),
            (uuid, "database 123e4567e89b12d3a456426614174000", Passed),
            ("api Ej5FZ+ibEtOkVkJmFBdAAA==", bytes, Passed),
            ("api ab", "database %61b%00%00", Passed),
            ("api 0xFF00", "database %ff%00", Passed),
            ("database %fe", "database %ff", Failed),
        ],
    );
}

#[test]
fn where_text_and_number_disagree_something_must_say_which_is_meant() {
    use Verdict::*;
    let open = [
        ("page 1.10", "database 1.1"),
        ("page +4915112345678", "database 4915112345678"),
        ("page Flat 4", "api 4"),
        ("page Refunded $14.40", "database 14.40"),
    ];
    for (options, verdict) in [("", Unverified), ("as: number", Passed), ("as: text", Failed)] {
        assert_verdicts(options, &open.map(|(a, b)| (a, b, verdict)));
    }
    assert_verdicts(
        "",
        &[
            ("page 1.10", "database #1.1", Passed),
            ("page Total $14.40", "api 14.4", Passed),
            ("page 1,299.00", "api 1299.00", Passed),
            ("page 14,40 kr", "database 14.4", Passed),
            ("page 1.10", "database 1.2", Failed),
            ("page Room 12", "database Room 12 B", Failed),
        ],
    );
    assert_verdicts("as: number", &[("page 007", "api #7", Passed), ("page none", "api #7", Unverified)]);
    assert_eq!(
        evaluate("equal: [a, b, c]", &["a page 14.40", "b api 14.4", "c database #14.4"]).verdict,
        Passed
    );
    assert_eq!(evaluate("equal: [a, 1.10]", &["a database 1.1"]).verdict, Unverified);
    assert_eq!(evaluate("equal: [a, 1.1]", &["a database 1.10"]).verdict, Unverified);
    assert_eq!(evaluate("equal: [a, 18]", &["a api 18.00"]).verdict, Passed);
    assert!(
        evaluate("equal: [a, b]", &["a page 1.10", "b api 1.1"])
            .message
            .contains("`as: number` or `as: text`")
    );
}

#[test]
fn a_message_names_each_value_and_its_source() {
    let result = evaluate("equal: [a, b, 14.40]", &["a page $14.40", "b database #18"]);
    assert_eq!(result.message, "a is \"$14.40\" (page), b is 18 (database), 14.40 is expected");
    let result = evaluate("equal: [a, {value: paid}, b]", &["a api sent", "b database ?"]);
    assert!(result.message.starts_with("`b` is missing: it is away; the rest differ already"));
}

#[test]
fn sums_are_exact() {
    let sum = |paid| {
        let variables = ["price page $0.10", "n page 3", "off api #0.2", "fee api #0.2", paid];
        evaluate("sum: price * n - off + 2 * fee = paid", &variables).verdict
    };
    assert_eq!(sum("paid database #0.50"), Verdict::Passed);
    assert_eq!(sum("paid database #0.5000001"), Verdict::Failed);
    assert_eq!(sum("paid database null"), Verdict::Failed);
    assert_eq!(sum("paid database ?"), Verdict::Unverified);
    assert_eq!(evaluate("sum: a * a = 1", &["a api #1e20"]).verdict, Verdict::Unverified);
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
            [exact, graph].map(|check| evaluate(check, &[&format!("s log {states}")]).verdict),
            [verdict; 2]
        );
    }
    let skipped = evaluate(exact, &["s log new|sent"]).message;
    assert_eq!(skipped, "`s` went \"new\" → \"sent\", but only \"paid\" may follow \"new\"");
    assert_eq!(evaluate("sequence: {of: s, allowed: {new: [paid]}}", &["s log lost"]).verdict, Failed);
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
    let variables = variables(&["v page a/b?\"(", "base null http://a/b"]);
    let fill = |text, escape| variables.fill(text, escape).unwrap();
    assert_eq!(fill("${base}/${v} $${v}", Escape::Address), "http://a/b/a%2Fb%3F%22%28 ${v}");
    assert_eq!(fill("sqlite:${v}/a.db", Escape::AddressOrPath), "sqlite:a/b?\"(/a.db");
    assert_eq!(fill("mysql://${v}@db", Escape::AddressOrPath), "mysql://a%2Fb%3F%22%28@db");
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
    fn a_float_sum_of_prices_is_their_exact_sum(cents in prop::collection::vec(-99_999i64..999_999, 1..40)) {
        let float = Scalar::new(Kind::Double, cents.iter().map(|cents| *cents as f64 / 100.0).sum::<f64>());
        let Reading::Amount(amount) = read_amount(&float, None) else { panic!("{float:?}") };
        prop_assert_eq!(amount.value, Decimal::new(cents.iter().sum(), 2), "{:?}", float);
    }

    #[test]
    fn an_instant_is_itself_in_every_zone(seconds in 0..4_000_000_000i64, quarters in -48..56i32) {
        let time = jiff::Timestamp::from_second(seconds).unwrap();
        let local = time.display_with_offset(jiff::tz::Offset::from_seconds(quarters * 900).unwrap());
        let verdict = evaluate("equal: [a, b]", &[&format!("a api {time}"), &format!("b log {local}")]).verdict;
        prop_assert_eq!(verdict, Verdict::Passed);
    }

    #[test]
    fn an_amount_has_the_digits_and_the_sign_of_its_text(text in "(Total )?[-(]?[$€]?[0-9]{1,4}([ .,'][0-9]{1,4}){0,2}[-)元]?") {
        let digits = |text: &str| text.matches(char::is_numeric).collect::<String>().trim_start_matches('0').to_owned();
        if let Reading::Amount(amount) = read_amount(&Scalar::text(&text), Some(DecimalMark::Point)) {
            prop_assert_eq!(digits(&amount.value.to_string()), digits(&text));
            prop_assert!(amount.value >= Decimal::ZERO || text.contains(['-', '(']));
        }
    }

    #[test]
    fn a_sum_comes_to_what_its_terms_do(terms in prop::collection::vec((any::<bool>(), 0..99i64, -99..99i64), 1..5)) {
        let sign = |is_negative| if is_negative { "-" } else { "+" };
        let left: String = (0..).zip(&terms).map(|(at, it)| format!(" {} {} * v{at}", sign(it.0), it.1)).collect();
        let total: i64 = terms.iter().map(|(is_negative, factor, value)| if *is_negative { -factor * value } else { factor * value }).sum();
        let sum: sum::Sum = format!("{left} = 7").parse().unwrap();
        let sides = sum.sides(|name| Ok(terms[name[1..].parse::<usize>().unwrap()].2.into()));
        prop_assert_eq!(sides, Ok([total.into(), 7.into()]));
    }
}
