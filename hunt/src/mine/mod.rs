//! `domgym mine`: finds what can be done in an app, and writes each such thing as a task with a proven checker.

// Each module uses only those above it.
mod noise;
mod records;

mod place;

mod cells;
mod player;

mod fit;
mod leads;

mod crawl;

mod forms;
mod task;

mod nouns;
mod prover;

mod goals;

mod chains;
mod reading;

mod agenda;
mod folder;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use domgym_check::error::{Error, Exit, Result};
use domgym_check::interrupt::Interrupts;
use domgym_check::output::{check_outside_data, check_unused, create_folder};
use domgym_check::settings::Settings;
use domgym_check::text::counted;
use domgym_check::{Llm, Split};
use domgym_env::{Config, Env, Novelty, Record, Verb};
use itertools::Itertools;
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use tokio::time::{Instant, sleep, timeout_at};

use self::agenda::Agenda;
use self::crawl::Crawler;
use self::noise::Noise;
use self::player::Player;
use self::prover::Prover;
pub use self::task::Kind;
use crate::progress::Progress;
use crate::store::folder::RunFolder;

/// The share of all the time in which it only looks for places, and its share of the time from then on.
const FIRST_CRAWL: f64 = 0.12;
const LATER_CRAWL: f64 = 0.25;
/// After so many failures of the app or the browser in a row, it gives up.
const MOST_FAILURES: u32 = 5;

pub struct MineOptions {
    pub time: Duration,
    pub out: PathBuf,
    pub seed: u64,
    /// An earlier run, whose paths are taken first.
    pub from: Option<PathBuf>,
}

pub struct Mined {
    pub tasks: Vec<(Kind, Split)>,
    pub places: usize,
    /// Whether outcomes are about the data, and not about pages.
    pub has_data: bool,
    /// Whether nothing was left to try.
    pub is_complete: bool,
    /// What ended it early. The tasks that were proven by then are written.
    pub error: Option<Error>,
}

struct Miner {
    prover: Prover,
    crawler: Crawler,
    agenda: Agenda,
    paths: Vec<Vec<Arc<Record>>>,
}

pub async fn mine(
    settings: &Settings,
    options: &MineOptions,
    interrupts: &mut Interrupts,
    progress: &mut dyn Progress,
) -> Result<Mined> {
    check_unused(&options.out)?;
    check_outside_data(Some(&options.out), &settings.env)?;
    let llm = Llm::new(&settings.agent.models)?;
    let paths = options.from.as_deref().map(earlier_paths).transpose()?.unwrap_or_default();
    let config = Config {
        start_pages: Vec::new(),
        coverage: false,
        screenshot: false,
        reads_content: true,
        ..settings.env.clone()
    };
    let mut env =
        Env::new(Config { roles: Default::default(), verbs: None, novelty: Novelty::Episode, ..config })?;
    env.lift_step_limit(true);
    let player = Player::new(env, ChaCha8Rng::seed_from_u64(options.seed));
    let prover = Prover { player, noise: Noise::default(), tasks: Vec::new() };
    let mut miner = Miner { prover, crawler: Crawler::default(), agenda: Agenda::default(), paths };
    interrupts.guard(miner.begin()).await??;
    create_folder(Some(&options.out), "")?;
    let ended =
        interrupts.guard(timeout_at(Instant::now() + options.time, miner.run(options.time, progress))).await;
    let is_complete = matches!(ended, Ok(Ok(Ok(()))));
    let mut error = ended.map_or_else(|interrupt| Some(interrupt.into()), |ended| ended.ok()?.err());

    let Prover { mut player, noise, tasks } = miner.prover;
    let (secrets, has_data) = (player.env.session().secrets().clone(), player.env.session().has_data());
    player.env.close().await;
    let tasks = folder::choose(tasks, &noise, &secrets, &player.env.config().url);
    llm.add_secrets(&secrets);
    let mut reworded = vec![None; tasks.len()];
    for (task, goal) in tasks.iter().zip(&mut reworded) {
        if error.is_none() {
            match interrupts.guard(llm.reword(&task.goals[0])).await.unwrap_or_else(|it| Err(it.into())) {
                Ok(other) => *goal = other,
                Err(failure) => error = Some(failure),
            }
        }
    }
    let tasks = folder::write(&tasks, &reworded, &options.out)?;
    Ok(Mined { tasks, places: miner.crawler.visits, has_data, is_complete, error })
}

impl Miner {
    async fn begin(&mut self) -> Result<()> {
        let visit = self.crawler.begin(&mut self.prover.player).await?;
        let session = self.prover.player.env.session_mut();
        if session.shares_data() {
            return Err(Error::usage(
                "another run is using the app's data, and its changes would end up in the checkers",
            )
            .with_hint("wait for it, or give each its own copy of the app"));
        }
        self.prover.noise.add_tables(visit.place.tables.iter());
        self.agenda.add_visit(session, &visit).await
    }

    async fn run(&mut self, time: Duration, progress: &mut dyn Progress) -> Result<()> {
        let (began, mut crawled, mut failures) = (Instant::now(), Duration::ZERO, 0);
        loop {
            let (now, can_crawl) = (Instant::now(), self.crawler.has_leads() || !self.paths.is_empty());
            let is_due = crawled < time.mul_f64(FIRST_CRAWL).max(began.elapsed().mul_f64(LATER_CRAWL));
            let done = match (can_crawl, self.agenda.len() == 0) {
                (false, true) => return Ok(()),
                (true, is_idle) if is_idle || is_due => {
                    let done = self.crawl().await;
                    crawled += now.elapsed();
                    done
                }
                _ => {
                    self.crawler.is_clean = false;
                    self.agenda.advance(&mut self.prover).await
                }
            };
            match done {
                Ok(()) => failures = 0,
                Err(error)
                    if failures >= MOST_FAILURES
                        || (error.exit == Exit::Usage && self.prover.player.env.is_running()) =>
                {
                    return Err(error);
                }
                Err(error) => {
                    tracing::info!("going on after a failure: {error}");
                    (failures, self.crawler.is_clean) = (failures + 1, false);
                    sleep(Duration::from_millis(200 << failures)).await;
                }
            }
            let status = format!(
                "{}, {}",
                counted(self.crawler.visits, "place"),
                counted(self.prover.tasks.len(), "task")
            );
            progress.show("mining", began.elapsed().div_duration_f64(time).min(1.0), status);
        }
    }

    async fn crawl(&mut self) -> Result<()> {
        let Prover { player, noise, .. } = &mut self.prover;
        let visit = match self.paths.pop() {
            Some(path) => self.crawler.retrace(player, noise, &path).await?,
            None => self.crawler.advance(player, noise).await?,
        };
        if let Some(visit) = visit {
            let before = self.agenda.len();
            self.agenda.add_visit(player.env.session_mut(), &visit).await?;
            self.crawler.note_visit(self.agenda.len() > before);
        }
        Ok(())
    }
}

/// The ways by clicks alone to the states of an earlier run, the shortest last.
fn earlier_paths(folder: &Path) -> Result<Vec<Vec<Arc<Record>>>> {
    let graph = RunFolder::read(folder)?.graph;
    let is_clicks =
        |path: &&Vec<Arc<Record>>| path.iter().all(|it| it.interaction.verb() == Some(Verb::Click));
    let states = graph.map().states;
    let paths = states.iter().filter_map(|state| graph.shortest_path(0, state.id)).filter(is_clicks);
    Ok(paths.filter(|path| !path.is_empty()).sorted_by_key(|path| usize::MAX - path.len()).cloned().collect())
}
