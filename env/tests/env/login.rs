//! Logging in, staying logged in, and keeping secrets.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use axum::http::HeaderMap;
use domgym_env::{Config, Env, Error, record_login};

use crate::support::{Episode, Site, config};

/// Cargo sets this for tests, and a test may not set a variable while others run.
const PASSWORD: &str = env!("CARGO_PKG_DESCRIPTION");
const STEPS: &str = r#"
login:
  url: /login
  steps:
    - type: {into: Email, text: tester@example.com}
    - type: {into: Password, text: "${CARGO_PKG_DESCRIPTION}"}
    - click: Log in
"#;
const FORM: &str = r#"<a href="/login">Log in</a><form method=post action=/login><p>Email <input name=email>
    <p>Password <input name=password type=password><p><button>Log in</button></form>"#;

fn header<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// An app whose start page shows its session cookie. Raising the number ends every session.
async fn app_with_login() -> (Site, Arc<AtomicU32>) {
    app_with_login_form(FORM.to_owned()).await
}

async fn app_with_login_form(form: String) -> (Site, Arc<AtomicU32>) {
    let (site, generation) = (Site::new(&[]).await, Arc::new(AtomicU32::new(1)));
    let token = |generation: &AtomicU32| format!("7f3a9c0e51d2b86{}", generation.load(Ordering::SeqCst));
    let (on_login, on_home) = (generation.clone(), generation.clone());
    site.route("/login", move |_, body| {
        let right = url::form_urlencoded::parse(body.as_bytes())
            .any(|(key, value)| key == "password" && value == PASSWORD);
        match (right, body) {
            (true, _) => {
                format!("Status: 303\nLocation: /\nSet-Cookie: session={}; HttpOnly\n\n", token(&on_login))
            }
            (_, "") => form.clone(),
            _ => format!("<p class=error>Wrong password</p>{form}"),
        }
    });
    site.route("/", move |headers, _| match token(&on_home) {
        token if header(headers, "cookie").contains(&token) => format!(
            r#"<p>Welcome {token} {PASSWORD}</p><a href="/?key={token}">Home</a>
            <button onclick="throw new Error('bad {token}')">Fail</button><script>localStorage.theme = 'dark'</script>"#
        ),
        _ => "Status: 302\nLocation: /login\n\n".to_owned(),
    });
    (site, generation)
}

