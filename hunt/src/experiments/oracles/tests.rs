//! Each oracle on a history with its bug, and on the innocent histories that look most like it.

use std::sync::Arc;

use domgym_env::{
    Activity, Condition, Control, ControlId, Interaction, Page, Record, Role, Value, Verb, Write, tags_in,
};
use serde_json::json;

use crate::experiments::history::History;
use crate::experiments::moment::Moment;

const TAG: &str = "Zqbababa";

/// A page from its lines: `- cell | cell` for a row, `! message`, `[Button]`, `Field=value`, or plain text.
fn page(lines: &str) -> Page {
    let (mut page, mut nodes) =
        (Page { url: "http://a/notes".into(), ..Page::default() }, vec![json!({"kind": "list"})]);
    for line in lines.split("; ") {
        let row =
            line.strip_prefix("- ").inspect(|_| nodes.push(json!({"kind": "item", "parent": 0, "place": 1})));
        let parent = row.map(|_| nodes.len() - 1);
        for (column, text) in row.unwrap_or(line).split(" | ").enumerate() {
            let place = if row.is_some() { 10 + column } else { 2 };
            let button =
                text.strip_prefix('[').and_then(|name| name.strip_suffix(']')).filter(|it| !it.contains(' '));
            let control = button
                .map(|name| (Role::Button, name, ""))
                .or(text.split_once('=').map(|(name, value)| (Role::Textbox, name, value)));
            let shown = text.trim_start_matches("! ");
            if let Some((role, name, value)) = control {
                let mut control = Control::default();
                control.id = ControlId(name.bytes().chain(row.unwrap_or("").bytes()).map(u32::from).sum());
                (control.role, control.name, control.value) = (role, name.into(), value.into());
                nodes.push(json!({"kind": "control", "parent": parent, "place": place, "control": page.controls.len()}));
                page.controls.push(control);
            } else {
                let kind = if shown == text { "text" } else { "message" };
                nodes.push(json!({"kind": kind, "parent": parent, "place": place, "text": shown}));
                page.text += &format!("{shown} ");
            }
        }
    }
    Page { content: serde_json::from_value(nodes.into()).unwrap(), ..page }
}

/// An episode whose steps are given with the pages that they lead to.
struct Episode {
    history: History,
    found: Vec<String>,
}

impl Episode {
    fn on(lines: &str) -> Self {
        let activity = Activity { loaded: true, ..Activity::default() };
        Self { history: History::default(), found: Vec::new() }.add(Moment {
            page: page(lines).into(),
            activity,
            ..Moment::default()
        })
    }

    fn add(mut self, moment: Moment) -> Self {
        self.history.push(moment);
        self.found.extend(
            super::check(&self.history).iter().map(|it| format!("{}: {}", it.kind.name(), it.message)),
        );
        self
    }

    fn step(self, interaction: Interaction<&str>, after: &str, traffic: &str) -> Self {
        let before = self.history.now().page.clone();
        let index = |name: &&str| before.controls.iter().rposition(|control| control.name == *name).unwrap();
        let record = Some(Arc::new(Record::new(&before, &interaction.map(index))));
        let sent_tags = before.controls.iter().flat_map(|control| tags_in(&control.value)).collect();
        let write = Write { method: "POST".into(), route: "/api/notes".into(), status: Some(200) };
        let failed_writes = Vec::from_iter((traffic == "fails").then(|| "POST /api/notes".to_owned()));
        let activity = Activity {
            loaded: traffic == "loads",
            reads: (traffic == "reads").into(),
            failed_writes,
            sent_tags,
            ..Activity::default()
        };
        let writes = Vec::from_iter((traffic == "writes").then_some(write));
        self.add(Moment { record, page: page(after).into(), writes, activity, ..Moment::default() })
    }

    /// Types into the field `Title`, on a page that has `rest` besides.
    fn fill(self, text: &str, rest: &str) -> Self {
        let value = Value { text: text.into(), recipe: "tag:text".into() };
        self.step(Interaction::Type("Title", value), &format!("Title={text}; [Save]; {rest}"), "")
    }

