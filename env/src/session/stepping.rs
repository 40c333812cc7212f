//! Takes one interaction: checks that it is allowed, gives it to the driver, and records what became of it.

use std::time::SystemTime;

use super::Session;
use super::journal::Entry;
use crate::action::{Condition, Interaction, Outcome, PageVerb, Record, Target, Value, Verb, Wait};
use crate::address::path_of;
use crate::driver::{BLANK_PATH, Reaction};
use crate::error::{Error, Result};
use crate::locator::{Candidates, Closeness, Locator, Miss, Subject, find_recorded};
use crate::page::{Control, Flag, Page, Role, Signal};
use crate::secrets::{MASK, names_secret};
use crate::text::quote;
use crate::values::Wording;

impl Session {
    /// Does `interaction` to the present [`page`](Self::page), and waits until that has finished reacting.
    ///
    /// One that scope or the page does not allow is no error: its outcome is [`Outcome::Blocked`].
    pub async fn perform(&mut self, interaction: &Interaction<usize>) -> Result<(Record, Reaction)> {
        self.values()?;
        let before = self.page.clone();
        let missing = |index| Error::InvalidSetting(format!("the page has no control number {index}"));
        let on_controls =
            interaction.try_map(|index| before.controls.get(*index).ok_or_else(|| missing(*index)))?;
        let mut record = Record::new(&before, &self.without_secrets(self.by_mail(interaction), &before));
        let mut on_controls = match self.permit(on_controls, &before) {
            Ok(permitted) => permitted,
            Err(obstacle) => return Ok(refused(record, obstacle)),
        };

        let mut entry = Entry::new(&self.by_mail(&on_controls), self.driver.clock(), &self.scope);
        if let Some(obstacle) = self.fill_in_secret(&mut on_controls).await? {
            return Ok(refused(record, obstacle));
        }
        let values = self.values.take().ok_or(Error::NeedsReset)?;
        let mut reacted = self.act(&on_controls, &mut entry).await;
        if reacted.as_ref().is_ok_and(has_left_history) {
            reacted = Box::pin(self.retake_with_history(&mut entry, &values)).await;
        }
        let mut reaction = reacted.map_err(|error| self.secrets.lock().mask_error(error))?;
        self.journal.steps.push(entry);
        if !reaction.is_dead {
            self.arrive(&mut reaction, &values);
            self.values = Some(values);
        }
        let clicked = on_controls.control().filter(|_| on_controls.verb() == Some(Verb::Click));
        reaction.signals.iter_mut().for_each(|signal| signal.note_click(clicked.copied()));
        record.outcome = outcome_of(&before, &self.page, &reaction);
        record.obstacle = reaction.obstacle.take();
        Ok((record, reaction))
    }

    /// Does a recorded interaction again, on the control that its target has become. If there is no such
    /// control, or two fit equally well, the outcome is [`Outcome::Blocked`].
    pub async fn replay(&mut self, record: &Record) -> Result<(Record, Reaction)> {
        let (mut taken, reaction) = self.perform_recorded(record).await?;
        // Without its target, the record does not count as a try of that control.
        if let Some(verb) = record.interaction.verb().filter(|_| reaction.was_refused) {
            taken.interaction = Interaction::Masked(verb);
            taken.description.clone_from(&record.description);
        }
        Ok((taken, reaction))
    }

    /// The index on the present [`page`](Self::page) of the control that `interaction` names, and how well its
    /// name matches. The control may be disabled, covered or out of scope.
    pub async fn locate(
        &mut self,
        interaction: &Interaction<Locator>,
    ) -> Result<Result<(usize, Closeness), Miss>> {
        let page = self.page.clone();
        let selected = match interaction.control().and_then(|locator| locator.css.as_ref()) {
            Some(selector) => Some(self.dom().matching(&Vec::from_iter(&page.controls), selector).await?),
            None => None,
        };
        let mut candidates =
            match Candidates::new(&page, self.unmasked_page(), interaction, selected.as_deref()) {
                Ok(candidates) => candidates,
                Err(miss) => return Ok(Err(miss)),
            };
        let Some(near) = &candidates.near else { return Ok(candidates.choose()) };
        let distances = self.dom().distances(&candidates.controls(), near).await?;
        Ok(candidates.keep_nearest(&distances).and_then(|()| candidates.choose()))
    }

    /// `interaction` with the plainest locator that finds its control and holds no secret. Where the control's name
    /// is not enough, the texts `nears` are tried before a number.
    pub async fn name(
        &mut self,
        interaction: &Interaction<usize>,
        nears: &[&str],
    ) -> Result<Option<Interaction<Locator>>> {
        let page = self.page.clone();
        let Some(&index) = interaction.control() else { return Ok(None) };
        let own = &page.controls[index];
        let namesakes = page.controls.iter().filter(|it| it.name.eq_ignore_ascii_case(&own.name));
        let (namesakes, mut subject) = (Vec::from_iter(namesakes), Subject::of((*page).clone(), index));
        for near in nears.iter().filter(|_| namesakes.len() > 1) {
            subject.add_near(near, &namesakes, self.dom().distances(&namesakes, near).await?);
        }
        Ok(subject.name(&interaction.map(|_| ()), |text| !text.contains(MASK)))
    }

