//! Flows: steps in a file of their own, which several scenarios use.

use std::convert::Infallible;
use std::path::{Path, PathBuf};

use domgym_env::files::{parse_yaml, read_text};
use domgym_env::template::{self, Part, Syntax};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::step::{Step, StepKind, Use, WrittenStep};

const FORMAT: u32 = 1;
const MOST_STEPS: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a flow, whose steps stand under `flow`")]
struct FlowKeys {
    format: Option<u32>,
    #[serde(rename = "description")]
    _description: Option<String>,
    flow: Vec<WrittenStep>,
}

/// Puts each flow's steps in its place.
#[derive(Default)]
pub struct Expansion {
    /// The text of each flow.
    pub texts: String,
    /// The flows that are being expanded.
    open: Vec<PathBuf>,
}

/// Whether `text` is a flow's, and so no scenario.
pub fn is_flow(text: &str) -> bool {
    #[derive(Deserialize)]
    struct Keys {
        flow: Option<IgnoredAny>,
        steps: Option<IgnoredAny>,
    }
    matches!(parse_yaml(text), Ok(Keys { flow: Some(_), steps: None }))
}

impl Expansion {
    /// The files that the steps name are in `folder`.
    pub fn steps(&mut self, written: Vec<WrittenStep>, folder: &Path) -> Result<Vec<Step>, String> {
        let mut steps = Vec::new();
        for step in written {
            match step {
                WrittenStep::Use(used) => {
                    let file = folder.join(&used.flow);
                    steps.extend(
                        self.flow(&file, &used)
                            .map_err(|cause| format!("the flow {}: {cause}", file.display()))?,
                    );
                    if steps.len() > MOST_STEPS {
                        return Err(format!("with its flows it has more than {MOST_STEPS} steps"));
                    }
                }
                WrittenStep::Step(mut step) => {
                    if let StepKind::Upload(upload) = &mut step.kind {
                        upload.folder = folder.to_owned();
                    }
                    steps.push(*step);
                }
            }
        }
        Ok(steps)
    }

    fn flow(&mut self, file: &Path, Use { with, .. }: &Use) -> Result<Vec<Step>, String> {
        let whole = file.canonicalize().map_err(|error| format!("it cannot be read: {error}"))?;
        if self.open.contains(&whole) {
            return Err("it uses itself".into());
        }
        let text = read_text(file).map_err(|error| error.to_string())?;
        let keys: FlowKeys = parse_yaml(&text)?;
        if let Some(format) = keys.format.filter(|format| *format != FORMAT) {
            return Err(format!("it has format {format}, but this version of domgym reads format {FORMAT}"));
        }
        self.texts += &text;
        self.open.push(whole);
        let steps = self.steps(keys.flow, file.parent().unwrap_or(file))?;
        self.open.pop();
        if steps.is_empty() {
            return Err("it has no steps".into());
        }
        if let Some(unused) =
            with.names().find(|name| steps.iter().all(|step| !step.kind.names().contains(name)))
        {
            return Err(format!("it does not use `{unused}`"));
        }
        // The result is a template again, since an argument may name the scenario's values.
        let part = |part: Part<'_>| match part {
            Part::Text(text) => template::literal(text),
            Part::Name(name) => {
                with.iter().find(|(own, _)| *own == name).map_or(format!("${{{name}}}"), |it| it.1.clone())
            }
        };
        let given = |text: &str, _| {
            Ok::<_, Infallible>(template::parts(text, Syntax::Scenario).into_iter().map(part).collect())
        };
        let step = |step: Step| {
            let Ok(kind) = step.kind.try_map_texts(given);
            Step { kind, ..step }
        };
        Ok(steps.into_iter().map(step).collect())
    }
}
