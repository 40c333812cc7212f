//! `domgym record`: a person uses the app, and their steps are written as a scenario.

use std::cell::Cell;
use std::io::Write;
use std::path::{Path, PathBuf};

use domgym_check::error::{Error, Exit, Result};
use domgym_check::interrupt::Interrupts;
use domgym_check::text::{counted, one_line};
use domgym_check::writing::{scalar, step};
use domgym_env::text::printable;
use domgym_env::{Config, RecordedLine, Recording, local_part, record_steps};
use tempfile::NamedTempFile;
use tokio::sync::Notify;

use crate::flags::AppArgs;
use crate::terminal;

#[derive(Debug, clap::Args)]
#[command(mut_arg("headed", |flag| flag.hide(true)))]
pub struct RecordArgs {
    /// The scenario to write, such as checkout.yaml. It must not exist yet
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    app: AppArgs,
}

pub async fn record(args: RecordArgs) -> Result<Exit> {
    let config = Config { headed: true, ..args.app.env(&Default::default())? };
    config.require_served("`domgym record`")?;
    // Nobody should go through a flow only to learn that it cannot be saved.
    if args.out.symlink_metadata().is_ok() {
        return Err(Error::usage(format!("{} is already there", args.out.display()))
            .with_hint("name another file with --out, or delete that one"));
    }
    drop(temporary_file_for(&args.out)?);
    let (mut recording, failure) = follow(&config).await?;
    // The configuration says where the app is, perhaps on another port in each run.
    if args.app.url.is_none() || config.url.contains('{') {
        recording.url = local_part(&recording.url).to_owned();
    }
    let mut count = 0;
    for line in &recording.lines {
        match line {
            RecordedLine::Step(_) => count += 1,
            RecordedLine::Unexpressed(what) => {
                terminal::warn(&format!("not recorded, before step {}: {what}", count + 1));
            }
        }
    }
    if count == 0 {
        let nothing = Error::could_not_run("no step was recorded, so nothing was saved");
        return Err(failure.map_or(nothing.with_hint("use the app before you close the window"), Error::from));
    }
    save(&scenario(&recording), &args.out)?;
    let shown = printable(&args.out.display().to_string());
    terminal::status(&format!("Saved {} in {shown}.", counted(count, "step")));
    if !recording.variables.is_empty() {
        let names = recording.variables.join(", ");
        terminal::status(&format!("It holds no secrets. Before you run it, set {names}."));
    }
    terminal::status("Run it with `domgym check`, or explore from it with `domgym explore --scenario`.");
    failure.map_or(Ok(Exit::Fine), |error| Err(error.into()))
}

/// Records until the window closes or a request to stop comes. Before the window is ready, that is an error.
async fn follow(config: &Config) -> Result<(Recording, Option<domgym_env::Error>)> {
    let (mut interrupts, stop, is_ready) = (Interrupts::catch()?, Notify::new(), Cell::new(false));
    let ready = || {
        is_ready.set(true);
        terminal::status("Recording. Use the app in the window. Then close it, or press Ctrl-C here.");
        stop.notified()
    };
    let mut recording = Box::pin(record_steps(config, ready));
    let recorded = match interrupts.guard(&mut recording).await {
        Ok(recorded) => recorded,
        Err(_) if is_ready.get() => {
            stop.notify_one();
            recording.await
        }
        Err(interrupt) => return Err(interrupt.into()),
    };
    Ok(recorded?)
}

fn scenario(Recording { url, lines, variables }: &Recording) -> String {
    let needs =
        (!variables.is_empty()).then(|| format!("# Needs in the environment: {}", variables.join(", ")));
    let line = |line: &RecordedLine| match line {
        RecordedLine::Step(interaction) => format!("  - {}", step(interaction)),
        RecordedLine::Unexpressed(what) => format!("  # Not recorded: {}", one_line(what)),
    };
    let head = ["format: 1".to_owned(), format!("url: {}", scalar(url)), "steps:".to_owned()];
    needs.into_iter().chain(head).chain(lines.iter().map(line)).map(|line| line + "\n").collect()
}

fn temporary_file_for(path: &Path) -> Result<NamedTempFile> {
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let mut builder = tempfile::Builder::new();
    // As for any new file, which the umask then narrows.
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    std::fs::create_dir_all(folder).and_then(|()| builder.tempfile_in(folder)).map_err(|error| {
        Error::cannot_write(path, &error).with_hint("give --out a file in a folder that you may write to")
    })
}

/// If the file has come into being meanwhile, both are kept.
fn save(text: &str, path: &Path) -> Result<()> {
    let mut temporary = temporary_file_for(path)?;
    temporary.write_all(text.as_bytes()).map_err(|error| Error::cannot_write(path, &error))?;
    let Err(refused) = temporary.persist_noclobber(path) else { return Ok(()) };
    let error = Error::cannot_write(path, &refused.error);
    Err(match refused.file.keep() {
        Ok((_, kept)) => error.with_hint(format!("the recording is in {}", kept.display())),
        Err(_) => error,
    })
}
