//! The state of a run. Only events change it, so applying the stored events restores it.

mod groups;
mod health;
mod lines;
mod login_wall;
mod rates;
mod stats;
mod to_report;

use std::collections::{BTreeMap, BTreeSet};

use domgym_env::Role;
use domgym_policy::search::{ActionKeys, Graph};

pub use self::groups::{Group, Groups};
use self::health::AppHealth;
pub use self::health::obstacles;
use self::lines::LineState;
pub use self::lines::Reach;
use self::login_wall::LoginWall;
use self::rates::Rates;
use self::stats::Stats;
use crate::store::event::{EpisodeEvent, Event, Invocation, Observed, PageHealth, StepEvent};
use crate::store::format::{DecisionSource, Finding, Retested, RunPoint};
use crate::store::trajectory::{Location, Trajectory, Transition, touched_page, visit};

const MAX_WARNINGS: usize = 50;
/// Of warnings that end alike, so that many of one sort cannot crowd out the rest.
const MAX_ALIKE: usize = 10;
const WARNING_ENDING: usize = 24;

#[derive(Debug, Default)]
pub struct RunState {
    /// None until the run has begun.
    pub invocation: Option<Invocation>,
    pub now: RunPoint,
    pub episodes: u64,
    pub graph: Graph,
    pub groups: Groups,
    pub stats: Stats,
    pub lines: LineState,
    pub rates: Rates,
    pub login_wall: LoginWall,
    pub health: AppHealth,
    pub has_inherited_graph: bool,
    /// The findings of the earlier run that this one started from.
    pub inherited_findings: Vec<Finding>,
    pub retested: Vec<Retested>,
    pub replay_seconds: f64,
    /// The digests of those that have been taken.
    pub scenarios: BTreeSet<String>,
    /// Each once, in the order first seen.
    warnings: Vec<String>,
    ignored: BTreeMap<String, u64>,
    /// By worker.
    running: BTreeMap<u32, Episode>,
    /// By start page: where its episodes begin.
    starts: BTreeMap<usize, Location>,
}

/// The episode that a worker is in.
#[derive(Debug, Default)]
pub struct Episode {
    pub number: u64,
    pub start_page: usize,
    pub seed: u64,
    pub location: Location,
    pub trajectory: Trajectory,
    /// Of the page that it is on.
    pub health: PageHealth,
    /// Whether its last step reached new code, a new layout, a new write or a new finding.
    pub is_novel: bool,
    actions: Vec<u32>,
}

