//! The rules file as it is written, and how one file extends another.

use std::fmt;

use domgym_env::files::{parse_yaml, unknown_name};
use domgym_env::text::{printable, quote};
use domgym_env::{PageVerb, Verb};
use itertools::Itertools;
use serde::{Deserialize, Deserializer, de};

use super::condition::{ControlCondition, PageCondition};
use super::pattern::{Pattern, WordLists, unknown};
use crate::memory::AnyVerb;

const FORMAT: u32 = 1;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "keys such as `extends`, `words` and `rules`")]
pub(super) struct File {
    #[serde(rename = "format")]
    _format: Option<u32>,
    pub extends: Option<Base>,
    #[serde(deserialize_with = "unique_lists")]
    pub words: WordLists,
    #[serde(deserialize_with = "unique_lists")]
    add_words: WordLists,
    #[serde(deserialize_with = "unique_lists")]
    remove_words: WordLists,
    disable: Vec<String>,
    pub rules: Vec<Rule>,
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
    #[serde(rename = "do", deserialize_with = "verb")]
    pub verb: AnyVerb,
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

/// It comes before the file is read: a newer format has keys that are unknown here, but its number is the real cause.
pub(super) fn check_format(text: &str) -> Result<(), String> {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
    }
    match parse_yaml(text).map_or(FORMAT, |Header { format }| format) {
        FORMAT => Ok(()),
        0 => Err(format!("has format 0, which does not exist; write `format: {FORMAT}`")),
        format => Err(format!("has format {format}, but this version reads format {FORMAT}; upgrade domgym")),
    }
}

impl File {
    /// This file's rules merged into those of `base`, checked, compiled and in order of priority.
    pub fn resolve(self, base: Self) -> Result<Vec<Rule>, String> {
        let mut lists = base.words;
        lists.extend(self.words);
        for (name, added) in self.add_words {
            list_to_change(&mut lists, &name).map_err(|cause| format!("add_words: {cause}"))?.extend(added);
        }
        for (name, removed) in self.remove_words {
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
        if let AnyVerb::Page(verb) = self.verb
            && (self.control.is_some() || !self.prefer.is_empty())
        {
            let verb = verb.name();
            return Err(format!("`{verb}` acts on the whole page, so it takes no `control` or `prefer`"));
        }
        let picks = matches!(self.verb, AnyVerb::Control(Verb::Select | Verb::Drag | Verb::Type));
        if self.pick.is_some() && !picks {
            return Err("only `select`, `drag` and `type` take a `pick`".to_owned());
        }
        // Both are shown in reasons.
        self.name = printable(&self.name);
        self.why = self.why.as_deref().map(|why| printable(why.trim()));

        let controls = self.control.iter_mut().chain(&mut self.prefer).flat_map(ControlCondition::patterns);
        let mut patterns = self.page.patterns().chain(controls).chain(&mut self.pick);
        patterns.try_for_each(|pattern| pattern.compile(lists))
    }
}

/// A rule replaces one of the same name. New rules go first, since they were written to be obeyed.
fn merge(mut rules: Vec<Rule>, added: Vec<Rule>) -> Result<Vec<Rule>, String> {
    if let Some(name) = added.iter().map(|rule| &rule.name).duplicates().next() {
        return Err(format!("rule {} is there twice; give each its own name", quote(name)));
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
    lists.get_mut(name).ok_or(missing)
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

/// No rule can name `pick`, which is the second half of the verb that asked for it.
fn verb<'de, D: Deserializer<'de>>(deserializer: D) -> Result<AnyVerb, D::Error> {
    let name = String::deserialize(deserializer)?;
    let on_control = Verb::ALL
        .iter()
        .filter(|verb| **verb != Verb::Pick && !Verb::TOUCHES.contains(verb))
        .map(|it| it.name());
    let names: Vec<_> = on_control.chain(PageVerb::ALL.iter().map(|it| it.name())).collect();
    let verb = name.parse().map(AnyVerb::Control).or_else(|_| name.parse().map(AnyVerb::Page)).ok();
    verb.filter(|_| names.contains(&&*name))
        .ok_or_else(|| de::Error::custom(unknown_name("value", &name, &names)))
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
            while let Some((name, list)) = map.next_entry::<String, Option<_>>()? {
                let wrong = |cause| de::Error::custom(format!("the list {} {cause}", quote(&name)));
                let list = list.ok_or_else(|| wrong("has no value; `[]` turns it off"))?;
                if lists.insert(name.clone(), list).is_some() {
                    return Err(wrong("is there twice"));
                }
            }
            Ok(lists)
        }
    }
    deserializer.deserialize_map(Visitor)
}
