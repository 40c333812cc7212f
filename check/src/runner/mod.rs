//! `domgym check`: runs scenarios, and reports their verdicts.

mod checklist;
#[cfg(test)]
mod tests;
mod text;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use domgym_env::{Config, Env};

use self::checklist::{Checklist, LastRun};
use crate::address::host_of;
use crate::assertions::Verdict;
use crate::error::{Error, Exit, Result};
use crate::evidence::Store;
use crate::ignore::Ignore;
use crate::interrupt::Interrupts;
use crate::llm::Llm;
use crate::output;
use crate::paint::Paint;
use crate::report::CheckReport;
use crate::scenario::{RunResult, Scenario, ScenarioRun, scenarios};
use crate::settings::{Settings, unobserved};
use crate::text::{counted, now, rounded};

/// The doc comments here are the help text.
#[derive(Debug, clap::Args)]
pub struct CheckOptions {
    /// Scenarios in YAML, or folders of them
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Where the app is [default: `url` in the scenario, or in the configuration]
    #[arg(long)]
    url: Option<String>,
    /// A new or empty folder for the report [default: a new one in ./domgym-runs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Only scenarios with this tag; may be repeated
    #[arg(long, value_name = "TAG", help_heading = "Checklist")]
    tag: Vec<String>,
    /// Only what has not passed since it was last edited
    #[arg(long, help_heading = "Checklist")]
    pending: bool,
    /// Run nothing, and show how each scenario stands
    #[arg(long, help_heading = "Checklist")]
    list: bool,
    /// Where verdicts and resolved controls are kept between runs
    #[arg(
        long,
        value_name = "FILE",
        default_value = "domgym-runs/checklist.sqlite",
        help_heading = "Checklist"
    )]
    state: PathBuf,
}

struct Runner<'a> {
    options: &'a CheckOptions,
    settings: Settings,
    checklist: Checklist,
    /// Keeps the app that the configuration starts running from one scenario to the next.
    app: Option<Env>,
    store: Store,
    llm: Llm,
    interrupts: &'a mut Interrupts,
    is_interrupted: bool,
}

/// `print` is given each piece of the result as it becomes known.
pub async fn check(
    options: &CheckOptions,
    mut settings: Settings,
    interrupts: &mut Interrupts,
    print: impl Fn(&str) -> Result<()>,
) -> Result<Exit> {
    options.url.iter().for_each(|url| settings.withhold_from(url));
    Ignore::new(&settings.ignore)?;
    let (llm, url) = (Llm::new(&settings.agent.models)?, options.url.as_deref());
    let scenarios = scenarios(&options.files, &options.tag)?;
    scenarios.iter().flat_map(|it| &it.data.warnings).for_each(|warning| tracing::warn!("{warning}"));
    let (mut checklist, mut runs) = (Checklist::read(&options.state)?, Vec::new());
    for (scenario, row) in scenarios.iter().flat_map(|it| (0..it.runs()).map(move |row| (it, row))) {
        runs.push((scenario, row, checklist.last_run(scenario, row)?));
    }
    if options.list {
        let lines = runs.iter().map(|(it, row, last)| text::listed(it, *row, last.as_ref(), Paint::stdout()));
        return print(&lines.collect::<String>()).map(|()| Exit::Fine);
    }
    let has_passed = |last: &LastRun| {
        last.verdict == Verdict::Passed && url.is_none_or(|url| host_of(url).as_ref() == Some(&last.host))
    };
    let nothing_due = format!("Nothing is pending: {} passed earlier.\n", counted(runs.len(), "run"));
    runs.retain(|(.., last)| !(options.pending && last.as_ref().is_some_and(has_passed)));
    if runs.is_empty() {
        return print(&nothing_due).map(|()| Exit::Fine);
    }
    options.out.as_deref().map(output::check_unused).transpose()?;
    output::check_outside_data(options.out.as_deref(), &settings.env)?;
    let hosted = Config { url: url.unwrap_or(&settings.env.url).into(), ..settings.env.clone() }.scripted();
    let app = (hosted.app.is_some() && !hosted.url.is_empty()).then(|| Env::new(hosted)).transpose()?;
    app.iter().for_each(|app| settings.env = Config { app: None, ..app.config().clone() });
    // A wrong address or setting is the caller's mistake, and is reported before anything runs.
    for scenario in &scenarios {
        if scenario.has_act() {
            llm.require_planner()?;
        }
        Env::new(ScenarioRun::new(scenario, 0, &[], &mut rand::rng())?.config(&settings.env, url)?)?;
    }
    let mut report = CheckReport::new(now(), runs.len());
    let folder = output::create_folder(options.out.as_deref(), &report.started)?;
    let store = Store::create(&folder)?;
    checklist.prepare_to_write();
    let mut runner =
        Runner { options, settings, checklist, app, store, llm, interrupts, is_interrupted: false };
    let mut failure = None;
    for (scenario, row, _) in runs {
        match runner.run(scenario, row).await {
            Ok(result) => {
                print(&text::result(&result, Paint::stdout()))?;
                report.scenarios.push(result);
            }
            Err(error) => failure = Some(error),
        }
        if runner.is_interrupted || failure.is_some() {
            break;
        }
    }
    runner.app.iter_mut().for_each(|app| app.session_mut().close());
    report.complete(runner.store.pieces);
    report.write(&folder)?;
    print(&text::totals(&report, &folder, Paint::stdout()))?;
    failure.map_or(Ok(report.exit()), Err)
}

impl Runner<'_> {
    async fn run(&mut self, scenario: &Arc<Scenario>, row: usize) -> Result<RunResult> {
        let began = Instant::now();
        let mut run = ScenarioRun::new(scenario, row, &self.settings.ignore, &mut rand::rng())?;
        run.positions = self.checklist.positions(scenario, row)?;
        let (mut settings, given) = (self.settings.clone(), self.options.url.as_deref());
        if given.is_none() {
            // The scenario's own address may be another app's.
            settings.withhold_from(&run.config(&settings.env, None)?.url);
        }
        let mut env = Env::new(unobserved(run.config(&settings.env, given)?))?;
        run.attach(env.session());
        run.watch(env.session_mut());
        let running = async {
            if let Some(app) = &mut self.app {
                app.session_mut().prepare_app().await?;
                env.session_mut().read_data_of(app.session());
            }
            run.begin(&mut env, None).await?;
            run.run(&mut env, &mut self.store, &self.llm).await
        };
        let ended = self.interrupts.guard(running).await;
        self.is_interrupted = ended.is_err();
        let cut_short = ended.unwrap_or_else(|interrupt| Err(Error::from(interrupt))).err();
        env.session_mut().close_browser();
        // A second Ctrl-C skips the clean-up.
        self.is_interrupted |= self.interrupts.guard(run.end(cut_short.as_ref())).await.is_err();
        env.close().await;
        if let Some(error) = cut_short.filter(|error| error.exit == Exit::Usage) {
            return Err(Error { message: format!("{}: {error}", scenario.path.display()), ..error });
        }
        self.llm.plans.note_verdict(run.result.verdict == Verdict::Failed);
        run.result.seconds = rounded(began.elapsed().as_secs_f64());
        if !self.is_interrupted {
            self.checklist.record(&run, row);
        }
        Ok(run.result)
    }
}