    fn click(self, button: &str, traffic: &str, after: &str) -> Self {
        self.step(Interaction::On(button, Verb::Click), after, traffic)
    }

    fn reload(self, after: &str) -> Self {
        self.step(Interaction::Page(domgym_env::PageVerb::Reload), after, "loads")
    }

    /// A step after which the page is the same.
    fn pass(self, record: Record) -> Self {
        let page = self.history.now().page.clone();
        self.add(Moment { record: Some(record.into()), page, ..Moment::default() })
    }
}

fn filled(text: &str, rest: &str) -> Episode {
    Episode::on(&format!("Title=; [Save]; {rest}")).fill(text, rest)
}

#[track_caller]
fn assert_found(episode: Episode, expected: &str) {
    assert_eq!(episode.found.join("\n"), expected);
}

#[test]
fn a_listed_record_must_survive_a_reload_if_the_app_stores_any() {
    let saved = |traffic, shown, loaded| {
        filled(TAG, "- milk").click("Save", traffic, shown).pass(Record::wait()).reload(loaded)
    };
    assert_found(
        saved("writes", "- milk; - Zqbababa", "- milk"),
        "lost-write: a new record is gone after a reload",
    );
    assert_found(saved("writes", "- milk; - Zqbababa", "- ZQBABABA; - milk"), "");
    assert_found(saved("", "- milk; - Zqbababa", "- milk"), "");
    assert_found(saved("writes", "! Thanks, Zqbababa; - milk", "- milk"), "");
    assert_found(saved("writes", "- milk; - Zqbababa", "- milk; [Next]"), "");
    assert_found(saved("writes", "- milk; - Zqbababa", "- milk; - tea"), "");
    assert_found(saved("writes", "- milk; - Zqbababa | Awaiting moderation", "- milk"), "");
}

#[test]
fn an_edit_and_a_deletion_must_last_and_leave_other_rows_alone() {
    let list = "- milk; - tea; - Zqbababa | [Edit] | [Delete]";
    let made = || filled(TAG, "- milk; - tea").click("Save", "writes", list).reload(list);
    let edited = |loaded| {
        let form = made().click("Edit", "", "Title=Zqbababa; [Save]").fill("Zqdododo", "Editing");
        form.click("Save", "writes", "- milk; - tea; - Zqdododo").reload(loaded)
    };
    assert_found(edited("- Zqdododo; - milk; - tea"), "");
    assert_found(edited("- hide milk; - tea; - Zqdododo"), "");
    assert_found(edited(list), "lost-write: a saved edit is lost");
    assert_found(edited("- milk; - Zqdododo"), "lost-write: editing one record changes or removes another");
    let deleted = |shown, loaded| made().click("Delete", "writes", shown).reload(loaded);
    assert_found(deleted("- milk; - tea", list), "lost-write: a deleted record is still there");
    assert_found(deleted("- milk; - tea", "- milk; - tea; - Zqbababa | In the bin"), "");
    assert_found(
        deleted(list, "- milk; - tea"),
        "stale-view: a deleted record shows until the page is reloaded",
    );
}

#[test]
fn an_edit_keeps_a_zero_and_the_values_that_it_did_not_touch() {
    let edited = |stock: &str, loaded: &str| {
        let form = "Title=Zqbababa; Stock=5; Shelf=top; [Save]";
        let made = filled(TAG, "New").click("Save", "writes", form).reload(form);
        let value = |text: &str| Value { text: text.into(), recipe: "tag:text".into() };
        let typed = |title| format!("Title={title}; Stock={stock}; Shelf=top; [Save]");
        let sent = made.step(Interaction::Type("Stock", value(stock)), &typed(TAG), "");
        let sent = sent.step(Interaction::Type("Title", value("Zqdododo")), &typed("Zqdododo"), "");
        sent.click("Save", "writes", "! Saved").reload(&format!("Title=Zqdododo; {loaded}; [Save]"))
    };
    assert_found(edited("0", "Stock=0.00; Shelf=TOP"), "");
    for lost in ["Stock=; Shelf=top", "Stock=5; Shelf=top"] {
        assert_found(edited("0", lost), "lost-write: the saved value of \"Stock\" is lost");
    }
    assert_found(edited("0", "Stock=0; Shelf="), "lost-write: an edit changes another field, \"Shelf\"");
}

