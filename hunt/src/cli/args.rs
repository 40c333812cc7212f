//! The flags, and how they override the configuration file. The doc comments here are the help text.

use std::ffi::OsString;
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use domgym_env::Config;

use crate::demo::Edition;
use crate::error::{Error, Result};
use crate::settings::{PolicyKind, RunOptions, Settings, Time};

/// With the default `--time`, the demo ends within a minute on any machine.
const DEMO_CONFIRM_TIME: Duration = Duration::from_secs(25);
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
    Explore(ExploreArgs),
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
    Init(crate::setup::InitArgs),
    /// Log in by hand in a window, as single sign-on needs, and save the login for later runs
    Login(crate::setup::LoginArgs),
    /// Check the browser, ONNX Runtime and the shipped model
    Doctor(DoctorArgs),
    /// Train a policy with masked PPO and export it as ONNX
    #[command(disable_help_flag = true)]
    Train {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true, hide = true)]
        args: Vec<OsString>,
    },
}

#[derive(Debug, Args)]
pub struct ExploreArgs {
    #[command(flatten)]
    run: RunOptions,
    #[command(flatten)]
    app: AppArgs,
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
    #[arg(long, conflicts_with_all = ["steps", "time", "seed", "out", "policy"])]
    pub serve: bool,
    /// The shop's port on 127.0.0.1 [default: any free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    pub port: u16,
    /// Stop after this many steps
    #[arg(long, value_name = "N", default_value = "600")]
    steps: NonZeroU64,
    /// Stop after this long, if that comes first
    #[arg(long, value_name = "DURATION", default_value = "20s")]
    time: Time,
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
pub struct DoctorArgs {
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

#[derive(Debug, Args)]
struct BrowserArgs {
    /// Chromium or Chrome [default: DOMGYM_BROWSER, or one found on PATH]
    #[arg(long, value_name = "PATH", help_heading = "Browser")]
    browser: Option<PathBuf>,
    /// Show the browser's window
    #[arg(long, help_heading = "Browser")]
    headed: bool,
    /// Turn off the browser's sandbox, as some containers need
    #[arg(long, help_heading = "Browser")]
    no_sandbox: bool,
}

impl ExploreArgs {
    pub fn settings(self) -> Result<Settings> {
        let Settings { env, run } = self.app.settings()?;
        Ok(Settings { env, run: self.run.or(run) })
    }
}

impl DemoArgs {
    pub fn edition(&self) -> Edition {
        if self.healthy { Edition::Healthy } else { Edition::Planted }
    }

    /// No configuration file is read: one in the working folder is about another app.
    pub fn settings(self) -> Settings {
        let mut settings = Settings::default();
        self.browser.apply(&mut settings.env);
        settings.run = RunOptions {
            steps: Some(self.steps),
            time: Some(self.time),
            confirm_time: Some(Time(DEMO_CONFIRM_TIME)),
            seed: Some(self.seed),
            out: self.out,
            policy: self.policy,
            ..settings.run
        };
        settings
    }
}

impl DoctorArgs {
    pub fn config(self) -> Result<Config> {
        let mut config = Settings::load(self.config.as_deref())?.env;
        self.browser.apply(&mut config);
        Ok(config)
    }
}

impl AppArgs {
    pub fn settings(self) -> Result<Settings> {
        let mut settings = Settings::load(self.config.as_deref())?;
        match self.url {
            Some(url) => settings.env.url = url,
            None if settings.env.url.is_empty() => {
                return Err(Error::usage("no URL was given")
                    .with_hint("give one, such as localhost:3000, or set `url` in domgym.yaml"));
            }
            None => {}
        }
        settings.env.allow.extend(self.allow);
        self.browser.apply(&mut settings.env);
        Ok(settings)
    }
}

impl BrowserArgs {
    fn apply(self, config: &mut Config) {
        config.browser = self.browser.or(config.browser.take());
        config.headed |= self.headed;
        config.no_sandbox |= self.no_sandbox;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn explore(file: &str, flags: &[&str]) -> Result<Settings> {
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
        assert_eq!(settings.env.url, "localhost:9");
        assert_eq!(settings.env.allow, ["localhost:2", "localhost:3"]);
        assert!(settings.env.no_sandbox);
        assert_eq!((settings.run.seed, settings.run.policy), (Some(5), Some(PolicyKind::Rules)));
    }

    #[test]
    fn the_url_comes_from_a_flag_or_the_file() {
        assert_eq!(explore("url: localhost:1", &[]).unwrap().env.url, "localhost:1");
        assert_eq!(explore("seed: 1", &[]).unwrap_err().message, "no URL was given");
    }
}
