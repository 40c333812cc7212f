//! The app's bugs are signals, its traps do not hold us, and our own failures are errors.

use domgym_env::{Config, Env, Error, Outcome, SignalKind};

use crate::support::{Episode, Site};

async fn signals_of(code: &str) -> Vec<(SignalKind, String)> {
    let mut episode = Episode::page(&format!("<button onclick=\"{code}\">Go</button>")).await;
    episode.click("Go").await.signals.into_iter().map(|signal| (signal.kind, signal.message)).collect()
}

#[tokio::test]
async fn bugs_are_signals() {
    for (code, kind, message) in [
        (
            "setTimeout(() => { throw new RangeError('late') }, 500)",
            SignalKind::Exception,
            "RangeError: late",
        ),
        ("throw {code: 7}", SignalKind::Exception, "Object {code: 7}"),
        ("Promise.reject(new Error('bad 🚀'.slice(0, 5)))", SignalKind::Rejection, "Error: bad \u{fffd}"),
        (
            "fetch('/status/503?token=1', {method: 'POST'})",
            SignalKind::ServerError,
            "POST /status/503 answered 503",
        ),
        ("while (prompt('PIN') != 'x');", SignalKind::Hang, "the page opened 20 dialogs in a row"),
    ] {
        assert_eq!(signals_of(code).await, [(kind, message.to_owned())]);
    }
}

#[tokio::test]
async fn handled_and_foreign_failures_are_not() {
    let code = "try { null.x } catch {}; console.error('x'); fetch('/status/422')
        fetch('{{other}}/status/500', {mode: 'no-cors'})
        const late = Promise.reject(1); setTimeout(() => late.catch(() => {}), 100)";
    assert_eq!(signals_of(code).await, []);
}

#[tokio::test]
async fn a_frozen_or_crashed_tab_ends_the_episode_and_the_next_one_works() {
    let html = r#"<button onclick="for (;;);">Freeze</button>
        <button onclick="for (const all = []; ; ) all.push(new Array(1e6).fill(0.5))">Crash</button>"#;
    let small_heap = "--js-flags=--max-old-space-size=64".to_owned();
    let mut episode =
        Episode::configured(&[("/", html)], |config, _| config.browser_args = vec![small_heap]).await;
    for (button, kind) in [("Freeze", SignalKind::Hang), ("Crash", SignalKind::Crash)] {
        let step = episode.click(button).await;
        assert_eq!((step.terminated, step.signals[0].kind), (true, kind));
        assert!(matches!(episode.try_act("wait").await, Err(Error::NeedsReset)));
        episode.env.reset(None).await.unwrap();
    }
}

#[tokio::test]
async fn dialogs_printing_downloads_and_auth_prompts_do_not_hold_a_step() {
    let pages = [
        (
            "/",
            r#"<button onclick="alert('Hello'); print(); textContent = confirm('Sure?') && prompt('Name?')">Rename</button>
            <a href="/export">Export</a> <a href="/staff">Staff</a><script>onbeforeunload = () => true</script>"#,
        ),
        ("/export", "Content-Disposition: attachment; filename=a.csv\n\na,b"),
        ("/staff", "Status: 401\nWWW-Authenticate: Basic realm=\"staff\"\n\n<p>Sign in"),
    ];
    let mut episode = Episode::pages(&pages).await;
    episode.click("Rename").await;
    assert_eq!(episode.now().notices, ["Hello", "Sure?", "Name?"]);
    assert_eq!(episode.act(r#"click link "Export""#).await.record.outcome, Outcome::Changed);
    assert_eq!(episode.text(), "test Export Staff");
    episode.act(r#"click link "Staff""#).await;
    assert_eq!((episode.now().status, episode.now().can_go_back), (Some(401), true));
}

#[tokio::test]
async fn other_sites_and_signing_out_are_never_reached() {
    let pages = [
        (
            "/",
            r#"<a href="{{other}}/away">Partner</a> <a href="mailto:a@example.com">Mail</a> <a href="/logout">Bye</a>
            <button>Sign out</button> <button onclick="location = '{{other}}/away'">Share</button>
            <button onclick="window.open('{{other}}/away')">Docs</button> <button onclick="location = '/hop'">Hop</button>"#,
        ),
        ("/hop", "Status: 302\nLocation: {{other}}/away\n\n"),
    ];
    let mut episode = Episode::pages(&pages).await;
    assert_eq!(episode.usable(), [r#"button "Share""#, r#"button "Docs""#, r#"button "Hop""#]);
    for button in ["Share", "Docs", "Hop"] {
        let record = episode.click(button).await.record;
        assert!(
            record.outcome == Outcome::Blocked && record.obstacle.as_ref().unwrap().contains("out of scope"),
            "{record:?}"
        );
        assert_eq!(episode.now().url, format!("{}/", episode.site.origin));
    }
    assert!(!episode.site.requests().contains(&"GET /away".to_owned()));
}

#[tokio::test]
async fn read_only_mode_lets_no_write_through_and_blames_the_app_for_none() {
    let page = [(
        "/",
        r#"<form method=post action=/save><button>Save</button></form>
        <button onclick="fetch('/item', {method: 'DELETE'})">Delete</button><button onclick="fetch('/item')">Get</button>"#,
    )];
    let mut episode = Episode::configured(&page, |config, _| config.read_only = true).await;
    for button in ["Save", "Delete"] {
        let step = episode.click(button).await;
        assert_eq!((step.record.outcome, step.signals), (Outcome::Blocked, vec![]));
    }
    episode.click("Get").await;
    assert!(episode.site.requests().iter().all(|line| line.starts_with("GET")));
    assert!(episode.site.requests().contains(&"GET /item".to_owned()));
}

#[tokio::test]
async fn each_episode_starts_clean() {
    let mut episode = Episode::page(
        "<script>document.write(`[${localStorage.a}, ${document.cookie}]`); localStorage.a = 1; document.cookie = 'b=1'</script>",
    )
    .await;
    episode.env.reset(None).await.unwrap();
    assert_eq!(episode.text(), "[undefined, ]");
}

#[tokio::test]
async fn an_app_that_goes_down_is_an_error() {
    let mut episode = Episode::page(r#"<button onclick="fetch('/data')">Load</button>"#).await;
    episode.site.stop().await;
    assert!(matches!(episode.try_act(r#"click button "Load""#).await, Err(Error::Unreachable { .. })));
    let message = episode.env.reset(None).await.unwrap_err().to_string();
    assert_eq!(message, format!("nothing answers at {}/ (connection refused)", episode.site.origin));
}

#[tokio::test]
async fn a_start_page_that_leads_elsewhere_says_where() {
    let site = Site::new(&[("/", "Status: 302\nLocation: {{other}}/app\n\n")]).await;
    let error = Env::new(site.config()).unwrap().reset(None).await.unwrap_err();
    assert_eq!(error.hint(), Some(format!("to follow it, pass --allow {}", site.other)));
}

#[tokio::test]
async fn a_program_that_is_no_browser_is_named() {
    for (program, message) in [("/no/such/browser", "no browser found"), ("false", "did not start")] {
        let config = Config { browser: Some(program.into()), ..Config::new("localhost") };
        let error = Env::new(config).unwrap().reset(None).await.unwrap_err().to_string();
        assert!(error.contains(message) && error.contains(program), "{error}");
    }
}
