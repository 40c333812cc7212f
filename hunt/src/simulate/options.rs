//! The options of a simulation.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use domgym_check::error::{Error, Result};
use domgym_check::yaml::Named;
use domgym_env::duration::Time;

use super::persona::Persona;
use super::thresholds::Threshold;
use crate::options::RunOptions;

const DEFAULT_USERS: u32 = 10;
const DEFAULT_TIME: Duration = Duration::from_secs(300);
/// Each has a renderer of its own.
const MOST_USERS: u32 = 500;

/// Each is a flag, with this help text, and a key of the same name.
#[derive(Debug, Clone, Default, PartialEq, clap::Args)]
pub struct SimulateOptions {
    /// How many use the app at once, each in a browser [default: 10]
    #[arg(long, value_name = "N")]
    pub users: Option<NonZeroU32>,
    /// How long they take to arrive, and to leave [default: a tenth of --time]
    #[arg(long, value_name = "DURATION")]
    pub ramp: Option<Time>,
    /// Multiplies the time that they take to read and type: 0.5 is twice as fast [default: 1]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    pub pace: Option<f64>,
    /// A web server's log, to whose mix of routes the users' is fitted
    #[arg(long, value_name = "FILE")]
    pub access_log: Option<PathBuf>,
    /// A limit that fails the run if it is broken, such as "p95 < 500ms" or "errors < 1%"; may be repeated
    #[arg(long = "threshold", value_name = "LIMIT")]
    pub thresholds: Vec<Threshold>,
    #[arg(skip)]
    pub personas: Named<Option<Persona>>,
}

/// The options with their defaults.
pub struct Plan {
    pub users: u32,
    pub time: Duration,
    pub ramp: Duration,
    pub pace: f64,
    pub access_log: Option<PathBuf>,
    pub thresholds: Vec<Threshold>,
    pub personas: Named<Option<Persona>>,
    pub confirm_time: Duration,
    pub seed: u64,
    pub out: Option<PathBuf>,
    pub ignore: Vec<String>,
}

impl SimulateOptions {
    /// These options, with `fallback`'s for those that are not set.
    pub fn or(self, fallback: Self) -> Self {
        Self {
            users: self.users.or(fallback.users),
            ramp: self.ramp.or(fallback.ramp),
            pace: self.pace.or(fallback.pace),
            access_log: self.access_log.or(fallback.access_log),
            thresholds: [fallback.thresholds, self.thresholds].concat(),
            personas: fallback.personas,
        }
    }

    /// Makes relative paths start at `folder`.
    pub fn relative_to(mut self, folder: &Path) -> Self {
        self.access_log = self.access_log.map(|path| folder.join(path));
        for persona in self.personas.0.iter_mut().filter_map(|(_, persona)| persona.as_mut()) {
            persona.logins.iter_mut().chain(&mut persona.goals).for_each(|path| *path = folder.join(&path));
        }
        self
    }

    /// `run` has the options that it shares with a hunt.
    pub fn plan(self, run: RunOptions) -> Result<Plan> {
        let (users, pace) = (self.users.map_or(DEFAULT_USERS, u32::from), self.pace.unwrap_or(1.0));
        let time = run.time.map_or(DEFAULT_TIME, |time| time.0);
        let ramp = self.ramp.map_or(time / 10, |ramp| ramp.0);
        if users > MOST_USERS {
            return Err(Error::usage(format!("users is {users}, but the limit is {MOST_USERS}"))
                .with_hint("simulate fewer, and give the run's locustfile.py to Locust for the rest"));
        }
        if !(0.0..=100.0).contains(&pace) {
            return Err(Error::usage(format!("pace is {pace}, but must be 0 to 100")));
        }
        if 2 * ramp > time {
            return Err(Error::usage(
                "ramp must be at most half of time, since users both arrive and leave in it",
            ));
        }
        let (confirm_time, seed) =
            (run.confirm_time(), run.seed.unwrap_or_else(|| rand::random::<u32>().into()));
        let Self { access_log, thresholds, personas, .. } = self;
        let RunOptions { out, ignore, .. } = run;
        Ok(Plan {
            users,
            time,
            ramp,
            pace,
            access_log,
            thresholds,
            personas,
            confirm_time,
            seed,
            out,
            ignore,
        })
    }
}
