//! The states that a record may pass through.

use std::collections::BTreeMap;

use domgym_env::text::quote;
use serde::Deserialize;

use super::{Scalar, Verdict};
use crate::text::joined;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "`of`, with either `is` or `allowed`")]
pub struct Sequence {
    /// The evidence that lists the states, in order.
    pub of: String,
    /// The only legal sequence.
    is: Option<Vec<String>>,
    /// For each state, those that may follow it.
    allowed: Option<BTreeMap<String, Vec<String>>>,
    starts: Option<String>,
    ends: Option<String>,
}

impl Sequence {
    pub fn validate(&self) -> Result<(), String> {
        match (&self.is, &self.allowed) {
            (Some(states), None) if !states.is_empty() && self.starts.is_none() && self.ends.is_none() => Ok(()),
            (None, Some(allowed)) if !allowed.is_empty() => Ok(()),
            _ => Err("a sequence needs either `is`, a list of states, or `allowed`, perhaps with `starts` and `ends`".into()),
        }
    }

    /// A sequence that is legal so far, but unfinished, lacks evidence and is not wrong.
    pub fn evaluate(&self, values: &[Scalar]) -> (Verdict, String) {
        let states: Vec<&str> = values.iter().map(|scalar| scalar.text.trim()).collect();
        let went = format!("`{}` went {}", self.of, joined(states.iter().map(|it| quote(it)), " → "));
        for (position, state) in states.iter().enumerate() {
            let before = position.checked_sub(1).map(|before| states[before]);
            let legal: Vec<&String> = match (&self.is, &self.allowed, before) {
                (Some(only), ..) => only.get(position).into_iter().collect(),
                (_, Some(allowed), Some(before)) => allowed.get(before).into_iter().flatten().collect(),
                (_, Some(allowed), None) if self.starts.is_none() => {
                    allowed.keys().chain(allowed.values().flatten()).collect()
                }
                _ => self.starts.iter().collect(),
            };
            if legal.iter().all(|legal| legal != state) {
                let place = before.map_or("come first".into(), |before| format!("follow {}", quote(before)));
                let legal: Vec<_> = legal.iter().map(|legal| quote(legal)).collect();
                let instead =
                    if legal.is_empty() { "nothing".into() } else { format!("only {}", legal.join(" or ")) };
                return (Verdict::Failed, format!("{went}, but {instead} may {place}"));
            }
        }
        let lacking = match &self.is {
            Some(only) => only.get(states.len()),
            None => self.ends.as_ref().filter(|end| states.last() != Some(&end.as_str())),
        };
        match lacking {
            Some(state) => {
                (Verdict::Unverified, format!("{went}, and {} did not come in time", quote(state)))
            }
            None => (Verdict::Passed, went),
        }
    }
}
