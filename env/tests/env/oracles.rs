//! Each oracle on a page with its bug, and on the healthy twin of that page.

use domgym_env::files::parse_yaml;
use domgym_env::{Config, Env, Error, EvidenceSource, Signal, Step, Write};

use crate::support::{Episode, Site};

/// The findings and then the suspicions, as `kind: message`.
pub fn reported(step: &Step) -> Vec<String> {
    assert!(step.signals.iter().all(|signal| signal.kind.is_finding()));
    assert!(!step.suspicions.iter().any(|signal| signal.kind.is_finding()));
    let all = step.signals.iter().chain(&step.suspicions);
    all.map(|signal| format!("{}: {}", signal.kind.name(), signal.message)).collect()
}

fn evidence(signal: &Signal, source: EvidenceSource) -> &str {
    &signal.evidence.iter().find(|piece| piece.source == source).expect("it has such evidence").content
}

/// The same server under a name that no development server has.
fn ads(site: &Site) -> String {
    site.other.replace("localhost", "ads.localhost")
}

/// Runs each piece of code from a button, in an episode of its own, and compares what is reported.
pub async fn check(pages: &[(&str, &str)], settings: &str, cases: &[(&str, &[&str])]) {
    let site = Site::new(pages).await;
    let button = |(number, (code, _)): (usize, &(&str, _))| {
        let code = code.replace("{{other}}", &site.other).replace("{{ads}}", &ads(&site));
        format!("<button onclick=\"{code}\">{number}</button>")
    };
    let html: String = cases.iter().enumerate().map(button).collect();
    site.route("/", move |_, _| format!("<p id=out>Ready</p>{html}"));
    let config = Config { url: site.origin.clone(), ..parse_yaml(settings).expect("the settings are valid") };
    let mut episode = Episode::of(site, config).await;
    for (number, (code, expected)) in cases.iter().enumerate() {
        assert_eq!(reported(&episode.click(&number.to_string()).await), *expected, "{code}");
        episode.env.reset(None).await.expect("it resets");
    }
}

#[tokio::test]
async fn the_apps_own_links_and_assets_must_lead_somewhere() {
    let pages = [("/there", "<p>Here"), ("/loop", "Status: 302\nLocation: /loop\n\n")];
    let cases: &[(&str, &[&str])] = &[
        ("location = '/gone'", &["broken-link: GET /gone answered 404"]),
        ("location = '/loop'", &["broken-link: GET /loop redirects without end"]),
        ("new Image().src = '/status/410'", &["broken-link: GET /status/410 answered 410"]),
        ("location = '/there'", &[]),
        ("location = '/status/403'", &[]),
        ("new Image().src = '/favicon.ico'; new Image().src = '{{other}}/gone'", &[]),
        ("fetch('/gone')", &["client-error: GET /gone answered 404"]),
    ];
    check(&pages, "", cases).await;
}

