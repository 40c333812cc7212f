//! A task written in Python, as the core sees it.

use std::sync::{Arc, mpsc};

use async_trait::async_trait;
use domgym_env::network::StorageState;
use domgym_env::{Error, Page, Progress, Remarks, Session, StateKey, Taken, Task};
use parking_lot::Mutex;
use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::runtime::Handle;

use crate::blocking::call_python;
use crate::errors::{self, PendingException};

/// Calls `domgym.tasks.TaskAdapter`, whose methods take and give JSON.
pub struct PythonTask {
    adapter: Callee,
    acts_before_load: bool,
    seed: u64,
    /// Python is asked where it can be given the session, which is before the core asks for these.
    progress: Progress,
    remarks: Remarks,
}

/// Something in Python, and where to leave what it raises.
#[derive(Clone)]
pub struct Callee {
    pub object: Arc<Py<PyAny>>,
    pub exception: PendingException,
}

/// An expression, and where to send its value.
type Question = (String, mpsc::Sender<Result<Value, String>>);

/// Lets a task evaluate JavaScript during one of its calls.
#[pyclass(module = "domgym._native", frozen)]
pub struct Evaluator(Mutex<Option<mpsc::Sender<Question>>>);

#[pymethods]
impl Evaluator {
    fn __call__(&self, py: Python<'_>, expression: String) -> PyResult<String> {
        let (answers, answer) = mpsc::channel();
        let is_asked =
            self.0.lock().as_ref().is_some_and(|questions| questions.send((expression, answers)).is_ok());
        match py.detach(move || answer.recv().ok().filter(|_| is_asked)) {
            Some(Ok(value)) => Ok(value.to_string()),
            Some(Err(cause)) => Err(errors::usage(format!("the expression failed: {cause}"))),
            None => {
                Err(errors::usage("a page evaluates JavaScript only during the call that it was given to"))
            }
        }
    }
}

#[async_trait]
impl Task for PythonTask {
    fn begin(&mut self, seed: u64) {
        (self.seed, self.remarks) = (seed, Remarks::default());
    }

    fn acts_before_load(&self) -> bool {
        self.acts_before_load
    }

    async fn before_load(&mut self, session: &mut Session) -> domgym_env::Result<StorageState> {
        let arguments = (session.config().url.clone(), self.seed);
        parse(self.adapter.call(|task| task.call_method1("before_load", arguments)?.extract()))
    }

    async fn prepare(&mut self, session: &mut Session) -> domgym_env::Result<()> {
        let page = session.page().clone();
        let goal = self.ask(session, "start", &page, json!({"seed": self.seed}))?;
        self.progress = Progress { goal, ..Progress::default() };
        Ok(())
    }

    async fn examine(&mut self, session: &mut Session, step: Taken<'_>) -> domgym_env::Result<()> {
        let mut page = session.page().clone();
        // Notices and failed requests belong to the last step, which has been paid for.
        if !step.reached_page {
            page = Page { notices: Vec::new(), failed_requests: 0, ..(*page).clone() }.into();
        }
        let (goal, reward, success, truncates, info) =
            self.ask(session, "judge", &page, json!({"action": step.record, "writes": step.writes}))?;
        (self.progress, self.remarks) = (Progress { goal, reward, success }, Remarks { truncates, info });
        Ok(())
    }

    fn judge(&mut self, _: &Page, _: &Value) -> Result<Progress, String> {
        let rest = Progress { goal: self.progress.goal.clone(), ..Progress::default() };
        Ok(std::mem::replace(&mut self.progress, rest))
    }

    fn take_remarks(&mut self) -> Remarks {
        std::mem::take(&mut self.remarks)
    }

    /// The task's state stays in Python, where `domgym.Snapshot` holds a copy of it.
    fn save(&self) -> Option<String> {
        Some(String::new())
    }

    fn restore(&mut self, _: &str) -> Result<(), String> {
        let goal = self.adapter.call(|task| task.call_method0("restore")?.extract())?;
        (self.progress, self.remarks) = (Progress { goal, ..Progress::default() }, Remarks::default());
        Ok(())
    }
}

impl PythonTask {
    pub fn new(adapter: Callee, acts_before_load: bool) -> Self {
        Self {
            adapter,
            acts_before_load,
            seed: 0,
            progress: Progress::default(),
            remarks: Remarks::default(),
        }
    }

    /// Calls `method` on this thread, to which the task's connections may be bound. Another answers its questions.
    fn ask<T: DeserializeOwned>(
        &self,
        session: &mut Session,
        method: &str,
        page: &Page,
        mut step: Value,
    ) -> domgym_env::Result<T> {
        let (calls, secrets) = (session.network().take_calls(), session.secrets().clone());
        let request = |call: &domgym_env::network::Call| {
            let (url, body) = (secrets.masked(&call.url), secrets.masked(&call.request));
            let response = call.response.as_ref().map(|body| secrets.masked(body));
            json!({"method": call.method, "url": url, "body": body, "status": call.status, "response": response})
        };
        step["requests"] = calls.iter().map(request).collect();
        let page = serde_json::to_string(page).map_err(|error| Error::Task(error.to_string()))?;
        let ((questions, asked), runtime) = (mpsc::channel::<Question>(), Handle::current());
        let (answer, failure) = std::thread::scope(|scope| {
            let answering = scope.spawn(move || {
                let mut failure = None;
                for (expression, answers) in asked {
                    let value = runtime.block_on(session.dom().value_of(&expression));
                    let _ =
                        answers.send(value.unwrap_or_else(|error| Err(failure.insert(error).to_string())));
                }
                failure
            });
            let answer = self.adapter.call(|task| {
                let evaluator = Bound::new(task.py(), Evaluator(Some(questions).into()))?;
                let answer = task.call_method1(method, (page, step.to_string(), &evaluator));
                evaluator.get().0.lock().take();
                answer?.extract()
            });
            (answer, answering.join().ok().flatten())
        });
        match failure {
            // A lost browser is a failure of ours, whatever the task has made of it.
            Some(error) => Err(error).inspect_err(|_| drop(self.adapter.exception.lock().take())),
            None => parse(answer),
        }
    }
}

impl Callee {
    /// As the function that says which state a page is in.
    pub fn into_state_key(self) -> StateKey {
        Box::new(move |page| {
            let page = serde_json::to_string(page).map_err(|error| error.to_string())?;
            self.call(|key| key.call1((page,))?.extract())
        })
    }

    fn call<T>(&self, call: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> Result<T, String> {
        match call_python(|py| call(self.object.bind(py))) {
            Some(Ok(result)) => Ok(result),
            Some(Err(error)) => {
                *self.exception.lock() = Some(error);
                Err("it raised an exception".into())
            }
            None => Err("Python is shutting down".into()),
        }
    }
}

fn parse<T: DeserializeOwned>(answer: Result<String, String>) -> domgym_env::Result<T> {
    answer
        .and_then(|json| serde_json::from_str(&json).map_err(|error| error.to_string()))
        .map_err(Error::Task)
}
