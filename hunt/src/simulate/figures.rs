//! Turns the log into the report's figures, and judges the thresholds.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use domgym_check::text::{counted, rounded};
use domgym_env::network::{Timing, Vitals};
use itertools::Itertools;

use super::cast::Cast;
use super::format::{FORMAT, Figures, Interval, PageVitals, PersonaFigures, Simulation, Verdict};
use super::log::Log;
use super::options::Plan;
use super::routes::Routes;
use super::thresholds::{Metric, Subject, Threshold, Vital};

const MOST_INTERVALS: u32 = 60;
/// Web Vitals are judged at this percentile.
const VITALS_SHARE: f64 = 0.75;
/// A request that is left after so long has had no answer. A step waits a little longer for a page.
const PATIENCE: Duration = Duration::from_secs(9);
const MOST_CAUSES: usize = 3;

/// One request or action.
#[derive(Clone, Copy)]
struct Sample {
    milliseconds: f64,
    is_error: bool,
    is_refusal: bool,
    was_abandoned: bool,
}

pub fn of(plan: &Plan, cast: &Cast, log: &Log, url: String, started: String) -> Simulation {
    let requests = log.timings.iter().map(|(_, timing)| timing).filter(|it| !it.is_asset).collect_vec();
    let routes = Routes::learn(requests.iter().map(|it| it.url.as_str()));
    let seconds = log.ended.duration_since(log.began).unwrap_or_default().as_secs_f64();
    let actions = actions(log);
    let pages = log.vitals.iter().into_group_map_by(|it| routes.name("", &it.url).trim().to_owned());
    let pages = pages.into_iter().sorted_by_key(|(name, all)| (usize::MAX - all.len(), name.clone()));
    let judge = |threshold: &Threshold| {
        let measured = measure(threshold, &requests, &actions, &log.vitals, seconds);
        let passed = measured.map(|it| threshold.holds(it));
        let is_excused = passed == Some(false) && threshold.depends_on_speed() && log.machine.is_bottleneck;
        let measured = measured.map(|it| threshold.with_unit(it));
        Verdict { threshold: threshold.text.clone(), measured, passed: passed.filter(|_| !is_excused) }
    };
    let causes =
        log.failures.iter().counts().into_iter().sorted_by_key(|(it, count)| (usize::MAX - count, *it));
    let failures =
        causes.take(MOST_CAUSES).map(|(cause, count)| format!("{} failed: {cause}", counted(count, "visit")));
    let inconclusive = match () {
        () if requests.is_empty() => Some("no user got a request through to the app"),
        () if log.failures.len() > log.visits.len() => Some("most visits failed"),
        () => None,
    };
    Simulation {
        format: FORMAT,
        url,
        started,
        seconds: rounded(seconds),
        seed: plan.seed,
        users: plan.users,
        pace: plan.pace,
        personas: (0..cast.groups.len()).map(|group| persona(cast, log, group)).collect(),
        requests: figures("all".into(), &requests.iter().map(|it| Sample::of(it)).collect_vec()),
        routes: table(requests.iter().map(|it| (routes.name(&it.method, &it.url), Sample::of(it)))),
        actions: table(actions.iter().map(|(name, sample)| (name.to_string(), *sample))),
        vitals: std::iter::once(("all".into(), log.vitals.iter().collect()))
            .chain(pages)
            .map(page_vitals)
            .collect(),
        timeline: timeline(log, &requests, seconds),
        thresholds: plan.thresholds.iter().map(judge).collect(),
        machine: log.machine.clone(),
        mix: log.mix.clone(),
        findings: Vec::new(),
        locust: None,
        warnings: cast.warnings.iter().cloned().chain(failures).collect(),
        inconclusive: inconclusive.map(str::to_owned),
    }
}

impl Sample {
    fn of(timing: &Timing) -> Self {
        let was_abandoned = timing.was_abandoned;
        let is_unanswered = !was_abandoned || timing.latency > PATIENCE;
        let is_error = timing.status.map_or(is_unanswered, |status| status == 429 || status >= 500);
        let is_refusal = !is_error && timing.status.is_some_and(|status| status >= 400);
        Self { milliseconds: timing.latency.as_secs_f64() * 1000.0, is_error, is_refusal, was_abandoned }
    }
}

/// Each step that sent a request.
fn actions(log: &Log) -> Vec<(&str, Sample)> {
    let mut sent = BTreeMap::<_, Vec<_>>::new();
    log.timings.iter().for_each(|(user, it)| sent.entry((*user, it.sent)).or_default().push(it));
    let steps = log.visits.iter().flat_map(|visit| visit.steps.iter().map(|step| (visit.user, step)));
    let actions = steps.filter(|(_, step)| step.began < step.ended).filter_map(|(user, step)| {
        let own = sent.range((user, step.began)..(user, step.ended)).flat_map(|(_, all)| all).collect_vec();
        let end = own.iter().map(|it| it.sent + it.latency).max()?;
        let samples = own.iter().filter(|it| !it.is_asset).map(|it| Sample::of(it)).collect_vec();
        let sample = Sample {
            milliseconds: end.duration_since(own[0].sent).ok()?.as_secs_f64() * 1000.0,
            is_error: samples.iter().any(|it| it.is_error) || !step.signals.is_empty(),
            is_refusal: samples.iter().any(|it| it.is_refusal) || step.is_refused,
            was_abandoned: samples.iter().any(|it| it.was_abandoned),
        };
        // A login types at a person's pace between its requests.
        (!samples.is_empty() && !step.action.starts_with("log in")).then_some((step.action.as_str(), sample))
    });
    actions.collect()
}