impl RunState {
    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Started(invocation) => self.invocation = Some(*invocation),
            Event::InheritedGraph(graph) => (self.graph, self.has_inherited_graph) = (*graph, true),
            Event::InheritedFindings(findings) => self.inherited_findings = findings,
            Event::Retested(finding) => self.retested.push(finding),
            Event::Episode(event) => self.begin_episode(*event),
            Event::Step(event) => self.step(*event),
            Event::Lines(lines) => {
                self.stats.lines += lines.count();
                self.lines.server.add(&lines);
            }
            Event::Changed(changed) => self.lines.changed = Some(changed),
            Event::Survey(survey) => self.lines.add_survey(*survey),
            Event::ScenarioTaken(digest) => drop(self.scenarios.insert(digest)),
            Event::TimedOut(seconds) => self.now.seconds = seconds,
            Event::Verdict(verdict) => self.groups.set_verdict(*verdict),
            Event::ReplayRate(id, replays) => self.rates.set_replayed(id, replays),
            Event::ReplayTime(seconds) => self.replay_seconds += seconds,
            Event::Warning(warning) => self.warnings.push(warning),
        }
    }

    pub fn workers(&self) -> u32 {
        self.invocation.as_ref().map_or(1, |call| call.info.workers)
    }

    /// The episode that `worker` began last.
    pub fn episode(&self, worker: u32) -> &Episode {
        &self.running[&worker]
    }

    /// Whether `warning` is new, and there is room for it.
    pub(super) fn has_room_for_warning(&self, warning: &str) -> bool {
        let ending = &warning.as_bytes()[warning.len().saturating_sub(WARNING_ENDING)..];
        let alike = || self.warnings.iter().filter(|known| known.as_bytes().ends_with(ending));
        self.warnings.len() < MAX_WARNINGS
            && alike().count() < MAX_ALIKE
            && alike().all(|known| known != warning)
    }

    fn begin_episode(&mut self, event: EpisodeEvent) {
        let EpisodeEvent { worker, start_page, seed, restored, seconds, observed } = event;
        self.episodes += 1;
        self.now.seconds = seconds;
        if restored.is_empty() {
            self.rates.count(start_page as u32, observed.signals.iter().map(|(id, _)| id));
            self.starts.insert(start_page, observed.location.clone());
        }
        self.running.remove(&worker);
        let mut episode =
            Episode { number: self.episodes, start_page, seed, trajectory: restored, ..Episode::default() };
        episode.is_novel = self.observe(observed, &mut episode);
        self.running.insert(worker, episode);
    }

    fn step(&mut self, StepEvent { line, feedback, attempts, must_act, lines, observed }: StepEvent) {
        let mut episode = self.running.remove(&line.worker).unwrap_or_default();
        self.now = RunPoint { step: line.step, seconds: line.seconds };
        let known_writes = self.stats.writes.len();
        self.stats.count(&line, feedback.keys, &mut episode.actions);
        let touched = touched_page(&line.record);
        if touched {
            let kind = feedback.keys.unwrap_or_else(|| ActionKeys::of_address(&observed.location.url)).kind;
            // What an experiment's reload shows says nothing about other reloads.
            let kind =
                if line.decision.source == DecisionSource::Experiment { line.step as u32 } else { kind };
            self.rates.count(kind, line.findings.iter());
            let (record, wrote) = (line.record.clone(), !line.writes.is_empty());
            let (from, to) = (episode.location.state, observed.location.clone());
            episode.trajectory.push(Transition { record, from, to, wrote });
        }
        let (from, new_lines) = (episode.location.state, lines.count());
        self.stats.lines += new_lines;
        episode.is_novel =
            self.observe(observed, &mut episode) || self.stats.writes.len() > known_writes || new_lines > 0;
        if self.lines.is_near_change(&lines) {
            // A link does the same from any page, but a form has other values to try.
            let is_link =
                line.record.is_visit() || line.record.target().is_some_and(|it| it.role == Role::Link);
            if !is_link {
                self.graph.focus_on(from);
            }
            self.graph.focus_on(episode.location.state);
        }
        self.lines.add_step(lines, &episode);
        let (url, workers) = (&episode.location.url, self.workers());
        self.graph.counts.add_step(&line.record, feedback, url, &line.writes, episode.is_novel, workers);
        attempts.iter().for_each(|attempt| self.graph.counts.add_attempt(attempt));
        if let Some(keys) = feedback.keys.filter(|_| must_act && touched) {
            self.groups.add_click(keys.subject, &episode, self.now);
        }
        self.running.insert(line.worker, episode);
    }

    /// The episodes that other workers are in, each up to its last write, as steps from and back to `start_page`.
    fn writes_of_others(&self, start_page: usize) -> Trajectory {
        let open = |page: usize| self.starts.get(&page).and_then(|start| visit(0, start));
        let mut steps = Trajectory::new();
        for other in self.running.values() {
            let Some(last_write) = other.trajectory.iter().rposition(|step| step.wrote) else { continue };
            steps.extend(open(other.start_page).filter(|_| other.start_page != start_page));
            steps.extend_from_slice(&other.trajectory[..=last_write]);
            steps.extend(open(start_page));
        }
        steps
    }

    /// True if the page had new code, a new layout or a new finding.
    fn observe(&mut self, observed: Observed, episode: &mut Episode) -> bool {
        let Observed { location, discovery, like, functions, signals, ignored, login, health, obstacles } =
            observed;
        self.health.add_page(health, obstacles);
        episode.health = health;
        let (known_functions, known_findings) = (self.stats.functions.len(), self.groups.finding_count());
        self.stats.functions.extend(functions);
        let new_layout = discovery.is_some_and(|found| {
            self.stats.states.insert(self.graph.merge_state(location.state, like));
            self.stats.routes.insert(ActionKeys::of_address(&location.url).kind);
            self.graph.add_page(&location, found, episode.start_page, &episode.trajectory, self.now.step)
        });
        episode.location = location;
        for (id, signal) in signals {
            self.groups.add(id.clone(), signal, episode, self.now);
            self.groups.keep_fullest(&id, &self.writes_of_others(episode.start_page), episode);
        }
        for pattern in ignored {
            *self.ignored.entry(pattern).or_default() += 1;
        }
        self.login_wall.signs.extend(login);
        self.stats.add_point(self.now, self.groups.finding_count());
        new_layout
            || self.stats.functions.len() > known_functions
            || self.groups.finding_count() > known_findings
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::event::Occurrence;
    use crate::store::trajectory::records;
    use crate::testing::{exception, letters, trajectory};

    #[test]
    fn a_finding_keeps_what_other_workers_had_written() {
        let episode =
            |start_page, steps| Episode { start_page, trajectory: trajectory(steps), ..Episode::default() };
        let start = |url: &str| Location { url: url.into(), can_be_visited: true, ..Location::default() };
        let mut state = RunState {
            running: [(1, episode(0, "aWb")), (2, episode(0, "cd")), (3, episode(1, "V"))].into(),
            starts: [(0, start("http://a/")), (1, start("http://a/shop"))].into(),
            ..RunState::default()
        };
        let own = episode(0, "xy");
        state.groups.add("id".into(), Some(exception("bad row")), &own, state.now);
        state.groups.keep_fullest("id", &state.writes_of_others(0), &own);
        let group = state.groups.get("id").unwrap();
        let steps = |it: &Option<Occurrence>| letters(&records(&it.as_ref().unwrap().steps));
        assert_eq!(steps(&group.first), "xy");
        assert_eq!(
            steps(&group.fullest),
            ["aW", "open http://a/", "open http://a/shop", "V", "open http://a/", "xy"].concat()
        );
    }
}
