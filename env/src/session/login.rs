//! Logging in by a short list of steps.

use std::time::Duration;

use itertools::Itertools;
use tokio::time::Instant;
use url::Url;

use crate::action::{Interaction, Verb, Wait};
use crate::address::join_url;
use crate::config::Login;
use crate::driver::{Driver, Reaction};
use crate::error::{Error, Result};
use crate::locator::{Locator, find_in_login};
use crate::page::{Control, Page, route};
use crate::secrets::{Masker, Secrets, names_secret, totp};
use crate::steps::Instruction;
use crate::text::{quote, words};

/// How long a step waits for its control or text.
const STEP_LIMIT: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_millis(100);

/// The login of the settings, with its variables filled in and its address in full.
pub(super) struct ReadyLogin {
    pub address: Url,
    /// False if the start page stands in for a login page.
    has_own_page: bool,
    steps: Vec<Instruction>,
    /// The login page, as it was when the steps were first taken on it.
    pub first_page: Option<Page>,
}

impl ReadyLogin {
    pub fn new(login: &Login, start: &Url, masker: &mut Masker) -> Result<Self> {
        let mut login = login.clone();
        if login.steps.is_empty() {
            return Err(Error::InvalidSetting("login has no steps".into()));
        }
        for text in login.typed_texts_mut() {
            *text = masker.expand(text)?;
        }
        for secret in login.steps.iter().filter_map(|step| step.totp_secret()) {
            masker.add(secret);
            totp::code_of(secret)
                .map_err(|cause| Error::InvalidSetting(format!("a step of the login is wrong: {cause}")))?;
        }
        let address = join_url(start, login.url.as_deref().unwrap_or_default())?;
        let steps = login.steps.into_iter().map(|step| step.0).collect();
        Ok(Self { address, has_own_page: login.url.is_some(), steps, first_page: None })
    }

