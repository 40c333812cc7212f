//! The steps that the plans are made of: going to a form, filling it, finding a record again.

use std::sync::Arc;

use domgym_check::error::Error;
use domgym_env::text::fold_variable_parts;
use domgym_env::{
    Condition, Control, Flag, Interaction, OptionRef, Page, PageVerb, Record, Role, Session, Target, Value,
    Verb, Wording, local_part,
};
use itertools::Itertools;

use super::history::History;
use super::lead::Lead;
use super::moment::Moment;
use super::words;

/// Of the fields that a form does not require.
const MOST_OPTIONAL_FIELDS: usize = 8;

/// Why an experiment ends before its last step.
#[derive(Debug)]
pub enum Stop {
    /// The app does not go along with the plan, for this reason.
    Stuck(String),
    /// The episode or the run is over.
    Over,
    Failed(Error),
}

pub type Done<T = ()> = Result<T, Stop>;

/// One episode, in which an experiment takes its steps.
pub trait Bench {
    /// Takes a step. If it cannot be taken, the experiment is stuck.
    async fn take(&mut self, step: Arc<Record>) -> Done;
    fn history(&self) -> &History;
    fn session(&mut self) -> &mut Session;
}

pub struct Lab<B> {
    pub bench: B,
}

pub fn stuck<T>(why: &str) -> Done<T> {
    Err(Stop::Stuck(why.to_owned()))
}

/// Whether a part of a plan could be carried out. The rest may go on without it.
pub fn attempt<T>(done: Done<T>) -> Done<Option<T>> {
    match done {
        Err(Stop::Stuck(why)) => {
            tracing::debug!("the experiment goes on, though {why}");
            Ok(None)
        }
        done => done.map(Some),
    }
}

impl<B: Bench> Lab<B> {
    pub fn history(&self) -> &History {
        self.bench.history()
    }

    pub fn now(&self) -> Arc<Moment> {
        self.history().moments[self.history().moments.len() - 1].clone()
    }

    /// Controls are indices on the present page.
    pub async fn act(&mut self, interaction: Interaction<usize>) -> Done {
        self.bench.take(Arc::new(Record::new(&self.now().page, &interaction))).await
    }

    pub async fn click(&mut self, control: usize) -> Done {
        self.act(Interaction::On(control, Verb::Click)).await
    }

    pub async fn set_up(&mut self, condition: Condition) -> Done {
        self.act(Interaction::SetUp(condition)).await
    }

    pub async fn wait(&mut self) -> Done {
        self.bench.take(Arc::new(Record::wait())).await
    }

    pub async fn open(&mut self, address: &str) -> Done {
        self.act(Interaction::Open(address.to_owned())).await
    }

    /// Loads the present page anew. The answer to a form has no address, so the form's page stands in for it.
    pub async fn reload(&mut self) -> Done {
        let since_load = self.history().moments.iter().rev().skip_while(|moment| !moment.activity.loaded);
        match since_load.into_iter().next_tuple() {
            Some((answer, form)) if answer.answers_form() => {
                let address = form.address().to_owned();
                self.open(&address).await
            }
            _ => self.bench.take(Arc::new(Record::reload())).await,
        }
    }

    /// Goes to where the step of `lead` can be taken, and keeps only the way that led there.
    pub async fn arrive(&mut self, lead: &mut Lead) -> Done {
        for way in lead.ways.clone() {
            let is_fresh = self.now().is_reload()
                || self.history().moments.iter().skip(1).all(|it| it.condition().is_some());
            let is_open =
                |step: &Record| step.interaction.argument().is_some_and(|it| it == self.now().address());
            let skipped = usize::from(is_fresh && is_open(&way[0]));
            // A step may have become needless, as one that closed a banner has.
            let mut missed = 0;
            for step in &way[skipped..] {
                if missed <= 1 && attempt(self.bench.take(step.clone()).await)?.is_none() {
                    missed += 1;
                }
            }
            if missed <= 1 && (self.control_of(lead).is_ok() || (lead.step.is_none() && missed == 0)) {
                lead.ways = vec![way];
                return Ok(());
            }
        }
        stuck("no way leads back to its page")
    }

