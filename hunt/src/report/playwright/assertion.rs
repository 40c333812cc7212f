//! What an experiment expected, as the last line of a test. `domgym/outcome.js` has the methods.

use domgym_env::text::fold_variable_parts;
use domgym_env::{Assertion, Interaction, Record, SignalKind, Verb};

use super::script::{object, string};
use super::steps::locator;
use crate::store::format::Finding;

pub struct Check {
    /// The method of the outcome, with its arguments.
    pub call: String,
    /// How many of the finding's steps the test takes before it.
    pub steps: usize,
    /// A statement that it needs, and the position of the step that this comes before.
    pub preparation: Option<(usize, String)>,
}

/// None if only domgym can check it.
pub fn check(finding: &Finding, assertion: &Assertion) -> Option<Check> {
    use Assertion::*;
    let (mut steps, mut preparation) = (finding.steps.len(), None);
    let in_record = |text: &str, record: &Option<String>| match record {
        Some(record) => format!("{}, {}", string(text), object([("record", string(record))])),
        None => string(text),
    };
    let call = match assertion {
        // Which row comes twice depends on the data, which each run of the tests adds to.
        Lacks { text, .. } | Once { text } if finding.kind == SignalKind::Paging => {
            format!("toRepeatNoRow({})", object([("row", string(text))]))
        }
        Shows { text, record } => format!("toShow({})", in_record(text, record)),
        Lacks { text, record } => format!("notToShow({})", in_record(text, record)),
        Holds { field, value } => format!("toHaveField({}, {})", string(field), string(value)),
        Lacked { text } => format!("notToHaveSaid({})", string(text)),
        Unchanged { text } => format!("toKeepText({})", string(text)),
        ControlUnchanged { step } => {
            let control = locator(finding.steps.get(*step)?.target()?);
            preparation = Some((*step, format!("await outcome.follow(app.{control});")));
            "toKeepControl()".into()
        }
        Once { text } => format!("toListOnce({})", string(text)),
        NoElement { text } => format!("toShowAsText({})", string(text)),
        NotBefore { first, second } => {
            format!("toBeSorted({})", object([("first", string(first)), ("second", string(second))]))
        }
        // So does the number of pages, and the assertion turns them itself.
        Complete { row, total } => {
            let last = clicked(finding.steps.last()?)?;
            steps -= finding.steps.iter().rev().take_while(|it| clicked(it).as_ref() == Some(&last)).count();
            let next = format!("app.{}", locator(finding.steps[steps].target()?));
            format!("toListAll({})", object([("total", string(total)), ("row", string(row)), ("next", next)]))
        }
        _ => return None,
    };
    Some(Check { call, steps, preparation })
}

/// The name of the control that `step` clicks, whatever its numbers.
fn clicked(step: &Record) -> Option<String> {
    match &step.interaction {
        Interaction::On(target, Verb::Click) => Some(fold_variable_parts(&target.name)),
        _ => None,
    }
}