    /// What the steps type, but for passwords and the like.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.interactions().filter_map(|step| match step {
            Interaction::Type(field, value) if !names_secret(field.name()) && !value.is_totp() => {
                Some(value.text.as_str())
            }
            _ => None,
        })
    }

    /// When the time-based code that it would type now gives way to the next, if it types one.
    pub fn next_code_due(&self) -> Option<Instant> {
        self.interactions().find_map(|step| match step {
            Interaction::Type(_, value) if value.is_totp() => {
                Some(Instant::now() + totp::code_of(&value.text).ok()?.1)
            }
            _ => None,
        })
    }

    fn interactions(&self) -> impl Iterator<Item = &Interaction<Locator>> {
        self.steps
            .iter()
            .filter_map(|step| if let Instruction::Interact(it) = step { Some(it) } else { None })
    }

    /// Its interactions from the first that types.
    fn form_steps(&self) -> impl Iterator<Item = &Interaction<Locator>> {
        self.interactions().skip_while(|step| !matches!(step, Interaction::Type(..)))
    }

    /// Whether `page` has the first field that the steps fill.
    pub fn begins_on(&self, page: &Page) -> bool {
        self.form_steps().next().is_some_and(|first| find_in_login(page, first).is_ok())
    }

    /// Whether `page` asks for this login, and is not just another form with a like field.
    pub fn is_asked_on(&self, page: &Page) -> bool {
        let at_address = self.has_own_page && page.url == self.address.as_str();
        let button = self.form_steps().find(|step| step.verb() == Some(Verb::Click));
        let has_button = || button.is_none_or(|click| find_in_login(page, click).is_ok());
        (at_address || (page.has_login_form() && has_button())) && self.begins_on(page)
    }

    /// These steps for `page`, if it is the first login page in other words, as after a change of language.
    pub fn reworded(&self, page: &Page) -> Option<Self> {
        let known = self.first_page.as_ref()?;
        let place = |page: &Page| words(&route(&page.url));
        if !page.has_login_form() || place(page) != place(known) {
            return None;
        }
        // The field may still be found by its `name` attribute, so it is the words that are compared.
        let field = find_in_login(known, self.form_steps().next()?).ok()?;
        if twin_of(field, known, page)?.name == field.name {
            return None;
        }
        let rename = |step: &Interaction<Locator>| {
            let twin = find_in_login(known, step).ok().and_then(|control| twin_of(control, known, page));
            Instruction::Interact(
                step.map(|old| twin.map_or_else(|| old.clone(), |twin| Locator::named(&twin.name))),
            )
        };
        // The `see` steps are left out, since their texts are in other words too.
        let steps = self.interactions().map(rename).collect();
        Some(Self { address: self.address.clone(), steps, first_page: None, ..*self })
    }

    /// Whether the page that the steps led to still asks for the login, after it has had time to answer.
    /// A last step `see` has shown that they worked.
    pub async fn is_refused(&self, driver: &mut dyn Driver, end: &mut Reaction) -> Result<bool> {
        if self.steps.last().is_some_and(|step| matches!(step, Instruction::See(_))) {
            return Ok(false);
        }
        let deadline = Instant::now() + STEP_LIMIT;
        while self.is_asked_on(&end.page) {
            if Instant::now() > deadline {
                return Ok(true);
            }
            tokio::time::sleep(RETRY_PAUSE).await;
            // The message may be gone by the end of the wait.
            let said = std::mem::take(&mut end.page.errors);
            end.follow_with(driver.perform(&Interaction::Wait(Wait::Request)).await?);
            if end.page.errors.is_empty() && self.is_asked_on(&end.page) {
                end.page.errors = said;
            }
        }
        Ok(end.page.status == Some(401))
    }

    /// Takes the steps, from the login page that `reaction` shows to wherever they lead.
    pub async fn run(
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
                match resolve(step, &reaction.page, secrets) {
                    Ok(input) => break input,
                    Err(cause) if Instant::now() > deadline || reaction.is_dead => {
                        return Err(failure(&reaction.page, cause));
                    }
                    Err(cause) => {
                        tracing::debug!("login step {number} waits: {}", secrets.masked(&cause));
                        tokio::time::sleep(RETRY_PAUSE).await;
                        reaction = driver.perform(&Interaction::Wait(Wait::Request)).await?;
                    }
                }
            };
            let Some(input) = input else { continue };
            let control = input.control().map(|control| secrets.masked(&control.to_string()));
            tracing::debug!("login step {number}: {} {}", input.verb_name(), control.unwrap_or_default());
            reaction = driver.perform(&input).await?;
            functions.append(&mut reaction.functions);
            if let Some(obstacle) = reaction.obstacle.take() {
                return Err(failure(&reaction.page, obstacle));
            }
        }
        Ok(Reaction { functions, ..reaction })
    }
}

/// The input that `step` needs, if it needs any, or why the page is not ready for it.
fn resolve<'a>(
    step: &Instruction,
    page: &'a Page,
    secrets: &Secrets,
) -> Result<Option<Interaction<&'a Control>>, String> {
    let fold = |text: &str| text.split_whitespace().join(" ").to_lowercase();
    let mut input = match step {
        Instruction::Interact(interaction) => interaction.try_map(|_| find_in_login(page, interaction))?,
        Instruction::See(text) if !fold(&page.text).contains(&fold(text)) => {
            return Err(format!("the page does not show {}", quote(text)));
        }
        _ => return Ok(None),
    };
    match &mut input {
        Interaction::Type(_, value) if value.is_totp() => {
            value.text = totp::code_of(&value.text)?.0;
            secrets.lock().add_one_time(&value.text);
        }
        Interaction::Type(field, value) if field.is_password() => secrets.add(&value.text),
        Interaction::Select(select, option) => {
            let index = select.options.iter().position(|choice| words(&choice.text) == words(&option.text));
            option.index = Some(index.ok_or(format!("{select} has no option {}", quote(&option.text)))?);
        }
        _ => {}
    }
    Ok(Some(input))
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
