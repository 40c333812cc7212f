//! Values for form fields.

use std::collections::BTreeMap;

use jiff::civil::Date;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::page::{Control, Page};

pub(crate) struct Value {
    pub text: String,
    pub recipe: String,
}

pub(crate) type DataSets = BTreeMap<String, Vec<String>>;

pub(crate) struct Values {
    rng: ChaCha8Rng,
    data: DataSets,
    today: Date,
}

impl Values {
    pub fn new(seed: u64, data: &DataSets, today: Date) -> Self {
        Self { rng: ChaCha8Rng::seed_from_u64(seed), data: data.clone(), today }
    }

    pub fn plausible(&mut self, _page: &Page, control: &Control) -> Value {
        let name = control.name.to_lowercase();
        if let Some((key, [first, ..])) = self.data.iter().map(|(k, v)| (k, &v[..])).find(|(k, _)| name.contains(*k)) {
            return Value { text: first.clone(), recipe: format!("data:{key}") };
        }
        let tag = self.rng.random_range(1000..10000);
        let (recipe, text) = match control.field.as_ref().map_or("", |field| &field.kind) {
            "email" => ("email", format!("test{tag}@example.com")),
            "url" => ("url", format!("https://example.com/test{tag}")),
            "password" => ("password", "Test-Pass-2948!x".into()),
            "number" => ("number", "2".into()),
            "date" => ("date", self.today.to_string()),
            _ => ("text", format!("Test {tag}")),
        };
        Value { text, recipe: recipe.into() }
    }

    pub fn edge(&mut self, _control: &Control) -> Value {
        let (name, text) = [("empty", ""), ("zero", "0"), ("negative", "-1")][self.rng.random_range(0..3)];
        Value { text: text.into(), recipe: format!("edge:{name}") }
    }

    pub fn remake(&mut self, recipe: &str, recorded: &str, page: &Page, control: &Control) -> String {
        if recipe == "email" { self.plausible(page, control).text } else { recorded.into() }
    }
}

pub(crate) struct Upload {
    pub name: String,
    pub bytes: Vec<u8>,
}

pub(crate) fn upload(_accept: &str) -> Upload {
    Upload { name: "test.txt".into(), bytes: b"A test file.\n".to_vec() }
}
