//! The state that the skills share: one browser, its evidence, and the verdicts so far.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use domgym_env::text::shorten;
use domgym_env::{Config, Env, Page};

use super::hunter::Hunter;
use super::reply::{Code, Failure, Gathered, Result, Window};
use crate::assertions::{CheckResult, Variables};
use crate::error::Error;
use crate::evidence::{EvidenceContext, NamedSources, RawEvidence, Store, TraceHeader, new_trace_id};
use crate::executor::Executor;
use crate::llm::Llm;
use crate::output;
use crate::report::CheckReport;
use crate::scenario::ScenarioRun;
use crate::settings::{Settings, unobserved};

const STEP_LIMIT: Duration = Duration::from_secs(10);
const LONGEST_STEP_LIMIT: Duration = Duration::from_secs(60);
pub const VALUE_LENGTH: usize = 4000;
/// Of all the values on one page of a result, roughly.
const PAGE_LENGTH: usize = 40_000;

pub struct SkillContext {
    pub settings: Settings,
    pub hunter: Box<dyn Hunter>,
    pub sources: NamedSources,
    pub llm: Llm,
    pub browser: LazyBrowser,
    /// The user's own skill that is under way, or was cut short and has yet to be cleaned up after.
    pub custom_run: Option<ScenarioRun>,
    pub report: CheckReport,
    /// Every verdict so far, the latest last.
    pub check_results: Vec<CheckResult>,
    pub call: CallOutput,
    out: Option<PathBuf>,
}

/// What the call under way gives besides its data.
#[derive(Default)]
pub struct CallOutput {
    /// The ids of what it has stored or rests on.
    pub evidence: Vec<String>,
    pub picture: Option<Vec<u8>>,
    /// Why it has failed, though it has data to give.
    pub failure: Option<Failure>,
}

/// Empty until a page has been opened.
pub struct LazyBrowser(pub Option<Browser>);

pub struct Browser {
    pub env: Env,
    pub executor: Executor,
    pub context: EvidenceContext,
    /// Each piece of evidence by its id.
    pub variables: Variables,
    pub store: Store,
    pub folder: PathBuf,
}

impl LazyBrowser {
    /// Whether or not its page is still alive.
    pub fn opened(&mut self) -> Result<&mut Browser> {
        self.0.as_mut().ok_or_else(no_page)
    }

    pub fn running(&mut self) -> Result<&mut Browser> {
        self.0.as_mut().filter(|browser| browser.env.is_running()).ok_or_else(no_page)
    }
}

impl Browser {
    pub fn page(&self) -> Arc<Page> {
        self.env.session().page().clone()
    }
}

impl SkillContext {
    pub fn new(settings: Settings, out: Option<PathBuf>, hunter: Box<dyn Hunter>) -> Result<Self, Error> {
        out.as_deref().map(output::check_unused).transpose()?;
        output::check_outside_data(out.as_deref(), &settings.env)?;
        if !settings.env.url.is_empty() {
            Env::new(settings.env.clone().anywhere())?;
        }
        Ok(Self {
            sources: NamedSources::new(&settings.agent.sources, &settings.agent.folder)?,
            llm: Llm::new(&settings.agent.models)?,
            settings,
            hunter,
            browser: LazyBrowser(None),
            custom_run: None,
            report: CheckReport::new(crate::text::now(), 0),
            check_results: Vec::new(),
            call: CallOutput::default(),
            out,
        })
    }

    pub fn step_limit(&self) -> Duration {
        self.settings.agent.step_timeout.map_or(STEP_LIMIT, |time| time.0.min(LONGEST_STEP_LIMIT))
    }

    /// Starts the browser if there is none, and an episode on its start page if none is running.
    pub async fn begin(&mut self, url: Option<&str>) -> Result<&mut Browser> {
        if self.browser.0.is_none() {
            self.browser.0 = Some(self.start(url).await?);
        }
        let browser = self.browser.opened()?;
        if !browser.env.is_running() {
            browser.executor.note_signals(&browser.env.reset(None).await?.signals);
        }
        Ok(browser)
    }

    /// Stores evidence, and makes its id a name that later calls can use.
    pub fn keep(&mut self, name: &str, found: &RawEvidence, png: Option<&[u8]>) -> Result<String> {
        let Browser { env, store, variables, .. } = self.browser.opened()?;
        let secrets = env.session().secrets();
        let id = store.add(&secrets.masked(name), found, png, secrets)?;
        variables.set(&id, found.to_variable(Some(id.clone())));
        self.call.evidence.push(id.clone());
        Ok(id)
    }

    /// The evidence that this call stored last, as it is stored: without its secrets.
    pub fn last_kept(&mut self, window: Window) -> Result<Gathered> {
        let id = self.call.evidence.last().cloned().unwrap_or_default();
        let piece = self.browser.opened()?.store.get(&id);
        let piece = piece.ok_or(Failure::new(Code::Unavailable, "nothing was stored"))?;
        if let Some(problem) = &piece.problem {
            return Err(Failure::not_done(problem));
        }
        let count = piece.fields.values().map(Vec::len).max().unwrap_or_default();
        let length = (PAGE_LENGTH / (count.min(50) * piece.fields.len()).max(1)).clamp(100, VALUE_LENGTH);
        let mut rows = vec![BTreeMap::new(); count];
        for (name, values) in &piece.fields {
            rows.iter_mut()
                .zip(values)
                .for_each(|(row, value)| _ = row.insert(name.clone(), shorten(value, length)));
        }
        Ok(Gathered { rows: window.of(rows), id })
    }

    /// If the settings name no app, the first address that loads does, and sets the scope.
    async fn start(&mut self, url: Option<&str>) -> Result<Browser> {
        let url = match (self.settings.env.url.as_str(), url) {
            ("", None) => {
                return Err(Failure::invalid("`url` is needed, since the configuration names no app"));
            }
            ("", Some(url)) if url.trim_start().to_lowercase().starts_with("file:") => {
                return Err(Failure::refused("files can be opened only as the configuration's `url`"));
            }
            ("", Some(url)) | (url, _) => url.to_owned(),
        };
        let mut settings = self.settings.clone();
        if settings.file.is_some() {
            settings.withhold_from(&url);
        }
        // The caller chooses each step. Only exploring is held to local apps and test copies.
        let mut env = Env::new(unobserved(Config { url, ..settings.env.clone().anywhere() }))?;
        let (mut variables, mut executor) = (Variables::default(), Executor::default());
        let mut context = EvidenceContext::new(&settings.agent.folder, None)?;
        context.restart(&new_trace_id(), &mut variables);
        context.is_confined = true;
        TraceHeader::default().watch(
            env.session_mut(),
            "/*".parse().into_iter().collect(),
            false,
            &context.trace,
        );
        self.llm.add_secrets(env.session().secrets());
        self.sources.attach(env.session().secrets(), &mut context);
        executor.note_signals(&env.reset(None).await?.signals);
        self.settings = settings;
        let folder = output::create_folder(self.out.as_deref(), &self.report.started).or_else(|error| {
            // A client may start the server in a folder that cannot be written to, such as the root.
            let spare = self.out.is_none().then(|| tempfile::TempDir::with_prefix("domgym-").ok()).flatten();
            spare.map(tempfile::TempDir::keep).ok_or(error)
        })?;
        Ok(Browser { env, executor, context, variables, store: Store::create(&folder)?, folder })
    }
}

fn no_page() -> Failure {
    Failure::new(Code::NoPage, "no page is open").with_hint("call open")
}
