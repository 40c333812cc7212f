//! The skills that work on the page. The doc comments on their types are what a model reads.

use std::num::NonZeroUsize;
use std::time::Duration;

use domgym_env::text::{quote, shorten};
use domgym_env::{Flag, Interaction, Role, Wait};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::bench::{Bench, Session};
use super::catalog::parse;
use super::reply::{Code, Failure, Paged, Window, in_words};
use super::sources::Gathered;
use crate::assertions::{Datum, Field, Source, Template};
use crate::evidence::{Capture, Found};
use crate::scenario::{Deed, Done, Name, column_name, key_named, label_in, page_of};
use crate::yaml::Named;

const LONGEST_WAIT: f64 = 60.0;
const TEXT_LENGTH: usize = 4000;
const CELL_LENGTH: usize = 300;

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

macro_rules! aimed {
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
            fn name(&self, target: &str) -> Name {
                let (name, near) = (Template::literal(target), self.near.as_deref().map(Template::literal));
                Name { name, near, role: self.role, nth: self.nth, is_description: true, id: None }
            }
        }
    )+};
}

aimed! {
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
pub struct Rows {
    /// A check names a column of evidence as `e3.column`.
    pub columns: Vec<String>,
    pub rows: Paged<Vec<String>>,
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

impl Bench {
    pub(super) async fn open(&mut self, Open { url }: Open) -> Result<Shown, Failure> {
        let is_fresh = self.session.as_ref().is_none_or(|session| !session.env.is_running());
        let names_app = self.session.is_none() && self.settings.env.url.is_empty();
        let start = self.begin(url.as_deref()).await?.env.config().url.clone();
        if !is_fresh || (url.is_some() && !names_app) {
            self.step(Deed::Open(Template::literal(&url.unwrap_or(start))), self.step_limit).await?;
        }
        self.shown()
    }

    pub(super) async fn inspect(
        &mut self,
        Inspect { filter, page: window, text_offset }: Inspect,
    ) -> Result<Inspected, Failure> {
        let Session { env, actor, .. } = self.with_page()?;
        actor.note(&env.perform(&Interaction::Wait(Wait::Pause(Duration::ZERO))).await?);
        let page = page_of(env)?;
        let controls = page.controls.iter().filter(|control| control.role != Role::Pane).map(|control| {
            let is_twin =
                page.controls.iter().take(2000).filter(|other| other.name == control.name).nth(1).is_some();
            let near = (is_twin && !control.name.is_empty() && !control.context.is_empty())
                .then(|| quote(&control.context));
            near.into_iter().fold(in_words(control), |words, near| format!("{words} near {near}"))
        });
        let end = text_offset.saturating_add(TEXT_LENGTH);
        Ok(Inspected {
            shown: self.shown()?,
            text: page.text.chars().skip(text_offset).take(TEXT_LENGTH).collect(),
            next_text_offset: page.text.chars().nth(end).map(|_| end),
            controls: window.of(controls.filter(|line| line.to_lowercase().contains(&filter.to_lowercase()))),
            sources: self.sources.names(),
        })
    }

    pub(super) async fn click(&mut self, click: Click) -> Result<Stepped, Failure> {
        Ok(self.step_or_look(Deed::Click(click.name(&click.target)), &click.target).await?.0)
    }

    pub(super) async fn r#type(&mut self, typing: Type) -> Result<Stepped, Failure> {
        let text = Template::literal(&typing.text);
        let (stepped, has_looked) =
            self.step_or_look(Deed::Type(typing.name(&typing.target), text.clone()), &typing.target).await?;
        if !has_looked {
            return Ok(stepped);
        }
        let page = page_of(&self.with_page()?.env)?;
        let focused =
            page.controls.iter().find(|control| control.role == Role::Textbox && control.is(Flag::Focused));
        let id = focused
            .ok_or(Failure::new(Code::NotDone, "the model pointed at something that takes no text"))?
            .id;
        self.step(Deed::Type(Name { id: Some(id), ..Name::default() }, text), self.step_limit).await
    }

    pub(super) async fn select(&mut self, select: Select) -> Result<Stepped, Failure> {
        self.step(
            Deed::Select(select.name(&select.target), Template::literal(&select.option)),
            self.step_limit,
        )
        .await
    }

    pub(super) async fn press(&mut self, press: Press) -> Result<Stepped, Failure> {
        let name = press.target.as_deref().map(|target| press.name(target));
        self.step(Deed::Press(key_named(&press.key).map_err(Failure::invalid)?, name), self.step_limit).await
    }

    pub(super) async fn wait_for_text(&mut self, text: Text) -> Result<Stepped, Failure> {
        self.assert_text(Text { seconds: text.seconds.or(Some(self.step_limit.as_secs_f64())), ..text }).await
    }

    pub(super) async fn assert_text(
        &mut self,
        Text { text, absent, seconds }: Text,
    ) -> Result<Stepped, Failure> {
        let seconds =
            Some(seconds.unwrap_or_default()).filter(|seconds| (0.0..=LONGEST_WAIT).contains(seconds));
        let seconds = seconds.ok_or(Failure::invalid(format!("seconds must be 0 to {LONGEST_WAIT}")))?;
        if text.trim().is_empty() {
            return Err(Failure::invalid("the text is empty"));
        }
        let text = Template::literal(&text);
        self.step(if absent { Deed::NotSee(text) } else { Deed::See(text) }, Duration::from_secs_f64(seconds))
            .await
    }

    pub(super) async fn read_value(
        &mut self,
        ReadValue { label, selector, url, pattern, page }: ReadValue,
    ) -> Result<Gathered, Failure> {
        let literal = |text: Option<&str>| text.map(|text| Template::literal(text).source().to_owned());
        let written = json!({
            "label": literal(label.as_deref().map(label_in)),
            "selector": literal(selector.as_deref()),
            "url": literal(url.as_deref()),
            "pattern": literal(pattern.as_deref()),
        });
        let name = label.or(selector).or(url).or(pattern).unwrap_or_default();
        self.step(Deed::Capture(Named(vec![(name, parse::<Capture>(&written)?)])), self.step_limit / 2)
            .await?;
        self.gathered(page)
    }

    pub(super) async fn read_table(
        &mut self,
        ReadTable { containing, page: window }: ReadTable,
    ) -> Result<Rows, Failure> {
        let env = &mut self.with_page()?.env;
        let (mut tables, url) = (tables_of(env).await?, page_of(env)?.url.clone());
        let holds = |text: &String| text.to_lowercase().contains(&containing.to_lowercase());
        tables.retain(|table| table.rows.iter().flatten().chain(&table.head).chain([&table.name]).any(holds));
        let [table] = &tables[..] else {
            let names = tables.iter().take(8).map(|it| {
                quote(&[std::slice::from_ref(&it.name), &it.head[..], &it.rows.concat()].concat().join(" "))
            });
            let names: String = names.map(|name| format!("; {name}")).collect();
            return Err(Failure::new(
                Code::NotDone,
                format!("{} tables fit, where one is needed{names}", tables.len()),
            ));
        };
        let mut columns: Vec<String> = Vec::new();
        for at in 0..table.rows.iter().map(Vec::len).max().unwrap_or_default().max(table.head.len()) {
            let name = table
                .head
                .get(at)
                .map(|head| column_name(head))
                .filter(|name| !name.is_empty() && !columns.contains(name));
            columns.push(name.unwrap_or(format!("column_{}", at + 1)));
        }
        let column = |(at, name): (usize, &String)| Field {
            name: name.clone(),
            values: table
                .rows
                .iter()
                .map(|row| Datum::text(row.get(at).cloned().unwrap_or_default()))
                .collect(),
        };
        let raw = [&table.head]
            .into_iter()
            .chain(&table.rows)
            .map(|row| row.join("\t"))
            .collect::<Vec<_>>()
            .join("\n");
        let fields = Ok(columns.iter().enumerate().map(column).collect());
        self.keep(
            "table",
            &Found { raw, fields, ..Found::new(Source::Page, format!("a table on {url}")) },
            None,
        )?;
        Ok(Rows { columns, rows: window.of(table.rows.iter().map(|row| shortened(row))) })
    }

    pub(super) async fn screenshot(&mut self, _: Nothing) -> Result<Pictured, Failure> {
        let Session { env, folder, .. } = self.with_page()?;
        let (png, url, folder) =
            (env.session_mut().screenshot().await?, page_of(env)?.url.clone(), folder.clone());
        let id = self.keep("screenshot", &Found::new(Source::Page, url), Some(&png))?;
        self.picture = Some(png);
        Ok(Pictured { file: folder.join(format!("evidence/{id}.png")).display().to_string() })
    }

    pub(super) async fn act(&mut self, Act { goal }: Act) -> Result<Acted, Failure> {
        self.with_page()?;
        let Some(Session { env, actor, facts, .. }) = &mut self.session else {
            unreachable!("it has a page")
        };
        let acted = self.assistant.act(actor, env, &Template::literal(&goal), facts).await?;
        self.verdict = acted.failure.map(|failure| Failure::new(Code::NotDone, failure));
        Ok(Acted { steps: acted.steps, cached: acted.was_cached })
    }

    fn shown(&mut self) -> Result<Shown, Failure> {
        let page = page_of(&self.opened()?.env)?;
        Ok(Shown {
            url: shorten(&page.url, TEXT_LENGTH),
            title: shorten(&page.title, CELL_LENGTH),
            status: page.status,
        })
    }

    async fn step(&mut self, deed: Deed, limit: Duration) -> Result<Stepped, Failure> {
        let done = self.perform(&deed, limit).await?;
        self.conclude(done)
    }

    /// What the DOM has nothing like is looked for in a screenshot, and clicked. True if it came to that.
    async fn step_or_look(&mut self, deed: Deed, description: &str) -> Result<(Stepped, bool), Failure> {
        let (can_look, done) = (self.assistant.can_locate(), self.perform(&deed, self.step_limit).await?);
        let (true, Some(Session { env, actor, .. }), Some(failure)) =
            (can_look && done.found_nothing, &mut self.session, &done.failure)
        else {
            return Ok((self.conclude(done)?, false));
        };
        match self.assistant.click_in_picture(actor, env, description).await? {
            Ok(clicked) => Ok((
                Stepped { control: Some(format!("{clicked}, where a model sees it")), cleared: done.cleared },
                true,
            )),
            Err(cause) => Err(Failure::new(Code::NotDone, format!("{failure}; {cause}"))),
        }
    }

    async fn perform(&mut self, deed: &Deed, limit: Duration) -> Result<Done, Failure> {
        if deed.name().is_some_and(Name::is_blank) {
            return Err(Failure::invalid("the target is empty"));
        }
        let Session { env, actor, facts, .. } = self.with_page()?;
        Ok(actor.perform(env, deed, facts, limit, None).await?)
    }

    fn conclude(&mut self, done: Done) -> Result<Stepped, Failure> {
        for (name, found) in &done.found {
            self.keep(if name.is_empty() { "text" } else { name }, found, None)?;
        }
        match done.failure {
            Some(failure) => Err(Failure::new(Code::NotDone, failure)),
            None => Ok(Stepped { control: done.control.map(|(control, _)| control), cleared: done.cleared }),
        }
    }
}

pub fn shortened(row: &[String]) -> Vec<String> {
    row.iter().take(50).map(|cell| shorten(cell, CELL_LENGTH)).collect()
}

/// The page's visible tables, with secrets masked.
async fn tables_of(env: &mut domgym_env::Env) -> domgym_env::Result<Vec<domgym_env::Table>> {
    let mut tables = env.session_mut().dom().tables().await?;
    for domgym_env::Table { name, head, rows } in &mut tables {
        let cells = rows.iter_mut().flatten().chain(head).chain([name]);
        cells.for_each(|cell| *cell = env.session().secrets().masked(cell));
    }
    Ok(tables)
}
