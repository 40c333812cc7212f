//! `domgym inspect`: what the agent sees on the start page, and what it may do there.

use domgym_check::error::{Error, Exit, Result};
use domgym_check::interrupt::Interrupts;
use domgym_check::paint::Paint;
use domgym_check::text::counted;
use domgym_env::text::{printable, quote, shorten};
use domgym_env::{
    Action, Control, Env, Flag, Item, Label, Layout, Node, Observation, Overlay, PageVerb, Signal, Verb,
};
use itertools::Itertools;
use serde::Serialize;

use crate::flags::{AppArgs, ProgramArgs};
use crate::terminal;

const FORMAT: u32 = 1;
const MOST_NODES: usize = 200;
const NAME_WIDTH: usize = 40;
const CONTEXT_LENGTH: usize = 24;
/// The flags that say what state a control is in. The others show in its verbs, or in why it has none.
const STATES: [Flag; 6] =
    [Flag::Focused, Flag::Required, Flag::Invalid, Flag::Checked, Flag::Expanded, Flag::Submit];

#[derive(Debug, clap::Args)]
pub struct InspectArgs {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    app: AppArgs,
    #[command(flatten)]
    program: ProgramArgs,
}

pub async fn inspect(args: &InspectArgs) -> Result<Exit> {
    // It takes no action, so any address will do.
    let mut config = args.app.env(&args.program)?.anywhere();
    config.layout.get_or_insert(Layout::latest().version);
    let mut env = Env::new(config)?;
    let start = Interrupts::catch()?.guard(env.reset(Some(0))).await;
    env.close().await;
    let start = start??;
    let inspection = Inspection::new(&start.observation, &start.signals);
    inspection.warnings.iter().for_each(|warning| terminal::warn(warning));
    let text = if args.json {
        serde_json::to_string_pretty(&inspection).map_err(|error| Error::could_not_run(error.to_string()))?
    } else {
        inspection.lines(Paint::stdout()).join("\n")
    };
    terminal::print(&(text + "\n"))?;
    Ok(Exit::Fine)
}

#[derive(Debug, Serialize)]
struct Inspection<'a> {
    format: u32,
    url: &'a str,
    title: &'a str,
    status: Option<u16>,
    labels: &'a [Label],
    overlays: &'a [Overlay],
    errors: &'a [String],
    signals: &'a [Signal],
    warnings: &'a [String],
    page_verbs: Vec<PageVerb>,
    controls: Vec<InspectedControl<'a>>,
    content: &'a [Node],
    text: &'a str,
}

#[derive(Debug, Serialize)]
struct InspectedControl<'a> {
    slot: Option<usize>,
    #[serde(flatten)]
    control: &'a Control,
    verbs: Vec<Verb>,
    /// Why it has no verbs.
    masked: Option<&'static str>,
}

impl<'a> Inspection<'a> {
    fn new(observation: &'a Observation, signals: &'a [Signal]) -> Self {
        let (view, page) = (&observation.view, &observation.view.page);
        let inspect = |(index, control)| {
            let slot = view.slots.iter().position(|slot| slot.item == Item::Control(index));
            let allowed =
                |verb: &Verb| slot.is_some_and(|slot| observation.allows(Action::Slot(slot, *verb)));
            let verbs: Vec<_> = Verb::ALL.iter().copied().filter(allowed).collect();
            let masked = verbs.is_empty().then(|| why_masked(control, slot));
            InspectedControl { slot, control, verbs, masked }
        };
        let allowed = |verb: &PageVerb| observation.allows(Action::Page(*verb));
        Self {
            format: FORMAT,
            url: &page.url,
            title: &page.title,
            status: page.status,
            labels: &view.labels,
            overlays: &page.overlays,
            errors: &page.errors,
            signals,
            warnings: &page.warnings,
            page_verbs: PageVerb::ALL.iter().copied().filter(allowed).collect(),
            controls: page.controls.iter().enumerate().map(inspect).collect(),
            content: &page.content,
            text: &page.text,
        }
    }

