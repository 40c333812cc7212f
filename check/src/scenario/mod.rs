//! Scenarios: steps as a person would say them, evidence, and checks.

mod app_errors;
mod collect;
mod data;
mod file;
mod flow;
mod names;
mod result;
mod run;
mod step;
mod upload;
mod walk;

pub use self::collect::scenarios;
pub use self::data::{DataSet, Row, cell};
pub use self::file::{Fresh, Scenario, Split};
pub use self::result::RunResult;
pub use self::run::ScenarioRun;
pub use self::step::StepKind;
pub use self::walk::{Walk, Walked};
