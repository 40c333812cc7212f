//! Turns what a person did into the steps of a scenario, with a variable for each secret.

use url::Url;

use crate::action::{Interaction, OptionRef, PageVerb, Value, Verb};
use crate::address::origin_of;
use crate::driver::{Act, PersonInput};
use crate::locator::{Locator, Subject};
use crate::page::{Flag, Role};
use crate::scope::Scope;
use crate::secrets::{Secrets, names_secret};
use crate::template::{literal, secret_variable};

/// What a person did. Its texts are templates, and hold no secret.
#[derive(Debug, Default)]
pub struct Recording {
    /// The start page.
    pub url: String,
    /// In the order done.
    pub lines: Vec<RecordedLine>,
    /// The environment variables that stand for secrets.
    pub variables: Vec<String>,
}

/// One line of a [`Recording`].
#[derive(Debug, Clone, PartialEq)]
pub enum RecordedLine {
    /// A step of a scenario.
    Step(Interaction<Locator>),
    /// Something that no step can do, such as "a drag".
    Unexpressed(String),
}

/// A tab as a scenario will have it. Only the last one can be acted in.
#[derive(Default)]
struct Tab {
    id: String,
    url: String,
    entry: i64,
    /// The first entry of its history that a scenario can go back to, since `open` forgets the earlier ones.
    first_entry: Option<i64>,
    /// False for one that the person opened. A scenario stays in the tab before it.
    is_popup: bool,
}

struct Transcript<'a> {
    scope: &'a Scope,
    secrets: &'a Secrets,
    /// Each with the element that it was done to.
    lines: Vec<(String, RecordedLine)>,
    tabs: Vec<Tab>,
    /// Those that the person has turned away from.
    left: Vec<String>,
    /// Each secret with its variable.
    variables: Vec<(String, String)>,
}

pub(super) fn transcribe(
    mut inputs: Vec<PersonInput>,
    start: &str,
    scope: &Scope,
    secrets: &Secrets,
) -> Recording {
    // A password may show before its own field does, as when it was first typed into the wrong one.
    for PersonInput { act, subject, .. } in &mut inputs {
        if let (Act::Type { text, is_secret, .. }, Some(subject)) = (act, subject) {
            let control = subject.control();
            *is_secret |= names_secret(&control.name) || control.field.iter().any(|it| names_secret(&it.key));
            if *is_secret {
                secrets.add(text);
            }
        }
    }
    let (lines, tabs, left, variables) = Default::default();
    let mut transcript = Transcript { scope, secrets, lines, tabs, left, variables };
    let url = transcript.template(start, "start page", false);
    inputs.into_iter().for_each(|input| transcript.add(input));
    let lines: Vec<_> = transcript.lines.into_iter().map(|(_, line)| line).collect();
    // A later text may have replaced the one that a variable stood for.
    let is_used = |name: &String| {
        let placeholder = format!("${{{name}}}");
        let has = |line: &RecordedLine| matches!(line, RecordedLine::Step(it) if it.argument().is_some_and(|it| it == placeholder));
        url == placeholder || lines.iter().any(has)
    };
    let variables = transcript.variables.into_iter().map(|(_, name)| name).filter(is_used).collect();
    Recording { url, lines, variables }
}