    /// What belongs in [`Signal::typed`], for a signal that another oracle has made of this session's pages.
    pub fn typed_in(&self, signal: &Signal) -> Vec<String> {
        self.oracles.typed_in(signal)
    }

    /// A value for field number `index` of the present page that can be recognised when the app shows it.
    pub fn recognisable_value(&mut self, index: usize, wording: Wording) -> Result<Value> {
        let page = self.page.clone();
        Ok(self.values()?.recognisable(&page, &page.controls[index], wording))
    }

    async fn perform_recorded(&mut self, record: &Record) -> Result<(Record, Reaction)> {
        let page = self.page.clone();
        let values = self.values.as_mut().ok_or(Error::NeedsReset)?;
        let find = |target: &Target| {
            let mut target = target.clone();
            let texts = [&mut target.name, &mut target.context].into_iter().chain(&mut target.neighbours);
            texts.for_each(|text| *text = values.retagged(text));
            find_recorded(&target, &page)
        };
        let mut interaction = match record.interaction.try_map(find) {
            Ok(Interaction::Open(address)) => Interaction::Open(values.retagged(&address)),
            Ok(located) => located,
            Err(obstacle) => return Ok(refused(record.clone(), obstacle)),
        };
        if let Interaction::Type(index, value) = &mut interaction
            && let field = &page.controls[*index]
            && field.usable()
        {
            match value.text.as_str() {
                _ if value.is_mailed_code() => {}
                _ if value.is_totp() => {
                    return Ok(refused(record.clone(), "no record holds the secret of its code".into()));
                }
                MASK if value.is_of_scenario() => match self.config.scenario_texts.get(&value.recipe) {
                    Some(text) => value.text.clone_from(text),
                    // A made-up value could pass a bug off as fixed.
                    None => {
                        return Ok(refused(
                            record.clone(),
                            "its secret is in a scenario that is not given".into(),
                        ));
                    }
                },
                MASK => *value = values.plausible(&page, field),
                recorded => value.text = values.remake(&value.recipe, recorded, &page, field),
            }
        }
        self.perform(&interaction).await
    }

    /// Gives the driver `interaction`, and notes in `entry` what came of it.
    pub(super) async fn act(
        &mut self,
        interaction: &Interaction<&Control>,
        entry: &mut Entry,
    ) -> Result<Reaction> {
        if !self.driver.is_live() {
            return self.driver.perform(interaction).await;
        }
        let _guard = self.hold_app().await?;
        self.oracles.expect(interaction);
        self.logins.has_acted = true;
        let reaction = match interaction {
            Interaction::SetUp(Condition::Role(role)) => Box::pin(self.switch_to(role)).await?,
            Interaction::SetUp(repeat @ (Condition::RepeatedWrite | Condition::RepeatedRead(_))) => {
                Box::pin(self.repeat(repeat)).await?
            }
            Interaction::SetUp(Condition::Delay) => {
                Box::pin(tokio::time::sleep(crate::action::DELAY)).await;
                self.driver.perform(&Interaction::Page(PageVerb::Wait)).await?
            }
            _ => self.driver.perform(interaction).await?,
        };
        let mut reaction = self.keep_login(reaction).await?;
        entry.pointer = self.driver.pointer();
        entry.note(&reaction, &self.scope);
        if entry.wrote {
            self.last_write = Some(SystemTime::now());
        }
        if !has_left_history(&reaction) {
            self.examine(&mut reaction).await?;
        }
        Ok(reaction)
    }

    /// `interaction` as it may be shown and stored.
    fn without_secrets(&self, mut interaction: Interaction<usize>, page: &Page) -> Interaction<usize> {
        match &mut interaction {
            Interaction::Type(_, value) if value.is_totp() => {
                self.secrets.add(&std::mem::replace(&mut value.text, MASK.into()))
            }
            Interaction::Type(index, value) if value.is_of_scenario() => {
                let is_password = page.controls[*index].is_password();
                if is_password {
                    self.secrets.add(&value.text);
                }
                match is_password || self.secrets.masked(&value.text) != value.text {
                    true => MASK.clone_into(&mut value.text),
                    false => value.recipe.clear(),
                }
            }
            Interaction::Type(index, Value { text, recipe }) => {
                let is_password = page.controls[*index].is_password();
                if recipe.is_empty() {
                    if is_password {
                        self.secrets.add(text);
                    }
                    *text = self.secrets.masked(text);
                }
                // A replay takes such a value from the user's data again.
                let key = recipe.strip_prefix("data:");
                if (is_password && (key.is_some() || recipe == "repeat")) || key.is_some_and(names_secret) {
                    *text = MASK.to_owned();
                }
            }
            Interaction::Open(address) => *address = self.secrets.masked(address),
            _ => {}
        }
        interaction
    }

