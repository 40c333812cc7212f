//! The flags, and how they override the configuration file. The doc comments here are the help text.

use std::ffi::OsString;
use std::num::NonZeroU64;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use domgym_check::duration::Time;
use domgym_check::error::{Error, Result};
use domgym_check::runner::CheckOptions;
use domgym_check::settings::{DEFAULT_FILE, is_same_host, moved_to};
use domgym_env::Config;
use domgym_hunt::options::{Occasion, PolicyKind, RunOptions};
use domgym_hunt::store::folder::RunFolder;
use domgym_hunt::store::format::Report;
use domgym_hunt::store::state::Call;

use crate::config::{Configuration, require_secrets};
use crate::demo::Edition;

const EXIT_CODES: &str =
    "Exit codes: 0 nothing wrong, 1 confirmed findings, 2 a wrong call or file, 3 could not run.";

/// Explores web apps for bugs, and trains the policies that do it.
#[derive(Debug, Parser)]
#[command(name = "domgym", version, after_help = EXIT_CODES, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Explore an app and report its bugs. It presses Delete too: use a test copy
    #[command(after_help = EXIT_CODES)]
    Explore(Box<ExploreArgs>),
    /// Take a run's findings again, to see whether they are fixed
    #[command(
        after_help = "Exit codes: 0 fixed, 1 still there or still failing, 2 a wrong call or file, 3 the steps can no longer be followed."
    )]
    Replay(ReplayArgs),
    /// Run scenarios, and judge them by evidence from the API, the database and the logs
    #[command(
        after_help = "Exit codes: 0 all passed, 1 some failed or are unverified, 2 a wrong call or file, 3 could not run."
    )]
    Check(CheckArgs),
    /// Serve the skills to a language-model agent, over MCP on standard input and output
    Mcp(McpArgs),
    /// Show what the agent sees on a page and may do there
    Inspect(InspectArgs),
    /// Write a run's HTML, JUnit, Markdown and Playwright files anew from its report.json
    Report {
        /// The run's folder
        #[arg(value_name = "DIR")]
        folder: std::path::PathBuf,
    },
    /// Explore a small built-in shop that has planted bugs
    Demo(DemoArgs),
    /// Write a commented domgym.yaml in the working folder
    Init(crate::commands::init::InitArgs),
    /// Log in by hand in a window, as single sign-on needs, and save the login for later runs
    Login(crate::commands::login::LoginArgs),
    /// Check the browser, ONNX Runtime and the shipped model
    Doctor(SetupArgs),
    /// Train a policy with masked PPO and export it as ONNX
    #[command(disable_help_flag = true)]
    Train {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true, hide = true)]
        args: Vec<OsString>,
    },
    /// Measure a policy on MiniWoB++ tasks or apps, with confidence intervals
    #[command(disable_help_flag = true)]
    Eval {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true, hide = true)]
        args: Vec<OsString>,
    },
}

#[derive(Debug, Args)]
pub struct ExploreArgs {
    #[command(flatten)]
    run: RunOptions,
    #[command(flatten)]
    occasion: Occasion,
    #[command(flatten)]
    app: AppArgs,
    #[command(flatten)]
    copy: CopyArgs,
}

#[derive(Debug, Args)]
pub struct ReplayArgs {
    /// The run's folder
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
    /// A finding's id, or the start of it [default: every confirmed finding]
    pub finding: Option<String>,
    /// Where the app is now [default: where the run found it]
    #[arg(long)]
    url: Option<String>,
    /// Settings in YAML [default: the file that the run used, or else ./domgym.yaml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Known findings, which do not make the exit code 1 [default: the run's, or the configuration's]
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    copy: CopyArgs,
    #[command(flatten)]
    browser: BrowserArgs,
}

#[derive(Debug, Args)]
pub struct CheckArgs {
    #[command(flatten)]
    pub options: CheckOptions,
    #[command(flatten)]
    pub setup: SetupArgs,
}

#[derive(Debug, Args)]
pub struct McpArgs {
    #[command(flatten)]
    pub options: crate::mcp::McpOptions,
    #[command(flatten)]
    pub app: AppArgs,
    #[command(flatten)]
    pub copy: CopyArgs,
}

#[derive(Debug, Args)]
pub struct InspectArgs {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub app: AppArgs,
}