impl Transcript<'_> {
    fn add(&mut self, PersonInput { act, subject, element, tab, url }: PersonInput) {
        let address = Url::parse(&url).ok();
        let is_in_scope =
            address.as_ref().is_some_and(|it| it.scheme() == "about" || self.scope.may_visit(it));
        match act {
            Act::Close { by_itself } => self.tabs.retain(|it| !(by_itself && it.id == tab)),
            Act::Arrive { entry } if is_in_scope && !url.starts_with("about:") => {
                self.arrive(tab, url, entry)
            }
            Act::Arrive { .. } => {}
            _ if !is_in_scope => {
                let origin = address.as_ref().map_or("another site".into(), origin_of);
                self.unexpressed(format!("what was done on {origin}, outside the scope"));
            }
            act => {
                self.turn_to(&tab, &url, matches!(act, Act::Open { .. }));
                self.act(act, subject, element);
            }
        }
    }

    fn arrive(&mut self, id: String, url: String, entry: i64) {
        if self.tabs.iter().all(|tab| tab.id != id) && !self.left.contains(&id) {
            self.tabs.push(Tab { id: id.clone(), is_popup: true, ..Tab::default() });
        }
        if let Some(tab) = self.tabs.iter_mut().find(|tab| tab.id == id) {
            (tab.url, tab.entry) = (url, entry);
            tab.first_entry.get_or_insert(entry);
        }
    }

    /// Adds the steps that bring a scenario to the tab `id`, which shows `url` or is about to open an address.
    fn turn_to(&mut self, id: &str, url: &str, opens: bool) {
        let known = self.tabs.iter().position(|tab| tab.id == id);
        let later = known.map_or(Vec::new(), |position| self.tabs.split_off(position + 1));
        for tab in later.iter().rev().filter(|tab| tab.is_popup) {
            // Going back from a popup's first page closes it.
            for _ in tab.first_entry.unwrap_or(tab.entry).min(tab.entry)..=tab.entry {
                self.push(String::new(), Interaction::Page(PageVerb::Back));
            }
        }
        self.left.extend(later.iter().map(|tab| tab.id.clone()));
        if known.is_none() {
            self.tabs.push(Tab { id: id.to_owned(), ..Tab::default() });
        }
        if !opens && (known.is_none() || later.iter().any(|tab| !tab.is_popup)) {
            self.open(url);
        }
    }

    fn act(&mut self, act: Act, subject: Option<Subject>, element: String) {
        let role = subject.as_ref().map(|subject| subject.control().role);
        let step = match act {
            Act::Click => Interaction::On((), Verb::Click),
            Act::Hover => Interaction::On((), Verb::Hover),
            Act::Press { key } => match (key.as_str(), role) {
                ("Enter", Some(Role::Button | Role::Link))
                | ("Space", Some(Role::Button | Role::Checkbox | Role::Radio)) => {
                    Interaction::On((), Verb::Click)
                }
                ("Enter", Some(_)) => Interaction::On((), Verb::Enter),
                (key, _) => match Interaction::keys(role.map(drop).filter(|()| key != "Escape"), key) {
                    Ok(keys) => keys,
                    Err(_) => return self.unexpressed(format!("the key {key}")),
                },
            },
            Act::Type { text, is_secret, breaks_line } => {
                if breaks_line {
                    self.undo(&element, Verb::Enter);
                }
                // Typing focuses the field, and replaces all its text.
                while self.undo(&element, Verb::Click) || self.undo(&element, Verb::Type) {}
                let name = subject.as_ref().map_or("", |subject| &subject.control().name);
                let name = if self.may_show(name) { name } else { "" };
                Interaction::Type((), Value::given(self.template(&text, name, is_secret)))
            }
            Act::Select { option } => {
                self.undo(&element, Verb::Select);
                let text = self.template(&option, "option", false);
                Interaction::Select((), OptionRef { text, index: None })
            }
            Act::Traverse { entry, address } => return self.traverse(entry, &address),
            Act::Reload => Interaction::Page(PageVerb::Reload),
            Act::Open { address } => return self.open(&address),
            Act::Unexpressed { what, undoes_click } => {
                self.lines.pop_if(|(_, line)| undoes_click && has_verb(line, Verb::Click));
                return self.unexpressed(what);
            }
            Act::Retype { .. } | Act::Arrive { .. } | Act::Close { .. } => return,
        };
        match subject.filter(|_| step.control().is_some()) {
            Some(subject) => self.push_named(element, &step, subject),
            None => self.push(element, step.map(|()| Locator::default())),
        }
    }

    fn push_named(&mut self, element: String, step: &Interaction<()>, mut subject: Subject) {
        self.scope.mark_forbidden(&mut subject.page);
        let control = self.secrets.masked(&subject.control().to_string());
        if subject.control().is(Flag::Forbidden) {
            return self
                .unexpressed(format!("using {control}, which leads out of scope or is on the `avoid` list"));
        }
        let Some(named) = subject.name(step, |text| self.may_show(text)) else {
            return self.unexpressed(format!("using {control}, which no name tells from the others"));
        };
        let escaped = |it: &Locator| Locator {
            name: it.name.as_deref().map(literal),
            near: it.near.as_deref().map(literal),
            ..it.clone()
        };
        self.push(element, named.map(escaped));
    }

    fn traverse(&mut self, entry: i64, address: &str) {
        let tab = self.tabs.last().filter(|tab| tab.first_entry.is_some_and(|first| first <= entry));
        match tab.map_or(0, |tab| tab.entry - entry) {
            ..=0 => self.open(address),
            count => (0..count).for_each(|_| self.push(String::new(), Interaction::Page(PageVerb::Back))),
        }
    }

    fn open(&mut self, address: &str) {
        let address = self.template(self.scope.relative(address), "address", false);
        self.push(String::new(), Interaction::Open(address));
        self.tabs.last_mut().into_iter().for_each(|tab| tab.first_entry = None);
    }

    fn push(&mut self, element: String, step: Interaction<Locator>) {
        self.lines.push((element, RecordedLine::Step(step)));
    }

    fn unexpressed(&mut self, what: String) {
        let line = RecordedLine::Unexpressed(what);
        if self.lines.last().is_none_or(|(_, last)| *last != line) {
            self.lines.push((String::new(), line));
        }
    }

    /// Drops the last step if it did this to `element`, and says whether it did.
    fn undo(&mut self, element: &str, verb: Verb) -> bool {
        self.lines.pop_if(|(own, line)| own == element && has_verb(line, verb)).is_some()
    }

    fn may_show(&self, text: &str) -> bool {
        self.secrets.masked(text) == text
    }

    /// `text` as a scenario writes it. If it is or holds a secret, that is a variable named after its `purpose`.
    fn template(&mut self, text: &str, purpose: &str, is_secret: bool) -> String {
        if text.is_empty() || (!is_secret && self.may_show(text)) {
            return literal(text);
        }
        let known = self.variables.iter().position(|(secret, _)| secret == text);
        let position = known.unwrap_or_else(|| {
            let plain = secret_variable(purpose);
            let mut name = plain.clone();
            for number in 2.. {
                if self.variables.iter().all(|(_, taken)| *taken != name) {
                    break;
                }
                name = format!("{plain}_{number}");
            }
            self.variables.push((text.to_owned(), name));
            self.variables.len() - 1
        });
        format!("${{{}}}", self.variables[position].1)
    }
}

fn has_verb(line: &RecordedLine, verb: Verb) -> bool {
    matches!(line, RecordedLine::Step(step) if step.verb() == Some(verb))
}
