//! Writes `tracing` events to stderr: warnings always, and more with `-v` or `RUST_LOG`.

use std::fmt::{self, Write};

use domgym_check::paint::Paint;
use domgym_env::text::printable;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::{EnvFilter, FilterExt, filter_fn};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::terminal;

/// `verbosity` counts the `-v` flags. Only the first call in a process has an effect.
pub fn init(verbosity: u8) {
    let level = match verbosity {
        0 => LevelFilter::WARN,
        1 => LevelFilter::INFO,
        _ => LevelFilter::DEBUG,
    };
    // Libraries log requests and queries as they are, secrets included.
    let is_ours = filter_fn(|metadata| metadata.target().starts_with("domgym"));
    let layer = Stderr.with_filter(is_ours.and(level.or(EnvFilter::from_default_env())));
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layer));
}

struct Stderr;

impl<S: Subscriber> Layer<S> for Stderr {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut text = String::new();
        event.record(&mut |field: &tracing::field::Field, value: &dyn fmt::Debug| {
            let _ = match field.name() {
                "message" => write!(text, "{value:?}"),
                name => write!(text, " {name}={value:?}"),
            };
        });
        let (level, target) = (*event.metadata().level(), event.metadata().target());
        if level <= Level::WARN {
            return terminal::warn(&text);
        }
        let source = Paint::stderr().faint(format_args!("{level:>5} {target}:"));
        terminal::status(&format!("{source} {}", printable(&text)));
    }
}