    /// `interaction` as the driver needs it, or why it cannot be done.
    fn permit<'a>(
        &self,
        mut interaction: Interaction<&'a Control>,
        page: &'a Page,
    ) -> Result<Interaction<&'a Control>, String> {
        if let Some(origin) = self.scope.unexplored_origin(page).filter(|_| interaction.is_gesture()) {
            return Err(format!("{origin} is no test copy"));
        }
        let presses = |key: &str| match &interaction {
            Interaction::Keys(_, keys) => keys.iter().any(|chord| chord.key == key),
            other => key == "Enter" && other.verb() == Some(Verb::Enter),
        };
        let focused = || page.controls.iter().find(|control| control.is(Flag::Focused));
        let activates = presses("Enter") || presses(" ");
        if let Some(control) = interaction.control().copied().or_else(|| focused().filter(|_| activates)) {
            if !control.usable() {
                return Err(format!("{control} is disabled, covered or out of scope"));
            }
            // An earlier key of several, such as Tab, may have moved the focus to the form's button.
            let has_several = matches!(&interaction, Interaction::Keys(_, keys) if keys.len() > 1);
            let submits = (presses("Enter") && !matches!(control.role, Role::Button | Role::Link))
                || (has_several && activates);
            if submits && page.forbids_enter_in(control) {
                return Err(format!("the form of {control} is out of scope"));
            }
        }
        match &mut interaction {
            Interaction::On(_, verb) | Interaction::Masked(verb) if verb.takes_argument() => {
                return Err(format!("{} lacks its argument", quote(verb.name())));
            }
            Interaction::On(_, Verb::Hover | Verb::RightClick) if self.config.device.is_some() => {
                return Err("a touch screen has no pointer to hover or right-click with".into());
            }
            Interaction::On(_, verb) if Verb::TOUCHES.contains(verb) && self.config.device.is_none() => {
                return Err("it needs a touch screen; set `device`".into());
            }
            Interaction::Page(PageVerb::Shortcut) => return Err("\"shortcut\" lacks its keys".into()),
            Interaction::Masked(verb) => return Err(format!("{} lacks its control", quote(verb.name()))),
            Interaction::Select(list, option) => {
                let alike =
                    || list.choices().filter(|(_, text)| *text == option.text).map(|(index, _)| index);
                let found = alike().find(|index| option.index == Some(*index)).or(alike().next());
                option.index =
                    Some(found.ok_or_else(|| format!("{list} has no option {}", quote(&option.text)))?);
            }
            Interaction::Open(address) => {
                let start = self.scope.start();
                let is_web = |url: &url::Url| {
                    start.scheme() == "file" || url.scheme().starts_with("http") || self.scope.owns(url)
                };
                *address = start.join(address).ok().filter(is_web).ok_or("it is no web address")?.into();
                if address.contains(MASK) {
                    return Err("its address holds a secret".into());
                }
            }
            Interaction::SetUp(Condition::Role(Some(name)))
                if !self.config.roles.contains_key(name.as_str()) =>
            {
                return Err(format!("the settings have no role {}", quote(name)));
            }
            Interaction::Page(PageVerb::Wait) if page.loading => return Ok(Interaction::Wait(Wait::Request)),
            _ => {}
        }
        Ok(interaction)
    }
}

/// Whether the tab has gone back past the page that a snapshot was restored on.
fn has_left_history(reaction: &Reaction) -> bool {
    reaction.navigated && path_of(&reaction.page.url) == BLANK_PATH
}

fn refused(record: Record, obstacle: String) -> (Record, Reaction) {
    (Record { outcome: Outcome::Blocked, obstacle: Some(obstacle), ..record }, Reaction::of_refusal())
}

fn outcome_of(before: &Page, after: &Page, reaction: &Reaction) -> Outcome {
    if !reaction.signals.is_empty() {
        Outcome::Error
    } else if reaction.obstacle.is_some() {
        Outcome::Blocked
    } else if reaction.navigated || before.url != after.url {
        Outcome::Navigated
    } else if reaction.had_effect || differs(before, after, reaction.reacted) {
        Outcome::Changed
    } else {
        Outcome::NoEffect
    }
}

/// Only a page that is read with its content can tell.
fn looks_differ(before: &Page, after: &Page) -> bool {
    let (before, after) = (before.content.iter(), after.content.iter());
    !before.map(|node| (&node.picture, node.looks)).eq(after.map(|node| (&node.picture, node.looks)))
}

/// Text that changes by itself, as a clock does, is no effect of the action. Nor is a move of the focus.
fn differs(before: &Page, after: &Page, reacted: bool) -> bool {
    let state = |control: &Control| {
        let mut flags = control.flags;
        flags.set(Flag::Focused, false);
        (control.role, flags)
    };
    let same =
        |(a, b): (&Control, &Control)| state(a) == state(b) && a.value == b.value && a.rect[1] == b.rect[1];
    before.controls.len() != after.controls.len()
        || !before.controls.iter().zip(&after.controls).all(same)
        || before.scroll.top != after.scroll.top
        || after.notices.iter().any(|notice| !before.notices.contains(notice))
        || (reacted && (before.text != after.text || looks_differ(before, after)))
}
