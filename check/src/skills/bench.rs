//! The context that the skills share, and what is common to every call.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use domgym_env::network::Watch;
use domgym_env::text::{quote, shorten};
use domgym_env::{Config, Env, Page};
use serde_json::{Value, json};

use super::catalog::{Skill, built_in, dispatch};
use super::custom::Custom;
use super::reply::{Changes, Code, Failure, Reply, Status};
use super::{Answer, Hunter, sources};
use crate::assertions::{Facts, Judgement};
use crate::error::Result;
use crate::evidence::{Found, Scene, Store, TraceHeader};
use crate::llm::Assistant;
use crate::output;
use crate::report::CheckReport;
use crate::scenario::{Actor, Player, Scenario};
use crate::settings::Settings;
use crate::yaml::suggestion;

const STEP_LIMIT: Duration = Duration::from_secs(10);
const LONGEST_STEP_LIMIT: Duration = Duration::from_secs(60);
const MOST_SIGNALS: usize = 20;
const MESSAGE_LENGTH: usize = 2000;

pub struct Bench {
    pub skills: Vec<Skill>,
    pub(super) customs: Vec<Custom>,
    pub(super) settings: Settings,
    pub(super) hunter: Box<dyn Hunter>,
    pub(super) sources: sources::Known,
    pub(super) assistant: Assistant,
    pub(super) session: Option<Session>,
    pub(super) step_limit: Duration,
    /// The user's own skill that is under way, or was cut short and has yet to be cleaned up after.
    pub(super) playing: Option<(Scenario, Player)>,
    pub(super) report: CheckReport,
    /// Every verdict so far, the latest last.
    pub(super) judgements: Vec<Judgement>,
    /// What the call under way has stored or rests on, and its screenshot.
    pub(super) cited: Vec<String>,
    pub(super) picture: Option<Vec<u8>>,
    /// Why the call under way has failed, though it has data to give.
    pub(super) verdict: Option<Failure>,
    out: Option<PathBuf>,
}

/// What there is once a page has been opened.
pub struct Session {
    pub env: Env,
    pub actor: Actor,
    pub scene: Scene,
    /// Each piece of evidence by its id.
    pub facts: Facts,
    pub store: Store,
    pub folder: PathBuf,
}

impl Bench {
    pub fn new(settings: Settings, out: Option<PathBuf>, hunter: Box<dyn Hunter>) -> Result<Self> {
        let agency = &settings.agency;
        let mut skills = built_in();
        let customs = Custom::load_all(agency, &mut skills)?;
        out.as_deref().map(output::check_unused).transpose()?;
        if !settings.env.url.is_empty() {
            Env::new(Config { test_copy: true, ..settings.env.clone() })?;
        }
        Ok(Self {
            skills,
            customs,
            hunter,
            sources: agency.sources.read(&agency.folder)?,
            assistant: Assistant::new(&agency.models)?,
            step_limit: agency.step_timeout.map_or(STEP_LIMIT, |time| time.0.min(LONGEST_STEP_LIMIT)),
            playing: None,
            settings,
            session: None,
            report: CheckReport::new(humantime::format_rfc3339_seconds(SystemTime::now()).to_string(), 0),
            judgements: Vec::new(),
            cited: Vec::new(),
            picture: None,
            verdict: None,
            out,
        })
    }

    pub async fn call(&mut self, name: &str, arguments: Value) -> Answer {
        let (began, arguments) = (Instant::now(), if arguments.is_null() { json!({}) } else { arguments });
        (self.cited, self.picture, self.verdict) = Default::default();
        let mut before = None;
        let result = match self.skills.iter().find(|skill| skill.name == name).map(|skill| skill.limit) {
            Some(limit) => {
                let work = async {
                    before = self.catch_up().await?;
                    match dispatch(self, name, &arguments).await {
                        Some(result) => result,
                        None => Box::pin(self.custom(name, &arguments)).await,
                    }
                };
                let late =
                    |_| Err(Failure::new(Code::Timeout, format!("{name} took over {} s", limit.as_secs())));
                tokio::time::timeout(limit, work).await.unwrap_or_else(late)
            }
            None => {
                let advice = suggestion(name, self.skills.iter().map(|skill| skill.name.as_str()));
                Err(Failure::new(Code::UnknownSkill, format!("there is no skill {}{advice}", quote(name))))
            }
        };
        let (data, mut error) =
            result.map_or_else(|error| (None, Some(error)), |data| (Some(data), self.verdict.take()));
        let mut changes = None;
        if let Some(Session { env, actor, scene, .. }) = &mut self.session {
            scene.catch_up(env);
            let mut signals: Vec<_> = actor.signals.drain(..).map(|(signal, _)| signal).collect();
            signals.append(&mut scene.signals);
            let mut seen = BTreeSet::new();
            signals.retain(|signal| seen.insert(signal.fingerprint()));
            signals.truncate(MOST_SIGNALS);
            changes = env
                .observation()
                .and_then(|now| Changes::between(&before.unwrap_or_default(), &now.view.page, &signals));
            error.iter_mut().for_each(|error| error.message = env.session().secrets().masked(&error.message));
        }
        error.iter_mut().for_each(|error| error.message = shorten(&error.message, MESSAGE_LENGTH));
        let (status, seconds) = (
            error.as_ref().map_or(Status::Ok, Failure::status),
            crate::text::rounded(began.elapsed().as_secs_f64()),
        );
        let reply =
            Reply { status, data, changes, evidence: std::mem::take(&mut self.cited), seconds, error };
        Answer { reply: json!(reply), picture: self.picture.take() }
    }