    /// The control of the step of `lead`. It may be disabled until its form is filled.
    pub fn control_of(&self, lead: &Lead) -> Done<usize> {
        let (page, Some(target)) = (&self.now().page, lead.step.as_ref().and_then(|step| step.target()))
        else {
            return stuck("its step has no control");
        };
        let is_alike = |control: &Control| {
            (control.role, &control.path) == (target.role, &target.path)
                && fold_variable_parts(&control.name) == fold_variable_parts(&target.name)
                && !control.is(Flag::Covered)
        };
        let distance = |Target { rect, .. }: &Target, control: &Control| {
            (control.rect[1] + page.scroll.top - rect[1]).abs() as u32
        };
        let alike = page.controls.iter().positions(is_alike);
        let nearest = alike.min_by_key(|index| {
            (page.controls[*index].id != target.id, distance(target, &page.controls[*index]))
        });
        nearest.map_or_else(|| stuck("its control is not on the page"), Ok)
    }

    /// Gives a value to each field of the form that has the control `button`.
    pub async fn fill(&mut self, button: usize, wording: Wording) -> Done {
        let page = self.now().page.clone();
        let button = &page.controls[button];
        // Outside any form, a page's search box is not to be taken for one of the fields.
        let is_near = |field: &Control| {
            button.form.is_some()
                || field.id == button.id
                || button.role != Role::Textbox && !field.is(Flag::Navigation)
        };
        let fields =
            page.form_of(button).filter(|it| it.overlay == button.overlay && it.usable() && is_near(it));
        let fields = fields
            .filter(|it| matches!(it.role, Role::Textbox | Role::Select | Role::Checkbox | Role::Radio));
        let (mut optional, mut has_radio) = (0, false);
        for field in fields {
            let now = self.now();
            let Some(index) = now.page.controls.iter().position(|it| it.id == field.id && it.usable()) else {
                continue;
            };
            let is_in_record = now.content().row_of_control(index).is_some_and(|row| {
                button.form.is_none() && now.content().peers(row).count() > 1 && field.role != Role::Textbox
            });
            if is_in_record || (optional >= MOST_OPTIONAL_FIELDS && !field.is(Flag::Required)) {
                continue;
            }
            let entry = match field.role {
                Role::Textbox => self.entry_for(index, button, wording)?,
                Role::Select => other_option(field).map(|option| Interaction::Select(index, option)),
                Role::Checkbox | Role::Radio if words::takes_away(&field.name) => None,
                Role::Radio if std::mem::replace(&mut has_radio, true) => None,
                Role::Radio
                    if page.form_of(button).any(|it| it.role == Role::Radio && it.is(Flag::Checked)) =>
                {
                    None
                }
                _ => (!field.is(Flag::Checked)).then_some(Interaction::On(index, Verb::Click)),
            };
            if let Some(entry) = entry {
                optional += usize::from(!field.is(Flag::Required));
                attempt(self.act(entry).await)?;
                attempt(self.uncover(button).await)?;
            }
        }
        Ok(())
    }

    /// Closes a picker that a field has opened over `button`.
    async fn uncover(&mut self, button: &Control) -> Done {
        let is_covered =
            |page: &Page| page.controls.iter().any(|it| it.id == button.id && it.is(Flag::Covered));
        if is_covered(&self.now().page) {
            self.act(Interaction::Page(PageVerb::Escape)).await?;
        }
        let page = self.now().page.clone();
        let closes = |it: &Control| {
            it.usable() && it.overlay.is_some() && it.overlay != button.overlay && words::closes(&it.name)
        };
        match page.controls.iter().position(closes).filter(|_| is_covered(&page)) {
            Some(close) => self.click(close).await,
            None => Ok(()),
        }
    }

