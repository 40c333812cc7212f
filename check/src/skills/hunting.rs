//! The skills that hunt bugs from the present page.

use std::io::Write;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::time::Duration;

use domgym_env::text::{quote, shorten};
use domgym_env::{Config, Env};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::bench::{Bench, Session};
use super::reply::{Code, Failure, Paged, Window};
use crate::duration::Time;
use crate::error::{Error, Result};
use crate::output::HTML_FILE;
use crate::scenario::page_of;
use crate::settings::Settings;

const USUAL_SECONDS: u64 = 20;
const MOST_SECONDS: u64 = 300;
const MOST_WARNINGS: usize = 10;
const MOST_STEPS_SHOWN: usize = 20;

/// Explores and replays for these skills. The crates above this one know how.
#[async_trait::async_trait(?Send)]
pub trait Hunter: Send {
    /// Writes a run to the folder `out`.
    async fn explore(&self, settings: &Settings, limits: Limits, out: &Path) -> Result<Exploration>;
    fn has_finding(&self, run: &Path, id: &str) -> bool;
    /// Replays from the start page of the run in the folder `run`.
    async fn replay(&self, settings: Settings, run: &Path, id: &str) -> Result<Replayed>;
}

pub struct Limits {
    /// For exploring, and again for confirming.
    pub time: Time,
    pub steps: Option<NonZeroU64>,
    pub seed: Option<u64>,
}

/// What a [`Hunter`] found.
pub struct Exploration {
    pub steps: u64,
    pub findings: Vec<FindingSummary>,
    pub caveat: Option<String>,
    pub warnings: Vec<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Explore {
    /// For exploring, and as long again at most for confirming: 20 by default, up to 300.
    seconds: Option<u64>,
    /// Stop sooner, after this many steps.
    steps: Option<NonZeroU64>,
    seed: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Replay {
    /// The id that explore gave.
    finding: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Explored {
    steps: u64,
    /// The first 50. The report has them all.
    findings: Paged<FindingSummary>,
    report: String,
    /// Why the run has no verdict, so that a lack of findings proves nothing.
    caveat: Option<String>,
    /// What held the run back, such as a blocked origin.
    warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct FindingSummary {
    pub id: String,
    pub kind: &'static str,
    pub message: String,
    /// Whether a replay showed it again.
    pub confirmed: bool,
    pub steps: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Replayed {
    /// still there, still fails (in another way), fixed, or not followed.
    pub result: &'static str,
    pub obstacle: Option<String>,
}

impl Bench {
    pub(super) async fn explore(
        &mut self,
        Explore { seconds, steps, seed }: Explore,
    ) -> Result<Explored, Failure> {
        let seconds =
            Some(seconds.unwrap_or(USUAL_SECONDS)).filter(|seconds| (1..=MOST_SECONDS).contains(seconds));
        let time = Time(Duration::from_secs(
            seconds.ok_or(Failure::invalid(format!("seconds must be 1 to {MOST_SECONDS}")))?,
        ));
        let (mut env, _login) = self.second_browser().await?;
        let session = self.with_page()?;
        let here = page_of(&session.env)?.url.clone();
        if here.contains(domgym_env::MASK) {
            return Err(Failure::new(
                Code::Refused,
                "the page's address holds a secret, so exploring cannot begin there",
            ));
        }
        let out = runs(session).find(|folder| !folder.exists()).unwrap_or_default();
        env.allow.push(std::mem::replace(&mut env.url, here));
        let settings = Settings { env, file: None, ..self.settings.clone() };
        let Exploration { steps, mut findings, caveat, warnings } =
            self.hunter.explore(&settings, Limits { time, steps, seed }, &out).await?;
        for finding in &mut findings {
            finding.message = shorten(&finding.message, 300);
            finding.steps.truncate(MOST_STEPS_SHOWN);
        }
        Ok(Explored {
            steps,
            findings: Window::default().of(findings),
            report: out.join(HTML_FILE).display().to_string(),
            caveat,
            warnings: warnings.iter().take(MOST_WARNINGS).map(|warning| shorten(warning, 300)).collect(),
        })
    }

    pub(super) async fn replay(&mut self, Replay { finding: id }: Replay) -> Result<Replayed, Failure> {
        let folders: Vec<_> = runs(self.opened()?).take_while(|folder| folder.exists()).collect();
        let run = folders.iter().rfind(|folder| self.hunter.has_finding(folder, &id));
        let run = run.ok_or(Failure::invalid(format!("explore has given no finding {}", quote(&id))))?;
        let (env, _login) = self.second_browser().await?;
        Ok(self.hunter.replay(Settings { env, ..self.settings.clone() }, run, &id).await?)
    }

    /// Settings for a browser that is logged in as this one is, and the file that must outlive it.
    ///
    /// It neither starts nor resets the app, whose data the first browser is in the middle of.
    async fn second_browser(&mut self) -> Result<(Config, NamedTempFile), Failure> {
        let wanted = self.settings.env.clone();
        let env = &mut self.with_page()?.env;
        let mut state = Default::default();
        env.session_mut().network().save_storage(&mut state).await?;
        let state = serde_json::json!(state).to_string();
        let file = NamedTempFile::new().and_then(|mut file| file.write_all(state.as_bytes()).map(|()| file));
        let file = file.map_err(|error| Error::cannot_write(&std::env::temp_dir(), &error))?;
        let Config { url, allow, login, http_auth, .. } = env.config().clone();
        let storage_state = Some(file.path().to_owned());
        let config = Config {
            url,
            allow,
            login,
            http_auth,
            storage_state,
            start_pages: Vec::new(),
            test_copy: wanted.test_copy || wanted.app.as_ref().is_some_and(|app| app.start.is_some()),
            app: None,
            ..wanted
        };
        let config = config.apart();
        // Above all, an address that is neither local nor a test copy.
        Env::new(config.clone()).map_err(|error| Failure { code: Code::Refused, ..error.into() })?;
        Ok((config, file))
    }
}

fn runs(session: &Session) -> impl Iterator<Item = PathBuf> {
    (1..).map(|number| session.folder.join(format!("explore-{number}")))
}
