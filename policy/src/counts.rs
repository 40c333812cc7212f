//! The counts that a search keeps of each action, and the weights that a model's file gives them.

use std::collections::BTreeMap;

/// The names of the [`Counts`], as a model's file has them. docs/reference/onnx.md gives their bins.
pub const COUNT_NAMES: [&str; 9] = [
    "level",
    "place",
    "place_in_vain",
    "position_in_vain",
    "name",
    "address",
    "query",
    "same_link_name",
    "subject",
];
/// No count has more.
pub const BINS: usize = 5;

/// The bin of each of [`COUNT_NAMES`].
pub type Counts = [u8; COUNT_NAMES.len()];

/// What a model adds to an action's logit for each bin of each count.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct CountWeights([[f32; BINS]; COUNT_NAMES.len()]);

impl CountWeights {
    /// From a JSON object with a list of numbers for any of [`COUNT_NAMES`].
    pub fn parse(text: &str) -> Result<Self, String> {
        let named: BTreeMap<String, [f32; BINS]> = serde_json::from_str(text).map_err(|it| it.to_string())?;
        let mut all = Self::default();
        for (name, weights) in named {
            let index = COUNT_NAMES.iter().position(|known| *known == name);
            all.0[index.ok_or_else(|| format!("no count is called {name:?}"))?] = weights;
        }
        Ok(all)
    }

    pub fn sum(&self, counts: Counts) -> f32 {
        self.0.iter().zip(counts).map(|(weights, bin)| weights[usize::from(bin)]).sum()
    }
}
