//! Checks that each name in a scenario has a value by the time that it is used.

use domgym_env::template::environment_variable;
use domgym_env::text::quote;

use super::Scenario;
use super::data::cell;
use super::file::OF_COPY;
use super::step::StepKind;
use crate::assertions::{environment_value, is_name, placeholders, root};
use crate::yaml::suggestion;

const BUILT_IN: [&str; 2] = ["trace", "callback"];

impl Scenario {
    /// Gives the names of the columns that it uses, and those of environment variables.
    pub(super) fn resolve_names(&self) -> Result<(Vec<String>, Vec<String>), String> {
        if self.keys.steps.is_empty() && self.verification.checks.is_empty() && self.keys.outcome.is_none() {
            return Err("has no `steps`".into());
        }

        let mut scope =
            Scope { scenario: self, known: BUILT_IN.into(), columns: Vec::new(), environment: Vec::new() };
        self.verification.refuse_as_location(self.keys.parameters.names())?;
        for name in self.keys.fresh.names().chain(self.keys.parameters.names()) {
            scope.define(name)?;
        }
        for (name, text) in self.keys.variables.iter() {
            scope.need(placeholders(text), &format!("the variable `{name}`"))?;
            scope.define(name)?;
        }
        scope.need(self.keys.url.iter().flat_map(placeholders), "url")?;
        scope.need(self.task_names(), "the goal or outcome")?;
        let (mut read, mut from_outside) = (Vec::new(), Vec::from_iter(self.keys.parameters.names()));
        for (number, step) in (1..).zip(&self.keys.steps) {
            for (name, spec) in self.verification.needed_for(&step.kind.names()) {
                if !read.contains(&name.as_str()) {
                    scope.need(spec.names(), &format!("the evidence `{name}`, which step {number} needs"))?;
                    scope.define_evidence(name)?;
                    read.push(name);
                    from_outside.push(name);
                }
            }
            self.check_step(&step.kind, &from_outside).map_err(|cause| format!("step {number}: {cause}"))?;
            scope.need(step.kind.names(), &format!("step {number}"))?;
            if let StepKind::Capture(captures) = &step.kind {
                captures.names().try_for_each(|name| scope.define_evidence(name))?;
                self.verification.refuse_as_location(captures.names())?;
                from_outside.extend(captures.names());
            }
        }
        for (name, spec) in self.verification.evidence().filter(|(name, _)| !read.contains(name)) {
            if self.verification.checks.is_empty() {
                return Err("has `evidence` but no `checks`, so nothing would be judged".into());
            }
            scope.need(spec.names(), &format!("the evidence `{name}`"))?;
            scope.define_evidence(name)?;
        }
        for (number, check) in (1..).zip(&self.verification.checks) {
            if let Some(name) = check.operands().into_iter().map(root).find(|name| !scope.has(name)) {
                let mut advice = suggestion(name, scope.known.iter().copied());
                if advice.is_empty() {
                    advice = format!("; for the text, write {{value: {name}}}");
                }
                return Err(format!("check {number}: `{name}` is no evidence, capture or variable{advice}"));
            }
            scope.need(check.names(), &format!("check {number}"))?;
        }
        Ok((scope.columns, scope.environment))
    }

    /// `from_outside` are the names whose values the app or a caller chooses.
    fn check_step(&self, step: &StepKind, from_outside: &[&str]) -> Result<(), String> {
        match step {
            StepKind::Read(names) => match names.iter().find(|name| !self.verification.has_evidence(name)) {
                Some(name) => Err(format!(
                    "`{name}` is not under `evidence`{}",
                    suggestion(name, self.verification.evidence().map(|it| it.0))
                )),
                None => Ok(()),
            },
            StepKind::Upload(upload) => {
                let mut used = upload.paths().flat_map(placeholders).peekable();
                if used.peek().is_none() {
                    return upload.read().map(drop);
                }
                let chosen = used.find(|name| from_outside.contains(&root(name)));
                chosen.map_or(Ok(()), |name| {
                    Err(format!("it takes its file from `{name}`, but only a variable may choose that"))
                })
            }
            _ => Ok(()),
        }
    }
}

/// The names that are known at some point of a scenario.
struct Scope<'a> {
    scenario: &'a Scenario,
    known: Vec<&'a str>,
    columns: Vec<String>,
    environment: Vec<String>,
}

impl<'a> Scope<'a> {
    /// The number of the first row that lacks the column, or else 0.
    fn column(&self, name: &str) -> Option<usize> {
        let (rows, has) = (&self.scenario.data.rows, |row| cell(row, name).is_some());
        rows.iter().any(has).then(|| rows.iter().position(|row| !has(row)).map_or(0, |at| at + 1))
    }

    fn has(&self, name: &str) -> bool {
        self.known.contains(&name) || self.column(name).is_some()
    }

    fn define(&mut self, name: &'a str) -> Result<(), String> {
        match (is_name(name), self.known.contains(&name)) {
            (false, _) => Err(format!("{} is no name: use letters, digits and _", quote(name))),
            (_, true) => Err(format!("the name `{name}` is taken; give each value its own")),
            _ => {
                self.known.push(name);
                Ok(())
            }
        }
    }

    /// A check against a column of the same name would compare the evidence with itself.
    fn define_evidence(&mut self, name: &'a str) -> Result<(), String> {
        match self.column(name) {
            Some(_) => Err(format!("the name `{name}` is that of a column; give each value its own")),
            None => self.define(name),
        }
    }

    fn need<'n>(&mut self, names: impl IntoIterator<Item = &'n str>, place: &str) -> Result<(), String> {
        for name in names.into_iter().map(root).filter(|name| !self.known.contains(name)) {
            let columns = self.scenario.data.rows.iter().take(1).flatten().map(|(column, _)| column.as_str());
            match self.column(name) {
                Some(0) => self.columns.push(name.to_owned()),
                Some(row) => return Err(format!("{place}: row {row} of the data set has no `{name}`")),
                None if OF_COPY.contains(&name) && environment_variable(name).is_none() => {}
                None => {
                    let known = self.known.iter().copied().chain(columns);
                    environment_value(name, known).map_err(|cause| format!("{place}: {cause}"))?;
                    self.environment.push(name.to_owned());
                }
            }
        }
        Ok(())
    }
}
