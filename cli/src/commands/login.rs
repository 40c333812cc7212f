//! `domgym login`: a person logs in, and the browser's state is saved for later runs.

use std::io::Write;
use std::path::{Path, PathBuf};

use domgym_check::error::{Error, Exit, Result};
use domgym_check::interrupt::Interrupts;
use domgym_check::text::counted;
use domgym_env::files::read_storage_state;
use domgym_env::network::StorageState;
use domgym_env::text::printable;
use domgym_env::{Config, record_login};
use tempfile::NamedTempFile;

use crate::flags::AppArgs;
use crate::terminal;

const DEFAULT_LOGIN_FILE: &str = "domgym-login.json";

#[derive(Debug, clap::Args)]
#[command(mut_arg("headed", |flag| flag.hide(true)), mut_arg("allow", |flag| flag.hide(true)))]
pub struct LoginArgs {
    /// Where to save the login [default: `storage_state` in the configuration, or domgym-login.json]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    app: AppArgs,
}

pub async fn login(args: LoginArgs) -> Result<Exit> {
    let config = Config { headed: true, ..args.app.env(&Default::default())? };
    config.require_served("`domgym login`")?;
    let path = args.out.or(config.storage_state.clone()).unwrap_or(DEFAULT_LOGIN_FILE.into());
    // Nobody should go through a login only to learn that it cannot be saved.
    drop(temporary_file_for(&path)?);
    let state = Interrupts::catch()?.guard(record_login(&config, await_enter())).await??;
    if state == StorageState::default() {
        return Err(Error::could_not_run("the browser holds no cookies or storage, so nothing was saved")
            .with_hint("finish logging in before you close the window"));
    }
    save(&state, &path)?;
    let (shown, cookies) = (printable(&path.display().to_string()), counted(state.cookies.len(), "cookie"));
    let origins = counted(state.origins.len(), "origin");
    terminal::status(&format!("Saved {cookies} and the storage of {origins} in {shown}."));
    terminal::status("It is as good as your password: keep it out of version control.");
    if config.storage_state.as_ref() != Some(&path) {
        terminal::status(&format!("To use it, add to domgym.yaml:\n\n    storage_state: {shown}"));
    }
    Ok(Exit::Fine)
}

/// Resolves when Enter is pressed, and never if there is no input.
async fn await_enter() {
    terminal::status("Log in in the window. Then close it, or press Enter here.");
    let read = tokio::task::spawn_blocking(|| std::io::stdin().read_line(&mut String::new()));
    if !matches!(read.await, Ok(Ok(1..))) {
        std::future::pending().await
    }
}

/// A file beside `path` that only its owner can read. An earlier login may be replaced, and nothing else.
fn temporary_file_for(path: &Path) -> Result<NamedTempFile> {
    if path.symlink_metadata().is_ok() && !(path.is_file() && read_storage_state(path).is_ok()) {
        return Err(Error::usage(format!("{} is already there, and is no saved login", path.display()))
            .with_hint("name another file with --out"));
    }
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)
        .and_then(|()| NamedTempFile::new_in(folder))
        .map_err(|error| cannot_save(path, error))
}

fn save(state: &StorageState, path: &Path) -> Result<()> {
    let mut temporary = temporary_file_for(path)?;
    let text = serde_json::to_string_pretty(state).map_err(|error| cannot_save(path, error))?;
    writeln!(temporary, "{text}").map_err(|error| cannot_save(path, error))?;
    temporary.persist(path).map(drop).map_err(|error| cannot_save(path, error.error))
}

fn cannot_save(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::cannot_write(path, &cause).with_hint("give --out a file in a folder that you may write to")
}