    /// A tab that others use too must not wait for us between calls.
    pub async fn idle(&mut self) {
        if let Some(session) = self.session.as_mut().filter(|_| self.settings.env.is_joined())
            && session.env.session_mut().stand_by(Duration::from_secs(3600)).await.unwrap_or(false)
        {
            return;
        }
        std::future::pending().await
    }

    pub async fn close(&mut self) {
        self.end_play(None).await;
        if let Some(session) = &mut self.session {
            session.env.close().await;
        }
    }

    /// Begins the session if there is none, and an episode on its start page if none is running.
    pub(super) async fn begin(&mut self, url: Option<&str>) -> Result<&mut Session, Failure> {
        let session = match self.session.take() {
            Some(session) => session,
            None => self.start(url).await?,
        };
        let session = self.session.insert(session);
        if !session.env.is_running() {
            let start = session.env.reset(None).await?;
            session.actor.note_signals(&start.signals);
        }
        Ok(session)
    }

    /// The session, whether or not its page is still alive.
    pub(super) fn opened(&mut self) -> Result<&mut Session, Failure> {
        self.session.as_mut().ok_or_else(no_page)
    }

    pub(super) fn with_page(&mut self) -> Result<&mut Session, Failure> {
        self.session.as_mut().filter(|session| session.env.is_running()).ok_or_else(no_page)
    }

    /// Stores evidence, and makes its id a name that later calls can use.
    pub(super) fn keep(&mut self, name: &str, found: &Found, png: Option<&[u8]>) -> Result<String, Failure> {
        let Session { env, store, facts, .. } = self.opened()?;
        let id = store.add(&env.session().secrets().masked(name), found, png, env)?;
        facts.set(&id, found.fact(Some(id.clone())));
        self.cited.push(id.clone());
        Ok(id)
    }

    /// The page as it is when a call begins.
    async fn catch_up(&mut self) -> Result<Option<Arc<Page>>, Failure> {
        if self.settings.env.is_joined() {
            return Ok(Some(self.begin(None).await?.env.linger(Duration::ZERO).await?));
        }
        Ok(self.session.as_ref().and_then(|session| Some(session.env.observation()?.view.page.clone())))
    }

    /// If the settings name no app, the first address that loads does, and sets the scope.
    async fn start(&mut self, url: Option<&str>) -> Result<Session, Failure> {
        let url = match (self.settings.env.url.as_str(), url) {
            ("", None) => {
                return Err(Failure::invalid("`url` is needed, since the configuration names no app"));
            }
            ("", Some(url)) if url.trim_start().to_lowercase().starts_with("file:") => {
                return Err(Failure::new(
                    Code::Refused,
                    "files can be opened only as the configuration's `url`",
                ));
            }
            ("", Some(url)) | (url, _) => url.to_owned(),
        };
        let mut settings = self.settings.clone();
        if settings.file.is_some() {
            settings.withhold_from(&url);
        }
        let config = Config {
            url,
            coverage: false,
            screenshot: false,
            verbs: None,
            max_steps: u32::MAX,
            // The caller chooses each step. Only hunting is held to local apps and test copies.
            test_copy: true,
            ..settings.env.clone()
        };
        let (mut env, mut facts, mut actor) = (Env::new(config)?, Facts::default(), Actor::default());
        let mut scene = Scene::new(&self.settings.agency.folder, None);
        scene.renew(&Scene::draw_trace(), &mut facts);
        scene.is_confined = true;
        let header = TraceHeader::default();
        let requests = "/*".parse().into_iter().collect();
        env.session_mut()
            .watch(Watch { requests, trace: Some((header.name().to_owned(), header.value(&scene.trace))) });
        self.assistant.keep_secrets(&env);
        self.sources.introduce(&env, &mut scene);
        actor.note_signals(&env.reset(None).await?.signals);
        self.settings = settings;
        let folder = output::create_folder(self.out.as_deref(), &self.report.started).or_else(|error| {
            // A client may start the server in a folder that cannot be written to, such as the root.
            let spare = self.out.is_none().then(|| tempfile::TempDir::with_prefix("domgym-").ok()).flatten();
            spare.map(tempfile::TempDir::keep).ok_or(error)
        })?;
        Ok(Session { env, actor, scene, facts, store: Store::create(&folder)?, folder })
    }
}

fn no_page() -> Failure {
    Failure::new(Code::NoPage, "no page is open").with_hint("call open")
}
