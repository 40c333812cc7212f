//! Logging in by a short list of steps.

use std::time::Duration;

use tokio::time::Instant;
use url::Url;

use crate::action::{Interaction, OptionRef, Value, Verb, Wait};
use crate::config::{Login, LoginStep, Selection, Typing};
use crate::driver::{Driver, Reaction};
use crate::error::{Error, Result};
use crate::locator::Closeness;
use crate::page::{Control, Flag, Page, Role, route};
use crate::secrets::{Masker, Secrets, names_secret};
use crate::text::{quote, words};

/// How long a step waits for its control or text.
const STEP_LIMIT: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_millis(100);
const MOST_NAMED: usize = 8;

impl Login {
    /// Checks the steps, and reads in their variables.
    pub(crate) fn prepared(&self, masker: &mut Masker) -> Result<Self> {
        let mut login = self.clone();
        if login.steps.is_empty() {
            return Err(Error::InvalidSetting("login has no steps".into()));
        }
        for (number, step) in (1..).zip(&mut login.steps) {
            let set = [
                step.r#type.is_some(),
                step.select.is_some(),
                step.click.is_some(),
                step.enter.is_some(),
                step.see.is_some(),
            ];
            if set.iter().filter(|set| **set).count() != 1 {
                let message = format!(
                    "login step {number} must have exactly one of type, select, click, enter and see"
                );
                return Err(Error::InvalidSetting(message));
            }
            if let Some(typing) = &mut step.r#type {
                typing.text = masker.expand(&typing.text)?;
            }
        }
        Ok(login)
    }

    /// What the steps type, but for passwords and the like.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        let typings = self.steps.iter().filter_map(|step| step.r#type.as_ref());
        typings.filter(|typing| !names_secret(&typing.into)).map(|typing| typing.text.as_str())
    }

    pub(crate) fn address(&self, start: &Url) -> Result<Url> {
        let given = self.url.as_deref().unwrap_or_default();
        start
            .join(given)
            .map_err(|error| Error::InvalidUrl { url: given.to_owned(), cause: error.to_string() })
    }

    /// Whether `page` has the first field that the steps fill.
    pub(crate) fn begins_on(&self, page: &Page) -> bool {
        let first = self.steps.iter().find_map(|step| step.r#type.as_ref());
        first.is_some_and(|typing| find(page, &typing.into, Some(Role::Textbox)).is_ok())
    }

    /// Whether `page` asks for this login, and is not just another form with a like field.
    pub(crate) fn is_asked_on(&self, page: &Page, address: &Url) -> bool {
        let at_address = self.url.is_some() && page.url == address.as_str();
        let mut after_typing = self.steps.iter().skip_while(|step| step.r#type.is_none());
        let button = after_typing.find_map(|step| step.click.as_ref());
        let has_button = || button.is_none_or(|name| find(page, name, None).is_ok());
        (at_address || (page.has_login_form() && has_button())) && self.begins_on(page)
    }

    /// These steps for `page`, if it is the login page `known` in other words, as after a change of language.
    pub(crate) fn reworded(&self, known: &Page, page: &Page) -> Option<Self> {
        let place = |page: &Page| words(&route(&page.url));
        if !page.has_login_form() || place(page) != place(known) {
            return None;
        }
        // The field may still be found by its `name` attribute, so it is the words that are compared.
        let first = self.steps.iter().find_map(|step| step.r#type.as_ref())?;
        let field = find(known, &first.into, Some(Role::Textbox)).ok()?;
        if twin_of(field, known, page)?.name == field.name {
            return None;
        }
        let rename = |name: &mut String, role| {
            if let Some(twin) = find(known, name, role).ok().and_then(|control| twin_of(control, known, page))
            {
                name.clone_from(&twin.name);
            }
        };
        let mut login = self.clone();
        // What they wait for is in other words too.
        login.steps.retain(|step| step.see.is_none());
        for step in &mut login.steps {
            step.r#type.iter_mut().for_each(|typing| rename(&mut typing.into, Some(Role::Textbox)));
            step.select.iter_mut().for_each(|selection| rename(&mut selection.from, Some(Role::Select)));
            step.click.iter_mut().for_each(|name| rename(name, None));
            step.enter.iter_mut().for_each(|name| rename(name, Some(Role::Textbox)));
        }
        Some(login)
    }

    /// Whether the page that the steps led to still asks for the login, after it has had time to answer.
    /// A last step `see` has shown that they worked.
    pub(crate) async fn is_refused(
        &self,
        driver: &mut dyn Driver,
        end: &mut Reaction,
        address: &Url,
    ) -> Result<bool> {
        if self.steps.last().is_some_and(|step| step.see.is_some()) {
            return Ok(false);
        }
        let deadline = Instant::now() + STEP_LIMIT;
        while self.is_asked_on(&end.page, address) {
            if Instant::now() > deadline {
                return Ok(true);
            }
            tokio::time::sleep(RETRY_PAUSE).await;
            // The message may be gone by the end of the wait.
            let said = std::mem::take(&mut end.page.errors);
            end.follow_with(driver.perform(&Interaction::Wait(Wait::Request)).await?);
            if end.page.errors.is_empty() && self.is_asked_on(&end.page, address) {
                end.page.errors = said;
            }
        }
        Ok(end.page.status == Some(401))
    }

    /// Takes the steps, from the login page that `reaction` shows to wherever they lead.
    pub(crate) async fn run(
        &self,
        driver: &mut dyn Driver,
        secrets: &Secrets,
        mut reaction: Reaction,
    ) -> Result<Reaction> {
        let mut functions = std::mem::take(&mut reaction.functions);
        for (number, step) in (1..).zip(&self.steps) {
            let failure = |page: &Page, cause: String| {
                let shown = page.errors.first().map(|error| format!("; the page says {}", quote(error)));
                Error::Login(format!("step {number}: {cause}{}", shown.unwrap_or_default()))
            };
            let deadline = Instant::now() + STEP_LIMIT;
            let input = loop {
                match step.interaction(&reaction.page, secrets) {
                    Ok(input) => break input,
                    Err(cause) if Instant::now() > deadline || reaction.is_dead => {
                        return Err(failure(&reaction.page, cause));
                    }
                    Err(_) => {
                        tokio::time::sleep(RETRY_PAUSE).await;
                        reaction = driver.perform(&Interaction::Wait(Wait::Request)).await?;
                    }
                }
            };
            let Some(input) = input else { continue };
            reaction = driver.perform(&input).await?;
            functions.append(&mut reaction.functions);
            if let Some(obstacle) = reaction.obstacle.take() {
                return Err(failure(&reaction.page, obstacle));
            }
        }
        Ok(Reaction { functions, ..reaction })
    }
}

impl LoginStep {
    /// The input that the step needs, if it needs any, or why the page is not ready for it.
    fn interaction<'a>(
        &self,
        page: &'a Page,
        secrets: &Secrets,
    ) -> Result<Option<Interaction<&'a Control>>, String> {
        if let Some(Typing { into, text }) = &self.r#type {
            let field = find(page, into, Some(Role::Textbox))?;
            if field.is_password() {
                secrets.add(text);
            }
            return Ok(Some(Interaction::Type(field, Value::given(text))));
        }
        if let Some(Selection { from, option }) = &self.select {
            let select = find(page, from, Some(Role::Select))?;
            let index = select.options.iter().position(|choice| words(&choice.text) == words(option));
            let index = Some(index.ok_or(format!("{select} has no option {}", quote(option)))?);
            return Ok(Some(Interaction::Select(select, OptionRef { text: option.clone(), index })));
        }
        if let Some(name) = &self.click {
            return Ok(Some(Interaction::On(find(page, name, None)?, Verb::Click)));
        }
        if let Some(name) = &self.enter {
            return Ok(Some(Interaction::On(find(page, name, Some(Role::Textbox))?, Verb::Enter)));
        }
        let text = self.see.as_deref().unwrap_or_default();
        let fold = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
        let shown = fold(&page.text).contains(&fold(text));
        if shown { Ok(None) } else { Err(format!("the page does not show {}", quote(text))) }
    }
}

