//! The browsers of this process, and which of them a new env joins.

use std::num::NonZero;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::process::{Process, Recipe};
use crate::driver::chromium::protocol::Connection;
use crate::error::{Error, Result};

const LIMIT_VARIABLE: &str = "DOMGYM_ENVS_PER_BROWSER";
/// The most envs that one lost browser costs an episode.
const MOST_ENVS: usize = 16;
/// A browser's main thread serves all its envs, and keeps up with this many busy cores.
const CORES_PER_BROWSER: usize = 4;
/// A forked child may inherit the lock from a thread that it lacks, and then shares nothing.
const LOCK_LIMIT: Duration = Duration::from_secs(10);

static BROWSERS: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

struct Entry {
    /// A forked child inherits its parent's entries.
    owner: u32,
    recipe: Recipe,
    process: Weak<Process>,
}

/// How many envs may share a browser.
pub(super) fn most_envs() -> Result<usize> {
    let Some(given) = std::env::var_os(LIMIT_VARIABLE).filter(|given| !given.is_empty()) else {
        return Ok(MOST_ENVS);
    };
    let most = given.to_str().and_then(|given| given.parse::<NonZero<usize>>().ok());
    let wrong = || Error::InvalidSetting(format!("{LIMIT_VARIABLE} must be a number above 0, not {given:?}"));
    most.map(usize::from).ok_or_else(wrong)
}

/// Connects to a browser that was started by this recipe and has room, or else to a new one.
pub(super) fn connect(recipe: &Recipe, most_envs: usize) -> std::io::Result<(Arc<Process>, Connection)> {
    let mut browsers = (most_envs > 1).then(|| BROWSERS.try_lock_for(LOCK_LIMIT)).flatten();
    let (mut unshared, owner) = (Vec::new(), std::process::id());
    let browsers = browsers.as_deref_mut().unwrap_or(&mut unshared);
    browsers.retain(|entry| entry.owner == owner && entry.process.strong_count() > 0);
    let alike = browsers.iter().filter(|entry| entry.recipe == *recipe);
    let (mut running, loads): (Vec<_>, Vec<_>) = (alike.filter_map(|entry| entry.process.upgrade()))
        .filter_map(|process| Some((process.clone(), process.pipe.lock().members()?)))
        .unzip();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let process = match choose(&loads, cores, most_envs) {
        Some(index) => {
            tracing::debug!("sharing a browser with {} other envs", loads[index]);
            running.swap_remove(index)
        }
        None => {
            let process = Arc::new(Process::spawn(recipe)?);
            browsers.push(Entry { owner, recipe: recipe.clone(), process: Arc::downgrade(&process) });
            process
        }
    };
    let connection = Connection::new(process.pipe.clone())?;
    Ok((process, connection))
}

/// Which browser to join, given how many envs each has. `None` asks for a new one.
fn choose(loads: &[usize], cores: usize, most_envs: usize) -> Option<usize> {
    let (index, load) = loads.iter().enumerate().min_by_key(|(_, load)| **load)?;
    let has_spare_cores = loads.len() * CORES_PER_BROWSER < cores;
    let room = if has_spare_cores { CORES_PER_BROWSER.min(most_envs) } else { most_envs };
    (*load < room).then_some(index)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spread(envs: usize, cores: usize, most_envs: usize) -> Vec<usize> {
        let mut loads = Vec::new();
        for _ in 0..envs {
            match choose(&loads, cores, most_envs) {
                Some(index) => loads[index] += 1,
                None => loads.push(1),
            }
        }
        loads
    }

    #[test]
    fn envs_spread_over_as_many_browsers_as_the_cores_need() {
        assert_eq!(spread(16, 2, MOST_ENVS), [16]);
        assert_eq!(spread(20, 4, MOST_ENVS), [16, 4]);
        assert_eq!(spread(16, 8, MOST_ENVS), [8, 8]);
        assert_eq!(spread(10, 64, MOST_ENVS), [4, 4, 2]);
        assert_eq!(spread(5, 64, 2), [2, 2, 1]);
    }
}
