use super::Match::*;
use super::*;

fn compare(a: &Signal, b: &Signal) -> Match {
    let stored = serde_json::to_string(&a.identity()).unwrap();
    let result = serde_json::from_str::<Identity>(&stored).unwrap().compare(&b.identity());
    assert_eq!(result, b.identity().compare(&a.identity()));
    result
}

/// Text in braces was typed.
fn request(line: &str) -> Signal {
    let typed = line.split('/').filter_map(typed_text).map(str::to_owned).collect();
    let line = line.replace(['{', '}'], "");
    let place = line.split('?').next().unwrap();
    let signal = Signal::new(SignalKind::ServerError, format!("{place} answered 500"), "", place);
    Signal { typed, ..signal.backed_by(EvidenceSource::Request, line.clone()) }
}

fn thrown(frame: &str, code: Option<Code>) -> Signal {
    let signal = Signal::new(SignalKind::Exception, "no row 7", "", split_frame(frame).1);
    Signal { stack: vec![frame.into()], code, ..signal }
}

fn code(shape: &str) -> Code {
    Code { shape: shape.into(), ..Code::default() }
}

#[test]
fn requests_are_told_apart_by_method_and_route() {
    for (a, b, expected) in [
        ("GET /items/7", "GET /items/81", Same),
        ("GET /items/7", "POST /items/7", Different),
        ("GET /{alpha}", "GET /{Test%20Page}", Same),
        ("POST /demo/import", "POST /{alpha-garden}/import", Same),
        ("POST /demo/import", "POST /{alpha-garden}/export", Different),
        ("GET /wiki/orders", "GET /wiki/{orders}", Same),
        ("GET /users/new", "GET /users/{alpha}", Different),
        ("GET /api/v1/orders", "GET /api/{alpha}/orders", Different),
        ("GET /admin/import", "GET /shop/import", Different),
        ("GET /wiki.php?do=edit&id=a", "GET /wiki.php?id=b&do=edit", Same),
        ("GET /wiki.php?do=edit", "GET /wiki.php?do=admin", Different),
    ] {
        assert_eq!(compare(&request(a), &request(b)), expected, "{a}, {b}");
    }
}

#[test]
fn an_invariant_is_a_bug_of_its_own_on_each_route() {
    let broken = |holds: &str, url: &str| {
        Signal::new(SignalKind::Invariant, "\"sum\" does not hold", url, format!("holds: {holds}"))
    };
    let first = broken("a", "http://a/orders/1");
    assert_eq!(compare(&first, &broken("a", "http://b/orders/2?sort=date")), Same);
    assert_eq!(compare(&first, &broken("rewritten", "http://a/orders/1")), Same);
    assert_eq!(compare(&first, &broken("a", "http://a/cart")), Different);
    assert_eq!(compare(&broken("a", "http://a/#/cart"), &broken("a", "http://a/#/pay")), Different);
}

#[test]
fn code_counts_and_its_position_does_not() {
    let first = thrown("pay (/app-BxKqPzTe.js:3:9)", Some(code("a")));
    let moved =
        Signal { kind: SignalKind::Rejection, ..thrown("pay (/app-C4x_9Lm2.js:900:1)", Some(code("a"))) };
    assert_eq!((compare(&first, &moved), first.fingerprint()), (Same, moved.fingerprint()));
    assert_eq!(compare(&first, &thrown("pay (/app-BxKqPzTe.js:3:9)", Some(code("b")))), Unsure);
    assert_eq!(compare(&first, &thrown("pay (/other.js:3:9)", Some(code("a")))), Unsure);
    assert_eq!(compare(&first, &Signal { message: "no user".into(), ..first.clone() }), Different);
}

#[test]
fn edited_code_with_no_name_is_known_by_its_statement_and_its_button() {
    let with = |shape, trigger: &str| {
        thrown("/app.js:1:1", Some(Code { trigger: Some(trigger.into()), ..code(shape) }))
    };
    assert_eq!(compare(&with("a", "pay"), &with("edited", "pay")), Same);
    assert_eq!(compare(&with("a", "pay"), &with("edited", "export")), Unsure);
}

#[test]
fn callers_and_copies_are_told_apart() {
    let with = |caller: &str, copy, button: Option<&str>| {
        let code = Code { caller: Some(caller.into()), copy, button: button.map(str::to_owned), ..code("a") };
        thrown("/app.js:1:1", Some(code))
    };
    assert_eq!(compare(&with("a", 0, None), &with("b", 0, None)), OtherCaller);
    assert_eq!(compare(&with("a", 0, None), &with("a", 1, None)), Unsure);
    assert_eq!(compare(&with("a", 0, Some("Pay")), &with("a", 1, Some("Pay"))), Same);
    assert_eq!(compare(&with("a", 0, Some("Pay")), &with("a", 0, Some("Export"))), OtherCaller);
}

#[test]
fn without_its_code_an_exception_goes_by_its_function_or_its_position() {
    for (earlier, now, expected) in [
        ("pay (/app.js:3:9)", "pay (/app.js:700:2)", Same),
        ("pay (/app.js:3:9)", "save (/app.js:3:9)", Unsure),
        ("/app.js:3:9", "pay (/app.js:40:9)", Same),
        ("e (/app.js:1:900)", "t (/app.js:1:1200)", Same),
        ("/app.js:3:9", "pay (/app.js:4:12)", Unsure),
        ("/app.js:3:9", "pay (/app.js:303:9)", Unsure),
        ("/cart:30:9", "/orders.php:840:9", Same),
    ] {
        assert_eq!(
            compare(&thrown(earlier, None), &thrown(now, Some(code("a")))),
            expected,
            "{earlier}, {now}"
        );
    }
}

#[test]
fn a_blank_page_after_another_button_may_be_another_bug() {
    let after = |button: Option<&str>| Signal {
        button: button.map(str::to_owned),
        ..Signal::on_page(SignalKind::BlankPage, "the page went blank", "http://a/")
    };
    assert_eq!(compare(&after(Some("Print")), &after(Some("Pay"))), OtherCaller);
    assert_eq!(compare(&after(Some("Print")), &after(None)), Same);
}
