//! The options of an exploration.

use std::fmt;
use std::num::{NonZeroU32, NonZeroU64};
use std::path::{Path, PathBuf};
use std::time::Duration;

use domgym_check::error::{Error, Result};
use domgym_check::settings::resolve_name;
use domgym_env::duration::Time;
use domgym_env::{Config, Layout};
use domgym_policy::search::Valuer;
use domgym_policy::{DEFAULT_THRESHOLD, Hybrid, Model, ModelPolicy, Policy, Random, RulePolicy, Rules};
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const DEFAULT_BUDGET: Budget = Budget { steps: Some(2000), time: Some(Duration::from_secs(300)) };
const DEFAULT_CONFIRM_TIME: Duration = Duration::from_secs(300);
/// Each has a renderer of its own.
const MAX_WORKERS: u32 = 64;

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
    /// How many workers explore side by side [default: 1]
    #[arg(long, value_name = "N")]
    pub workers: Option<NonZeroU32>,
    /// A scenario, or a folder of them, to take first and explore from each step of; may be repeated
    #[arg(long = "scenario", value_name = "FILE_OR_FOLDER")]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scenarios: Vec<PathBuf>,
    /// Spend the budget on the lines that differ from this git revision; needs `app.source`, and gains from --from
    #[arg(long, value_name = "REF")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed: Option<String>,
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
    /// An ONNX file, or the name of a shipped model [default: search-v1, or explorer-v1 where no rules or no search help it]
    #[arg(long, value_name = "FILE", help_heading = "Policy")]
    pub model: Option<String>,
    /// A rules file [default: the built-in rules]
    #[arg(long, value_name = "FILE", help_heading = "Policy")]
    pub rules: Option<PathBuf>,
    #[arg(long, value_name = "X", help_heading = "Policy", allow_negative_numbers = true, help = format!(
        "The confidence, 0 to 1, from which a rule acts instead of the model [default: {DEFAULT_THRESHOLD}]"
    ))]
    pub threshold: Option<f32>,
    /// Let the policy act alone, without the search that steers it to what is untried
    #[arg(long = "no-search", num_args = 0, default_missing_value = "false", help_heading = "Policy")]
    pub search: Option<bool>,
    /// Spend no steps on experiments, and so find no bugs that throw nothing
    #[arg(long = "no-experiments", num_args = 0, default_missing_value = "false", help_heading = "Findings")]
    pub experiments: Option<bool>,
    /// The file that the settings were read from.
    #[arg(skip)]
    pub config_file: Option<PathBuf>,
    #[arg(skip)]
    #[serde(skip)]
    pub one_off: OneOffFlags,
}

/// The flags that apply to one invocation only, and so are not keys of the configuration file.
#[derive(Debug, Clone, Default, PartialEq, clap::Args)]
pub struct OneOffFlags {
    /// Go on with the run in --out, or else the latest in ./domgym-runs, until its budget is spent
    #[arg(long)]
    pub resume: bool,
    /// Start from what the run in this folder has learned, and replay its findings first
    #[arg(long, value_name = "DIR")]
    pub from: Option<PathBuf>,
    /// Add the findings that would fail this run to the --baseline file
    #[arg(long, help_heading = "Findings")]
    pub update_baseline: bool,
    #[arg(skip)]
    pub stage: Option<Stage>,
    /// Whether the run keeps its attempts, to train a model on.
    #[arg(skip)]
    pub keeps_samples: bool,
}

/// Half of a run, for a caller that has work to do in between.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Explore,
    /// Resumes the run, without saying so.
    Confirm,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum PolicyKind {
    #[default]
    Hybrid,
    Rules,
    Model,
    Random,
    /// The caller's own, which no flag or key can name.
    #[value(skip)]
    Custom,
}

/// What makes a run exit with 1. What the baseline knows never does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum FailOn {
    /// Nothing
    Never,
    /// Findings that showed again in a replay
    #[default]
    Confirmed,
    /// Those, and the findings that did not
    Unconfirmed,
    /// All findings, and suspicions too
    Suspicions,
}

/// When exploring stops: at whichever limit comes first. There is at least one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Budget {
    pub steps: Option<u64>,
    pub time: Option<Duration>,
}

impl RunOptions {
    /// These options, with `fallback`'s for those that are not set.
    pub fn or(self, fallback: Self) -> Self {
        Self {
            ignore: fallback.ignore.into_iter().chain(self.ignore).unique().collect(),
            scenarios: if self.scenarios.is_empty() { fallback.scenarios } else { self.scenarios },
            changed: self.changed.or(fallback.changed),
            workers: self.workers.or(fallback.workers),
            fail_on: self.fail_on.or(fallback.fail_on),
            baseline: self.baseline.or(fallback.baseline),
            config_file: self.config_file.or(fallback.config_file),
            one_off: self.one_off,
            steps: self.steps.or(fallback.steps),
            time: self.time.or(fallback.time),
            confirm_time: self.confirm_time.or(fallback.confirm_time),
            seed: self.seed.or(fallback.seed),
            out: self.out.or(fallback.out),
            policy: self.policy.or(fallback.policy),
            model: self.model.or(fallback.model),
            rules: self.rules.or(fallback.rules),
            threshold: self.threshold.or(fallback.threshold),
            search: self.search.or(fallback.search),
            experiments: self.experiments.or(fallback.experiments),
        }
    }

