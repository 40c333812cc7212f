//! An interaction that was taken, and how it is stored.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::condition::Condition;
use super::flat::{PageVerb, Verb};
use super::interaction::{Interaction, OptionRef, Value};
use super::keys::Chord;
use super::target::Target;
use crate::page::Page;
use crate::text::quote;

/// The most keys or points in one record.
const MOST_PARTS: usize = 100;

named_enum! {
    "snake_case",
    /// What became of an action.
    pub enum Outcome {
        /// The page changed, or new code ran.
        Changed,
        /// Nothing changed and no new code ran.
        NoEffect,
        /// The address changed, or another document loaded.
        Navigated,
        /// It could not be done: masked, covered, gone, or leading out of scope.
        Blocked,
        /// The app failed: the step has a signal that is a finding.
        Error,
        /// The first of two picks. The browser was not touched.
        Pending,
    }
}

/// An interaction that was taken, as history and reports keep it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
#[serde(into = "StoredRecord", try_from = "StoredRecord")]
pub struct Record {
    /// What was done, with secrets masked. A second pick is recorded as the whole of what it completed.
    pub interaction: Interaction<Target>,
    /// The same in plain words: `click button "Submit"`.
    pub description: String,
    /// What became of it.
    pub outcome: Outcome,
    /// What was in the way, if it was blocked.
    pub obstacle: Option<String>,
}

impl Record {
    /// A record of `interaction` on `page`. It counts as blocked until it has been taken.
    pub fn new(page: &Page, interaction: &Interaction<usize>) -> Self {
        Self {
            interaction: match interaction {
                Interaction::Wait(_) => Interaction::Page(PageVerb::Wait),
                // A record holds no file, so its replay uploads a sample.
                Interaction::Upload(index, _) => {
                    let is_input = page.controls[*index].role == crate::page::Role::File;
                    Interaction::On(
                        Target::of(page, *index),
                        if is_input { Verb::Upload } else { Verb::Click },
                    )
                }
                _ => interaction.map(|index| Target::of(page, *index)),
            },
            description: interaction.describe(page),
            outcome: Outcome::Blocked,
            obstacle: None,
        }
    }

    /// A record that opens `address`, in full or relative to the start page.
    pub fn visit(address: &str) -> Self {
        Self::new(&Page::default(), &Interaction::Open(address.to_owned()))
    }

    /// A record that follows `link` in the episode's mail.
    pub fn open_mail(link: &str) -> Self {
        Self::new(&Page::default(), &Interaction::OpenMail(link.to_owned()))
    }

    /// A record that lets the page's clock run.
    pub fn wait() -> Self {
        Self::new(&Page::default(), &Interaction::Page(PageVerb::Wait))
    }

    /// A record that sets up `condition`.
    pub fn set_up(condition: Condition) -> Self {
        Self::new(&Page::default(), &Interaction::SetUp(condition))
    }

    /// A record that reloads the page.
    pub fn reload() -> Self {
        Self::new(&Page::default(), &Interaction::Page(PageVerb::Reload))
    }

    /// The control that was acted on.
    pub fn target(&self) -> Option<&Target> {
        self.interaction.control()
    }

    /// Whether it opens an address.
    pub fn is_visit(&self) -> bool {
        matches!(self.interaction, Interaction::Open(_))
    }
}

/// A record in files and in Python.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Step")]
struct StoredRecord {
    /// Such as `click`, `type` or `back`. `visit` opens the address in `value`, `keys` presses the keys in it,
    /// `stroke` drags the pointer through its points, `set_up` sets up the condition that it names, and `open_mail`
    /// follows such a link in a mail.
    verb: String,
    /// The action in plain words.
    description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Target")]
    target: Option<Target>,
    /// What the target was dropped on.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Target")]
    onto: Option<Target>,
    /// The text typed, the option chosen or the file's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    value: Option<String>,
    /// How the value was made, so that a fresh one can be.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    recipe: Option<String>,
    outcome: Outcome,
    /// What was in the way, if it was blocked.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    obstacle: Option<String>,
}

impl From<Record> for StoredRecord {
    fn from(Record { interaction, description, outcome, obstacle }: Record) -> Self {
        let (verb, target) = (interaction.verb_name().to_owned(), interaction.control().cloned());
        let value = interaction.argument().map(String::from);
        let (onto, recipe) = match interaction {
            Interaction::Drag(_, onto) => (Some(onto), None),
            Interaction::Type(_, value) => (None, Some(value.recipe).filter(|recipe| !recipe.is_empty())),
            _ => (None, None),
        };
        Self { verb, description, target, onto, value, recipe, outcome, obstacle }
    }
}

impl TryFrom<StoredRecord> for Record {
    type Error = String;

