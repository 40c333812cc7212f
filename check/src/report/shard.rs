//! One of several equal parts of a suite.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Such as `2/3`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// From 1.
    pub number: usize,
    pub count: usize,
}

impl Shard {
    /// Runs are dealt out in turn, so that the rows of one scenario spread over all shards.
    pub fn holds(self, index: usize) -> bool {
        index % self.count + 1 == self.number
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text
            .split_once('/')
            .and_then(|(number, count)| number.trim().parse().ok().zip(count.trim().parse().ok()));
        let shard = parts.map(|(number, count)| Self { number, count });
        shard
            .filter(|it| (1..=it.count).contains(&it.number) && it.count <= 1000)
            .ok_or("a shard is such as 2/3: its number from 1, and how many there are, up to 1000")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}
