//! The settings of a run: the environment's, and those that say how to explore it.

mod file;
mod ownership;
mod recall;

use std::fmt;
use std::num::{NonZeroU32, NonZeroU64};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use domgym_env::files::read_yaml;
use domgym_env::{Config, Novelty};
use domgym_policy::{DEFAULT_THRESHOLD, Hybrid, Model, ModelPolicy, Policy, Random, RulePolicy, Rules};
use serde::{Deserialize, Deserializer, Serialize, de};

pub use self::ownership::is_same_host;
pub use self::recall::require_secrets;
use crate::audit::Audits;
use crate::error::{Error, Result};
use crate::report::FailOn;
use crate::skills::Agency;

pub const SHIPPED_MODEL: &str = "explorer";
pub const DEFAULT_FILE: &str = "domgym.yaml";
const DEFAULT_BUDGET: Budget = Budget { steps: Some(2000), time: Some(Duration::from_secs(300)) };
const DEFAULT_CONFIRM_TIME: Duration = Duration::from_secs(300);
/// Each has a browser of its own.
const MOST_WORKERS: u32 = 64;

/// Everything that a configuration file can say.
#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    pub env: Config,
    pub run: RunOptions,
}

/// How to explore. Each is a flag, with this help text, and a key of the same name.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, clap::Args)]
pub struct RunOptions {
    /// Stop after this many steps [default without --time: 2000, or 5m if that comes first]
    #[arg(long, value_name = "N")]
    pub steps: Option<NonZeroU64>,
    /// Stop exploring after this long, such as 90s or 10m
    #[arg(long, value_name = "DURATION")]
    pub time: Option<Time>,
    /// The longest to spend afterwards on confirming and shortening findings [default: 5m]
    #[arg(long, value_name = "DURATION")]
    pub confirm_time: Option<Time>,
    /// The seed of every random choice [default: drawn, and reported]
    #[arg(long, value_name = "S")]
    pub seed: Option<u64>,
    /// A new or empty folder for the report [default: a new one in ./domgym-runs]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// How many browsers explore side by side [default: 1]
    #[arg(long, value_name = "N")]
    pub workers: Option<NonZeroU32>,
    /// What makes the exit code 1 [default: confirmed]
    #[arg(long, value_name = "WHAT", help_heading = "Findings")]
    pub fail_on: Option<FailOn>,
    /// Known findings, which do not fail the run: a YAML list of them, or an earlier report.json
    #[arg(long, value_name = "FILE", help_heading = "Findings")]
    pub baseline: Option<PathBuf>,
    /// A regular expression for messages or places that are noise; may be repeated
    #[arg(long, value_name = "PATTERN", help_heading = "Findings")]
    pub ignore: Vec<String>,
    /// What chooses the actions [default: hybrid]
    #[arg(long, help_heading = "Policy")]
    pub policy: Option<PolicyKind>,
    /// An ONNX file, or the name of a shipped model [default: explorer]
    #[arg(long, value_name = "FILE", help_heading = "Policy")]
    pub model: Option<String>,
    /// A rules file [default: the built-in rules]
    #[arg(long, value_name = "FILE", help_heading = "Policy")]
    pub rules: Option<PathBuf>,
    #[arg(long, value_name = "X", help_heading = "Policy", allow_negative_numbers = true, help = format!(
        "The confidence, 0 to 1, from which a rule acts instead of the model [default: {DEFAULT_THRESHOLD}]"
    ))]
    pub threshold: Option<f32>,
    /// The file that the settings were read from.
    #[arg(skip)]
    pub config_file: Option<PathBuf>,
    /// Whether the user named that file, and so meant it for whatever address they gave.
    #[arg(skip)]
    #[serde(skip)]
    pub is_file_named: bool,
    #[arg(skip)]
    #[serde(skip)]
    pub occasion: Occasion,
    /// They may hold passwords, so a run reads them from the file again instead of storing them.
    #[arg(skip)]
    #[serde(skip)]
    pub audits: Audits,
    #[arg(skip)]
    #[serde(skip)]
    pub agency: Agency,
}

/// The flags that are about one call, and so are no keys.
#[derive(Debug, Clone, Default, PartialEq, clap::Args)]
pub struct Occasion {
    /// Go on with the run in --out, or else the latest in ./domgym-runs, until its budget is spent
    #[arg(long)]
    pub resume: bool,
    /// Start from the graph of the run in this folder, and replay its findings first
    #[arg(long, value_name = "DIR")]
    pub from: Option<PathBuf>,
    /// Add the findings that would fail this run to the --baseline file
    #[arg(long, help_heading = "Findings")]
    pub update_baseline: bool,
    /// Whether standard output is somebody else's, so that no summary may be printed.
    #[arg(skip)]
    pub is_quiet: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum PolicyKind {
    #[default]
    Hybrid,
    Rules,
    Model,
    Random,
}

/// When exploring stops: at whichever limit comes first. There is at least one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Budget {
    pub steps: Option<u64>,
    pub time: Option<Duration>,
}