    fn lines(&self, paint: Paint) -> Vec<String> {
        let status = self.status.map(|status| format!(", status {status}")).unwrap_or_default();
        let mut facts = vec![
            ("Page", format!("{} at {}{status}", quote(self.title), printable(self.url))),
            ("Labels", listed(self.labels.iter().map(|label| label.name()))),
        ];
        facts.extend(self.overlays.iter().map(|overlay| {
            let modal = if overlay.modal { ", modal" } else { "" };
            ("Overlay", format!("{}{modal}", quote(&overlay.text)))
        }));
        facts.extend(self.errors.iter().map(|error| ("Error", quote(error))));
        let failure = |signal: &Signal| format!("{}: {}", signal.kind.name(), printable(&signal.message));
        facts.extend(self.signals.iter().map(|signal| ("Signal", failure(signal))));
        facts.push(("Actions", listed(self.page_verbs.iter().map(|verb| verb.name()))));

        let fact = |(label, text)| format!("{}  {text}", paint.strong(format!("{label:<7}")));
        let mut lines: Vec<_> = facts.into_iter().map(fact).collect();
        let (masked, usable): (Vec<_>, Vec<_>) = self.controls.iter().partition(|row| row.masked.is_some());
        let section = |title: &str, rows: &[&InspectedControl<'_>]| {
            let heading = paint.strong(format!("{} {title}", counted(rows.len(), "control")));
            [String::new(), heading].into_iter().chain(rows.iter().map(|row| row.line(paint))).collect_vec()
        };
        lines.extend(section("to act on", &usable));
        if !masked.is_empty() {
            lines.extend(section("masked", &masked));
        }
        if !self.content.is_empty() {
            lines.extend([String::new(), paint.strong("Content")].into_iter().chain(self.outline()));
        }
        lines
    }

    /// The content as an indented tree.
    fn outline(&self) -> impl Iterator<Item = String> {
        let mut depths = Vec::new();
        let lines = self.content.iter().take(MOST_NODES).map(move |node| {
            let depth = node.parent.map_or(1, |parent| depths[parent] + 1);
            depths.push(depth);
            let text = node
                .control
                .map_or_else(|| node.describe(), |index| self.controls[index].control.to_string());
            format!("{}{text}", "  ".repeat(depth))
        });
        let left = self.content.len().checked_sub(MOST_NODES).filter(|left| *left > 0);
        lines.chain(left.map(|left| format!("  and {left} more, which --json shows")))
    }
}

impl InspectedControl<'_> {
    fn line(&self, paint: Paint) -> String {
        let control = self.control;
        let slot = self.slot.map_or("-".into(), |slot| slot.to_string());
        let name = shorten(&control.to_string(), NAME_WIDTH);
        let verbs =
            self.masked.map_or_else(|| listed(self.verbs.iter().map(|verb| verb.name())), String::from);
        let context = (!control.context.is_empty() && !control.name.is_empty())
            .then(|| format!("near {}", quote(&shorten(&control.context, CONTEXT_LENGTH))));
        let value = (!control.value.is_empty()).then(|| format!("value {}", quote(&control.value)));
        let flags = STATES.into_iter().filter(|flag| control.is(*flag)).map(|flag| flag.name().to_owned());
        let out_of_view = (!control.is(Flag::InView)).then(|| "out of view".to_owned());
        let state: Vec<_> = value.into_iter().chain(flags).chain(out_of_view).chain(context).collect();
        let state = if state.is_empty() { String::new() } else { format!("  ({})", state.join(", ")) };
        format!("{slot:>5}  {name:<NAME_WIDTH$}  {verbs}{}", paint.faint(state))
    }
}

fn why_masked(control: &Control, slot: Option<usize>) -> &'static str {
    match slot {
        _ if control.is(Flag::Forbidden) => "out of scope, or to be avoided",
        _ if control.is(Flag::Disabled) => "disabled",
        _ if control.is(Flag::Covered) => "covered by something else",
        None => "no slot at this step",
        Some(_) => "no allowed verb applies",
    }
}

fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.collect();
    if names.is_empty() { "none".into() } else { names.join(", ") }
}

#[cfg(test)]
mod tests {
    use domgym_env::Page;
    use serde_json::json;

    use super::*;

    #[test]
    fn each_control_has_its_verbs_or_the_reason_for_none() {
        let button =
            |name: &str, flag: &str| json!({"role": "button", "name": name, "flags": ["clicks", flag]});
        let controls = [button("Save", "in_view"), button("Pay", "disabled"), button("Help", "covered")];
        let page: Page = serde_json::from_value(json!({"title": "\x1b[2J", "controls": controls})).unwrap();
        let observation = Observation::of_page(page, None, &domgym_env::Config::default());
        let inspection = Inspection::new(&observation, &[]);
        let seen: Vec<_> = inspection.controls.iter().map(|row| (row.verbs.first(), row.masked)).collect();
        let covered = Some("covered by something else");
        assert_eq!(seen, [(Some(&Verb::Click), None), (None, Some("disabled")), (None, covered)]);
        let text = inspection.lines(Paint::default()).join("\n");
        assert!(text.contains("1 control to act on") && text.contains("2 controls masked"), "{text}");
        assert!(!text.contains('\x1b'));
    }
}
