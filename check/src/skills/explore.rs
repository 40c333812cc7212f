//! The skills that hunt bugs from the present page.

use std::io::Write;
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::Duration;

use domgym_env::duration::Time;
use domgym_env::text::{quote, shorten};
use domgym_env::{Config, Env, MASK};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::context::{Browser, SkillContext};
use super::hunter::{Exploration, FindingSummary, Limits, Replayed};
use super::reply::{Code, Failure, Paged, Result, Window};
use crate::error::Error;
use crate::output::HTML_FILE;
use crate::settings::Settings;

const USUAL_SECONDS: u64 = 20;
const MOST_SECONDS: u64 = 300;
const MOST_WARNINGS: usize = 10;
const MOST_STEPS_SHOWN: usize = 20;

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

impl SkillContext {
    pub async fn explore(&mut self, Explore { seconds, steps, seed }: Explore) -> Result<Explored> {
        let time = match seconds.unwrap_or(USUAL_SECONDS) {
            seconds @ 1..=MOST_SECONDS => Time(Duration::from_secs(seconds)),
            _ => return Err(Failure::invalid(format!("seconds must be 1 to {MOST_SECONDS}"))),
        };
        let (mut env, _login) = self.second_browser().await?;
        let browser = self.browser.running()?;
        let here = browser.page().url.clone();
        if here.contains(MASK) {
            return Err(Failure::refused(
                "the page's address holds a secret, so exploring cannot begin there",
            ));
        }
        let out = runs(browser).find(|folder| !folder.exists()).unwrap_or_default();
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

    pub async fn replay(&mut self, Replay { finding: id }: Replay) -> Result<Replayed> {
        let folders: Vec<_> = runs(self.browser.opened()?).take_while(|folder| folder.exists()).collect();
        let run = folders.iter().rfind(|folder| self.hunter.has_finding(folder, &id));
        let run = run.ok_or(Failure::invalid(format!("explore has given no finding {}", quote(&id))))?;
        let (env, _login) = self.second_browser().await?;
        Ok(self.hunter.replay(Settings { env, ..self.settings.clone() }, run, &id).await?)
    }

    /// Settings for a browser that is logged in as this one is, and the file that must outlive it.
    ///
    /// It neither starts nor resets the app, whose data the first browser is in the middle of.
    async fn second_browser(&mut self) -> Result<(Config, NamedTempFile)> {
        let env = &mut self.browser.running()?.env;
        let mut state = Default::default();
        env.session_mut().network().save_storage(&mut state).await?;
        let state = serde_json::json!(state).to_string();
        let file = NamedTempFile::new().and_then(|mut file| file.write_all(state.as_bytes()).map(|()| file));
        let file = file.map_err(|error| Error::cannot_write(&std::env::temp_dir(), &error))?;
        let Config { url, allow, login, http_auth, .. } = env.config().clone();
        let mut config =
            Config { url, allow, login, http_auth, start_pages: Vec::new(), ..self.settings.env.clone() };
        config.storage_state = Some(file.path().to_owned());
        config.test_copy |= config.app.take().is_some_and(|app| app.start.is_some());
        let config = config.apart();
        // Above all, an address that is neither local nor a test copy.
        Env::new(config.clone()).map_err(|error| Failure { code: Code::Refused, ..error.into() })?;
        Ok((config, file))
    }
}

fn runs(browser: &Browser) -> impl Iterator<Item = PathBuf> {
    (1..).map(|number| browser.folder.join(format!("explore-{number}")))
}