/// By the nearest rank, so that it is always a value that was measured.
fn percentile(values: impl Iterator<Item = f64>, share: f64) -> Option<f64> {
    let sorted = values.sorted_by(f64::total_cmp).collect_vec();
    sorted.get(((share * sorted.len() as f64).ceil() as usize).saturating_sub(1)).copied().map(rounded)
}

fn figures(name: String, samples: &[Sample]) -> Figures {
    let [p50, p90, p95, p99, max] = [0.5, 0.9, 0.95, 0.99, 1.0]
        .map(|share| percentile(samples.iter().map(|it| it.milliseconds), share).unwrap_or_default());
    let errors = samples.iter().filter(|it| it.is_error).count();
    let refusals = samples.iter().filter(|it| it.is_refusal && !it.is_error).count();
    let abandoned = samples.iter().filter(|it| it.was_abandoned).count();
    Figures { name, count: samples.len(), errors, refusals, abandoned, p50, p90, p95, p99, max }
}

fn table(samples: impl Iterator<Item = (String, Sample)>) -> Vec<Figures> {
    let rows = samples.into_group_map().into_iter().map(|(name, samples)| figures(name, &samples));
    rows.sorted_by_key(|row| (usize::MAX - row.count, row.name.clone())).collect()
}

fn vital<'a>(loads: impl Iterator<Item = &'a Vitals>, vital: Vital) -> Option<f64> {
    percentile(loads.filter_map(|it| [it.ttfb, it.fcp, it.lcp, it.inp, it.cls][vital as usize]), VITALS_SHARE)
}

fn page_vitals((name, loads): (String, Vec<&Vitals>)) -> PageVitals {
    let [ttfb, fcp, lcp, inp, cls] = [Vital::Ttfb, Vital::Fcp, Vital::Lcp, Vital::Inp, Vital::Cls]
        .map(|it| vital(loads.iter().copied(), it));
    PageVitals { name, loads: loads.len(), ttfb, fcp, lcp, inp, cls }
}

fn measure(
    threshold: &Threshold,
    requests: &[&Timing],
    actions: &[(&str, Sample)],
    vitals: &[Vitals],
    seconds: f64,
) -> Option<f64> {
    let fits = |method: &str, url: &str| match &threshold.subject {
        Subject::Requests(Some(pattern)) => pattern.matches(method, url),
        _ => true,
    };
    let samples = match threshold.subject {
        Subject::Actions => actions.iter().map(|(_, sample)| *sample).collect_vec(),
        Subject::Requests(_) => {
            requests.iter().filter(|it| fits(&it.method, &it.url)).map(|it| Sample::of(it)).collect()
        }
    };
    let (errors, count) = (samples.iter().filter(|it| it.is_error).count() as f64, samples.len() as f64);
    match threshold.metric {
        Metric::Vital(kind) => vital(vitals.iter().filter(|it| fits("GET", &it.url)), kind),
        _ if samples.is_empty() => None,
        Metric::Percentile(share) => percentile(samples.iter().map(|it| it.milliseconds), share),
        Metric::ErrorShare => Some(errors / count),
        Metric::ErrorCount => Some(errors),
        Metric::Throughput => Some(count / seconds),
    }
}

fn timeline(log: &Log, requests: &[&Timing], seconds: f64) -> Vec<Interval> {
    // An interval needs a few requests to show a trend.
    let count = (requests.len() as u32 / 8).min(seconds as u32).clamp(1, MOST_INTERVALS);
    let length = Duration::from_secs_f64(seconds.max(0.001)) / count;
    let interval = |index: u32| {
        let (start, middle) = (log.began + length * index, length * index + length / 2);
        let within = requests.iter().filter(|it| (start..start + length).contains(&it.sent));
        let samples = within.map(|it| Sample::of(it)).collect_vec();
        let is_there = |[from, to]: &&[SystemTime; 2]| (*from..*to).contains(&(log.began + middle));
        let rate = |count: usize| rounded(count as f64 / length.as_secs_f64());
        let [p50, p95] = [0.5, 0.95].map(|share| percentile(samples.iter().map(|it| it.milliseconds), share));
        Interval {
            second: rounded(middle.as_secs_f64()),
            users: log.presence.iter().filter(is_there).count(),
            requests_per_second: rate(samples.len()),
            errors_per_second: rate(samples.iter().filter(|it| it.is_error).count()),
            p50,
            p95,
        }
    };
    (0..count).map(interval).collect()
}

fn persona(cast: &Cast, log: &Log, group: usize) -> PersonaFigures {
    let visits = log.visits.iter().filter(|visit| cast.users[visit.user] == group).collect_vec();
    let steps = visits.iter().flat_map(|visit| &visit.steps[1..]);
    PersonaFigures {
        name: cast.groups[group].name.clone(),
        users: cast.users.iter().filter(|it| **it == group).count(),
        visits: visits.len(),
        steps: steps.clone().count(),
        writes: steps.filter(|step| step.has_written()).count(),
        goals_begun: visits.iter().filter(|it| it.goal.is_some()).count(),
        goals_finished: visits.iter().filter(|it| it.goal == Some(true)).count(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_is_the_value_of_its_rank() {
        let of = |share| percentile((1..=20).rev().map(f64::from), share);
        assert_eq!([0.0, 0.5, 0.95, 0.96, 1.0].map(of), [1.0, 10.0, 19.0, 20.0, 20.0].map(Some));
        assert_eq!(percentile(std::iter::empty(), 0.5), None);
    }
}
