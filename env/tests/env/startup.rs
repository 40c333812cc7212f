//! Apps that are not ready, and answers that have no end.

use std::sync::atomic::{AtomicU32, Ordering};

use domgym_env::{Env, Hindrance, SignalKind};

use crate::support::{Episode, Site};

/// Gives `answer` to the first request for `path`, and a page to the later ones.
fn refuse_once(site: &Site, path: &str, answer: &'static str) {
    let requests = AtomicU32::new(0);
    site.route(path, move |_, _| {
        if requests.fetch_add(1, Ordering::Relaxed) == 0 { answer } else { "<a href=/next>Next</a>" }.into()
    });
}

#[tokio::test]
async fn an_app_that_is_starting_is_awaited() {
    let site = Site::new(&[]).await;
    refuse_once(&site, "/", "Status: 502\n\n");
    let mut env = Env::new(site.config()).unwrap();
    let start = env.reset(None).await.unwrap();
    assert_eq!((start.observation.view.page.text.as_str(), start.signals.len()), ("Next", 0));
    for show in ["fetch('/slow/3600').then(show)", "setTimeout(show, 4000)"] {
        site.route("/", move |_, _| {
            format!("<body><script>show = () => document.body.append('Here'); {show}</script>")
        });
        let start = env.reset(None).await.unwrap();
        let page = &start.observation.view.page;
        assert_eq!(
            (page.text.as_str(), start.signals.len(), page.hindrances.len()),
            ("Here", 0, 0),
            "{show}"
        );
    }
}

#[tokio::test]
async fn a_start_page_that_stays_white_is_a_bug_unless_another_site_is_missing() {
    let site = Site::new(&[("/", "<div id=root></div>")]).await;
    let mut env = Env::new(site.config()).unwrap();
    let start = env.reset(None).await.unwrap();
    assert_eq!(start.signals.iter().map(|it| it.kind).collect::<Vec<_>>(), [SignalKind::BlankPage]);
    let html = format!("<script src={}/bundle.js></script>", site.other);
    site.route("/", move |_, _| html.clone());
    let start = env.reset(None).await.unwrap();
    assert_eq!(
        (start.signals.len(), &start.observation.view.page.hindrances[..]),
        (0, &[Hindrance::NotShown][..])
    );
    let step = env.step(start.observation.actions().next().unwrap()).await.unwrap();
    assert_eq!(step.observation.view.page.hindrances, [Hindrance::NotShown]);
}

#[tokio::test]
async fn a_page_that_a_rate_limit_refused_is_loaded_when_its_time_has_come() {
    let mut episode = Episode::page("<a href=/next>Next</a>").await;
    for answer in ["Status: 429\nRetry-After: 1\n\n<p>Slow down", "Status: 503\nRetry-After: 0\n\n<p>Busy"] {
        refuse_once(&episode.site, "/next", answer);
        let step = episode.act(r#"click link "Next""#).await;
        assert_eq!((episode.now().status, step.signals.len()), (Some(200), 0));
        assert_eq!(episode.now().hindrances, [Hindrance::RateLimit]);
    }
}

#[tokio::test]
async fn a_long_answer_that_is_no_page_is_cut_short() {
    let mut episode = Episode::page("<a href=/dump>Dump</a>").await;
    episode.site.route("/dump", |_, _| {
        format!("Content-Type: application/json\n\n[{}0]", r#"{"a": "b c"}, "#.repeat(800_000))
    });
    assert_eq!(episode.act(r#"click link "Dump""#).await.signals, []);
    assert!(episode.text().contains(r#"[{"a": "b c"}"#));
    assert!(episode.now().scroll.document_height < 100_000.0);
}

#[tokio::test]
async fn a_live_feed_holds_up_no_step_for_long() {
    let html = "<button>Go</button><script>const feed = new ReadableStream({pull: to =>
        fetch('data:,').then(() => to.enqueue(1))}).getReader(); (async () => { for (;;) await feed.read() })()</script>";
    let mut episode = Episode::page(html).await;
    episode.click("Go").await;
    assert_eq!(episode.now().warnings, [""; 0]);
}

#[tokio::test]
async fn a_request_that_is_slow_at_every_reset_is_no_poll() {
    let html =
        "<p id=out>Waiting</p><script>fetch('/slow/300').then(() => out.textContent = 'Loaded')</script>";
    let mut episode = Episode::page(html).await;
    for _ in 0..3 {
        episode.env.reset(Some(1)).await.unwrap();
        assert_eq!(episode.text(), "Loaded");
    }
}