#[test]
fn a_value_that_we_are_changing_is_not_lost() {
    let value = |text: &str| Value { text: text.into(), recipe: "tag:text".into() };
    let made = Episode::on("Title=; Price=; [Add]")
        .step(Interaction::Type("Price", value("123.45")), "Title=; Price=123.45; [Add]", "")
        .step(Interaction::Type("Title", value(TAG)), "Title=Zqbababa; Price=123.45; [Add]", "")
        .click("Add", "writes", "! Saved");
    let form = |price| format!("Title=Zqbababa; Price={price}; [Save]");
    assert_found(made.reload(&form("123.45")).step(Interaction::Type("Price", value("")), &form(""), ""), "");
}

#[test]
fn a_form_may_come_back_with_its_defaults_unless_it_has_said_that_it_stores_them() {
    let sent = |said: &str| {
        let value = Value { text: TAG.into(), recipe: "tag:text".into() };
        let form = Episode::on("Title=Dune; [Submit]");
        let form = form.step(Interaction::Type("Title", value), "Title=Zqbababa; [Submit]", "");
        form.click("Submit", "writes", said).reload("Title=Dune; [Submit]")
    };
    assert_found(sent("! Settings saved"), "lost-write: a saved edit is lost");
    assert_found(sent("! Form submitted"), "");
}

#[test]
fn a_refusal_must_quote_markup_as_text() {
    let answered = |lines: &str, markers: &[&str]| {
        let markers = markers.iter().map(|it| it.to_string()).collect();
        let episode = filled("<x-mark>zqbababa</x-mark>", "Invite");
        episode.add(Moment { page: page(lines).into(), markers, ..Moment::default() })
    };
    let found = "markup: text typed into \"Title\" becomes an element of the page";
    assert_found(answered("! zqbababa is not valid", &["zqbababa"]), found);
    assert_found(answered("! <x-mark>zqbababa</x-mark> is not valid", &[]), "");
    assert_found(answered("Title=<x-mark>zqbababa</x-mark>; Preview; zqbababa", &["zqbababa"]), "");
    assert_found(answered("- Not bad; - zqbababa", &["zqbababa"]), "");
}

#[test]
fn a_field_must_not_end_at_a_sign() {
    let held = |text: &str| {
        let form = format!("Title=Zqbababa {text}; [Save]");
        filled("Zqbababa O'Neil & \"Zoë\" 日本", "Find").click("Save", "loads", &form)
    };
    assert_found(held("O'Neil"), "garbled: the value of \"Title\" comes back cut short");
    assert_found(held("O'Neil & \"Zoë\" 日本"), "");
    assert_found(held("O'Neil & \"Zo"), "");
    assert_found(held("ONeil Zoe"), "");
}

#[test]
fn a_count_is_stale_only_if_the_write_explains_its_change() {
    let counted = |before: &str, after: &str| {
        let episode = filled(TAG, &format!("{before}; - milk"));
        episode
            .click("Save", "writes", &format!("{before}; - milk; - {TAG}"))
            .reload(&format!("{after}; - milk; - {TAG}"))
    };
    assert_found(
        counted("1 note", "2 notes"),
        r#"stale-view: a count or total, "1 note", is right only after a reload"#,
    );
    assert_found(counted("1 note", "9 notes"), "");
    assert_found(counted("Visit 7", "Visit 8"), "");
}

#[test]
fn only_known_damage_garbles_a_value() {
    let shown = |text: &str| {
        filled("Zqbababa O'Neil & \"Zoë\" 日本", "- milk").click(
            "Save",
            "writes",
            &format!("- Zqbababa {text}"),
        )
    };
    let garbled = |how| format!("garbled: the value of \"Title\" comes back {how}");
    assert_found(shown("O&#39;Neil &amp;Zoë"), &garbled("escaped twice"));
    assert_found(shown("O\\'Neil & Zoë"), &garbled("escaped twice"));
    assert_found(shown("O'Neil & \"ZoÃ«\" æ—¥"), &garbled("in the wrong encoding"));
    for harmless in ["O’NEIL & “ZOË” 日本", "O'Neil & \"Zo…", "oneil zoe", "O'Neil & \"Zoë\""] {
        assert_found(shown(harmless), "");
    }
}

