//! A report as text for the terminal.

use std::path::Path;

use domgym_check::output::HTML_FILE;
use domgym_check::paint::Paint;
use domgym_check::text::counted;
use domgym_env::SignalKind;
use domgym_env::text::{printable, shorten};

use crate::report::wording;
use crate::store::format::{Decider, Ending, Finding, Presence, Replay, Report};

const MAX_FINDINGS: usize = 12;
const MAX_SUSPICIONS: usize = 5;
const MAX_STEPS: usize = 12;
const MESSAGE_LENGTH: usize = 300;
const SUSPICION_LENGTH: usize = 90;

/// The findings, then the run's figures and verdict, which stay on the screen however long the rest is.
pub fn summary(report: &Report, folder: &Path, paint: Paint) -> String {
    let mut lines = vec![String::new()];
    let new: Vec<_> = report.findings.iter().filter(|finding| !finding.known).collect();
    for finding in new.iter().take(MAX_FINDINGS) {
        lines.extend(describe(finding, paint));
        lines.push(String::new());
    }
    if new.len() > MAX_FINDINGS {
        lines.push(format!("… and {} more in the report\n", new.len() - MAX_FINDINGS));
    }
    lines.extend(suspicions(report, paint));
    let explored = format!(
        "{} in {}, {:.1} s{}",
        counted(report.steps, "step"),
        counted(report.episodes, "episode"),
        report.duration.exploring,
        match report.ended {
            Ending::Steps | Ending::Time => "",
            Ending::Interrupted => ", then interrupted",
            Ending::Error => ", then stopped by an error",
        },
    );
    let reached = [
        counted(report.states, "state"),
        counted(report.routes, "route"),
        counted(report.writes.len(), "writing route"),
        counted(report.functions, "JavaScript function"),
    ];
    let ignored = report.ignored.iter().map(|(pattern, count)| format!("{count} by {}", printable(pattern)));
    let hindrances = report.hindrances.iter().map(|it| paint.caution(printable(&it.sentence(str::to_owned))));
    let rows = [
        ("Explored", explored),
        ("Reached", reached.join(", ")),
        ("Used", wording::controls(report).unwrap_or_default()),
        ("Hindered", hindrances.collect::<Vec<_>>().join("\n          ")),
        ("Decided", decisions(report)),
        ("Earlier", rechecked(report)),
        ("Ignored", ignored.collect::<Vec<_>>().join(", ")),
        ("Findings", verdict(report, paint)),
        ("Report", printable(&folder.join(HTML_FILE).display().to_string())),
    ];
    let rows = rows.into_iter().filter(|(_, text)| !text.is_empty());
    lines.extend(rows.map(|(label, text)| format!("{}  {text}", paint.strong(format!("{label:<8}")))));
    lines.join("\n") + "\n"
}

fn describe(finding: &Finding, paint: Paint) -> Vec<String> {
    let kind = finding.kind.name();
    let kind = match finding.replay {
        Replay::Reproduced => paint.bad(kind),
        Replay::NotReproduced => paint.caution(format!("{kind} (did not show again)")),
        Replay::Unfinished | Replay::NotTried => paint.caution(format!("{kind} (not replayed)")),
    };
    let line = |text: &str| printable(&shorten(text, MESSAGE_LENGTH));
    // The message of a failed request names its place already, so the page says more.
    let told = finding.message.contains(&finding.place) || finding.kind == SignalKind::Invariant;
    let place = if told { &finding.url } else { &finding.place };
    let seen = wording::rate(finding).unwrap_or_else(|| match finding.count {
        0 => "still there".into(),
        count => format!("seen {}", counted(count, "time")),
    });
    let mut lines = vec![format!("{kind}: {}", paint.strong(line(&finding.message)))];
    lines.push(format!("  {}", paint.faint(format!("at {}, {seen}, id {}", line(place), finding.id))));
    let is_too_long = finding.steps.len() > MAX_STEPS;
    let steps = finding.shortcut.as_ref().filter(|_| is_too_long).unwrap_or(&finding.steps);
    // Steps that no replay vouches for are a whole episode's, and mostly beside the point.
    let skipped = steps.len().saturating_sub(if finding.confirmed { MAX_STEPS } else { 3 });
    if finding.start_page > 0 {
        lines.push(format!("   from {}", line(&finding.start_url)));
    }
    if steps.is_empty() {
        lines.push("   as the start page loads".into());
    } else if skipped > 0 {
        lines.push(format!("   …  {} in the report", counted(skipped, "earlier step")));
    }
    let numbered = (1..).zip(steps).skip(skipped);
    lines.extend(numbered.map(|(number, step)| format!("{number:>4}. {}", line(&step.description))));
    if let Some(shortcut) = &finding.shortcut {
        let note = match is_too_long {
            true => {
                format!("with the data that the run left; the report has all {} steps", finding.steps.len())
            }
            false => format!("with the data that the run left, it takes {}", counted(shortcut.len(), "step")),
        };
        lines.push(format!(
            "   {}",
            paint.faint(format!("({note}; `app.reset` would tell which writes matter)"))
        ));
    }
    lines
}

