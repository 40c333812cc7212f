//! Helpers for this crate's unit tests.

use jiff::Timestamp;
use proptest::test_runner::{Config, RngSeed};

use crate::network::{Answer, Exchange, Purpose};
use crate::page::{Control, Page, Role};

/// Property tests draw the same cases on every run.
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn exchange(purpose: Purpose, line: &str, status: u16) -> Exchange {
    let (method, path) = line.split_once(' ').unwrap();
    let time = Timestamp::UNIX_EPOCH;
    let answer = Some(Answer::Response { status, headers: Vec::new(), body: None, time });
    Exchange { answer, ..Exchange::new(purpose, method, &format!("http://a{path}"), "http://a/") }
}

/// Buttons, each as name, context, path and top edge.
pub fn page_of_buttons(buttons: &[(&str, &str, &str, f32)]) -> Page {
    let button = |&(name, context, path, y): &(&str, &str, &str, f32)| Control {
        role: Role::Button,
        name: name.into(),
        context: context.into(),
        path: path.into(),
        rect: [10.0, y, 80.0, 20.0],
        ..Control::default()
    };
    Page { controls: buttons.iter().map(button).collect(), ..Page::default() }
}
