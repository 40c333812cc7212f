//! `domgym explore`, and `domgym.explore()` in Python.

use clap::Args;
use domgym_check::error::{Error, Exit, Result};
use domgym_check::interrupt::Interrupts;
use domgym_check::output::HTML_FILE;
use domgym_check::paint::Paint;
use domgym_check::settings::is_same_host;
use domgym_env::Config;
use domgym_env::text::printable;
use domgym_hunt::PolicyFactory;
use domgym_hunt::options::{OneOffFlags, RunOptions};
use domgym_hunt::report::summary;
use domgym_hunt::store::folder::RunFolder;
use domgym_hunt::store::format::{EndReason, Report};
use domgym_policy::search::Sample;

use crate::config::{Configuration, Keywords, require_secrets};
use crate::flags::{AppArgs, ProgramArgs, TestCopyArg};
use crate::progress::TerminalProgress;
use crate::terminal;

#[derive(Debug, Default, Args)]
pub struct ExploreArgs {
    #[command(flatten)]
    pub run: RunOptions,
    #[command(flatten)]
    pub one_off: OneOffFlags,
    #[command(flatten)]
    pub app: AppArgs,
    #[command(flatten)]
    pub program: ProgramArgs,
    #[command(flatten)]
    pub copy: TestCopyArg,
    /// From Python, which can also give the keys that have no flag.
    #[arg(skip)]
    pub keywords: Keywords,
}

impl ExploreArgs {
    /// These flags over the configuration file, or over the settings of the run that they resume.
    pub fn configuration(self) -> Result<Configuration> {
        let (resume, file) = (self.one_off.resume, self.app.config.file.as_deref());
        let mut flags = RunOptions { one_off: self.one_off, ..self.run };
        if resume && flags.out.is_none() {
            flags.out = Configuration::load(file)?.run.out.or_else(RunFolder::latest);
        }
        let resumed =
            flags.out.as_deref().filter(|_| resume).map(RunFolder::invocation).transpose()?.flatten();
        let load = |loaded: Result<Configuration>| {
            let Configuration { mut settings, mut run, .. } = loaded?;
            self.program.apply(&mut settings)?;
            let Config { desktop, electron, .. } = self.keywords.configuration()?.settings.env;
            settings.aim_at_program(desktop, electron);
            self.app.require_url(&settings)?;
            // They may type the secrets of the file's app.
            if !run.scenarios.is_empty() && self.app.url.as_ref().is_some_and(|url| !settings.is_about(url)) {
                terminal::warn("the configuration is about another host, so its `scenarios` are not taken");
                run.scenarios.clear();
            }
            self.app.apply(&mut settings);
            settings.env.test_copy |= self.copy.test_copy;
            self.keywords.apply(&mut settings).map(|()| (settings, run))
        };
        if let Some(mut call) = resumed {
            let (settings, _) = load(Configuration::of_earlier_run(&call, file))?;
            require_secrets(&settings.env)?;
            // Their secrets were meant for the run's own host.
            if self.app.url.as_ref().is_some_and(|url| !is_same_host(url, &call.url)) {
                call.options.scenarios.clear();
            }
            domgym_check::output::check_outside_data(flags.out.as_deref(), &settings.env)?;
            return Ok(Configuration {
                settings,
                run: flags.resuming(call.options),
                ..Configuration::default()
            });
        }
        // A run that was killed before its first step has nothing to resume, and begins anew.
        let (settings, run) = load(Configuration::load(file)).map_err(|error| match resume {
            true => Error { message: format!("there is no run to resume, and {error}"), ..error },
            false => error,
        })?;
        let run = flags.or(run);
        domgym_check::output::check_outside_data(run.out.as_deref(), &settings.env)?;
        Ok(Configuration { settings, run, ..Configuration::default() })
    }
}