#[tokio::test]
async fn steps_log_in_and_do_so_again_when_the_login_is_lost() {
    let (site, generation) = app_with_login().await;
    let config = Config { read_only: true, ..config(&site, STEPS) };
    let mut episode = Episode::of(site, config).await;
    assert!(episode.text().starts_with("Welcome") && !episode.now().can_go_back);
    generation.fetch_add(1, Ordering::SeqCst);
    episode.act(r#"click link "Home""#).await;
    assert!(episode.text().starts_with("Welcome"), "{}", episode.text());
    assert_eq!(episode.site.requests().iter().filter(|line| *line == "POST /login").count(), 2);
}

#[tokio::test]
async fn a_login_is_made_again_in_another_language() {
    let script = "<script>if (localStorage.theme) for (const it of document.querySelectorAll('p, button')) {
        const text = it.firstChild;
        if (text.data) text.data = {Email: 'Courriel', Password: 'Mot de passe', 'Log in': 'Entrer'}[text.data.trim()];
    }</script>";
    let (site, generation) = app_with_login_form(format!("{FORM}{script}")).await;
    let config = config(&site, &format!("{STEPS}    - see: Welcome"));
    let mut episode = Episode::of(site, config).await;
    generation.fetch_add(1, Ordering::SeqCst);
    episode.act(r#"click link "Home""#).await;
    assert!(episode.text().starts_with("Welcome"), "{}", episode.text());
}

#[tokio::test]
async fn passwords_and_issued_cookies_reach_no_output() {
    let (site, _) = app_with_login().await;
    let config = config(&site, STEPS);
    let mut episode = Episode::of(site, config).await;
    episode.act(r#"click link "Home""#).await;
    let step = episode.click("Fail").await;
    assert_eq!(step.signals[0].message, "Error: bad [secret]");
    assert_eq!(episode.text(), "Welcome [secret] [secret] Home Fail");
    let everything = format!("{step:?} {:?}", episode.env.config());
    assert!(!everything.contains("7f3a9c0e") && !everything.contains(PASSWORD));
}

#[tokio::test]
async fn a_failed_login_says_why() {
    let (site, _) = app_with_login().await;
    for (yaml, message) in [
        (
            STEPS.replace("${CARGO_PKG_DESCRIPTION}", "guess"),
            r#"still asks for it; it said "Wrong password""#,
        ),
        (
            STEPS.replace("into: Email", "into: User"),
            r#"step 1: nothing is named "User"; the page has textbox "Email""#,
        ),
        ("cookies: {session: 0123456789abcdef}".to_owned(), "wrong or stale"),
    ] {
        let error = Env::new(config(&site, &yaml)).unwrap().reset(None).await.unwrap_err();
        assert!(matches!(&error, Error::Login(cause) if cause.contains(message)), "{error}");
    }
}

#[tokio::test]
async fn a_public_start_page_hides_no_failed_login_and_fails_no_other_cookie() {
    let (site, _) = app_with_login().await;
    site.route("/", |_, _| "<a href=/news>News</a>".into());
    let wrong = config(&site, &STEPS.replace("${CARGO_PKG_DESCRIPTION}", "guess"));
    assert!(matches!(Env::new(wrong).unwrap().reset(None).await, Err(Error::Login(_))));
    site.route("/", |_, _| FORM.into());
    let other = config(&site, "cookies: {consent: agreed}\nhttp_auth: {username: ann, password: tulip}");
    Env::new(other).unwrap().reset(None).await.unwrap();
}

#[tokio::test]
async fn a_secret_of_the_data_is_typed_but_not_recorded_and_a_masked_address_is_not_opened() {
    let html = "<input aria-label='API key' oninput='out.textContent = value.length'><a href=/admin/>Staff</a><p id=out>";
    let site = Site::new(&[("/", html), ("/admin/", "<p>Staff only")]).await;
    let config = config(&site, "data: {api key: [admin]}");
    let mut episode = Episode::of(site, config).await;
    let typed = episode.act(r#"type into textbox "API key""#).await;
    let opened = episode.act(r#"click link "Staff""#).await;
    assert!(!format!("{typed:?} {opened:?}").contains("admin"));
    let masked = domgym_env::Record::visit(&episode.now().url);
    assert_eq!(episode.env.replay(&masked).await.unwrap().record.outcome, domgym_env::Outcome::Blocked);
    episode.env.reset(None).await.unwrap();
    episode.env.replay(&typed.record).await.unwrap();
    assert!(episode.text().ends_with('5'), "{}", episode.text());
    episode.env.replay(&opened.record).await.unwrap();
    assert_eq!(episode.text(), "Staff only");
}

#[tokio::test]
async fn enter_does_not_submit_a_form_that_is_avoided() {
    let html = "<form><input aria-label=Reason value=a><button>Delete my account</button></form>
        <form><input aria-label=Name value=a><button>Save</button><button>Sign out</button></form>";
    let mut offered = Episode::page(html).await.offered();
    offered.retain(|action| action.contains("Enter"));
    assert!(matches!(&offered[..], [only] if only.contains("Name")), "{offered:?}");
}

#[tokio::test]
async fn a_recorded_login_is_restored_from_its_file() {
    let (site, _) = app_with_login().await;
    // This page stands in for a person who logs in, by way of another site, and closes the window.
    let by_way_of = format!("<script>location = '{}/person'</script>", site.origin);
    site.route("/sso", move |_, _| by_way_of.clone());
    let away = format!("Status: 302\nLocation: {}/sso\n\n", site.other);
    site.route("/begin", move |_, _| away.clone());
    site.route("/person", |_, _| {
        format!(r#"<form method=post action=/login><input name=password value="{PASSWORD}"></form><script>document.forms[0].submit()</script>"#)
    });
    let state = record_login(&Config::new(format!("{}/begin", site.origin)), async {}).await.unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    serde_json::to_writer(&file, &state).unwrap();

    site.route("/theme", |_, _| {
        "<script>document.write(localStorage.theme)</script> <a href=/>Home</a>".into()
    });
    let config =
        Config { storage_state: Some(file.path().into()), ..Config::new(format!("{}/theme", site.origin)) };
    let mut episode = Episode::of(site, config).await;
    assert_eq!(episode.text(), "dark Home");
    episode.act(r#"click link "Home""#).await;
    assert!(episode.text().starts_with("Welcome"));
}

#[tokio::test]
async fn headers_and_cookies_go_to_the_app_alone() {
    let site =
        Site::new(&[("/", "<script>fetch('/ours'); fetch('{{other}}/theirs', {mode: 'no-cors'})</script>")])
            .await;
    let config = config(&site, "headers: {X-Api-Key: abc}\ncookies: {team: blue}");
    let episode = Episode::of(site, config).await;
    let sent = |line| ["x-api-key", "cookie"].map(|name| episode.site.header(line, name));
    assert_eq!(sent("GET /ours"), [Some("abc".into()), Some("team=blue".into())]);
    assert_eq!(sent("GET /theirs"), [None, None]);
    assert!(episode.now().warnings[0].starts_with(&format!("the app calls {};", episode.site.other)));
}

#[tokio::test]
async fn http_auth_is_answered_once() {
    let site = Site::new(&[]).await;
    site.route("/", |headers, _| match header(headers, "authorization") {
        "Basic YW5uOnBAc3M=" => "<p>Inside".into(),
        _ => "Status: 401\nWWW-Authenticate: Basic realm=\"app\"\n\n<p>No".into(),
    });
    let wrong = config(&site, "http_auth: {username: ann, password: guess}");
    assert!(matches!(Env::new(wrong).unwrap().reset(None).await, Err(Error::Login(_))));
    let config = Config::new(site.origin.replace("://", "://ann:p%40ss@"));
    let episode = Episode::of(site, config).await;
    assert_eq!((episode.text(), &episode.env.config().url), ("Inside", &format!("{}/", episode.site.origin)));
}
