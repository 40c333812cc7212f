//! The `domgym` command: its flags, the configuration file and all that it prints.

#![allow(missing_docs, reason = "this crate is not a public API")]
// The compiler needs this to lay out the futures of the commands.
#![recursion_limit = "256"]

mod commands;
mod config;
mod demo;
mod flags;
pub mod logging;
mod mcp;
mod progress;
mod skills;
mod terminal;

use std::ffi::OsString;
use std::path::Path;

use clap::{ArgAction, Parser, Subcommand};
use domgym_check::error::{Error, Exit, Result};
use domgym_check::interrupt::Interrupts;
use domgym_check::runner;

use self::commands::{
    accept, diff, doctor, explore, init, inspect, login, mine, record, replay, report, restore, simulate,
};
use self::flags::ConfigArgs;

pub use self::commands::explore::explore_embedded;
pub use self::config::{Configuration, Keywords};
pub use self::skills::skill_server;

const EXIT_CODES: &str =
    "Exit codes: 0 nothing wrong, 1 confirmed findings, 2 a wrong call or file, 3 could not run.";

/// Explores web apps for bugs, and trains the policies that do it.
#[derive(Debug, Parser)]
#[command(name = "domgym", version, after_help = EXIT_CODES, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Say on standard error why it does what it does; -vv adds detail
    #[arg(short, long, global = true, action = ArgAction::Count, help_heading = "Logging")]
    verbose: u8,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Explore an app and report its bugs. It presses Delete too: use a test copy
    #[command(after_help = EXIT_CODES)]
    Explore(Box<explore::ExploreArgs>),
    /// Take a run's findings again, to see whether they are fixed
    #[command(
        after_help = "Exit codes: 0 fixed, 1 still there or still failing, 2 a wrong call or file, 3 the steps can no longer be followed."
    )]
    Replay(replay::ReplayArgs),
    /// List what changed between two builds of an app, and fail on bugs that only the new one has
    #[command(
        after_help = "Exit codes: 0 no new bug, whatever differs, 1 confirmed findings that only the new build has, 2 a wrong call or file, 3 could not run."
    )]
    Diff(Box<diff::DiffArgs>),
    /// Run scenarios, and judge them by evidence from the API, the database and the logs
    #[command(
        after_help = "Exit codes: 0 all passed, 1 some failed or are unverified, 2 a wrong call or file, 3 could not run."
    )]
    Check {
        #[command(flatten)]
        options: runner::CheckOptions,
        #[command(flatten)]
        config: ConfigArgs,
    },
    /// Turn an app into tasks for agents, each with a proven checker. It presses Delete too: use a test copy
    #[command(
        after_help = "Exit codes: 0 tasks were written, 2 a wrong call or file, 3 none was, or it could not run to its end."
    )]
    Mine(Box<mine::MineArgs>),
    /// Put an app under the load of simulated users, and write their journeys for Locust. Use a test copy
    #[command(
        after_help = "Exit codes: 0 nothing wrong, 1 confirmed findings or a broken threshold, 2 a wrong call or file, 3 could not run, or no verdict."
    )]
    Simulate(Box<simulate::SimulateArgs>),
    /// Serve the skills to a language-model agent, over MCP on standard input and output
    Mcp(mcp::McpArgs),
    /// Show what the agent sees on a page and may do there
    Inspect(inspect::InspectArgs),
    /// Merge the folders of several hunts or checks into one report, or write one run's files anew
    #[command(
        after_help = "Exit codes of a merge: 0 nothing wrong, 1 a job failed, 2 a wrong call or folder, 3 a job has no verdict or a shard is missing."
    )]
    Report(report::ReportArgs),
    /// Put one finding into the baseline, with a reason and a day on which that ends
    Accept(accept::AcceptArgs),
    /// Explore a small built-in shop that has planted bugs
    Demo(demo::DemoArgs),
    /// Put back the app.data that a killed run left changed
    Restore(restore::RestoreArgs),
    /// Write a commented domgym.yaml in the working folder, with a proposal for how to start the app
    Init(init::InitArgs),
    /// Log in by hand in a window, as single sign-on needs, and save the login for later runs
    Login(login::LoginArgs),
    /// Use the app by hand in a window, and save the steps as a scenario
    Record(record::RecordArgs),
    /// Check the browser, ONNX Runtime and the shipped model
    Doctor(ConfigArgs),
    /// Train a policy with masked PPO and export it as ONNX
    #[command(disable_help_flag = true)]
    Train {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true, hide = true)]
        args: Vec<OsString>,
    },
    /// Measure a policy on tasks or apps, with confidence intervals
    #[command(disable_help_flag = true)]
    Eval {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true, hide = true)]
        args: Vec<OsString>,
    },
    /// Serve mined tasks to language-model trainers, over OpenEnv's protocol
    #[command(disable_help_flag = true)]
    Serve {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true, hide = true)]
        args: Vec<OsString>,
    },
}

/// Runs the command with `args`, which do not include the program's name, and returns its exit code.
///
/// `python` is the interpreter that has the package. It takes over SIGINT and SIGTERM for the rest of the process's life.
pub fn main(args: Vec<OsString>, python: &Path) -> u8 {
    let exit = match Cli::try_parse_from(std::iter::once("domgym".into()).chain(args)) {
        Ok(cli) => {
            logging::init(cli.verbose);
            run(cli.command, python).unwrap_or_else(|error| {
                terminal::error(&error);
                error.exit
            })
        }
        Err(message) => {
            // This is also how help and the version come. A closed pipe is no reason to fail.
            let _ = message.print();
            if message.use_stderr() { Exit::Usage } else { Exit::Fine }
        }
    };
    exit as u8
}

fn run(command: Command, python: &Path) -> Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| Error::could_not_run(format!("cannot start: {error}")))?;
    // A command's future is large, and the thread's stack may not be.
    let result = runtime.block_on(Box::pin(dispatch(command, python)));
    // A thread that is reading standard input cannot be stopped, and must not be waited for.
    runtime.shutdown_background();
    result
}

async fn dispatch(command: Command, python: &Path) -> Result<Exit> {
    match command {
        Command::Explore(args) => Ok(explore::explore(&args.configuration()?).await?.exit()),
        Command::Replay(args) => replay::replay(&args).await,
        Command::Diff(args) => diff::diff(&args).await,
        Command::Check { options, config } => {
            runner::check(&options, config.settings()?, &mut Interrupts::catch()?, terminal::print).await
        }
        Command::Mine(args) => mine::mine(*args).await,
        Command::Simulate(args) => simulate::simulate(*args, python).await,
        Command::Mcp(args) => mcp::serve(args).await,
        Command::Inspect(args) => inspect::inspect(&args).await,
        Command::Init(args) => init::init(&args),
        Command::Restore(args) => restore::restore(&args).await,
        Command::Login(args) => login::login(args).await,
        Command::Record(args) => record::record(args).await,
        Command::Report(args) => report::report(&args),
        Command::Accept(args) => accept::accept(args),
        Command::Doctor(args) => Interrupts::catch()?.guard(doctor::doctor(&args.settings()?.env)).await?,
        Command::Demo(args) => demo::demo(args).await,
        Command::Train { .. } => Err(Error::usage("training is run by the Python package")
            .with_hint("run `domgym train --help`, with `train` as the first argument")),
        Command::Serve { .. } => Err(Error::usage("serving is run by the Python package")
            .with_hint("run `domgym serve --help`, with `serve` as the first argument")),
        Command::Eval { .. } => Err(Error::usage("evaluation is run by the Python package")
            .with_hint("run `domgym eval --help`, with `eval` as the first argument")),
    }
}