#[derive(Debug, Args)]
pub struct DemoArgs {
    /// Use the shop's twin, which has no bugs
    #[arg(long)]
    healthy: bool,
    /// Only serve the shop, until Ctrl-C
    #[arg(long, conflicts_with_all = ["steps", "time", "confirm_time", "seed", "out", "policy"])]
    pub serve: bool,
    /// The shop's port on 127.0.0.1 [default: any free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    pub port: u16,
    /// With --serve: a folder for the shop's database and log, shop.db and shop.log [default: none are kept]
    #[arg(long, value_name = "DIR", requires = "serve")]
    pub data: Option<PathBuf>,
    /// Stop after this many steps
    #[arg(long, value_name = "N", default_value = "600")]
    steps: NonZeroU64,
    /// Stop after this long, if that comes first
    #[arg(long, value_name = "DURATION", default_value = "2m")]
    time: Time,
    /// The longest to spend afterwards on confirming and shortening findings
    #[arg(long, value_name = "DURATION", default_value = "5m")]
    confirm_time: Time,
    /// The seed of every random choice
    #[arg(long, value_name = "S", default_value_t = 1)]
    seed: u64,
    /// A new or empty folder for the report [default: a new one in ./domgym-runs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// What chooses the actions [default: hybrid]
    #[arg(long)]
    policy: Option<PolicyKind>,
    #[command(flatten)]
    browser: BrowserArgs,
}

#[derive(Debug, Args)]
pub struct SetupArgs {
    /// Settings in YAML [default: ./domgym.yaml, if it is there]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    browser: BrowserArgs,
}

#[derive(Debug, Args)]
pub struct AppArgs {
    /// The start page, such as localhost:3000 [default: `url` in the configuration]
    url: Option<String>,
    /// Another origin that may be visited and acted on; may be repeated
    #[arg(long, value_name = "ORIGIN")]
    allow: Vec<String>,
    /// Settings in YAML, which flags override [default: ./domgym.yaml, if it is there]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    browser: BrowserArgs,
}

#[derive(Debug, Clone, Copy, Args)]
pub struct CopyArgs {
    /// The app is a test copy whose data may be destroyed, although its address is not local
    #[arg(long)]
    test_copy: bool,
}

#[derive(Debug, Clone, Args)]
struct BrowserArgs {
    /// Chromium or Chrome [default: DOMGYM_BROWSER, or one found on PATH]
    #[arg(long, value_name = "PATH", help_heading = "Browser")]
    browser: Option<PathBuf>,
    /// Use the running browser that has this debugging address, such as 127.0.0.1:9222, and leave it running
    #[arg(long, value_name = "ADDRESS", help_heading = "Browser", conflicts_with_all = ["browser", "headed"])]
    attach: Option<String>,
    /// Show the browser's window
    #[arg(long, help_heading = "Browser")]
    headed: bool,
    /// Turn off the browser's sandbox, as some containers need
    #[arg(long, help_heading = "Browser")]
    no_sandbox: bool,
}

impl ExploreArgs {
    pub fn settings(self) -> Result<Configuration> {
        let mut flags = RunOptions { occasion: self.occasion, ..self.run };
        if flags.occasion.resume {
            if flags.out.is_none() {
                flags.out =
                    Configuration::load(self.app.config.as_deref())?.run.out.or_else(RunFolder::latest);
            }
            if let Some(call) = flags.out.as_deref().map(RunFolder::call).transpose()?.flatten() {
                let recalled = Configuration::recall(&call, self.app.config.as_deref())?;
                let Configuration { settings, .. } = self.copy.apply(self.app.apply(recalled)?);
                require_secrets(&settings.env)?;
                return Ok(Configuration { settings, run: flags.resuming(call.options) });
            }
        }
        // A run that was killed before its first step has nothing to resume, and begins anew.
        let Configuration { settings, run } =
            self.app.settings().map_err(|error| match flags.occasion.resume {
                true => Error { message: format!("there is no run to resume, and {error}"), ..error },
                false => error,
            })?;
        Ok(self.copy.apply(Configuration { settings, run: flags.or(run) }))
    }
}

