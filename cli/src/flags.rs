//! The flags that several commands share, and how they override the configuration file.
//!
//! The doc comments on flags, here and in each command, are the help text.

use std::path::PathBuf;

use clap::Args;
use domgym_check::error::{Error, Result};
use domgym_check::settings::Settings;
use domgym_env::{Config, Program};

use crate::config::Configuration;

#[derive(Debug, Default, Args)]
pub struct AppArgs {
    /// The start page, such as localhost:3000 [default: `url` in the configuration]
    pub url: Option<String>,
    /// Another origin that may be visited and acted on; may be repeated
    #[arg(long, value_name = "ORIGIN")]
    pub allow: Vec<String>,
    #[command(flatten)]
    pub config: ConfigArgs,
}

#[derive(Debug, Default, Args)]
pub struct ConfigArgs {
    /// Settings in YAML, which flags override [default: ./domgym.yaml, if it is there]
    #[arg(id = "config", long, value_name = "FILE")]
    pub file: Option<PathBuf>,
    #[command(flatten)]
    browser: BrowserArgs,
}

#[derive(Debug, Default, Args)]
pub struct ProgramArgs {
    /// A Linux desktop app to run in a sandbox, in the place of a URL, such as mousepad
    #[arg(long, value_name = "COMMAND", group = "program", conflicts_with = "url", help_heading = "Desktop")]
    desktop: Option<String>,
    /// An Electron app to run in a sandbox, in the place of a URL
    #[arg(long, value_name = "PROGRAM", group = "program", conflicts_with = "url", help_heading = "Desktop")]
    electron: Option<String>,
    /// Another file or folder that the app may read; may be repeated
    #[arg(long, value_name = "PATH", help_heading = "Desktop")]
    readable: Vec<PathBuf>,
    /// The app's arguments
    #[arg(last = true, value_name = "ARGS", requires = "program")]
    arguments: Vec<String>,
}

#[derive(Debug, Default, Args)]
pub struct TestCopyArg {
    /// The app is a test copy whose data may be destroyed, although its address is not local
    #[arg(long)]
    pub test_copy: bool,
}

#[derive(Debug, Default, Args)]
pub struct BrowserArgs {
    /// Chromium or Chrome [default: DOMGYM_BROWSER, or one found on PATH]
    #[arg(long, value_name = "PATH", help_heading = "Browser")]
    browser: Option<PathBuf>,
    /// Use the running browser that has this debugging address, such as 127.0.0.1:9222, and leave it running
    #[arg(long, value_name = "ADDRESS", help_heading = "Browser", conflicts_with_all = ["browser", "headed"])]
    attach: Option<String>,
    /// A phone or a tablet, such as "Pixel 7": its screen, user agent and touch input
    #[arg(long, value_name = "NAME", help_heading = "Browser")]
    device: Option<String>,
    /// Show the browser's window
    #[arg(long, help_heading = "Browser")]
    headed: bool,
    /// Turn off the browser's sandbox, as some containers need
    #[arg(long, help_heading = "Browser")]
    no_sandbox: bool,
}

impl AppArgs {
    /// The environment's settings, for a command that needs nothing else.
    pub fn env(&self, program: &ProgramArgs) -> Result<Config> {
        let mut settings = Configuration::load(self.config.file.as_deref())?.settings;
        program.apply(&mut settings)?;
        self.require_url(&settings)?;
        self.apply(&mut settings);
        Ok(settings.env)
    }

    pub fn require_url(&self, settings: &Settings) -> Result<()> {
        if self.url.is_none() && !settings.env.has_app() {
            return Err(Error::usage("no URL was given")
                .with_hint("give one, such as localhost:3000, or set `url` in domgym.yaml"));
        }
        Ok(())
    }

    pub fn apply(&self, settings: &mut Settings) {
        self.url.iter().for_each(|url| settings.aim_at(url));
        settings.env.allow.extend_from_slice(&self.allow);
        self.config.browser.apply(&mut settings.env);
    }
}

impl ProgramArgs {
    pub fn apply(&self, settings: &mut Settings) -> Result<()> {
        let read = |command: &Option<String>| {
            command
                .as_ref()
                .map(|command| Program::new(command, &self.arguments))
                .transpose()
                .map_err(Error::usage)
        };
        settings.aim_at_program(read(&self.desktop)?, read(&self.electron)?);
        settings.env.readable.extend_from_slice(&self.readable);
        Ok(())
    }
}

impl ConfigArgs {
    pub fn settings(&self) -> Result<Settings> {
        let mut settings = Configuration::load(self.file.as_deref())?.settings;
        self.browser.apply(&mut settings.env);
        Ok(settings)
    }
}

impl BrowserArgs {
    pub fn apply(&self, config: &mut Config) {
        config.browser = self.browser.clone().or(config.browser.take());
        config.attach = self.attach.clone().or(config.attach.take());
        config.device = self.device.clone().or(config.device.take());
        config.headed |= self.headed;
        config.no_sandbox |= self.no_sandbox;
    }
}
