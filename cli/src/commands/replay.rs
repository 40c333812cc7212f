//! `domgym replay`: takes a run's findings again, and says which are still there.

use std::path::PathBuf;

use domgym_check::Walk;
use domgym_check::error::{Error, Exit, Result};
use domgym_check::ignore::Ignore;
use domgym_check::interrupt::Interrupts;
use domgym_check::paint::Paint;
use domgym_check::settings::{DEFAULT_FILE, is_same_host, moved_to};
use domgym_check::text::counted;
use domgym_env::SignalKind;
use domgym_env::text::{printable, shorten};
use domgym_hunt::options::RunOptions;
use domgym_hunt::store::Invocation;
use domgym_hunt::store::folder::RunFolder;
use domgym_hunt::store::format::{Finding, FixStatus, Report};
use domgym_hunt::triage::baseline::Baseline;
use domgym_hunt::triage::{Retest, Retester};

use crate::config::{Configuration, require_secrets};
use crate::flags::{BrowserArgs, ProgramArgs, TestCopyArg};
use crate::terminal;

const MESSAGE_LENGTH: usize = 200;

#[derive(Debug, clap::Args)]
pub struct ReplayArgs {
    /// The run's folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// A finding's id, or the start of it [default: every confirmed finding]
    finding: Option<String>,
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
    program: ProgramArgs,
    #[command(flatten)]
    copy: TestCopyArg,
    #[command(flatten)]
    browser: BrowserArgs,
}

impl ReplayArgs {
    fn configuration(&self, report: &Report) -> Result<Configuration> {
        // Without the run's store, as when only its report was passed on, the usual file stands in.
        let call = RunFolder::invocation(&self.folder).ok().flatten().unwrap_or_else(|| {
            let config_file = Some(PathBuf::from(DEFAULT_FILE)).filter(|file| file.is_file());
            let (url, settings) = (report.info.url.clone(), report.settings.clone());
            let options = RunOptions { config_file, ..RunOptions::default() };
            Invocation { url, settings, options, ..Invocation::default() }
        });
        let Configuration { mut settings, mut run, .. } =
            Configuration::of_earlier_run(&call, self.config.as_deref())?;
        if let Some(url) = &self.url {
            settings.aim_at(&moved_to(&report.info.url, url));
        }
        self.program.apply(&mut settings)?;
        // The run has explored its own host already.
        settings.env.test_copy |= self.copy.test_copy || is_same_host(&settings.env.url, &call.url);
        // The steps of a scenario need its secrets, which go to another host only if the user has named the file.
        let is_own_host = is_same_host(&settings.env.url, &call.url);
        let scenarios = match (self.config.is_some(), is_own_host) {
            (true, _) if !run.scenarios.is_empty() => &run.scenarios[..],
            (_, true) if call.options.scenarios.iter().any(|path| path.exists()) => {
                &call.options.scenarios[..]
            }
            (_, true) => &run.scenarios[..],
            (_, false) => &[],
        };
        if let Err(error) = Walk::load(scenarios, &mut settings) {
            terminal::warn(&format!("the secrets of the run's scenarios cannot be typed: {error}"));
        }
        run.baseline = self.baseline.clone().or(run.baseline);
        require_secrets(&settings.env)?;
        self.browser.apply(&mut settings.env);
        Ok(Configuration { settings, run, ..Configuration::default() })
    }
}

pub async fn replay(args: &ReplayArgs) -> Result<Exit> {
    let report = Report::read(&args.folder)?;
    let configuration = args.configuration(&report)?;
    Interrupts::catch()?.guard(replay_findings(args, report, &configuration)).await?
}

async fn replay_findings(
    args: &ReplayArgs,
    mut report: Report,
    Configuration { settings, run, .. }: &Configuration,
) -> Result<Exit> {
    let (wanted, ignore) = (args.finding.as_deref(), Ignore::new(&run.ignore)?);
    let baseline = Baseline::load(run.baseline.as_deref(), false)?;
    // With no baseline at hand, what the run's own knew stands.
    if run.baseline.is_some() {
        baseline.mark(&mut report);
    }
    let findings = choose(&report, wanted)?;
    if findings.is_empty() {
        let folder = printable(&args.folder.display().to_string());
        terminal::print(&format!("{folder} has no confirmed findings.\n"))?;
        return Ok(Exit::Fine);
    }
    let mut retester = Retester::new(settings, &report, &baseline, &ignore)?;
    terminal::status(&format!("Replaying {} on the real clock", counted(findings.len(), "finding")));
    let mut exit = Exit::Fine;
    for finding in findings {
        let check = retester.retest(finding).await?;
        // Whoever names a finding wants to know whether that one is fixed.
        let is_noise = ignore.matching(finding.kind, &finding.message, &finding.place).is_some();
        let is_accepted =
            (finding.known || is_noise) && wanted.is_none() && check.status != FixStatus::Changed;
        terminal::print(&result_line(finding, &check, is_accepted))?;
        exit = match check.status {
            _ if is_accepted => exit,
            FixStatus::StillThere | FixStatus::Changed => Exit::Failed,
            FixStatus::NotFollowed if exit == Exit::Fine => Exit::CouldNotRun,
            _ => exit,
        };
    }
    retester.close().await;
    Ok(exit)
}

fn result_line(finding: &Finding, check: &Retest, is_accepted: bool) -> String {
    let (paint, label) = (Paint::stdout(), format!("{:<12}", check.status.words()));
    let label = match check.status {
        FixStatus::Fixed => paint.good(label),
        FixStatus::StillThere | FixStatus::Changed if !is_accepted => paint.bad(label),
        _ => paint.caution(label),
    };
    let before = finding.rate.filter(|rate| rate.is_intermittent());
    let shows_rate = match check.status {
        FixStatus::StillThere => before.is_some() || check.rate.is_intermittent(),
        status => status == FixStatus::Fixed && before.is_some(),
    };
    let before = before.map(|rate| format!(", and in {rate} of the run")).unwrap_or_default();
    let rate = shows_rate.then(|| format!("it showed in {}{before}", check.rate));
    let detail =
        check.detail.clone().or(rate).map(|detail| format!("{:14}{detail}\n", "")).unwrap_or_default();
    let (id, message) =
        (paint.faint(printable(&finding.id)), printable(&shorten(&finding.message, MESSAGE_LENGTH)));
    let known = if is_accepted { " (known)" } else { "" };
    format!("{label}  {id}  {}: {message}{known}\n{detail}", finding.kind.name())
}

/// The finding whose id begins with `wanted`, or else every confirmed one.
fn choose<'r>(report: &'r Report, wanted: Option<&str>) -> Result<Vec<&'r Finding>> {
    let Some(wanted) = wanted else {
        return Ok(report.findings.iter().filter(|finding| finding.confirmed).collect());
    };
    match Finding::named(report.all_findings(), wanted)? {
        finding if finding.kind == SignalKind::DeadControl => {
            Err(Error::usage("no single replay can tell that a control does nothing"))
        }
        finding => Ok(vec![finding]),
    }
}
