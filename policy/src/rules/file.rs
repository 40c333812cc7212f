//! The rules file as it is written, and how one file extends another.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::LazyLock;

use domgym_env::text::{printable, quote};
use domgym_env::{PageVerb, Verb};
use serde::de::{self, IntoDeserializer};
use serde::{Deserialize, Deserializer};

use super::condition::{ControlCondition, PageCondition};
use super::pattern::{Pattern, WordLists};

const FORMAT: u32 = 1;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "keys such as `extends`, `words` and `rules`")]
pub(super) struct File {
    format: Option<u32>,
    pub extends: Option<Base>,
    #[serde(deserialize_with = "unique_lists")]
    pub words: WordLists,
    #[serde(deserialize_with = "unique_lists")]
    add_words: WordLists,
    #[serde(deserialize_with = "unique_lists")]
    remove_words: WordLists,
    disable: List<String>,
    rules: Vec<Rule>,
}

/// What can still be read of a file in a format to come.
#[derive(Debug, Deserialize)]
pub(super) struct Header {
    format: Option<u32>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Base {
    Default,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a rule, with `name`, `do` and `confidence`")]
pub(super) struct Rule {
    pub name: String,
    pub why: Option<String>,
    after: Option<String>,
    #[serde(default)]
    pub page: PageCondition,
    pub control: Option<ControlCondition>,
    #[serde(default)]
    pub prefer: Vec<ControlCondition>,
    #[serde(default)]
    pub order: Order,
    #[serde(rename = "do")]
    pub deed: Deed,
    pub pick: Option<Pattern>,
    pub confidence: f32,
    #[serde(default)]
    pub expect: Expect,
    #[serde(default = "once")]
    pub patience: u32,
}

/// Which of several equally good controls is taken.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Order {
    #[default]
    Random,
    First,
    /// The nearest to the field that was filled last.
    Nearest,
    /// One from the part of the page that has had the fewest actions.
    Rarest,
}

/// What counts as a rule's success.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Expect {
    #[default]
    Effect,
    /// The control has gone; for a page-wide verb, the page condition no longer holds.
    Gone,
}

/// A rule's verb.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Deed {
    Page(PageVerb),
    Control(Verb),
}

/// Values that may be written as a list, or alone if there is one.
#[derive(Debug, Clone)]
pub(super) struct List<T>(pub Vec<T>);

impl Header {
    pub fn check(&self) -> Result<(), String> {
        match self.format {
            None | Some(FORMAT) => Ok(()),
            Some(format) if format > FORMAT => {
                Err(format!("has format {format}, but this version reads format {FORMAT}; upgrade domgym"))
            }
            Some(format) => {
                Err(format!("has format {format}, which does not exist; write `format: {FORMAT}`"))
            }
        }
    }
}

impl File {
    pub fn without_rules(self) -> Self {
        Self { rules: Vec::new(), ..self }
    }

    /// This file's rules laid over those of `base`, checked, compiled and in order of priority.
    pub fn resolve(self, base: Self) -> Result<Vec<Rule>, String> {
        Header { format: self.format }.check()?;
        let mut lists = base.words;
        lists.extend(self.words);
        for (name, List(added)) in self.add_words {
            list_to_change(&mut lists, &name).map_err(|cause| format!("add_words: {cause}"))?.extend(added);
        }
        for (name, List(removed)) in self.remove_words {
            remove_words(&mut lists, &name, &removed).map_err(|cause| format!("remove_words: {cause}"))?;
        }

        let mut rules = merge(base.rules, self.rules)?;
        if let Some(name) = self.disable.iter().find(|name| position(&rules, name).is_none()) {
            return Err(format!("disable: {}", unknown_rule(&rules, name)));
        }
        rules.retain(|rule| !self.disable.contains(&rule.name));
        if rules.is_empty() {
            return Err("has no rules; list some under `rules`, or write `extends: default`".to_owned());
        }
        for rule in &mut rules {
            rule.compile(&lists).map_err(|cause| format!("rule {}: {cause}", quote(&rule.name)))?;
        }
        Ok(rules)
    }
}

impl Rule {
    fn compile(&mut self, lists: &WordLists) -> Result<(), String> {
        if self.name.trim().is_empty() {
            return Err("its name is empty".to_owned());
        }
        if !(self.confidence > 0.0 && self.confidence <= 1.0) {
            return Err(format!("confidence is {}, but must be above 0 and at most 1", self.confidence));
        }
        if self.patience == 0 {
            return Err("patience must be at least 1".to_owned());
        }
        if let Deed::Page(verb) = self.deed
            && (self.control.is_some() || !self.prefer.is_empty())
        {
            return Err(format!(
                "`{}` acts on the whole page, so it takes no `control` or `prefer`",
                verb.name()
            ));
        }
        if self.pick.is_some() && !matches!(self.deed, Deed::Control(Verb::Select | Verb::Drag | Verb::Type))
        {
            return Err("only `select`, `drag` and `type` take a `pick`".to_owned());
        }
        // Both are shown in reasons.
        self.name = printable(&self.name);
        self.why = self.why.as_deref().map(|why| printable(why.trim()));

        let controls = self.control.iter_mut().chain(&mut self.prefer).flat_map(ControlCondition::patterns);
        self.page
            .patterns()
            .chain(controls)
            .chain(&mut self.pick)
            .try_for_each(|pattern| pattern.compile(lists))
    }
}

