//! Turns the core's errors into the classes of `domgym.errors`.

use std::fmt::Display;

use domgym_env::Fault;
use pyo3::prelude::*;

pyo3::import_exception!(domgym.errors, UsageError);
pyo3::import_exception!(domgym.errors, BrowserError);
pyo3::import_exception!(domgym.errors, AppError);
pyo3::import_exception!(domgym.errors, RulesError);
pyo3::import_exception!(domgym.errors, ModelError);

pub fn from_env(error: domgym_env::Error) -> PyErr {
    let arguments = (error.to_string(), error.hint());
    match error.fault() {
        Fault::Usage => UsageError::new_err(arguments),
        Fault::Browser => BrowserError::new_err(arguments),
        Fault::App => AppError::new_err(arguments),
    }
}

pub fn from_policy(error: domgym_policy::Error) -> PyErr {
    use domgym_policy::Error;
    let arguments = (error.to_string(), error.hint());
    match error {
        Error::Rules { .. } => RulesError::new_err(arguments),
        Error::Invalid(_) => UsageError::new_err(arguments),
        _ => ModelError::new_err(arguments),
    }
}

pub fn usage(message: impl Display) -> PyErr {
    UsageError::new_err(message.to_string())
}
