//! One build in a browser of its own, which takes given steps and says what each showed.

use std::sync::Arc;

use domgym_check::error::{Error, Result};
use domgym_env::network::Watch;
use domgym_env::{
    Config, Env, Fault, Hindrance, Identity, Interaction, Label, Layout, PageVerb, Record, Signal, View,
};
use tokio::time::Instant;

use super::episodes::Episode;
use super::items::Site;
use super::noise::{Noise, Screen};
use crate::retry::{explain_failure, is_final, reset_with_retries};
use crate::store::trajectory::{Location, Transition, accepted_writes, touched_page};

/// To bring a change into the picture.
const MOST_SCROLLS: usize = 12;

pub struct Build {
    /// `old` or `new`.
    pub name: &'static str,
    pub site: Site,
    /// Of the findings that have shown.
    pub bugs: Vec<Identity>,
    pub warnings: Vec<String>,
    env: Env,
}

/// One run of some steps.
#[derive(Debug, Default)]
pub struct Walk {
    /// The start page, and then one for each step. None where there is nothing to compare.
    pub screens: Vec<Option<Screen>>,
    /// None for a step that could not be taken.
    pub taken: Vec<Option<Transition>>,
}

impl Build {
    pub fn new(name: &'static str, config: &Config) -> Result<Self> {
        // Whatever the model reads, comparing needs the page's content.
        let layout = Some(Layout::latest().version);
        let config =
            Config { layout, coverage: false, screenshot: false, max_steps: u32::MAX, ..config.clone() };
        let mut env = Env::new(config).map_err(|error| named(name, error.into()))?;
        let requests = vec!["/*".parse().expect("the pattern is valid")];
        env.session_mut().watch(Watch { requests, ..Watch::default() });
        Ok(Self { name, site: Site::default(), bugs: Vec::new(), warnings: Vec::new(), env })
    }

    pub fn config(&self) -> &Config {
        self.env.config()
    }

    /// Starts the app if it has to be started, and loads its start page. The app runs until [`close`](Self::close).
    pub async fn open(&mut self) -> Result<View> {
        let start = self.env.reset(Some(0)).await.map_err(|error| named(self.name, error.into()))?;
        self.note(&start.signals);
        self.leave();
        Ok(start.observation.view.clone())
    }

    /// Ends the browser, so that no page writes while others use the app.
    pub fn leave(&mut self) {
        self.env.session_mut().close_browser();
    }

    pub async fn close(&mut self) {
        self.env.close().await;
    }

    /// Takes those of `steps` that are given and can be taken, from where `episode` began.
    /// At `until` it leaves out all further steps but the first, and the walk is that much shorter.
    pub async fn walk(
        &mut self,
        episode: &Episode,
        steps: &[Option<Arc<Record>>],
        value_seed: u64,
        until: Option<Instant>,
        noise: &mut Noise,
    ) -> Result<Walk> {
        let env = &mut self.env;
        env.session_mut().network().take_calls();
        let reset = async || env.reset_for_replay(episode.start_page, episode.seed, value_seed).await;
        let start = reset_with_retries(reset, &mut self.warnings).await;
        let start = start.map_err(|error| named(self.name, explain_failure(error)))?;
        self.note(&start.signals);
        let mut location = Location::first(&self.config().url, &start.observation.view);
        let mut walk = Walk { screens: vec![None; steps.len() + 1], taken: vec![None; steps.len()] };
        walk.screens[0] = self.screen(&start.observation.view, noise);
        for (position, record) in steps.iter().enumerate() {
            if position > 0 && until.is_some_and(|until| Instant::now() >= until) {
                walk.screens.truncate(position + 1);
                walk.taken.truncate(position);
                break;
            }
            let Some(record) = record else { continue };
            let step = match self.env.replay(record).await {
                Ok(step) => step,
                Err(error) if is_final(&error) => return Err(named(self.name, error.into())),
                // If the app is down, the next reset says so.
                Err(error) => {
                    let is_lost = error.fault() == Fault::Browser;
                    self.warnings.extend(is_lost.then(|| format!("a comparison was cut short: {error}")));
                    break;
                }
            };
            self.note(&step.signals);
            let screen = self.screen(&step.observation.view, noise);
            if touched_page(&step.record) {
                let (from, wrote) = (location.state, !accepted_writes(&step).is_empty());
                location = location.after(&self.config().url, &step);
                let (record, to) = (step.record.clone(), location.clone());
                walk.taken[position] = Some(Transition { record, from, to, wrote });
                walk.screens[position + 1] = screen.filter(|_| !step.terminated);
            }
            if step.terminated {
                break;
            }
        }
        Ok(walk)
    }

    /// Scrolls until the item that reads `text` is in view, and returns how often that took.
    pub async fn scroll_to(&mut self, text: Option<&str>) -> usize {
        let Some(text) = text else { return 0 };
        let mut scrolls = 0;
        let is_below = |[_, y, _, height]: [f32; 4]| y + height.min(0.5) > 1.0;
        while scrolls < MOST_SCROLLS && self.area_of(text).is_some_and(is_below) {
            self.scroll(1).await;
            scrolls += 1;
        }
        scrolls
    }

    pub async fn scroll(&mut self, times: usize) {
        for _ in 0..times {
            // A picture of the wrong part of the page is no reason to lose a difference.
            let _ = self.env.perform(&Interaction::Page(PageVerb::ScrollDown)).await;
        }
    }

    /// Where the item that reads `text` is, in shares of the viewport.
    pub fn area_of(&self, text: &str) -> Option<[f32; 4]> {
        let page = self.env.session().page();
        let node = self.site.read(page).into_iter().find(|(item, _)| item.text == text)?.1?;
        let ([x, y, width, height], size) = (page.content[node].rect, page.scroll);
        Some([x / size.width, y / size.height, width / size.width, height / size.height])
    }

    pub async fn screenshot(&mut self) -> Option<Vec<u8>> {
        self.env.session_mut().screenshot().await.ok()
    }

    /// None if the app held the step back, so that its page says nothing about the build.
    fn screen(&mut self, view: &View, noise: &mut Noise) -> Option<Screen> {
        let calls = self.env.session_mut().network().take_calls();
        if view.page.hindrances.contains(&Hindrance::RateLimit) {
            return None;
        }
        let requests = self.site.requests(&calls, self.env.session().secrets());
        let shown = self.site.read(&view.page).into_iter().map(|(item, _)| item);
        Some(noise.screen(self.site.route(&view.page), shown.chain(requests)))
    }

    fn note(&mut self, signals: &[Signal]) {
        for bug in signals.iter().map(Signal::identity) {
            if !self.bugs.contains(&bug) {
                self.bugs.push(bug);
            }
        }
    }
}

/// Refuses an old build that does not show the app, since every bug of the new one would then seem new.
pub fn require_app(old: &View, new: &View) -> Result<()> {
    let error = match old.page.status {
        Some(status) if old.has(Label::ErrorPage) => {
            Error::could_not_run(format!("its start page answers {status}"))
        }
        _ if old.page.hindrances.contains(&Hindrance::NotShown) => {
            Error::could_not_run("its start page shows no app")
        }
        _ if old.page.is_login_page() && !new.has(Label::LoginForm) => {
            Error::could_not_run("its start page asks for a login, and that of the new build does not")
                .with_hint("set `login` in a file, and name that with --config so that both hosts get it")
        }
        _ => return Ok(()),
    };
    Err(named("old", error))
}

/// `error`, with the build that it is about.
pub fn named(build: &str, error: Error) -> Error {
    Error { message: format!("the {build} build: {}", error.message), ..error }
}