#[test]
fn a_long_value_may_be_shortened_with_an_ellipsis() {
    let kept = |text| {
        filled("Zqbababa with some more text here", "- milk").click("Save", "writes", text).reload(text)
    };
    assert_found(kept("- milk; - Zqbababa with so"), "garbled: the value of \"Title\" comes back cut short");
    assert_found(kept("- milk; - Zqbababa with so…"), "");
    assert_found(kept("- milk; - Zqbababa with so | [Open]"), "");
}

#[test]
fn a_failed_write_is_silent_unless_the_page_says_something_or_keeps_it() {
    let failed = |shown, loaded| {
        let episode = filled(TAG, "- milk").pass(Record::set_up(Condition::FailingWrites));
        episode.click("Save", "fails", shown).pass(Record::wait()).reload(loaded)
    };
    let silent = "silent-failure: a write fails, and the page shows it as done";
    assert_found(failed("- milk; - Zqbababa", "- milk"), silent);
    assert_found(failed("! Saved; - milk", "- milk"), silent);
    assert_found(failed("! Das hat nicht geklappt; - milk; - Zqbababa", "- milk"), "");
    assert_found(failed("- milk; - Zqbababa | Not sent", "- milk"), "");
    assert_found(failed("- milk; - Zqbababa", "- milk; - Zqbababa"), "");
}

#[test]
fn a_switch_that_only_sets_the_view_may_fail_in_silence() {
    let failed = |off: &str, on: &str| {
        let [before, after] = [off, on].map(|name| format!("- milk | [{name}]"));
        let episode = Episode::on(&before).pass(Record::set_up(Condition::FailingWrites));
        episode.click(off, "fails", &after).pass(Record::wait()).reload(&before)
    };
    assert_found(failed("Star", "Unstar"), "silent-failure: a write fails, and the page shows it as done");
    assert_found(failed("Collapse", "Expand"), "");
}

#[test]
fn a_late_answer_must_not_replace_a_later_one() {
    let late = |last| {
        let episode = Episode::on("[Milk]; [Tea]").pass(Record::set_up(Condition::LateAnswers));
        let episode = episode.click("Milk", "reads", "[Milk]; [Tea]").click("Tea", "reads", "- green tea");
        episode.step(Interaction::Page(domgym_env::PageVerb::Wait), last, "")
    };
    assert_found(late("- oat milk"), "race: a late answer replaces the result of a later request");
    assert_found(late("- green tea"), "");
    assert_found(late("- oat milk; - green tea"), "");
}

#[test]
fn pages_neither_repeat_nor_miss_a_row() {
    let walked = |total, next: &str| {
        let first = Episode::on(&format!("{total}; - ant; - bee; - cat; - dog; [Next]"));
        first.click("Next", "reads", &format!("{total}; {next}"))
    };
    assert_found(walked("7 results", "- elk; - fox; - gnu"), "");
    assert_found(walked("Zoo", "- dog; - elk; - fox"), "paging: the pages of a list repeat a row");
    assert_found(walked("Zoo", "- ant; - elk; - fox"), "");
    assert_found(walked("8 results", "- fox; - gnu; - hen"), "paging: the pages of a list miss a row");
    assert_found(walked("8 results", "- elk; - fox; - gnu; [Next]"), "");
}

#[test]
fn stray_text_counts_where_a_value_belongs_and_not_in_prose() {
    for (text, what) in [
        ("Total: $NaN", "NaN"),
        ("Hello, undefined!", "undefined"),
        ("- Ann | [object Object]", "[object Object]"),
        ("Welcome, {{ user.name }}", "a template's placeholder"),
    ] {
        assert_found(Episode::on(text), &format!("bad-text: {what} shows where a value belongs"));
    }
    for prose in [
        "The behaviour is undefined.",
        "Why NaN is not NaN",
        "Use {{ name }} for the name",
        "JavaScript; - x | undefined",
    ] {
        assert_found(Episode::on(prose), "");
    }
}