fn suspicions(report: &Report, paint: Paint) -> Vec<String> {
    let new: Vec<_> = report.suspicions.iter().filter(|suspicion| !suspicion.known).collect();
    if new.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![paint.strong("Suspicious, but perhaps no bug:")];
    lines.extend(new.iter().take(MAX_SUSPICIONS).map(|suspicion| {
        let message = printable(&shorten(&suspicion.message, SUSPICION_LENGTH));
        format!("  {}: {message}", paint.caution(suspicion.kind.name()))
    }));
    if new.len() > MAX_SUSPICIONS {
        lines.push(format!("  … and {} more in the report", new.len() - MAX_SUSPICIONS));
    }
    lines.push(String::new());
    lines
}

fn rechecked(report: &Report) -> String {
    let counts =
        [Presence::StillThere, Presence::Changed, Presence::Fixed, Presence::NotFollowed].map(|presence| {
            let count = report.rechecked.iter().filter(|recheck| recheck.result == presence).count();
            (count > 0).then(|| format!("{count} {}", presence.words()))
        });
    counts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn decisions(report: &Report) -> String {
    let mut used: Vec<_> = report.decisions.iter().filter(|(_, count)| **count > 0).collect();
    used.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let words = |source: &Decider| match source {
        Decider::Rule => "by rule",
        Decider::Model => "by model",
        Decider::Random => "at random",
        Decider::Gesture => "as gestures",
        Decider::Return => "to return",
    };
    let mut parts: Vec<_> = used.iter().map(|(source, count)| format!("{count} {}", words(source))).collect();
    parts.push(format!("seed {}", report.heading.seed));
    parts.join(", ")
}

fn verdict(report: &Report, paint: Paint) -> String {
    if let Some(caveat) = report.caveat(str::to_owned).filter(|_| report.findings.is_empty()) {
        return paint.bad(format!("none, but {}", caveat.reason));
    }
    if report.findings.is_empty() {
        return paint.good("none");
    }
    let (known, new): (Vec<_>, Vec<_>) = report.findings.iter().partition(|finding| finding.known);
    let with = |replay| new.iter().filter(|finding| finding.replay == replay).count();
    let confirmed = with(Replay::Reproduced);
    let words = format!("{confirmed} {}confirmed by replay", if known.is_empty() { "" } else { "new and " });
    let mut parts = vec![if confirmed > 0 { paint.bad(words) } else { words }];
    let others = [(Replay::NotReproduced, "did not show again"), (Replay::Unfinished, "not replayed")];
    let others = others.into_iter().filter(|(replay, _)| with(*replay) > 0);
    parts.extend(others.map(|(replay, text)| paint.caution(format!("{} {text}", with(replay)))));
    parts.extend((!known.is_empty()).then(|| format!("{} known to the baseline", known.len())));
    parts.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::report;

    fn text(findings: &[(&str, Replay)]) -> String {
        summary(&report(Ok(Ending::Steps), findings), Path::new("run"), Paint::default())
    }

    #[test]
    fn a_summary_gives_each_finding_with_its_steps_and_then_the_figures() {
        let id = crate::testing::exception("no row").fingerprint();
        let expected = format!(
            "
exception: no row
  at /app.js:3:9, seen 1 time, id {id}
   1. a
   2. b

Explored  40 steps in 1 episode, 2.0 s
Reached   0 states, 0 routes, 0 writing routes, 0 JavaScript functions
Decided   40 by rule, seed 7
Findings  1 confirmed by replay
Report    run/report.html
"
        );
        assert_eq!(text(&[("no row", Replay::Reproduced)]), expected);
    }

    #[test]
    fn what_is_unconfirmed_says_why() {
        let text = text(&[("once", Replay::NotReproduced), ("late", Replay::Unfinished)]);
        assert!(text.contains("exception (did not show again): once"), "{text}");
        assert!(text.contains("0 confirmed by replay, 1 did not show again, 1 not replayed"), "{text}");
    }

    #[test]
    fn text_from_the_app_cannot_command_the_terminal() {
        let text = text(&[("\x1b[2Jgone\nFindings  none", Replay::Reproduced)]);
        assert!(!text.contains('\x1b') && !text.contains("\nFindings  none"), "{text}");
    }
}
