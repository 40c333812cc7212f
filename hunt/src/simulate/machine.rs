//! Watches whether this machine keeps up with the users. If it does not, their timings say little about the app.

use std::collections::BTreeMap;
use std::time::Duration;

use domgym_check::text::rounded;
use tokio::time::Instant;

use super::format::Machine;

/// The unit of the times in `/proc`.
const TICKS_IN_A_SECOND: f64 = 100.0;
/// A timer that is so late means that the users' steps wait their turn.
const LATE: Duration = Duration::from_millis(100);
const FULL: f64 = 0.9;
/// The machine is the bottleneck if it is strained for more of the time.
const TOLERATED: f64 = 0.25;

/// Seconds of processor time so far.
#[derive(Clone, Copy)]
struct Usage {
    own: f64,
    busy: f64,
    all: f64,
    at: Instant,
}

pub struct Monitor {
    cores: usize,
    first: Option<Usage>,
    last: Option<Usage>,
    strained: Vec<bool>,
}

impl Monitor {
    pub fn new() -> Self {
        let (cores, first) = (std::thread::available_parallelism().map_or(1, usize::from), usage());
        Self { cores, first, last: first, strained: Vec::new() }
    }

    /// For each second. `lag` is how late the caller's timer was.
    pub fn sample(&mut self, lag: Duration) {
        let now = usage();
        // A local app that fills the cores by itself is the bottleneck, and so is not excused.
        let is_full = |(own, busy): (f64, f64)| own > FULL || (busy > FULL && own > busy / 2.0);
        self.strained.push(lag > LATE || self.shares(self.last, now).is_some_and(is_full));
        self.last = now;
    }

    pub fn figures(&self) -> Machine {
        let strained =
            self.strained.iter().filter(|it| **it).count() as f64 / self.strained.len().max(1) as f64;
        let shares = self.shares(self.first, self.last);
        Machine {
            cores: self.cores,
            own_share: shares.map(|(own, _)| rounded(own)),
            busy_share: shares.map(|(_, busy)| rounded(busy)),
            strained_share: rounded(strained),
            is_bottleneck: strained > TOLERATED,
        }
    }

    /// Our own share is of the cores that we may use, which in a container are fewer than the machine's.
    fn shares(&self, from: Option<Usage>, to: Option<Usage>) -> Option<(f64, f64)> {
        let (from, to) = from.zip(to).filter(|(from, to)| to.all > from.all)?;
        let own = (to.own - from.own) / (to.at - from.at).as_secs_f64() / self.cores as f64;
        Some((own.clamp(0.0, 1.0), (to.busy - from.busy) / (to.all - from.all)))
    }
}

/// `None` on a system with no `/proc`.
fn usage() -> Option<Usage> {
    let stat = std::fs::read_to_string("/proc/stat").ok()?;
    let ticks: Vec<f64> =
        stat.lines().next()?.split_whitespace().filter_map(|it| it.parse().ok()).take(8).collect();
    let (all, idle) = (ticks.iter().sum::<f64>(), ticks.get(3)? + ticks.get(4)?);
    let [own, busy, all] = [own_ticks()?, all - idle, all].map(|ticks| ticks / TICKS_IN_A_SECOND);
    Some(Usage { own, busy, all, at: Instant::now() })
}

/// Those of this process and of its browsers, with all that they have started.
fn own_ticks() -> Option<f64> {
    let ids =
        std::fs::read_dir("/proc").ok()?.filter_map(|it| it.ok()?.file_name().to_str()?.parse::<u32>().ok());
    let stats: BTreeMap<u32, _> = ids.filter_map(|id| Some((id, stat_of(id)?))).collect();
    let children = |of: u32| stats.iter().filter(move |(_, (parent, ..))| *parent == of).map(|(id, _)| *id);
    let is_browser = |id: &u32| {
        std::fs::read_to_string(format!("/proc/{id}/cmdline"))
            .is_ok_and(|it| it.contains("--remote-debugging-pipe"))
    };
    let (mut ticks, mut left) = (stats.get(&std::process::id())?.1, Vec::new());
    left.extend(children(std::process::id()).filter(is_browser));
    while let Some(id) = left.pop() {
        let (_, own, of_ended) = stats[&id];
        ticks += own + of_ended;
        left.extend(children(id));
    }
    Some(ticks)
}

/// A process's parent, its own ticks, and those of its children that have ended.
fn stat_of(id: u32) -> Option<(u32, f64, f64)> {
    let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    // The name before them may hold spaces and brackets.
    let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let sum =
        |at: usize| fields.get(at..at + 2)?.iter().map(|it| it.parse::<f64>().ok()).sum::<Option<f64>>();
    Some((fields.get(1)?.parse().ok()?, sum(11)?, sum(13)?))
}