/// Explores, and prints a summary.
pub async fn explore(Configuration { settings, run, .. }: &Configuration) -> Result<Report> {
    let mut interrupts = Interrupts::catch()?;
    let finished =
        domgym_hunt::run(settings, run, None, &mut interrupts, &mut TerminalProgress::default()).await?;
    let report = &finished.report;
    terminal::print(&summary(report, &finished.folder, Paint::stdout()))?;
    let has_no_verdict =
        report.exit() == Exit::CouldNotRun && matches!(report.ended, EndReason::Steps | EndReason::Time);
    if let Some(why) = report.inconclusive(str::to_owned).filter(|_| has_no_verdict) {
        terminal::error(&Error { hint: why.hint, ..Error::could_not_run(why.reason) });
    }
    finished.into_report()
}

/// The same for Python, with `keywords` for the flags. `policy` takes the place of the configured one.
pub async fn explore_embedded(
    mut keywords: Keywords,
    policy: Option<PolicyFactory<'_>>,
    keeps_samples: bool,
    interrupts: &mut Interrupts,
) -> Result<(Report, Vec<Sample>)> {
    let mut args = ExploreArgs::default();
    args.one_off.keeps_samples = keeps_samples;
    args.app.url = keywords.take("url")?;
    args.app.allow = keywords.take("allow")?;
    args.app.config.file = keywords.take("config")?;
    args.one_off.resume = keywords.take("resume")?;
    args.one_off.from = keywords.take("from")?;
    args.one_off.update_baseline = keywords.take("update_baseline")?;
    // As for Python's `Hybrid`, `None` names the built-in rules, whatever the file says.
    let has_builtin_rules = keywords.0.get("rules").is_some_and(serde_json::Value::is_null);
    args.run = keywords.configuration()?.run;
    args.keywords = keywords;
    let Configuration { settings, mut run, .. } = args.configuration()?;
    run.rules.take_if(|_| has_builtin_rules);
    // Training counts steps, whatever limit of time the file sets for hunts.
    run.time.take_if(|_| keeps_samples);
    // The workers share a thread, so the others' steps would time out while a slow policy decides.
    if policy.is_some() && run.workers() > 1 {
        return Err(Error::usage(format!("workers is {}, but a policy in Python needs 1", run.workers()))
            .with_hint("pass workers=1, and call explore() from several threads or processes instead"));
    }
    let mut finished =
        domgym_hunt::run(&settings, &run, policy, interrupts, &mut TerminalProgress::default()).await?;
    terminal::status(&printable(&format!("Report: {}", finished.folder.join(HTML_FILE).display())));
    let samples = std::mem::take(&mut finished.samples);
    Ok((finished.into_report()?, samples))
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use domgym_hunt::options::PolicyKind;

    use super::*;
    use crate::{Cli, Command};

    fn explore(file: &str, flags: &[&str]) -> Result<Configuration> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("domgym.yaml");
        std::fs::write(&path, file).unwrap();
        let call = ["domgym", "explore", "--config", path.to_str().unwrap()];
        match Cli::parse_from(call.iter().chain(flags)).command {
            Command::Explore(args) => args.configuration(),
            other => panic!("parsed as {other:?}"),
        }
    }

    #[test]
    fn flags_override_the_file_and_leave_the_rest() {
        let file = "url: localhost:1\nseed: 4\npolicy: rules\nno_sandbox: true\nallow: [localhost:2]";
        let Configuration { settings, run, .. } =
            explore(file, &["localhost:9", "--seed", "5", "--allow", "localhost:3"]).unwrap();
        assert_eq!(settings.env.url, "localhost:9");
        assert_eq!(settings.env.allow, ["localhost:2", "localhost:3"]);
        assert!(settings.env.no_sandbox);
        assert_eq!((run.seed, run.policy), (Some(5), Some(PolicyKind::Rules)));
    }

    #[test]
    fn the_url_comes_from_a_flag_or_the_file() {
        assert_eq!(explore("url: localhost:1", &[]).unwrap().settings.env.url, "localhost:1");
        assert_eq!(explore("seed: 1", &[]).unwrap_err().message, "no URL was given");
    }
}
