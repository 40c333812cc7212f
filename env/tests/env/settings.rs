//! Start pages, the browser's settings, and the commands that start and reset the app.

use domgym_env::files::parse_yaml;
use domgym_env::{Config, Env, Error};

use crate::support::{Episode, Site, config};

#[tokio::test]
async fn episodes_begin_on_each_start_page_in_turn() {
    let pages = [("/", "<p>One"), ("/two", "<p>Two")];
    let mut episode = Episode::configured(&pages, |config, _| config.start_pages = vec!["two".into()]).await;
    for text in ["Two", "One"] {
        episode.env.reset(None).await.unwrap();
        assert_eq!(episode.text(), text);
    }
}

#[tokio::test]
async fn a_start_page_that_is_missing_is_an_error_or_at_least_a_warning() {
    let site = Site::new(&[("/", "Status: 404\n\n<a href=/home>Home</a>")]).await;
    for status in [400, 403, 404] {
        let url = format!("{}/status/{status}?token=", site.origin);
        let error = Env::new(Config::new(format!("{url}abcdefgh"))).unwrap().reset(None).await.unwrap_err();
        assert_eq!(error.to_string(), format!("{url}[secret] cannot be opened: it answers {status}"));
    }
    let config = site.config();
    assert_eq!(
        Episode::of(site, config).await.now().warnings,
        ["the start page answers 404; is its address right?"]
    );
}

#[tokio::test]
async fn locale_time_zone_viewport_and_pixels_are_as_set() {
    let html = "<body style='background:#f80'><script>document.write(navigator.language, ' ', (1.5).toLocaleString(), ' ',
        new Date(0).getHours(), ' ', innerWidth)</script>";
    let site = Site::new(&[("/", html)]).await;
    let settings =
        config(&site, "locale: de-DE\ntimezone: Asia/Tokyo\nviewport: [400, 300]\nscreenshot: true");
    let episode = Episode::of(site, settings).await;
    assert_eq!(episode.text(), "de-DE 1,5 9 400");
    let pixels = episode.observation().screenshot.as_ref().unwrap();
    assert_eq!(
        (pixels.dim(), [0, 1, 2].map(|colour| pixels[(299, 399, colour)])),
        ((300, 400, 3), [255, 136, 0])
    );
    let error = Env::new(config(&episode.site, "timezone: Mars")).unwrap().reset(None).await.unwrap_err();
    assert!(matches!(error, Error::InvalidSetting(_)), "{error}");
}

#[tokio::test]
async fn each_env_starts_resets_and_ends_its_own_copy_of_the_app() {
    let folder = tempfile::tempdir().unwrap();
    let yaml = r#"
        url: "127.0.0.1:{port}/{worker}.html"
        app:
          start: exec python3 -m http.server --bind 127.0.0.1 {port}
          reset: echo "copy {worker}" >> {worker}.html"#;
    let mut envs = Vec::new();
    for worker in [1, 2] {
        let mut config = Config { worker, ..parse_yaml(yaml).unwrap() };
        config.app.as_mut().unwrap().folder = Some(folder.path().into());
        let mut env = Env::new(config).unwrap();
        env.reset(None).await.unwrap();
        let text = env.reset(None).await.unwrap().observation.view.page.text.clone();
        assert_eq!(text, format!("copy {worker} copy {worker}"));
        envs.push(env);
    }
    let address = url::Url::parse(&envs[0].config().url).unwrap().socket_addrs(|| None).unwrap();
    assert!(std::net::TcpStream::connect(&*address).is_ok());
    envs[0].close().await;
    assert!(std::net::TcpStream::connect(&*address).is_err());
}

#[tokio::test]
async fn a_command_that_fails_is_quoted() {
    let config = parse_yaml("url: '127.0.0.1:{port}'\napp: {start: 'echo no database >&2; exit 4'}").unwrap();
    let message = Env::new(config).unwrap().reset(None).await.unwrap_err().to_string();
    assert_eq!(message, "the app's command failed: app.start ended with an error; it last said: no database");
}
