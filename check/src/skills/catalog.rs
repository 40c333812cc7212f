//! Every skill, defined once: dispatching, the manifest, `SKILL.md` and the MCP tools all come from here.

use std::time::Duration;

use serde_json::{Value, json};

use super::context::SkillContext;
use super::manifest::Skill;
use super::reply::{self, Reply, Result, parse};
use super::{backend, explore, hunter, page, verify};
use crate::schema::schema_of;

macro_rules! skills {
    ($($name:ident($parameters:ty) -> $data:ty, $seconds:literal s, $effect:ident: $description:literal $use_when:literal $avoid_when:literal;)+) => {
        pub fn built_in() -> Vec<Skill> {
            vec![$(Skill {
                name: stringify!($name).trim_start_matches("r#").into(),
                description: $description.into(),
                use_when: $use_when.into(),
                avoid_when: $avoid_when.into(),
                parameters: schema_of::<$parameters>(),
                result: schema_of::<Reply<$data>>(),
                limit: Duration::from_secs($seconds),
                only_reads: stringify!($effect) == "reads",
            }),+]
        }

        pub async fn dispatch(context: &mut SkillContext, name: &str, arguments: &Value) -> Result<Value> {
            $(if name == stringify!($name).trim_start_matches("r#") {
                let call = async { Ok(json!(context.$name(parse::<$parameters>(arguments)?).await?)) };
                return Box::pin(call).await;
            })+
            Err(reply::Failure::new(reply::Code::UnknownSkill, name))
        }
    };
}

skills! {
    open(page::Open) -> page::Shown, 180 s, acts:
        "Load a page of the app. The first call starts the browser and logs in."
        "To begin, and to jump to a known address."
        "To follow a link that is on the page: click it.";
    inspect(page::Inspect) -> page::Inspected, 30 s, reads:
        "List the page's controls, and give its text."
        "To learn the names of controls, and after a step that failed."
        "After every step: each result already says what changed.";
    click(page::Click) -> page::Stepped, 300 s, acts:
        "Click a control, once. Banners in the way are dismissed first."
        "For buttons, links, checkboxes and tabs."
        "To send a form again because the answer is slow: wait for text instead.";
    r#type(page::Type) -> page::Stepped, 300 s, acts:
        "Replace the text of a field."
        "For text boxes of any kind."
        "For passwords of real accounts, which belong in the configuration's login.";
    select(page::Select) -> page::Stepped, 90 s, acts:
        "Choose an option of a list."
        "For selects and drop-down lists."
        "For radio buttons and checkboxes: click them.";
    press(page::Press) -> page::Stepped, 90 s, acts:
        "Press a key, in a control or wherever the focus is."
        "For Enter, Escape, Tab and the arrows."
        "To enter text: type it.";
    wait_for_text(page::Text) -> page::Stepped, 90 s, reads:
        "Wait until the page shows a text, or no longer does."
        "When the app answers slowly."
        "To judge what was stored: the page is only the app's word.";
    assert_text(page::Text) -> page::Stepped, 90 s, reads:
        "Fail unless the page shows a text now, or does not."
        "To stop early when a flow has gone astray."
        "As grounds for reporting a pass, which needs a check.";
    read_value(page::ReadValue) -> reply::Gathered, 90 s, reads:
        "Store a value from the page as evidence, by its label, a selector or a pattern."
        "Before the step that takes a shown value away, such as a total before paying."
        "For a whole table.";
    read_table(page::ReadTable) -> reply::Rows, 30 s, reads:
        "Store a table of the page as evidence, with a field for each column."
        "For lists of records."
        "For a single value.";
    screenshot(page::Nothing) -> page::Pictured, 30 s, reads:
        "Store a picture of the viewport as evidence, and return it."
        "When layout or a drawing matters."
        "To read text or find controls: inspect is exact and cheaper.";
    act(page::Act) -> page::Acted, 900 s, acts:
        "Reach a goal by several steps, planned by the configured model."
        "For a routine flow whose single steps do not matter."
        "If no model is configured, or if you can name the steps yourself.";
    api_get(backend::ApiGet) -> reply::Gathered, 60 s, reads:
        "Call the app's API with the browser's login, and store the answer as evidence."
        "To see what the server holds."
        "For other sites, which are refused.";
    api_post(backend::ApiPost) -> backend::Posted, 60 s, acts:
        "Send JSON to the app's API with the browser's login."
        "To prepare data."
        "In place of the flow under test.";
    query_data(backend::QueryData) -> reply::Rows, 30 s, reads:
        "Give rows of a data set that the configuration names."
        "To get test data to type."
        "As evidence: it says nothing about the app.";
    query_database(backend::QueryDatabase) -> reply::Gathered, 60 s, reads:
        "Run one SELECT on a database that the configuration names, and store the rows as evidence."
        "To see what was really stored. Bind this run's ids, so that the row is not somebody else's."
        "To write, which is refused.";
    read_log(backend::ReadLog) -> reply::Gathered, 60 s, reads:
        "Store this browser's lines of a log that the configuration names as evidence."
        "For states and errors that neither the page nor the database keeps."
        "If the app does not log the trace id, unless `trace` is false.";
    check(verify::RunChecks) -> verify::Checked, 400 s, reads:
        "Have plain code compare evidence, and give a verdict: passed, failed or unverified."
        "Before reporting anything."
        "With page evidence alone, or a question alone: that is unverified.";
    explore(explore::Explore) -> explore::Explored, 700 s, acts:
        "Hunt bugs from the present page, in a second browser with the same login."
        "To look for crashes around a feature. It presses Delete too."
        "On data that must be kept, or to check that a value is right.";
    replay(explore::Replay) -> hunter::Replayed, 300 s, acts:
        "Take the steps of a finding of `explore` again, and say whether the bug is still there."
        "After a fix."
        "For anything that `explore` did not find here.";
    report(verify::Report) -> verify::Reported, 30 s, reads:
        "Add a result to the report. A pass or a fail must cite evidence that a check has judged so."
        "Once for each thing that you were asked to verify."
        "To report your own impression as a pass: make it a note.";
}
