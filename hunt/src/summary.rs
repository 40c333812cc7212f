//! A report as text for the terminal.

use std::path::Path;

use domgym_env::text::{printable, shorten};

use crate::findings::Replay;
use crate::report::{Ending, Finding, Report};
use crate::terminal::{Paint, counted};

const MAX_FINDINGS: usize = 10;
const MAX_STEPS: usize = 12;
const MESSAGE_LENGTH: usize = 300;

/// The findings, then the run's figures and verdict, which stay on the screen however long the rest is.
pub fn summary(report: &Report, saved: &Path, paint: Paint) -> String {
    let mut lines = vec![String::new()];
    for finding in report.findings.iter().take(MAX_FINDINGS) {
        lines.extend(describe(finding, paint));
        lines.push(String::new());
    }
    if report.findings.len() > MAX_FINDINGS {
        lines.push(format!("… and {} more in the report\n", report.findings.len() - MAX_FINDINGS));
    }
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
    let functions = counted(report.functions, "JavaScript function");
    let rows = [
        ("Explored", explored),
        ("Reached", format!("{}, {functions}", counted(report.states, "state"))),
        ("Decided", decisions(report)),
        ("Findings", verdict(report, paint)),
        ("Report", printable(&saved.display().to_string())),
    ];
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
    let told = finding.message.contains(&finding.place);
    let place = if told { &finding.url } else { &finding.place };
    let seen = format!("at {}, seen {}, id {}", line(place), counted(finding.count, "time"), finding.id);
    let mut lines = vec![format!("{kind}: {}", paint.strong(line(&finding.message)))];
    lines.push(format!("  {}", paint.faint(seen)));
    // Steps that no replay vouches for are a whole episode's, and mostly beside the point.
    let shown = if finding.confirmed { MAX_STEPS } else { 3 };
    let skipped = finding.steps.len().saturating_sub(shown);
    if finding.steps.is_empty() {
        lines.push("   as the start page loads".into());
    } else if skipped > 0 {
        lines.push(format!("   …  {} in the report", counted(skipped, "earlier step")));
    }
    let numbered = (1..).zip(&finding.steps).skip(skipped);
    lines.extend(numbered.map(|(number, step)| format!("{number:>4}. {}", line(&step.description))));
    lines
}

fn decisions(report: &Report) -> String {
    let mut used: Vec<_> = report.decisions.iter().filter(|(_, count)| **count > 0).collect();
    used.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let mut parts: Vec<_> =
        used.iter().map(|(source, count)| format!("{count} by {}", source.name())).collect();
    parts.push(format!("seed {}", report.heading.seed));
    parts.join(", ")
}

fn verdict(report: &Report, paint: Paint) -> String {
    if report.findings.is_empty() && report.stuck_at_login {
        return paint.bad("none, but the run never got past the login page");
    }
    if report.findings.is_empty() {
        return paint.good("none");
    }
    let with = |replay| report.findings.iter().filter(|finding| finding.replay == replay).count();
    let confirmed = format!("{} confirmed by replay", report.confirmed());
    let mut parts = vec![if report.confirmed() > 0 { paint.bad(confirmed) } else { confirmed }];
    let others = [(Replay::NotReproduced, "did not show again"), (Replay::Unfinished, "not replayed")];
    let others = others.into_iter().filter(|(replay, _)| with(*replay) > 0);
    parts.extend(others.map(|(replay, text)| paint.caution(format!("{} {text}", with(replay)))));
    parts.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::report;

    fn text(findings: &[(&str, Replay)]) -> String {
        summary(&report(Ok(Ending::Steps), findings), Path::new("run/report.json"), Paint::default())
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
Reached   0 states, 0 JavaScript functions
Decided   40 by rule, seed 7
Findings  1 confirmed by replay
Report    run/report.json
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