/// A length of time as people write it: `90s`, `10m`, `1h 30m`, or a bare number of seconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Time(pub Duration);

impl Default for Settings {
    fn default() -> Self {
        // A run gains nothing from seeing again what an earlier episode saw.
        Self { env: Config { novelty: Novelty::Run, ..Config::default() }, run: RunOptions::default() }
    }
}

impl Settings {
    /// Reads the named file, or else `domgym.yaml` if the working folder has one.
    pub fn load(named: Option<&Path>) -> Result<Self> {
        let usual = Some(Path::new(DEFAULT_FILE)).filter(|path| path.symlink_metadata().is_ok());
        let Some(path) = named.or(usual) else { return Ok(Self::default()) };
        let mut settings = read_yaml::<Self>(path)?.relative_to(path.parent().unwrap_or(Path::new("")));
        settings.run.config_file = Some(path.to_owned());
        settings.run.is_file_named = named.is_some();
        Ok(settings)
    }

    fn relative_to(mut self, folder: &Path) -> Self {
        // A bare word is the name of a shipped model, or of a program on PATH.
        let is_path = |name: &Path| name.components().count() > 1 || name.extension().is_some();
        let locate = |name: &Path| if is_path(name) { folder.join(name) } else { name.to_owned() };
        self.env.browser = self.env.browser.as_deref().map(locate);
        self.env.storage_state = self.env.storage_state.map(|file| folder.join(file));
        // Commands name their scripts by relative paths too.
        if let Some(app) = &mut self.env.app {
            let joined = app.folder.as_ref().map_or(folder.to_owned(), |given| folder.join(given));
            app.folder = Some(joined).filter(|joined| joined != Path::new(""));
        }
        self.run.model = self.run.model.map(|model| locate(model.as_ref()).display().to_string());
        self.run.rules = self.run.rules.map(|rules| folder.join(rules));
        self.run.baseline = self.run.baseline.map(|baseline| folder.join(baseline));
        self.run.audits = self.run.audits.relative_to(folder);
        self.run.agency.models = self.run.agency.models.relative_to(folder);
        self.run.agency.folder = folder.to_owned();
        self.run.out = self.run.out.map(|out| folder.join(out));
        self
    }
}

/// What the configuration file at `path` says about the environment.
pub fn env_settings(path: &Path) -> Result<Config> {
    Ok(Settings::load(Some(path))?.env)
}

impl RunOptions {
    /// These options, with `fallback`'s for those that are not set.
    pub fn or(self, fallback: Self) -> Self {
        let mut ignore = fallback.ignore;
        for pattern in self.ignore {
            ignore.extend((!ignore.contains(&pattern)).then_some(pattern));
        }
        Self {
            ignore,
            workers: self.workers.or(fallback.workers),
            fail_on: self.fail_on.or(fallback.fail_on),
            baseline: self.baseline.or(fallback.baseline),
            config_file: self.config_file.or(fallback.config_file),
            is_file_named: fallback.is_file_named,
            occasion: self.occasion,
            audits: fallback.audits,
            agency: fallback.agency,
            steps: self.steps.or(fallback.steps),
            time: self.time.or(fallback.time),
            confirm_time: self.confirm_time.or(fallback.confirm_time),
            seed: self.seed.or(fallback.seed),
            out: self.out.or(fallback.out),
            policy: self.policy.or(fallback.policy),
            model: self.model.or(fallback.model),
            rules: self.rules.or(fallback.rules),
            threshold: self.threshold.or(fallback.threshold),
        }
    }

    pub fn budget(&self) -> Budget {
        match (self.steps, self.time) {
            (None, None) => DEFAULT_BUDGET,
            (steps, time) => Budget { steps: steps.map(NonZeroU64::get), time: time.map(|time| time.0) },
        }
    }

    pub fn workers(&self) -> u32 {
        self.workers.map_or(1, NonZeroU32::get)
    }

    pub fn validate(&self) -> Result<()> {
        match self.workers() {
            ..=MOST_WORKERS => Ok(()),
            workers => Err(Error::usage(format!("workers is {workers}, but the limit is {MOST_WORKERS}"))),
        }
    }

    pub fn confirm_time(&self) -> Duration {
        self.confirm_time.map_or(DEFAULT_CONFIRM_TIME, |time| time.0)
    }

