//! Serves small pages on loopback, and drives an environment by the words of its actions.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Response};
use domgym_env::files::parse_yaml;
use domgym_env::{Config, Control, Env, Observation, Page, Step};

/// Pages by path. Besides them, `/status/CODE` answers with that status and `/slow/MS` that late.
///
/// A page may begin with lines of `Name: value` and an empty line; `Status` sets the status. In pages,
/// `{{other}}` is the same server under another site's name.
pub struct Site {
    pub origin: String,
    pub other: String,
    shared: Arc<Shared>,
    server: tokio::task::JoinHandle<()>,
}

/// Makes a page from the request's headers and body.
pub type Handler = Box<dyn Fn(&HeaderMap, &str) -> String + Send + Sync>;

#[derive(Default)]
struct Shared {
    pages: Mutex<HashMap<String, Handler>>,
    requests: Mutex<Vec<(String, HeaderMap)>>,
}

impl Site {
    pub async fn new(pages: &[(&str, &str)]) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let shared = Arc::<Shared>::default();
        let router = Router::new().fallback(answer).with_state(shared.clone());
        let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        let (origin, other) = (format!("http://127.0.0.1:{port}"), format!("http://localhost:{port}"));
        let site = Self { origin, other, shared, server };
        for (path, page) in pages {
            let page = page.replace("{{other}}", &site.other);
            site.route(path, move |_, _| page.clone());
        }
        site
    }

    pub fn route(&self, path: &str, handler: impl Fn(&HeaderMap, &str) -> String + Send + Sync + 'static) {
        self.shared.pages.lock().unwrap().insert(path.to_owned(), Box::new(handler));
    }

    pub fn config(&self) -> Config {
        Config::new(&self.origin)
    }

    /// Each request so far, as `GET /path?query`.
    pub fn requests(&self) -> Vec<String> {
        self.shared.requests.lock().unwrap().iter().map(|(line, _)| line.clone()).collect()
    }

    /// A header of the latest request with this line.
    pub fn header(&self, line: &str, name: &str) -> Option<String> {
        let requests = self.shared.requests.lock().unwrap();
        let (_, headers) = requests.iter().rev().find(|(seen, _)| seen == line).expect("it was requested");
        headers.get(name).map(|value| value.to_str().unwrap().to_owned())
    }

    pub async fn stop(&mut self) {
        self.server.abort();
        let _ = (&mut self.server).await;
    }
}

/// The settings for `site`, with the keys of `yaml`.
pub fn config(site: &Site, yaml: &str) -> Config {
    Config { url: site.origin.clone(), ..parse_yaml(yaml).expect("the settings are valid") }
}

async fn answer(State(shared): State<Arc<Shared>>, request: Request) -> Response<Body> {
    let (parts, body) = request.into_parts();
    let body = axum::body::to_bytes(body, 1 << 20).await.unwrap();
    let path = parts.uri.path();
    shared.requests.lock().unwrap().push((format!("{} {}", parts.method, parts.uri), parts.headers.clone()));
    let made = shared
        .pages
        .lock()
        .unwrap()
        .get(path)
        .map(|page| page(&parts.headers, &String::from_utf8_lossy(&body)));
    let page = match (made, path.strip_prefix("/slow/"), path.strip_prefix("/status/")) {
        (Some(page), ..) => page,
        (_, Some(delay), _) => {
            tokio::time::sleep(Duration::from_millis(delay.parse().unwrap())).await;
            "<p>Late".to_owned()
        }
        (_, _, status) => format!("Status: {}\n\n<p>Status page", status.unwrap_or("404")),
    };
    let kind = if path.ends_with(".js") { "text/javascript" } else { "text/html; charset=utf-8" };
    let (head, content) = page.split_once("\n\n").filter(|_| !page.starts_with('<')).unwrap_or(("", &page));
    let mut response = Response::builder().header("Connection", "close");
    for (name, value) in head.lines().filter_map(|line| line.split_once(": ")) {
        response = if name == "Status" { response.status(value) } else { response.header(name, value) };
    }
    if !head.contains("Content-Type") {
        response = response.header("Content-Type", kind);
    }
    response.body(Body::from(content.to_owned())).unwrap()
}

/// An environment in its first episode.
pub struct Episode {
    pub site: Site,
    pub env: Env,
}

impl Episode {
    pub async fn page(html: &str) -> Self {
        Self::pages(&[("/", html)]).await
    }

    pub async fn pages(pages: &[(&str, &str)]) -> Self {
        Self::configured(pages, |_, _| {}).await
    }

    pub async fn configured(pages: &[(&str, &str)], adjust: impl FnOnce(&mut Config, &Site)) -> Self {
        let site = Site::new(pages).await;
        let mut config = site.config();
        adjust(&mut config, &site);
        Self::of(site, config).await
    }

    pub async fn of(site: Site, config: Config) -> Self {
        let mut env = Env::new(config).unwrap();
        env.reset(Some(1)).await.unwrap();
        Self { site, env }
    }

    pub fn observation(&self) -> &Observation {
        self.env.observation().unwrap()
    }

    pub fn now(&self) -> &Page {
        &self.observation().view.page
    }

    pub fn text(&self) -> &str {
        &self.now().text
    }

    /// The controls that can be used, as `button "Save"`.
    pub fn usable(&self) -> Vec<String> {
        self.now().controls.iter().filter(|control| control.usable()).map(Control::to_string).collect()
    }

    pub fn control(&self, name: &str) -> &Control {
        let found = self.now().controls.iter().find(|control| control.name == name);
        found.unwrap_or_else(|| panic!("no control {name:?} among {:?}", self.usable()))
    }

    /// The allowed actions, in words.
    pub fn offered(&self) -> Vec<String> {
        self.observation().actions().map(|action| self.observation().view.describe(action)).collect()
    }

    pub async fn try_act(&mut self, words: &str) -> domgym_env::Result<Step> {
        let observation = self.observation();
        let action = observation.actions().find(|action| observation.view.describe(*action) == words);
        let action = action.unwrap_or_else(|| panic!("{words:?} is not among {:#?}", self.offered()));
        self.env.step(action).await
    }

    pub async fn act(&mut self, words: &str) -> Step {
        self.try_act(words).await.unwrap()
    }

    pub async fn click(&mut self, button: &str) -> Step {
        self.act(&format!("click button \"{button}\"")).await
    }
}
