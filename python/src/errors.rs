//! Turns the core's errors into the classes of `domgym.errors`.

use std::fmt::Display;
use std::sync::Arc;

use domgym_env::Fault;
use parking_lot::Mutex;
use pyo3::prelude::*;

pyo3::import_exception!(domgym.errors, UsageError);
pyo3::import_exception!(domgym.errors, BrowserError);
pyo3::import_exception!(domgym.errors, AppError);
pyo3::import_exception!(domgym.errors, RulesError);
pyo3::import_exception!(domgym.errors, ModelError);

/// Keeps an exception from the user's code, which the core's errors cannot carry, until it can be raised.
pub type PendingException = Arc<Mutex<Option<PyErr>>>;

pub fn from_env(error: domgym_env::Error) -> PyErr {
    of_fault(error.fault(), (error.to_string(), error.hint()))
}

pub fn from_command(error: domgym_check::error::Error) -> PyErr {
    let otherwise = if error.exit == domgym_check::error::Exit::Usage { Fault::Usage } else { Fault::App };
    of_fault(error.fault.unwrap_or(otherwise), (error.message, error.hint))
}

fn of_fault(fault: Fault, arguments: (String, Option<String>)) -> PyErr {
    match fault {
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
