//! `domgym check`: runs scenarios, and tells of their verdicts.

mod checklist;
mod text;

use std::path::PathBuf;
use std::time::{Instant, SystemTime};

use domgym_env::{Config, Env};

use self::checklist::{Checklist, Standing, host_of};
use crate::assertions::Verdict;
use crate::error::{Error, Exit, Result};
use crate::evidence::Store;
use crate::ignore::Ignore;
use crate::interrupt::Interrupts;
use crate::llm::Assistant;
use crate::output;
use crate::paint::Paint;
use crate::report::CheckReport;
use crate::scenario::{Played, Player, Scenario};
use crate::settings::Settings;
use crate::text::counted;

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

struct Session<'a> {
    options: &'a CheckOptions,
    settings: Settings,
    checklist: Checklist,
    /// Keeps the app that the configuration starts running from one scenario to the next.
    host: Option<Env>,
    store: Store,
    assistant: Assistant,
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
    let (config, assistant) = (settings.env.clone(), Assistant::new(&settings.agency.models)?);
    let scenarios = crate::scenario::scenarios(&options.files, &options.tag)?;
    scenarios
        .iter()
        .filter_map(|scenario| scenario.data.warning.as_deref())
        .for_each(|warning| tracing::warn!("{warning}"));
    let mut checklist = Checklist::read(&options.state)?;
    let all: Vec<_> = scenarios.iter().flat_map(|it| (0..it.runs()).map(move |row| (it, row))).collect();
    let standings: Vec<_> =
        all.iter().map(|(scenario, row)| checklist.standing(scenario, *row)).collect::<Result<_>>()?;
    if options.list {
        return print(&text::checklist(&all, &standings, Paint::stdout())).map(|()| Exit::Fine);
    }
    let is_due = |standing: &Option<Standing>| {
        !options.pending
            || standing.as_ref().is_none_or(|it| {
                it.verdict != Verdict::Passed
                    || options.url.as_ref().is_some_and(|url| host_of(url) != it.host)
            })
    };
    let due: Vec<_> =
        all.iter().zip(&standings).filter(|(_, standing)| is_due(standing)).map(|(run, _)| *run).collect();
    if due.is_empty() {
        return print(&format!("Nothing is pending: {} passed earlier.\n", counted(all.len(), "run")))
            .map(|()| Exit::Fine);
    }
    options.out.as_deref().map(output::check_unused).transpose()?;
    let hosted =
        Config { url: options.url.clone().unwrap_or(config.url.clone()), ..config.clone() }.scripted();
    let host = (config.app.is_some() && !hosted.url.is_empty()).then(|| Env::new(hosted)).transpose()?;
    let config = host.as_ref().map_or(config, |host| Config { app: None, ..host.config().clone() });
    // A wrong address or setting is the caller's mistake, and is told before anything runs.
    for scenario in &scenarios {
        if scenario.has_act() {
            assistant.require_planner()?;
        }
        Env::new(Player::new(scenario, 0, &mut rand::rng())?.config(
            scenario,
            &config,
            options.url.as_deref(),
        )?)?;
    }
    let started = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let folder = output::create_folder(options.out.as_deref(), &started)?;
    let store = Store::create(&folder)?;
    checklist.prepare_to_write();
    let settings = Settings { env: config, ..settings };
    let mut session =
        Session { options, settings, checklist, host, store, assistant, interrupts, is_interrupted: false };
    let mut report = CheckReport::new(started, due.len());
    let mut failure = None;
    for (scenario, row) in due {
        match session.run(scenario, row).await {
            Ok(played) => {
                print(&text::result(&played, Paint::stdout()))?;
                report.scenarios.push(played);
            }
            Err(error) => failure = Some(error),
        }
        if session.is_interrupted || failure.is_some() {
            break;
        }
    }
    if let Some(host) = &mut session.host {
        host.close().await;
    }
    report.complete(session.store.pieces);
    report.write(&folder)?;
    print(&text::totals(&report, &folder, Paint::stdout()))?;
    failure.map_or(Ok(report.exit()), Err)
}

impl Session<'_> {
    async fn run(&mut self, scenario: &Scenario, row: usize) -> Result<Played> {
        let began = Instant::now();
        let mut player = Player::new(scenario, row, &mut rand::rng())?.ignoring(&self.settings.ignore);
        player.places = self.checklist.places(scenario, row)?;
        let (mut settings, given) = (self.settings.clone(), self.options.url.as_deref());
        if given.is_none() {
            // The scenario's own address may be another app's.
            settings.withhold_from(&player.config(scenario, &settings.env, None)?.url);
        }
        let config = player.config(scenario, &settings.env, given)?;
        let mut env = Env::new(Config {
            coverage: false,
            screenshot: false,
            verbs: None,
            max_steps: u32::MAX,
            ..config
        })?;
        Player::watch(scenario, &mut env);
        let playing = async {
            if let Some(host) = &mut self.host {
                host.session_mut().prepare_app().await?;
            }
            player.begin(scenario, &mut env, None).await?;
            player.play(scenario, &mut env, &mut self.store, &self.assistant).await
        };
        let ended = self.interrupts.guard(playing).await;
        self.is_interrupted = ended.is_err();
        let cut_short = ended.unwrap_or_else(|interrupt| Err(Error::from(interrupt))).err();
        env.session_mut().close_browser();
        // A second Ctrl-C skips the clean-up.
        self.is_interrupted |=
            self.interrupts.guard(player.end(scenario, &env, cut_short.as_ref())).await.is_err();
        env.close().await;
        if let Some(error) = cut_short.filter(|error| error.exit == Exit::Usage) {
            return Err(Error { message: format!("{}: {error}", scenario.path.display()), ..error });
        }
        self.assistant.note_verdict(player.played.verdict == Verdict::Failed);
        player.played.seconds = crate::text::rounded(began.elapsed().as_secs_f64());
        if !self.is_interrupted {
            self.checklist.record(scenario, row, &player.played, &player.places);
        }
        Ok(player.played)
    }
}
