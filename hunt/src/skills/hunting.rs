//! The skills that hunt bugs from the present page.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use domgym_env::text::{quote, shorten};
use domgym_env::{Clock, Config, Env};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::bench::{Bench, Session};
use super::reply::{Code, Failure, Paged, Window};
use crate::baseline::Baseline;
use crate::error::Error;
use crate::ignore::Ignore;
use crate::interrupt::Interrupts;
use crate::judge::{Expected, Stage, Usual, check};
use crate::report::{Finding, Report};
use crate::scenario::page_of;
use crate::settings::{Occasion, RunOptions, Settings, Time};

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
    steps: Option<std::num::NonZeroU64>,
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
    findings: Paged<Told>,
    report: String,
    /// Why the run has no verdict, so that a lack of findings proves nothing.
    caveat: Option<String>,
    /// What held the run back, such as a blocked origin.
    warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Told {
    id: String,
    kind: &'static str,
    message: String,
    /// Whether a replay showed it again.
    confirmed: bool,
    steps: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Replayed {
    /// still there, still fails (in another way), fixed, or not followed.
    result: &'static str,
    obstacle: Option<String>,
}

impl Bench {
    pub(super) async fn explore(
        &mut self,
        Explore { seconds, steps, seed }: Explore,
    ) -> Result<Explored, Failure> {
        let seconds =
            Some(seconds.unwrap_or(USUAL_SECONDS)).filter(|seconds| (1..=MOST_SECONDS).contains(seconds));
        let time = Some(Time(Duration::from_secs(
            seconds.ok_or(Failure::invalid(format!("seconds must be 1 to {MOST_SECONDS}")))?,
        )));
        let (mut env, _login) = self.second_browser().await?;
        let session = self.with_page()?;
        let here = page_of(&session.env)?.url.clone();
        if here.contains(domgym_env::reenact::MASK) {
            return Err(Failure::new(
                Code::Refused,
                "the page's address holds a secret, so exploring cannot begin there",
            ));
        }
        let out = runs(session).find(|folder| !folder.exists());
        env.allow.push(std::mem::replace(&mut env.url, here));
        let occasion = Occasion { is_quiet: true, ..Occasion::default() };
        let run = RunOptions {
            time,
            confirm_time: time,
            steps,
            seed,
            out: out.clone(),
            occasion,
            config_file: None,
            ..self.settings.run.clone()
        };
        let report = crate::run::run(&Settings { env, run }, &mut Interrupts::none()).await?;
        let told = |finding: &Finding| Told {
            id: finding.id.clone(),
            kind: finding.kind.name(),
            message: shorten(&finding.message, 300),
            confirmed: finding.confirmed,
            steps: finding.steps.iter().take(MOST_STEPS_SHOWN).map(|step| step.description.clone()).collect(),
        };
        let file = out.unwrap_or_default().join(crate::tell::HTML_FILE).display().to_string();
        Ok(Explored {
            steps: report.steps,
            findings: Window::default().of(report.findings.iter().map(told)),
            report: file,
            caveat: report
                .caveat(str::to_owned)
                .map(|caveat| caveat.hint.iter().fold(caveat.reason, |told, hint| format!("{told}; {hint}"))),
            warnings: report
                .warnings
                .iter()
                .take(MOST_WARNINGS)
                .map(|warning| shorten(warning, 300))
                .collect(),
        })
    }

    pub(super) async fn replay(&mut self, Replay { finding: id }: Replay) -> Result<Replayed, Failure> {
        let reports = runs(self.opened()?)
            .take_while(|folder| folder.exists())
            .filter_map(|folder| Report::read(&folder).ok());
        let found = reports
            .filter_map(|report| Some((report.findings.iter().find(|it| it.id == id)?.clone(), report)))
            .last();
        let (finding, report) =
            found.ok_or(Failure::invalid(format!("explore has given no finding {}", quote(&id))))?;
        let (mut config, _login) = self.second_browser().await?;
        config.allow.push(std::mem::replace(&mut config.url, report.heading.url.clone()));
        let mut stage = Stage::new(&config, &self.settings.run.audits, Clock::Real, rand::random())?;
        stage.expect(Usual::of(&report));
        let (baseline, ignore) = (&Baseline::default(), &Ignore::new(&self.settings.run.ignore)?);
        let checked =
            check(&mut stage, &finding, Expected { findings: &report.findings, baseline, ignore }).await?;
        Ok(Replayed { result: checked.presence.words(), obstacle: checked.detail })
    }

    /// Settings for a browser that is logged in as this one is, and the file that must outlive it.
    ///
    /// It neither starts nor resets the app, whose data the first browser is in the middle of.
    async fn second_browser(&mut self) -> Result<(Config, NamedTempFile), Failure> {
        let wanted = self.settings.env.clone();
        let env = &mut self.with_page()?.env;
        let state = serde_json::json!(env.storage_state().await?).to_string();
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