    /// A copy that means the same in any working folder.
    pub fn portable(&self) -> Self {
        let in_full = |path: &PathBuf| std::path::absolute(path).unwrap_or_else(|_| path.clone());
        let model_file = self.model.as_ref().map(PathBuf::from).filter(|file| file.is_file());
        Self {
            out: None,
            model: model_file.map(|file| in_full(&file).display().to_string()).or(self.model.clone()),
            scenarios: self.scenarios.iter().map(in_full).collect(),
            rules: self.rules.as_ref().map(in_full),
            baseline: self.baseline.as_ref().map(in_full),
            config_file: self.config_file.as_ref().map(in_full),
            ..self.clone()
        }
    }

    /// These flags over the options of the run that they resume. A limit among them replaces both of its.
    pub fn resuming(self, earlier: Self) -> Self {
        let has_budget = self.steps.is_some() || self.time.is_some();
        self.or(if has_budget { Self { steps: None, time: None, ..earlier } } else { earlier })
    }

    /// Makes relative paths start at `folder`.
    pub fn relative_to(self, folder: &Path) -> Self {
        Self {
            model: self.model.map(|model| resolve_name(model.as_ref(), folder).display().to_string()),
            scenarios: self.scenarios.iter().map(|path| folder.join(path)).collect(),
            rules: self.rules.map(|rules| folder.join(rules)),
            baseline: self.baseline.map(|baseline| folder.join(baseline)),
            out: self.out.map(|out| folder.join(out)),
            ..self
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
            ..=MAX_WORKERS => Ok(()),
            workers => Err(Error::usage(format!("workers is {workers}, but the limit is {MAX_WORKERS}"))),
        }
    }

    pub fn confirm_time(&self) -> Duration {
        self.confirm_time.map_or(DEFAULT_CONFIRM_TIME, |time| time.0)
    }

    /// `config` with the layout and the settings of the chosen model. With none, the default layout is the latest.
    pub fn configure(&self, mut config: Config) -> Result<Config> {
        if let Some(model) = self.model.as_deref().filter(|_| !self.unused().contains(&"model")) {
            Model::load(model)?.configure(&mut config)?;
        }
        config.layout.get_or_insert(Layout::latest().version);
        Ok(config)
    }

    pub fn load_policy(&self, layout: &Layout, seed: u64) -> Result<Box<dyn Policy>> {
        let rules = || self.rules.as_deref().map_or_else(|| Ok(Rules::builtin()), Rules::load);
        let model = || self.load_model(layout);
        let threshold = self.threshold.unwrap_or(DEFAULT_THRESHOLD);
        Ok(match self.policy.unwrap_or_default() {
            PolicyKind::Hybrid => Box::new(Hybrid::new(rules()?, model()?, threshold, seed)?),
            PolicyKind::Rules => Box::new(RulePolicy::new(rules()?, seed)),
            PolicyKind::Model => Box::new(ModelPolicy::new(model()?, seed)),
            PolicyKind::Random => Box::new(Random::new(seed)),
            PolicyKind::Custom => {
                return Err(Error::usage("a custom policy is not stored with its run").with_hint(
                    "pass the policy to domgym.explore() again, or choose another with --policy",
                ));
            }
        })
    }

    /// None if the policy has no model, or no search around it.
    pub fn load_valuer(&self, layout: &Layout) -> Result<Option<Valuer>> {
        let has_model = matches!(self.policy.unwrap_or_default(), PolicyKind::Hybrid | PolicyKind::Model);
        let model = (has_model && self.search != Some(false)).then(|| self.load_model(layout)).transpose()?;
        Ok(model.map(|model| Valuer::new(model, self.one_off.keeps_samples)))
    }

    fn load_model(&self, layout: &Layout) -> Result<Model> {
        let is_helped = self.policy.unwrap_or_default() == PolicyKind::Hybrid && self.search != Some(false);
        let shipped = if is_helped { Model::for_search(layout) } else { Model::explorer_for(layout) };
        let model = Model::load(self.model.as_deref().unwrap_or(shipped))?;
        model.require_layout(layout)?;
        Ok(model)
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

impl Budget {
    /// How much of it so many steps and seconds are, from 0 to 1.
    pub fn share(&self, steps: u64, seconds: f64) -> f64 {
        let by_steps = self.steps.map_or(0.0, |limit| steps as f64 / limit as f64);
        by_steps.max(self.time.map_or(0.0, |time| seconds / time.as_secs_f64()))
    }
}

impl fmt::Display for PolicyKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps = self.steps.map(|steps| domgym_check::text::counted(steps, "step"));
        let time = self.time.map(|time| humantime::format_duration(time).to_string());
        f.write_str(&steps.into_iter().chain(time).join(" or "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_stated_limit_replaces_both_defaults() {
        let budget = |steps, time| RunOptions { steps, time, ..RunOptions::default() }.budget().to_string();
        assert_eq!(budget(None, None), "2000 steps or 5m");
        assert_eq!(budget(NonZeroU64::new(9000), None), "9000 steps");
        assert_eq!(budget(None, "1h".parse().ok()), "1h");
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
