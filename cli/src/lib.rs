//! The `domgym` command.

#![allow(missing_docs, reason = "this crate is not a public API")]
// The compiler needs this to lay out the futures of the commands.
#![recursion_limit = "256"]

mod args;
mod commands;
mod config;
mod demo;
pub mod logging;
mod mcp;
mod progress;
mod skills;
mod terminal;

use std::ffi::OsString;

use clap::Parser;
use domgym_check::error::{Error, Exit, Result};
use domgym_check::interrupt::Interrupts;
use domgym_hunt::store::format::Report;

use self::args::{Cli, Command};
use self::commands::{doctor, explore, init, inspect, login, replay, report};
pub use self::config::env_settings;
pub use self::skills::Setup;

/// Runs the command with `args`, which do not include the program's name, and returns its exit code.
///
/// It takes over SIGINT and SIGTERM for the rest of the process's life.
pub fn main(args: Vec<OsString>) -> u8 {
    logging::init(0);
    let exit = match Cli::try_parse_from(std::iter::once("domgym".into()).chain(args)) {
        Ok(cli) => block_on(dispatch(cli.command)).unwrap_or_else(|error| {
            terminal::complain(&error);
            error.exit
        }),
        Err(message) => {
            // This is also how help and the version come. A closed pipe is no reason to fail.
            let _ = message.print();
            if message.use_stderr() { Exit::Usage } else { Exit::Fine }
        }
    };
    exit as u8
}

fn block_on(command: impl Future<Output = Result<Exit>>) -> Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| Error::could_not_run(format!("cannot start: {error}")))?;
    let exit = runtime.block_on(command);
    // A thread that is reading standard input cannot be stopped, and must not be waited for.
    runtime.shutdown_background();
    exit
}

async fn dispatch(command: Command) -> Result<Exit> {
    match command {
        Command::Explore(args) => {
            let settings = args.settings()?;
            Ok(explore::explore(&settings, &mut Interrupts::catch()?).await?.exit())
        }
        Command::Replay(args) => {
            let report = Report::read(&args.folder)?;
            let settings = args.settings(&report)?;
            Interrupts::catch()?
                .guard(replay::replay(&args.folder, &report, args.finding.as_deref(), &settings))
                .await?
        }
        Command::Check(args) => {
            domgym_check::runner::check(
                &args.options,
                args.setup.settings()?.settings,
                &mut Interrupts::catch()?,
                terminal::print,
            )
            .await
        }
        Command::Mcp(args) => {
            let settings = args.copy.apply(args.app.settings_with_any_url()?);
            crate::mcp::serve(args.options, settings, &mut Interrupts::catch()?).await
        }
        Command::Inspect(args) => {
            let config = args.app.settings()?.settings.env;
            inspect::inspect(config, args.json, &mut Interrupts::catch()?).await
        }
        Command::Init(args) => init::init(&args),
        Command::Login(args) => login::login(args, &mut Interrupts::catch()?).await,
        Command::Report { folder } => report::rewrite(&folder),
        Command::Doctor(args) => {
            let config = args.settings()?.settings.env;
            Interrupts::catch()?.guard(doctor::doctor(&config)).await?
        }
        Command::Demo(args) if args.serve => {
            demo::serve(args.edition(), args.port, args.data.as_deref(), &mut Interrupts::catch()?).await
        }
        Command::Demo(args) => {
            demo::explore(args.edition(), args.port, args.settings(), &mut Interrupts::catch()?).await
        }
        Command::Train { .. } => Err(Error::usage("training is run by the Python package")
            .with_hint("run `domgym train --help`, with `train` as the first argument")),
        Command::Eval { .. } => Err(Error::usage("evaluation is run by the Python package")
            .with_hint("run `domgym eval --help`, with `eval` as the first argument")),
    }
}
