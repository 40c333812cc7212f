//! What is known by name: the user's variables, and the values in each piece of evidence.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Datum, Mark};

/// Where evidence comes from, from the least credible to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// A language model's opinion.
    Model,
    /// What the page showed, or sent.
    Page,
    Callback,
    Api,
    Log,
    Database,
}

/// A column, or a group of a pattern, with its value in each row or match.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Field {
    pub name: String,
    pub values: Vec<Datum>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Fact {
    /// `None` for a value that the user gave.
    pub source: Option<Source>,
    /// The first one also goes by the fact's own name.
    pub fields: Vec<Field>,
    /// Why there are no values.
    pub problem: Option<String>,
    /// That of the stored piece.
    pub id: Option<String>,
    /// Settles a spelling such as 1,299.
    pub decimal: Option<Mark>,
}

#[derive(Debug, Clone, Default)]
pub struct Facts(BTreeMap<String, Fact>);

impl Source {
    pub const fn credibility(self) -> u8 {
        self as u8
    }

    pub const fn name(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Page => "page",
            Self::Callback => "callback",
            Self::Api => "API",
            Self::Log => "log",
            Self::Database => "database",
        }
    }
}

impl Field {
    pub fn only(values: Vec<Datum>) -> Vec<Self> {
        vec![Self { name: "value".into(), values }]
    }
}

impl Fact {
    pub fn given(value: Datum) -> Self {
        Self { fields: Field::only(vec![value]), ..Self::default() }
    }
}

impl Facts {
    pub fn set(&mut self, name: &str, fact: Fact) {
        self.0.insert(name.to_owned(), fact);
    }

    /// The fact that `name` or `name.field` belongs to.
    pub fn get(&self, reference: &str) -> Option<&Fact> {
        self.0.get(reference.split('.').next()?)
    }

    /// Those that have been stored as evidence.
    pub fn stored(&self) -> impl Iterator<Item = (&str, &Fact)> {
        self.0.values().filter_map(|fact| Some((fact.id.as_deref()?, fact)))
    }

    /// The user's own values.
    pub fn given(&self) -> impl Iterator<Item = (&str, &str)> {
        let given = self.0.iter().filter(|(_, fact)| fact.source.is_none());
        given.filter_map(|(name, fact)| {
            Some((name.as_str(), fact.fields.first()?.values.first()?.text.as_str()))
        })
    }

    /// Each value of `reference`, of which there is at least one, or why there is none.
    pub fn all(&self, reference: &str) -> Result<&[Datum], String> {
        let fact = self.get(reference).ok_or_else(|| format!("`{reference}` has no value yet"))?;
        if let Some(problem) = &fact.problem {
            return Err(format!("`{reference}` is missing: {problem}"));
        }
        let field = match reference.split_once('.') {
            None => fact.fields.first(),
            Some((_, name)) => fact.fields.iter().find(|field| field.name.eq_ignore_ascii_case(name)),
        };
        let names = || fact.fields.iter().map(|field| field.name.as_str()).collect::<Vec<_>>().join(", ");
        match field {
            Some(field) if !field.values.is_empty() => Ok(&field.values),
            Some(_) => Err(format!("`{reference}` is missing: it has no value")),
            None => Err(format!("`{reference}` is missing: the fields are {}", names())),
        }
    }

    /// The value of `reference`. It is never a guess among several.
    pub fn one(&self, reference: &str) -> Result<&Datum, String> {
        let values = self.all(reference)?;
        // Two rows are two records, where a page or a request may just repeat itself.
        let may_repeat = self.get(reference).is_some_and(|fact| fact.source != Some(Source::Database));
        match values {
            [only] => Ok(only),
            [first, rest @ ..] if may_repeat && rest.iter().all(|other| other == first) => Ok(first),
            _ => {
                let shown: Vec<_> = values.iter().take(4).map(Datum::shown).collect();
                let (count, shown) = (values.len(), shown.join(", "));
                Err(format!("`{reference}` has {count} values ({shown}); narrow it down, or set `pick`"))
            }
        }
    }
}

/// Whether `text` can name a variable or a piece of evidence.
pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}