#[tokio::test]
async fn an_address_that_the_app_did_not_choose_is_no_broken_link() {
    let mut episode =
        Episode::page("<form action=/find><input name=q aria-label=Name><button>Find</button></form>").await;
    episode.act(r#"type into textbox "Name""#).await;
    assert_eq!(reported(&episode.click("Find").await), ["client-error: GET /find answered 404"]);

    episode.site.route("/", |_, _| "<a href=/note>Note</a>".into());
    episode
        .site
        .route("/note", |_, _| "<button onclick=\"fetch('/', {method: 'DELETE'})\">Delete</button>".into());
    episode.env.reset(None).await.unwrap();
    episode.act(r#"click link "Note""#).await;
    let write = Write { method: "DELETE".into(), route: "/".into(), status: Some(200) };
    assert_eq!(episode.click("Delete").await.writes, [write]);
    episode.site.route("/note", |_, _| "Status: 404\n\n<p>Deleted".into());
    assert_eq!(episode.act("reload").await.signals, []);
    episode.act("go back").await;
    assert_eq!(episode.act(r#"click link "Note""#).await.signals, []);
}

#[tokio::test]
async fn a_page_that_goes_blank_and_stays_so_is_a_bug() {
    let pages = [("/empty", "<body></body>"), ("/empty.txt", "Content-Type: text/plain\n\n")];
    let cases: &[(&str, &[&str])] = &[
        ("document.body.innerHTML = '<div></div>'", &["blank-page: the page went blank"]),
        ("location = '/empty'", &["blank-page: the page went blank"]),
        ("document.body.remove(); throw 'no view'", &["exception: no view"]),
        ("document.body.innerHTML = '<canvas></canvas>'", &[]),
        ("document.body.hidden = true; setTimeout(() => document.body.hidden = false, 2200)", &[]),
        ("location = '/empty.txt'", &[]),
    ];
    check(&pages, "", cases).await;
}

#[tokio::test]
async fn invariants_are_checked_after_each_step() {
    let settings = "invariants:
        - {name: stock is never negative, holds: 'stock.count >= 0 // items'}
        - never: Fatal error";
    let cases: &[(&str, &[&str])] = &[
        ("stock = {count: -1}", &[r#"invariant: "stock is never negative" does not hold"#]),
        ("stock = {count: 0}", &[]),
        ("out.innerHTML = '<b>Fatal</b> error: no stock'", &[r#"invariant: the page shows "Fatal error""#]),
        ("alert('Fatal error')", &[r#"invariant: the page shows "Fatal error""#]),
        ("out.innerHTML = '<b hidden>Fatal error</b>'", &[]),
    ];
    check(&[], settings, cases).await;
}

#[tokio::test]
async fn an_invariant_is_reported_once_and_one_that_cannot_fail_is_refused() {
    let site = Site::new(&[("/", "<button onclick='window.lost = true'>Lose</button>")]).await;
    let with = |holds: &str| {
        let invariants = parse_yaml(&format!("[holds: '{holds}', holds: no.such.thing]")).unwrap();
        Config { invariants, ..site.config() }
    };
    for (holds, cause) in [("1 +", "is not JavaScript"), ("() => false", "gives a function")] {
        let error = Env::new(with(holds)).unwrap().reset(None).await.unwrap_err();
        assert!(matches!(&error, Error::InvalidSetting(message) if message.contains(cause)), "{error}");
    }
    let config = with("!window.lost");
    let mut episode = Episode::of(site, config).await;
    assert!(episode.now().warnings[0].contains("not checked where it throws ReferenceError"));
    assert_eq!(episode.click("Lose").await.signals[0].place, "holds: !window.lost");
    assert_eq!(episode.click("Lose").await.signals, []);
}

#[tokio::test]
async fn oddities_are_only_suspicions() {
    let pages = [("/save", "<p>Saved"), ("/lib.js", "function lib() { throw 'theirs' }")];
    let cases: &[(&str, &[&str])] = &[
        (
            "console.error('%cno %s', 'color: red', 'cart', {id: 7})",
            &["console-error: no cart Object {id: 7}"],
        ),
        ("console.warn('old'); console.log('error')", &[]),
        ("out.textContent = 'Hello ' + {}", &["bad-text: the page shows [object Object]"]),
        ("out.textContent = 'Hello NaNa'", &[]),
        (
            "for (const n of [1, 1]) fetch('/save', {method: 'POST', body: n})",
            &["double-submit: POST /save was sent twice, and accepted twice"],
        ),
        ("for (const n of [1, 2]) fetch('/save', {method: 'POST', body: n})", &[]),
    ];
    check(&pages, "", cases).await;
}

#[tokio::test]
async fn other_sites_failures_are_no_findings() {
    let pages = [("/throws.js", "setTimeout(() => { throw new Error('no advert') })")];
    let script = |url: &str, then: &str| {
        format!(
            "const s = document.createElement('script'); s.src = '{url}'; {then}; document.body.append(s)"
        )
    };
    let cases: &[(&str, &[&str])] = &[
        (&script("/throws.js", ""), &["exception: Error: no advert"]),
        (&script("{{other}}/throws.js", ""), &["exception: Error: no advert"]),
        (&script("{{ads}}/throws.js", ""), &["console-error: Error: no advert"]),
        (
            &script("{{other}}/gone.js", "s.onerror = () => track()"),
            &["console-error: ReferenceError: track is not defined"],
        ),
        ("track()", &["exception: ReferenceError: track is not defined"]),
        ("fetch('{{other}}/no-cors')", &["console-error: TypeError: Failed to fetch"]),
    ];
    check(&pages, "", cases).await;
}

#[tokio::test]
async fn what_our_blocking_causes_is_no_finding() {
    let code = "fetch('/', {method: 'PUT'}).catch(error => { document.body.remove(); console.error(error); throw error })";
    let cases: &[(&str, &[&str])] = &[
        (code, &[]),
        ("fetch('{{other}}/api', {method: 'POST'}).catch(() => { throw 'ours' })", &["console-error: ours"]),
        ("setTimeout(() => fetch('/', {method: 'PUT'}), 100); throw 'before'", &["exception: before"]),
        ("navigator.sendBeacon('/seen'); setTimeout(() => { throw 'after' }, 100)", &["exception: after"]),
        (
            "fetch('{{other}}/g/collect', {method: 'POST'}).catch(() => out.textContent = 'Fatal')",
            &[r#"invariant: the page shows "Fatal""#],
        ),
    ];
    check(&[], "read_only: true\ninvariants: [never: Fatal]", cases).await;
}

#[tokio::test]
async fn an_exception_that_is_excused_comes_with_a_warning() {
    let site = Site::new(&[("/throws.js", "throw 'theirs'")]).await;
    let (ads, config) = (ads(&site), site.config());
    let html = format!(
        "<script src={ads}/throws.js></script><script src={ads}/gone.js></script><script>pay()</script>Hi"
    );
    site.route("/", move |_, _| html.clone());
    let episode = Episode::of(site, config).await;
    let warnings = episode.now().warnings.join("\n");
    assert!(warnings.contains(&format!("scripts from {ads} are")), "{warnings}");
    assert!(warnings.contains(&format!("{ads}/gone.js did not load")), "{warnings}");
}

#[tokio::test]
async fn a_connection_that_is_closed_without_an_answer_is_a_server_error() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let api = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            tokio::spawn(async move { tokio::io::AsyncReadExt::read(&mut stream, &mut [0; 8192]).await });
        }
    });
    let code = format!("fetch('{api}/save').catch(() => 0)");
    let reported = ["server-error: GET /save was closed without an answer"];
    check(&[], &format!("allow: ['{api}']"), &[(&code, &reported)]).await;
}

#[tokio::test]
async fn a_failed_request_comes_with_both_bodies_and_no_secret() {
    let call = r#"fetch('/pay', {method: 'POST', headers: {Authorization: 'Bearer abc'},
        body: JSON.stringify({sum: 12, password: 'tulip'})})"#;
    let form = "<form method=post action=/pay><input type=hidden name=csrf value=xyz><button name=sum value=7>Send</button></form>";
    let html = format!("<button onclick=\"{call}\">Call</button>{form}");
    let failure = format!("Status: 500\n\nNo ledger {}", "and more ".repeat(2000));
    let mut episode = Episode::pages(&[("/", &html), ("/pay", &failure)]).await;
    for (button, body) in [("Call", r#"{"sum":12,"password":"[secret]"}"#), ("Send", "csrf=[secret]&sum=7")] {
        let signal = &episode.click(button).await.signals[0];
        let (request, response) =
            (evidence(signal, EvidenceSource::Request), evidence(signal, EvidenceSource::Response));
        assert!(
            request.starts_with("POST http://") && request.ends_with(body) && !request.contains("abc"),
            "{request}"
        );
        assert!(response.starts_with("HTTP 500\n") && response.contains("\n\nNo ledger"), "{response}");
        assert_eq!(response.chars().count(), 4000);
    }
}

#[tokio::test]
async fn a_stack_goes_through_the_source_map_and_comes_with_the_console() {
    let code = "function a(){null.x}function b(){console.log('paying');a()}\n//# sourceMappingURL=";
    // `a` is a library's, and `b` stands on line 8 of the app's own source.
    let map = r#"{"version":3,"sources":["node_modules/lib.js","../src/pay.ts"],"mappings":"AAAA,oBCOE"}"#;
    let inline = base64::Engine::encode(&base64::engine::general_purpose::STANDARD, map);
    let mut episode = Episode::page("<button onclick=b()>Pay</button><script src=/js/app.js></script>").await;
    episode.site.route("/js/app.js.map", move |_, _| map.into());
    for (version, address, place) in [
        (1, "app.js.map".to_owned(), "/src/pay.ts:8:3"),
        (2, format!("data:application/json;base64,{inline}"), "/src/pay.ts:8:3"),
        (3, "none.map".to_owned(), "/js/app.js:1:19"),
    ] {
        episode.site.route("/", move |_, _| {
            format!("<button onclick=b()>Pay</button><script src=/js/app.js?{version}></script>")
        });
        episode.site.route("/js/app.js", move |_, _| format!("{code}{address}"));
        episode.env.reset(None).await.unwrap();
        let step = episode.click("Pay").await;
        assert_eq!((reported(&step).len(), step.signals[0].place.as_str()), (1, place));
        assert!(evidence(&step.signals[0], EvidenceSource::Stack).contains(place));
        assert_eq!(evidence(&step.signals[0], EvidenceSource::Console), "log: paying");
    }
}

#[tokio::test]
async fn a_bug_has_one_fingerprint_on_any_port_and_whatever_was_typed() {
    let html = r#"<input id=who aria-label=Name><button onclick="throw Error(`no ${who.value} at ${location}`)">Go</button>"#;
    let mut seen = Vec::new();
    for seed in [1, 2] {
        let mut episode = Episode::page(&format!("<p>{}{html}", "row\n".repeat(seed))).await;
        episode.env.reset(Some(seed as u64)).await.unwrap();
        episode.act(r#"type into textbox "Name""#).await;
        seen.push(episode.click("Go").await.signals.remove(0));
    }
    assert_ne!(seen[0].typed, seen[1].typed);
    assert_eq!(seen[0].fingerprint(), seen[1].fingerprint());
}
