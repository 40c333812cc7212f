//! The skills that work on the page. The doc comments on their types are what a model reads.

use std::num::NonZeroUsize;
use std::time::Duration;

use domgym_env::locator::Locator;
use domgym_env::steps::Instruction;
use domgym_env::template::literal;
use domgym_env::text::{quote, shorten};
use domgym_env::{Control, Flag, Interaction, Role, Table, Value, Verb};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::context::{Browser, SkillContext};
use super::reply::{CELL_LENGTH, Failure, Gathered, Paged, Result, Rows, Window, parse};
use crate::assertions::{Field, Scalar, Source, Variables};
use crate::evidence::RawEvidence;
use crate::executor::{Job, Lookup, StepOutcome};
use crate::table::column_name;
use crate::text::{control_line, joined};
use crate::yaml::Named;

const LONGEST_WAIT: f64 = 60.0;
const TEXT_LENGTH: usize = 4000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Open {
    /// In full, or relative to the start page. The start page by default.
    url: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Inspect {
    /// Only controls whose line holds this text.
    filter: String,
    page: Window,
    /// How many characters of the text to skip.
    text_offset: usize,
}

/// The parameters of a skill that acts on a control. Serde cannot flatten a struct that refuses unknown keys.
macro_rules! with_locator {
    ($($name:ident { $($(#[$note:meta])* $field:ident: $kind:ty,)* })+) => {$(
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($(#[$note])* $field: $kind,)*
            /// Text in the same row or group, if several controls have the name.
            near: Option<String>,
            /// Such as button, link, textbox, checkbox or tab.
            #[schemars(with = "Option<String>")]
            role: Option<Role>,
            /// Which of several, from 1.
            nth: Option<NonZeroUsize>,
        }

        impl $name {
            fn locator(&self, target: &str) -> Locator {
                let (near, role, nth) = (self.near.clone(), self.role, self.nth);
                Locator { near, role, nth, is_description: true, ..Locator::named(target) }
            }
        }
    )+};
}

with_locator! {
    Click {
        /// The control's name, or a short description of it.
        target: String,
    }
    Type {
        /// The field's name, or a short description of it.
        target: String,
        text: String,
    }
    Select {
        /// The list's name, or a short description of it.
        target: String,
        /// What the option reads.
        option: String,
    }
    Press {
        /// Enter, Escape, Tab, Backspace, Delete, Space, ArrowDown, ArrowUp, ArrowLeft, ArrowRight, Home, End, PageDown or PageUp.
        key: String,
        /// The control to press it in.
        target: Option<String>,
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Text {
    text: String,
    /// Whether the text must not show.
    #[serde(default)]
    absent: bool,
    /// How long to wait, up to 60. By default as long as any step when waiting, and 0 when asserting.
    seconds: Option<f64>,
}

/// Give one of label, selector, url and pattern. A pattern may be added to the first two.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadValue {
    /// A field's name, or the words that stand before the value, such as Total.
    label: Option<String>,
    /// A CSS selector.
    selector: Option<String>,
    /// A regular expression for the page's address. Its first group is the value.
    url: Option<String>,
    /// A regular expression for the text. Its first group is the value.
    pattern: Option<String>,
    #[serde(default)]
    page: Window,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReadTable {
    /// Text in its caption, head or cells, if the page has several.
    containing: String,
    page: Window,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Act {
    goal: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Shown {
    url: String,
    title: String,
    status: Option<u16>,
}

#[derive(Serialize, JsonSchema)]
pub struct Inspected {
    #[serde(flatten)]
    shown: Shown,
    text: String,
    /// The `text_offset` of the rest, if there is more.
    next_text_offset: Option<usize>,
    controls: Paged<String>,
    /// The names of the configured databases, logs and data sets.
    sources: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Stepped {
    /// The control that it came to.
    control: Option<String>,
    /// What was done to get overlays out of the way.
    cleared: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Pictured {
    file: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Acted {
    steps: Vec<String>,
    /// Whether an earlier plan was followed, with no model asked.
    cached: bool,
}

impl SkillContext {
    pub async fn open(&mut self, Open { url }: Open) -> Result<Shown> {
        let was_running = self.browser.running().is_ok();
        let names_app = self.browser.0.is_none() && self.settings.env.url.is_empty();
        let start = self.begin(url.as_deref()).await?.env.config().url.clone();
        if was_running || (url.is_some() && !names_app) {
            self.interact(Interaction::Open(url.unwrap_or(start))).await?;
        }
        self.shown()
    }

    pub async fn inspect(&mut self, inspect: Inspect) -> Result<Inspected> {
        let Inspect { filter, page: window, text_offset } = inspect;
        let browser = self.browser.running()?;
        browser.executor.wait(&mut browser.env, Duration::ZERO).await?;
        let page = browser.page();
        let line = |control: &Control| {
            let is_twin =
                page.controls.iter().take(2000).filter(|it| it.name == control.name).nth(1).is_some();
            match is_twin && !control.name.is_empty() && !control.context.is_empty() {
                true => format!("{} near {}", control_line(control), quote(&control.context)),
                false => control_line(control),
            }
        };
        let lines = page.controls.iter().filter(|control| control.role != Role::Pane).map(line);
        let end = text_offset.saturating_add(TEXT_LENGTH);
        Ok(Inspected {
            shown: self.shown()?,
            text: page.text.chars().skip(text_offset).take(TEXT_LENGTH).collect(),
            next_text_offset: page.text.chars().nth(end).map(|_| end),
            controls: window.of(lines.filter(|line| line.to_lowercase().contains(&filter.to_lowercase()))),
            sources: self.sources.names(),
        })
    }

    pub async fn click(&mut self, click: Click) -> Result<Stepped> {
        Ok(self.interact_or_point(Interaction::On(click.locator(&click.target), Verb::Click)).await?.0)
    }

    pub async fn r#type(&mut self, typing: Type) -> Result<Stepped> {
        let into = |field| Interaction::Type(field, Value::given(&typing.text));
        if let (stepped, false) = self.interact_or_point(into(typing.locator(&typing.target))).await? {
            return Ok(stepped);
        }
        let page = self.browser.running()?.page();
        let focused = page.controls.iter().find(|it| it.role == Role::Textbox && it.is(Flag::Focused));
        let field = focused.ok_or(Failure::not_done("the model pointed at something that takes no text"))?;
        self.interact(into(Locator { id: Some(field.id), ..Locator::default() })).await
    }

    pub async fn select(&mut self, select: Select) -> Result<Stepped> {
        self.interact(Interaction::select(select.locator(&select.target), select.option)).await
    }

    pub async fn press(&mut self, press: Press) -> Result<Stepped> {
        let control = press.target.as_deref().map(|target| press.locator(target));
        self.interact(Interaction::press(&press.key, control).map_err(Failure::invalid)?).await
    }

    pub async fn wait_for_text(&mut self, text: Text) -> Result<Stepped> {
        self.assert_text(Text { seconds: text.seconds.or(Some(self.step_limit().as_secs_f64())), ..text })
            .await
    }

    pub async fn assert_text(&mut self, Text { text, absent, seconds }: Text) -> Result<Stepped> {
        let seconds = seconds.unwrap_or_default();
        if !(0.0..=LONGEST_WAIT).contains(&seconds) {
            return Err(Failure::invalid(format!("seconds must be 0 to {LONGEST_WAIT}")));
        }
        if text.trim().is_empty() {
            return Err(Failure::invalid("the text is empty"));
        }
        let job = Job::Do(if absent { Instruction::NotSee(text) } else { Instruction::See(text) });
        self.perform(job, Duration::from_secs_f64(seconds)).await.and_then(stepped)
    }

    pub async fn read_value(&mut self, read: ReadValue) -> Result<Gathered> {
        let ReadValue { label, selector, url, pattern, page } = read;
        let capture = parse(&json!({
            "label": label.as_deref().map(without_article).map(literal),
            "selector": selector.as_deref().map(literal),
            "url": url.as_deref().map(literal),
            "pattern": pattern.as_deref().map(literal),
        }))?;
        let captures = Named(vec![(label.or(selector).or(url).or(pattern).unwrap_or_default(), capture)]);
        stepped(self.perform(Job::Capture(&captures, &Variables::default()), self.step_limit() / 2).await?)?;
        self.last_kept(page)
    }

    pub async fn read_table(&mut self, ReadTable { containing, page: window }: ReadTable) -> Result<Rows> {
        let session = self.browser.running()?.env.session_mut();
        let mut tables = session.dom().tables().await?;
        for Table { name, head, rows } in &mut tables {
            let texts = rows.iter_mut().flatten().chain(head).chain([name]);
            texts.for_each(|text| *text = session.secrets().masked(text));
        }
        tables.retain(|table| texts(table).any(|it| it.to_lowercase().contains(&containing.to_lowercase())));
        let [Table { head, rows, .. }] = &tables[..] else {
            let start = |table| format!("; {}", quote(&joined(texts(table), " ")));
            let (count, starts) = (tables.len(), tables.iter().take(8).map(start).collect::<String>());
            return Err(Failure::not_done(format!("{count} tables fit, where one is needed{starts}")));
        };
        let (mut columns, mut fields) = (Vec::new(), Vec::new());
        for at in 0..rows.iter().chain([head]).map(Vec::len).max().unwrap_or_default() {
            let name =
                head.get(at).map(|it| column_name(it)).filter(|it| !it.is_empty() && !columns.contains(it));
            columns.push(name.unwrap_or(format!("column_{}", at + 1)));
            let values = rows.iter().map(|row| Scalar::text(row.get(at).cloned().unwrap_or_default()));
            fields.push(Field { name: columns[at].clone(), values: values.collect() });
        }
        let raw = joined([head].into_iter().chain(rows).map(|row| row.join("\t")), "\n");
        let found = RawEvidence::of_text(Source::Page, format!("a table on {}", session.page().url), raw);
        self.keep("table", &RawEvidence { fields: Ok(fields), ..found }, None)?;
        Ok(Rows::new(columns, rows.iter().cloned(), window))
    }

    pub async fn screenshot(&mut self, _: Nothing) -> Result<Pictured> {
        let browser = self.browser.running()?;
        let (png, folder) = (browser.env.session_mut().screenshot().await?, browser.folder.clone());
        let found = RawEvidence::new(Source::Page, &browser.page().url);
        let id = self.keep("screenshot", &found, Some(&png))?;
        self.call.picture = Some(png);
        Ok(Pictured { file: folder.join(format!("evidence/{id}.png")).display().to_string() })
    }

    pub async fn act(&mut self, Act { goal }: Act) -> Result<Acted> {
        let Browser { env, executor, variables, .. } = self.browser.running()?;
        let outcome = self.llm.act(executor, env, &literal(&goal), variables).await?;
        self.call.failure = outcome.failure.map(Failure::not_done);
        Ok(Acted { steps: outcome.planned, cached: outcome.lookup == Some(Lookup::Cached) })
    }

    fn shown(&mut self) -> Result<Shown> {
        let page = self.browser.opened()?.page();
        let (url, title) = (shorten(&page.url, TEXT_LENGTH), shorten(&page.title, CELL_LENGTH));
        Ok(Shown { url, title, status: page.status })
    }

    async fn interact(&mut self, interaction: Interaction<Locator>) -> Result<Stepped> {
        self.perform(Job::Do(Instruction::Interact(interaction)), self.step_limit()).await.and_then(stepped)
    }

    /// If the DOM has nothing like the target, a model looks for it in a screenshot, and that point is clicked.
    /// True if it came to that.
    async fn interact_or_point(&mut self, interaction: Interaction<Locator>) -> Result<(Stepped, bool)> {
        let target = interaction.control().map(Locator::name).unwrap_or_default().to_owned();
        let outcome = self.perform(Job::Do(Instruction::Interact(interaction)), self.step_limit()).await?;
        let may_point = outcome.found_nothing && self.llm.can_locate();
        let (Some(failure), true) = (&outcome.failure, may_point) else {
            return Ok((stepped(outcome)?, false));
        };
        let Browser { env, executor, .. } = self.browser.opened()?;
        let clicked = self.llm.click_in_picture(executor, env, &target).await?;
        let clicked = clicked.map_err(|cause| Failure::not_done(format!("{failure}; {cause}")))?;
        let control = Some(format!("{clicked}, where a model sees it"));
        Ok((Stepped { control, cleared: outcome.cleared }, true))
    }

    /// Does `job`, and stores the evidence that it gives.
    async fn perform(&mut self, job: Job<'_>, limit: Duration) -> Result<StepOutcome> {
        if matches!(&job, Job::Do(step) if step.locator().is_some_and(Locator::is_blank)) {
            return Err(Failure::invalid("the target is empty"));
        }
        let Browser { env, executor, .. } = self.browser.running()?;
        let outcome = executor.perform(env, &job, limit, None).await?;
        for (name, found) in &outcome.evidence {
            self.keep(if name.is_empty() { "text" } else { name }, found, None)?;
        }
        Ok(outcome)
    }
}

fn stepped(StepOutcome { control, cleared, failure, .. }: StepOutcome) -> Result<Stepped> {
    let control = control.map(|(description, _)| description);
    failure.map_or(Ok(Stepped { control, cleared }), |failure| Err(Failure::not_done(failure)))
}

fn texts(table: &Table) -> impl Iterator<Item = &String> {
    [&table.name].into_iter().chain(&table.head).chain(table.rows.iter().flatten())
}

/// An agent may ask for "the total", where the label reads "Total".
fn without_article(label: &str) -> &str {
    let label = label.trim();
    label.strip_prefix("the ").or(label.strip_prefix("The ")).unwrap_or(label)
}