    /// Types a new value into a field.
    pub async fn retype(&mut self, field: usize, wording: Wording) -> Done {
        let value = self.value_for(field, wording)?;
        self.act(Interaction::Type(field, value)).await
    }

    pub fn value_for(&mut self, field: usize, wording: Wording) -> Done<Value> {
        self.bench.session().recognisable_value(field, wording).map_err(|error| Stop::Failed(error.into()))
    }

    fn entry_for(
        &mut self,
        index: usize,
        button: &Control,
        wording: Wording,
    ) -> Done<Option<Interaction<usize>>> {
        let page = self.now().page.clone();
        let field = &page.controls[index];
        let value = self.value_for(index, wording)?;
        let is_readonly = field.field.as_ref().is_some_and(|field| field.kind == "readonly");
        let is_stray = value.is_search()
            && field.id != button.id
            && page.form_of(button).filter(|it| it.role == Role::Textbox).count() > 1;
        // What the app has put there is more likely to be accepted than a value that cannot be followed anyway.
        let is_needless = !value.is_recognisable() && !field.value.is_empty();
        // Such a field takes only what it offers, and its list may cover the form.
        let is_stray = is_stray
            || (field.field.as_ref().is_some_and(|it| it.suggests)
                && !field.is(Flag::Required)
                && field.id != button.id);
        Ok((!is_readonly && !is_stray && !is_needless).then_some(Interaction::Type(index, value)))
    }

    /// Takes the step of `lead`.
    pub async fn send(&mut self, lead: &Lead) -> Done {
        let index = self.control_of(lead)?;
        let Some(step) = &lead.step else { return stuck("it has no step") };
        self.act(step.interaction.map(|_| index)).await
    }

    /// Opens the pages that may list the record with `tags`, until one does. Gives its address.
    pub async fn find_list(&mut self, tags: &[String], known: Option<&str>) -> Done<Option<String>> {
        let lists = |moment: &Moment| {
            moment.content().row_with(tags).is_some_and(|row| {
                !moment.content().rows[row].controls.is_empty() || moment.content().peers(row).count() > 0
            }) && !moment.is_about(tags)
        };
        let seen = self
            .history()
            .moments
            .iter()
            .rev()
            .filter(|moment| moment.record.is_some() || self.history().moments.len() > 1);
        let seen = seen.filter(|moment| !moment.answers_form() && moment.content().main_list().is_some());
        let parent =
            self.now().address().trim_end_matches('/').rsplit_once('/').map(|(parent, _)| parent.to_owned());
        let page = self.now().page.clone();
        let linked = page.controls.iter().filter_map(|it| it.href.as_deref().map(local_part));
        let parent = linked.into_iter().find(|link| Some(link.trim_end_matches('/')) == parent.as_deref());
        let candidates = known.into_iter().chain(parent).chain(seen.map(|moment| moment.address()));
        let here = self.now().address().to_owned();
        let candidates =
            candidates.filter(|it| *it != here).unique().take(2).map(str::to_owned).collect_vec();
        for address in [None].into_iter().chain(candidates.iter().map(Some)) {
            if let Some(address) = address {
                self.open(address).await?;
            }
            let first = self.now().address().to_owned();
            for number in 1..=MOST_PAGES {
                let now = self.now();
                if lists(&now) {
                    return Ok(Some(first));
                }
                let Some(next) =
                    now.content().next_control(&now.page, number).filter(|_| number < MOST_PAGES)
                else {
                    break;
                };
                self.click(next).await?;
            }
        }
        Ok(None)
    }
}

/// How far a list is followed in search of a record.
const MOST_PAGES: usize = 5;

/// An option that is not the one that the app would take if it ignored the field.
pub fn other_option(select: &Control) -> Option<OptionRef> {
    let mut options = select
        .options
        .iter()
        .enumerate()
        .filter(|(_, it)| !it.disabled && !it.blank && !it.selected && !words::takes_away(&it.text));
    options.next().map(|(index, option)| OptionRef { text: option.text.clone(), index: Some(index) })
}
