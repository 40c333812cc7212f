//! `domgym.explore`: a whole run on the calling thread, with the GIL released.

use std::sync::Arc;

use domgym_check::interrupt::Interrupts;
use domgym_cli::Keywords;
use domgym_env::{Action, Observation, PageVerb};
use domgym_policy::search::{Counts, Sample};
use domgym_policy::{Decision, Error, Policy, Source};
use numpy::{PyArray1, ToPyArray};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::blocking::{SIGNAL_CHECK, call_python, new_runtime};
use crate::errors::{self, PendingException};
use crate::{exiting, results, settings};

/// `keywords` and the report are JSON. `act(observation, mask)` must return an action that the mask allows.
#[pyfunction]
pub fn explore(py: Python<'_>, keywords: &str, act: Option<Py<PyAny>>) -> PyResult<String> {
    Ok(hunt(py, keywords, act, false)?.0)
}

/// The arrays, the mask, the action, its counts, the reward that was expected of it, and its reward.
type SampleTuple<'py> = (Bound<'py, PyDict>, Bound<'py, PyArray1<i8>>, Option<usize>, Counts, f32, f32);

/// The report of a hunt, and its attempts.
#[pyfunction]
pub fn sample_hunt<'py>(py: Python<'py>, keywords: &str) -> PyResult<(String, Vec<SampleTuple<'py>>)> {
    let (report, samples) = hunt(py, keywords, None, true)?;
    let convert = |Sample { observation, action, counts, expected, reward }| {
        let (arrays, mask) = (results::arrays(py, &observation)?, observation.mask.to_pyarray(py));
        Ok((arrays, mask, observation.layout.index(action), counts, expected, reward))
    };
    Ok((report, samples.into_iter().map(convert).collect::<PyResult<_>>()?))
}

fn hunt(
    py: Python<'_>,
    keywords: &str,
    act: Option<Py<PyAny>>,
    keeps_samples: bool,
) -> PyResult<(String, Vec<Sample>)> {
    domgym_cli::logging::init(0);
    let (keywords, stop) = (Keywords(settings::keywords(keywords)?), Stop::default());
    let policy = act.map(|act| PythonPolicy { act: act.into(), stop: stop.clone() });
    let report = py.detach(|| {
        let runtime = new_runtime(policy.is_some())?;
        let mut factory = policy.map(|policy| move |_seed| Ok(Box::new(policy.clone()) as Box<dyn Policy>));
        let mut interrupts = Interrupts::manual(stop.notify.clone());
        let factory = factory.as_mut().map(|it| it as _);
        // The future is large, and the thread's stack may not be.
        let mut run =
            Box::pin(domgym_cli::explore_embedded(keywords, factory, keeps_samples, &mut interrupts));
        loop {
            if let Ok(report) = runtime.block_on(async { timeout(SIGNAL_CHECK, &mut run).await }) {
                return report.map_err(errors::from_command);
            }
            // Outside the runtime, since a signal's handler may use envs.
            if let Some(Err(exception)) =
                Python::try_attach(|py| exiting::guard(py).and_then(|()| py.check_signals()))
            {
                stop.interrupt(exception);
            }
        }
    });
    if let Some(exception) = stop.exception.lock().take() {
        return Err(exception);
    }
    let (report, samples) = report?;
    Ok((settings::json(&report)?, samples))
}

/// Ends the run for an exception, which is raised once the report is written and the browsers are closed.
#[derive(Clone, Default)]
struct Stop {
    exception: PendingException,
    notify: Arc<Notify>,
}

impl Stop {
    fn interrupt(&self, exception: PyErr) {
        *self.exception.lock() = Some(exception);
        self.notify.notify_one();
    }
}

#[derive(Clone)]
struct PythonPolicy {
    act: Arc<Py<PyAny>>,
    stop: Stop,
}

impl Policy for PythonPolicy {
    /// Every answer of `act` is taken.
    fn start_episode(&mut self, _: &Observation) -> domgym_policy::Result<()> {
        Ok(())
    }

    fn decide(&mut self, observation: &Observation) -> domgym_policy::Result<Decision> {
        let act = |py: Python<'_>| -> PyResult<usize> {
            let arguments = (results::arrays(py, observation)?, observation.mask.to_pyarray(py));
            self.act.bind(py).call1(arguments)?.extract()
        };
        let action = call_python(|py| match act(py) {
            Ok(index) => Ok(observation.layout.action(index)),
            // Only its type goes into the report: its message may hold a secret.
            Err(exception) if exception.is_instance_of::<PyException>(py) => {
                let name = exception.get_type(py).name().map(|name| name.to_string()).unwrap_or_default();
                *self.stop.exception.lock() = Some(exception);
                Err(Error::Invalid(format!("the policy's act() failed with {name}")))
            }
            // Ctrl-C is no failure of the policy's. The run stops at its next wait, within this step.
            Err(exception) => {
                self.stop.interrupt(exception);
                Ok(Action::Page(PageVerb::Wait))
            }
        });
        let action = action.unwrap_or(Err(Error::Invalid("Python is shutting down".into())))?;
        Ok(Decision { action, source: Source::Model, confidence: 1.0, reason: "the policy in Python".into() })
    }
}