impl ReplayArgs {
    pub fn settings(&self, report: &Report) -> Result<Configuration> {
        // Without the run's store, as when only its report was passed on, the usual file stands in.
        let call = RunFolder::call(&self.folder).ok().flatten().unwrap_or_else(|| Call {
            url: report.heading.url.clone(),
            settings: report.settings.clone(),
            options: RunOptions {
                config_file: Some(DEFAULT_FILE.into()).filter(|file: &PathBuf| file.is_file()),
                ..RunOptions::default()
            },
            ..Call::default()
        });
        let mut settings = Configuration::recall(&call, self.config.as_deref())?;
        if let Some(url) = &self.url {
            settings.settings.aim_at(&moved_to(&report.heading.url, url));
        }
        // The run has explored this address already.
        settings.settings.env.test_copy |= is_same_host(&settings.settings.env.url, &call.url);
        settings.run.baseline = self.baseline.clone().or(settings.run.baseline);
        require_secrets(&settings.settings.env)?;
        self.browser.clone().apply(&mut settings.settings.env);
        Ok(self.copy.apply(settings))
    }
}

impl DemoArgs {
    pub fn edition(&self) -> Edition {
        if self.healthy { Edition::Healthy } else { Edition::Planted }
    }

    /// No configuration file is read: one in the working folder is about another app.
    pub fn settings(self) -> Configuration {
        let mut settings = Configuration::default();
        self.browser.apply(&mut settings.settings.env);
        settings.run = RunOptions {
            steps: Some(self.steps),
            time: Some(self.time),
            confirm_time: Some(self.confirm_time),
            seed: Some(self.seed),
            out: self.out,
            policy: self.policy,
            ..settings.run
        };
        settings
    }
}

impl SetupArgs {
    pub fn settings(self) -> Result<Configuration> {
        let mut settings = Configuration::load(self.config.as_deref())?;
        self.browser.apply(&mut settings.settings.env);
        Ok(settings)
    }
}

impl AppArgs {
    pub fn settings(self) -> Result<Configuration> {
        let loaded = Configuration::load(self.config.as_deref())?;
        self.apply(loaded)
    }

    /// As `settings`, for a command that can do without a URL.
    pub fn settings_with_any_url(self) -> Result<Configuration> {
        let loaded = Configuration::load(self.config.as_deref())?;
        Ok(self.override_in(loaded))
    }

    fn apply(self, settings: Configuration) -> Result<Configuration> {
        if self.url.is_none() && settings.settings.env.url.is_empty() {
            return Err(Error::usage("no URL was given")
                .with_hint("give one, such as localhost:3000, or set `url` in domgym.yaml"));
        }
        Ok(self.override_in(settings))
    }

    fn override_in(self, mut settings: Configuration) -> Configuration {
        self.url.iter().for_each(|url| settings.settings.aim_at(url));
        settings.settings.env.allow.extend(self.allow);
        self.browser.apply(&mut settings.settings.env);
        settings
    }
}

impl CopyArgs {
    pub fn apply(self, mut settings: Configuration) -> Configuration {
        settings.settings.env.test_copy |= self.test_copy;
        settings
    }
}

impl BrowserArgs {
    fn apply(self, config: &mut Config) {
        config.browser = self.browser.or(config.browser.take());
        config.attach = self.attach.or(config.attach.take());
        config.headed |= self.headed;
        config.no_sandbox |= self.no_sandbox;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn explore(file: &str, flags: &[&str]) -> Result<Configuration> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("domgym.yaml");
        std::fs::write(&path, file).unwrap();
        let call = ["domgym", "explore", "--config", path.to_str().unwrap()];
        match Cli::parse_from(call.iter().chain(flags)).command {
            Command::Explore(args) => args.settings(),
            other => panic!("parsed as {other:?}"),
        }
    }

    #[test]
    fn flags_override_the_file_and_leave_the_rest() {
        let file = "url: localhost:1\nseed: 4\npolicy: rules\nno_sandbox: true\nallow: [localhost:2]";
        let settings = explore(file, &["localhost:9", "--seed", "5", "--allow", "localhost:3"]).unwrap();
        assert_eq!(settings.settings.env.url, "localhost:9");
        assert_eq!(settings.settings.env.allow, ["localhost:2", "localhost:3"]);
        assert!(settings.settings.env.no_sandbox);
        assert_eq!((settings.run.seed, settings.run.policy), (Some(5), Some(PolicyKind::Rules)));
    }

    #[test]
    fn the_url_comes_from_a_flag_or_the_file() {
        assert_eq!(explore("url: localhost:1", &[]).unwrap().settings.env.url, "localhost:1");
        assert_eq!(explore("seed: 1", &[]).unwrap_err().message, "no URL was given");
    }
}
