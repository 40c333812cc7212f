//! Policies for domgym: from an observation to a decision, by rules, by a model, by both, or at random.
//! The [`search`] leads any of them to what a run has not tried.
//!
//! ```
//! use domgym_env::{Config, Observation, Page};
//! use domgym_policy::{Policy, RulePolicy, Rules, Source};
//!
//! let page = Page { status: Some(404), can_go_back: true, ..Page::default() };
//! let observation = Observation::of_page(page, None, &Config::default());
//!
//! let decision = RulePolicy::new(Rules::builtin(), 1).decide(&observation)?;
//! assert_eq!(decision.source, Source::Rule);
//! assert_eq!(observation.view.describe(decision.action), "go back");
//! # Ok::<(), domgym_policy::Error>(())
//! ```

mod counts;
mod decision;
mod error;
mod hybrid;
mod memory;
mod model;
mod random;
mod rules;
pub mod search;
pub mod trajectory;

pub use decision::{Decision, Move, Policy, Source};
pub use error::{Error, Result};
pub use hybrid::Hybrid;
pub use model::{Model, ModelPolicy, ModelSettings, RuntimeInfo, probe_runtime, set_runtime_library};
pub use random::Random;
pub use rules::{DEFAULT_THRESHOLD, RulePolicy, Rules};