    pub fn load_policy(&self, seed: u64) -> Result<Box<dyn Policy>> {
        let rules = || self.rules.as_deref().map_or_else(|| Ok(Rules::builtin()), Rules::load);
        let model = || Model::load(self.model.as_deref().unwrap_or(SHIPPED_MODEL));
        let threshold = self.threshold.unwrap_or(DEFAULT_THRESHOLD);
        Ok(match self.policy.unwrap_or_default() {
            PolicyKind::Hybrid => Box::new(Hybrid::new(rules()?, model()?, threshold, seed)?),
            PolicyKind::Rules => Box::new(RulePolicy::new(rules()?, seed)),
            PolicyKind::Model => Box::new(ModelPolicy::new(model()?, seed)),
            PolicyKind::Random => Box::new(Random::new(seed)),
        })
    }

    /// The options that are set, but mean nothing to the chosen policy.
    pub fn unused(&self) -> Vec<&'static str> {
        use PolicyKind::{Hybrid, Model, Rules};
        let policy = self.policy.unwrap_or_default();
        let options = [
            ("model", self.model.is_some() && !matches!(policy, Hybrid | Model)),
            ("rules", self.rules.is_some() && !matches!(policy, Hybrid | Rules)),
            ("threshold", self.threshold.is_some() && policy != Hybrid),
        ];
        options.into_iter().filter_map(|(name, unused)| unused.then_some(name)).collect()
    }
}

impl fmt::Display for PolicyKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps = self.steps.map(|steps| crate::terminal::counted(steps, "step"));
        let time = self.time.map(|time| humantime::format_duration(time).to_string());
        f.write_str(&steps.into_iter().chain(time).collect::<Vec<_>>().join(" or "))
    }
}

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);
        let parsed = match text.parse() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => humantime::parse_duration(text).ok(),
        };
        match parsed {
            Some(time) if !time.is_zero() && time <= LONGEST => Ok(Self(time)),
            Some(_) => Err("must be more than 0 and at most a year".into()),
            None => Err(format!("{} is not a time such as 90s or 10m", domgym_env::text::quote(text))),
        }
    }
}

impl Serialize for Time {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&humantime::format_duration(self.0))
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        de::DeserializeSeed::deserialize(file::Parsed(str::parse), deserializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_with_or_without_a_unit() {
        let seconds = |text: &str| text.parse::<Time>().ok().map(|time| time.0.as_secs_f64());
        assert_eq!(["90", "0.5", "10m", "1h 30m"].map(seconds), [90.0, 0.5, 600.0, 5400.0].map(Some));
        assert_eq!(["0", "-1", "NaN", "1e300", "999y", "soon", ""].map(seconds), [None; 7]);
    }

    #[test]
    fn one_stated_limit_replaces_both_defaults() {
        let budget = |steps, time| RunOptions { steps, time, ..RunOptions::default() }.budget().to_string();
        assert_eq!(budget(None, None), "2000 steps or 5m");
        assert_eq!(budget(NonZeroU64::new(9000), None), "9000 steps");
        assert_eq!(budget(None, "1h".parse().ok()), "1h");
    }

    #[test]
    fn paths_start_at_the_file_but_names_stay_names() {
        let read = |text| domgym_env::files::parse_yaml::<Settings>(text).unwrap().relative_to("ci".as_ref());
        let paths = read("{model: a.onnx, rules: mine, out: /runs/1, browser: bin/chrome}");
        assert_eq!(paths.run.model.as_deref(), Some("ci/a.onnx"));
        assert_eq!((paths.run.rules, paths.run.out), (Some("ci/mine".into()), Some("/runs/1".into())));
        assert_eq!(paths.env.browser, Some("ci/bin/chrome".into()));
        let access = read("{storage_state: login.json, app: {folder: web}}").env;
        assert_eq!(access.storage_state, Some("ci/login.json".into()));
        assert_eq!(access.app.unwrap().folder, Some("ci/web".into()));
        assert_eq!(read("app: {start: ./serve}").env.app.unwrap().folder, Some("ci".into()));
        let names = read("{model: explorer, browser: chromium}");
        assert_eq!(names.run.model.as_deref(), Some("explorer"));
        assert_eq!(names.env.browser, Some("chromium".into()));
    }

    #[test]
    fn options_that_the_policy_ignores_are_named() {
        let all = RunOptions {
            model: Some("a.onnx".into()),
            rules: Some("a.yaml".into()),
            threshold: Some(0.5),
            ..RunOptions::default()
        };
        assert!(all.unused().is_empty());
        assert_eq!(RunOptions { policy: Some(PolicyKind::Rules), ..all }.unused(), ["model", "threshold"]);
    }
}