/// The control of `page` that stands where `control` stood on `known`.
fn twin_of<'a>(control: &Control, known: &Page, page: &'a Page) -> Option<&'a Control> {
    let kind = |control: &Control| control.field.as_ref().map(|field| field.kind.clone());
    let is_alike = |other: &&Control| {
        other.role == control.role && other.path == control.path && kind(other) == kind(control)
    };
    let place = known.controls.iter().filter(is_alike).position(|other| std::ptr::eq(other, control))?;
    page.controls.iter().filter(is_alike).nth(place)
}

/// The control that a person would mean by `name`: a whole name before part of one, and a form's
/// button before a link that reads the same.
fn find<'a>(page: &'a Page, name: &str, role: Option<Role>) -> Result<&'a Control, String> {
    let fits = |control: &&Control| {
        control.usable() && role.map_or(control.role != Role::Textbox, |role| control.role == role)
    };
    let rank = |control: &Control| {
        Some((
            control.closeness(name)?.min(Closeness::Whole),
            control.is(Flag::Submit),
            control.role == Role::Button,
            control.name == name,
        ))
    };
    let ranked: Vec<_> =
        page.controls.iter().filter(fits).filter_map(|control| Some((rank(control)?, control))).collect();
    let best = ranked.iter().map(|(rank, _)| *rank).max();
    let equals: Vec<&Control> =
        ranked.iter().filter(|(rank, _)| Some(*rank) == best).map(|(_, control)| *control).collect();
    let list = |controls: Vec<&Control>| {
        controls.iter().take(MOST_NAMED).map(ToString::to_string).collect::<Vec<_>>().join(", ")
    };
    match equals[..] {
        [only] => Ok(only),
        [] if !page.controls.iter().any(|control| fits(&control)) => {
            Err(format!("the page has nothing like {}", quote(name)))
        }
        [] => Err(format!(
            "nothing is named {}; the page has {}",
            quote(name),
            list(page.controls.iter().filter(fits).collect())
        )),
        // Two links to one place are one choice.
        [first, ..] if first.role == Role::Link && equals.iter().all(|other| other.href == first.href) => {
            Ok(first)
        }
        _ => Err(format!("{} could mean any of {}", quote(name), list(equals))),
    }
}