/// Says that there is no such `noun`, and which there are.
pub(super) fn unknown<'a>(noun: &str, name: &str, known: impl Iterator<Item = &'a String>) -> String {
    let known: Vec<_> = known.map(|name| printable(name)).collect();
    match known.as_slice() {
        [] => format!("unknown {noun} {}; without `extends: default` there are none", quote(name)),
        _ => format!("unknown {noun} {}; the {noun}s are {}", quote(name), known.join(", ")),
    }
}

/// A rule takes the place of its namesake. New rules go first, since they were written to be obeyed.
fn merge(mut rules: Vec<Rule>, added: Vec<Rule>) -> Result<Vec<Rule>, String> {
    if let Some((_, rule)) =
        added.iter().enumerate().find(|(index, rule)| position(&added, &rule.name) != Some(*index))
    {
        return Err(format!("rule {} is there twice; give each its own name", quote(&rule.name)));
    }
    let moves: Vec<_> =
        added.iter().filter_map(|rule| Some((rule.name.clone(), rule.after.clone()?))).collect();
    let mut front = Vec::new();
    for rule in added {
        match position(&rules, &rule.name) {
            Some(index) => rules[index] = rule,
            None => front.push(rule),
        }
    }
    rules.splice(..0, front);
    for (name, after) in moves {
        let Some(from) = position(&rules, &name) else { continue };
        let rule = rules.remove(from);
        let anchor = position(&rules, &after)
            .ok_or_else(|| format!("rule {}: after: {}", quote(&name), unknown_rule(&rules, &after)))?;
        // Rules that follow the same one stay in the order in which they were written.
        let followers = rules[anchor + 1..].iter().take_while(|other| other.after == rule.after).count();
        rules.insert(anchor + 1 + followers, rule);
    }
    Ok(rules)
}

fn position(rules: &[Rule], name: &str) -> Option<usize> {
    rules.iter().position(|rule| rule.name == name)
}

fn unknown_rule(rules: &[Rule], name: &str) -> String {
    unknown("rule", name, rules.iter().map(|rule| &rule.name))
}

fn list_to_change<'a>(lists: &'a mut WordLists, name: &str) -> Result<&'a mut Vec<String>, String> {
    let missing = unknown("word list", name, lists.keys());
    lists.get_mut(name).map(|list| &mut list.0).ok_or(missing)
}

fn remove_words(lists: &mut WordLists, name: &str, removed: &[String]) -> Result<(), String> {
    let list = list_to_change(lists, name)?;
    for word in removed {
        let index = list.iter().position(|entry| entry.to_lowercase() == word.to_lowercase());
        list.remove(index.ok_or_else(|| format!("{} is not in the list {}", quote(word), quote(name)))?);
    }
    Ok(())
}

fn once() -> u32 {
    1
}

/// A plain map would let a second list of the same name silently replace the first.
fn unique_lists<'de, D: Deserializer<'de>>(deserializer: D) -> Result<WordLists, D::Error> {
    struct Visitor;
    impl<'de> de::Visitor<'de> for Visitor {
        type Value = WordLists;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("named lists, such as `commit: [save, send]`")
        }

        fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<WordLists, A::Error> {
            let mut lists = WordLists::new();
            while let Some((name, list)) = map.next_entry::<String, _>()? {
                if lists.insert(name.clone(), list).is_some() {
                    return Err(de::Error::custom(format!("the list {} is there twice", quote(&name))));
                }
            }
            Ok(lists)
        }
    }
    deserializer.deserialize_map(Visitor)
}

impl Deed {
    fn all() -> impl Iterator<Item = (&'static str, Self)> {
        // A pick is the second half of the verb that asked for it.
        let verbs = Verb::ALL.iter().filter(|verb| **verb != Verb::Pick);
        let page_verbs = PageVerb::ALL.iter().map(|verb| (verb.name(), Self::Page(*verb)));
        verbs.map(|verb| (verb.name(), Self::Control(*verb))).chain(page_verbs)
    }
}

impl<'de> Deserialize<'de> for Deed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| Deed::all().map(|(name, _)| name).collect());
        // An error raised inside a visitor gets the line of the value, and not that of its rule.
        struct Visitor;
        impl de::Visitor<'_> for Visitor {
            type Value = Deed;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("one verb, such as `click`")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Deed, E> {
                let found = Deed::all().find(|(name, _)| *name == text);
                found.map(|(_, deed)| deed).ok_or_else(|| E::unknown_variant(text, &NAMES))
            }
        }
        deserializer.deserialize_str(Visitor)
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // An untagged enum would lose the line and the nearest right name.
        struct Visitor<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Visitor<T> {
            type Value = Vec<T>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("text, or a list such as [a, b]")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
                T::deserialize(text.into_deserializer()).map(|value| vec![value])
            }

            fn visit_u64<E: de::Error>(self, number: u64) -> Result<Vec<T>, E> {
                self.visit_str(&number.to_string())
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Vec<T>, A::Error> {
                std::iter::from_fn(|| items.next_element().transpose()).collect()
            }
        }
        deserializer.deserialize_any(Visitor(PhantomData)).map(Self)
    }
}