    fn try_from(stored: StoredRecord) -> Result<Self, String> {
        let StoredRecord { verb, description, target, onto, value, recipe, outcome, obstacle } = stored;
        let interaction = match (verb.parse(), target, onto, value) {
            (Ok(Verb::Type | Verb::TypeEdge), Some(field), _, Some(text)) => {
                Interaction::Type(field, Value::new(text, recipe.unwrap_or_default()))
            }
            (Ok(Verb::Select), Some(list), _, Some(text)) => {
                Interaction::Select(list, OptionRef { text, index: None })
            }
            (Ok(Verb::Drag), Some(dragged), Some(onto), _) => Interaction::Drag(dragged, onto),
            (Ok(verb), Some(control), ..) => Interaction::On(control, verb),
            (Ok(verb), None, ..) => Interaction::Masked(verb),
            (Err(_), control, _, value) => match (verb.as_str(), value.unwrap_or_default()) {
                ("keys", keys) => Interaction::keys(control, &keys)?,
                ("stroke", points) => Interaction::stroke(&points)?,
                ("open_mail", link) => Interaction::OpenMail(link),
                ("visit", address) => Interaction::Open(address),
                ("set_up", name) => Interaction::SetUp(
                    Condition::parse(&name).ok_or_else(|| format!("{} is no condition", quote(&name)))?,
                ),
                (name, _) => {
                    Interaction::Page(name.parse().map_err(|_| format!("{} is no verb", quote(name)))?)
                }
            },
        };
        Ok(Self { interaction, description, outcome, obstacle })
    }
}

impl<C> Interaction<C> {
    /// Presses keys that are written as a record has them: `Home Shift+End Control+b`.
    pub fn keys(control: Option<C>, keys: &str) -> Result<Self, String> {
        Ok(Self::Keys(control, parts(keys, "key", Chord::parse)?))
    }

    /// Drags the pointer through points that are written as a record has them: `10,20 300,20`.
    pub fn stroke(points: &str) -> Result<Self, String> {
        Ok(Self::Stroke(parts(points, "point", parse_point)?))
    }
}

fn parts<T>(value: &str, what: &str, parse: fn(&str) -> Option<T>) -> Result<Vec<T>, String> {
    if !(1..=MOST_PARTS).contains(&value.split_whitespace().count()) {
        return Err(format!("there must be from 1 to {MOST_PARTS} {what}s"));
    }
    let read = |part| parse(part).ok_or_else(|| format!("{} is no {what}", quote(part)));
    value.split_whitespace().map(read).collect()
}

fn parse_point(text: &str) -> Option<[u16; 2]> {
    let (x, y) = text.split_once(',')?;
    Some([x.parse().ok()?, y.parse().ok()?])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::page::{Control, Role};

    fn read(verb: &str, value: &str) -> Result<Record, String> {
        let stored = json!({"verb": verb, "value": value, "description": "", "outcome": "changed"});
        serde_json::from_value(stored).map_err(|error| error.to_string())
    }

    #[test]
    fn every_interaction_is_stored_under_its_released_name_and_read_back() {
        use Interaction::*;
        let control = |name: &str| Control { role: Role::Button, name: name.into(), ..Control::default() };
        let page = crate::Page { controls: vec![control("A"), control("B")], ..Default::default() };
        let keys = ["a", "Control+Shift+z", "Space"].map(|key| Chord::parse(key).unwrap()).to_vec();
        let mut lines = Vec::new();
        for interaction in [
            On(0, Verb::DoubleClick),
            On(0, Verb::Select),
            Type(0, Value::new("a@example.com", "email")),
            Type(0, Value::new("", "edge:empty")),
            Type(0, Value::given("Ann")),
            Select(0, OptionRef { text: "Red".into(), index: None }),
            Drag(0, 1),
            Page(PageVerb::Back),
            Keys(Some(1), keys.clone()),
            Keys(None, keys),
            Stroke(vec![[3, 4]]),
            Stroke(vec![[3, 4], [500, 0]]),
            Open("/cart".into()),
            Wait(crate::Wait::Request),
            Masked(Verb::Pick),
            SetUp(Condition::LateAnswers),
            SetUp(Condition::TimeZone("Asia/Tokyo".into())),
        ] {
            let record = Record::new(&page, &interaction);
            let mut stored = serde_json::to_value(&record).unwrap();
            assert_eq!(serde_json::from_value::<Record>(stored.clone()).unwrap(), record);
            let fields = stored.as_object_mut().unwrap();
            fields.remove("outcome");
            fields
                .values_mut()
                .filter(|it| it.is_object())
                .for_each(|target| *target = target["name"].take());
            lines.push(stored.to_string());
        }
        insta::assert_snapshot!(lines.join("\n"));
    }

    #[test]
    fn a_wrong_verb_or_value_is_named() {
        assert_eq!(read("keys", "a Hyper+b").unwrap_err(), r#""Hyper+b" is no key"#);
        assert_eq!(read("keys", "Retrun").unwrap_err(), r#""Retrun" is no key"#);
        assert_eq!(read("keys", " ").unwrap_err(), "there must be from 1 to 100 keys");
        assert_eq!(read("stroke", "1,2 3,-4").unwrap_err(), r#""3,-4" is no point"#);
        assert_eq!(read("clikc", "").unwrap_err(), r#""clikc" is no verb"#);
    }
}
