//! A JavaScript stack: how it is read from text, and its place, its lines and the code that threw.

use serde::Deserialize;

use super::shape::Shape;
use super::source_map::Origin;
use crate::address::path_of;
use crate::page::Code;
use crate::text::shorten;

const FRAME: &str = "\n    at ";

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct StackTrace {
    /// Innermost first.
    pub call_frames: Vec<CallFrame>,
}

#[derive(Debug, Default, Clone, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CallFrame {
    pub function_name: String,
    pub url: String,
    /// Empty in a stack that was read from text.
    pub script_id: String,
    pub line_number: i64,
    pub column_number: i64,
    /// The file that a source map names. The line and column are then that file's.
    #[serde(skip)]
    pub source: Option<String>,
    #[serde(skip)]
    pub is_library: bool,
    /// Whether it only awaits the frame before it. The protocol's own stacks have no such frames.
    #[serde(skip)]
    pub is_async: bool,
    /// Its place before a source map moved it.
    #[serde(skip)]
    pub built_place: Option<String>,
    #[serde(skip)]
    pub shape: Option<Shape>,
}

impl StackTrace {
    /// The innermost place that is the app's own, as far as source maps tell.
    pub fn place(&self) -> String {
        let frames = &self.call_frames;
        let own = frames.iter().find(|frame| !frame.is_library);
        own.or(frames.first()).map(CallFrame::place).unwrap_or_default()
    }

    pub fn lines(&self) -> Vec<String> {
        let line = |frame: &CallFrame| match frame.function_name.as_str() {
            "" => frame.place(),
            name => format!("{name} ({})", frame.place()),
        };
        self.call_frames.iter().map(line).collect()
    }

    pub fn code(&self) -> Option<Code> {
        let (thrower, callers) = self.call_frames.split_first()?;
        let shape = thrower.shape.as_ref()?;
        let own = callers.iter().filter(|frame| !frame.is_library).filter_map(|frame| frame.shape.as_ref());
        let mut callers = own.filter(|caller| caller.function != shape.function);
        // A caller with parameters may only have passed on what its own caller gave it.
        let caller = callers.next().map(|first| {
            let second = callers.next().filter(|_| first.takes_arguments);
            first.function ^ second.map_or(0, |second| second.function.rotate_left(1))
        });
        let hex = |hash: u64| format!("{:012x}", hash >> 16);
        Some(Code {
            shape: hex(shape.hash),
            // A framework throws for any of the app's components, with none of them on the stack.
            is_generic: if thrower.is_library { caller.is_none() } else { shape.is_generic },
            copy: shape.copy,
            is_minified: shape.is_minified && thrower.source.is_none(),
            caller: caller.filter(|_| thrower.is_library || shape.takes_arguments).map(hex),
            statement: shape.statement.filter(|_| !thrower.is_library),
            built_place: thrower.built_place.clone().unwrap_or_default(),
            ..Code::default()
        })
    }
}

impl CallFrame {
    pub fn move_to(&mut self, origin: &Origin) {
        self.built_place = Some(self.place());
        (self.source, self.is_library) = (Some(origin.file.to_owned()), origin.is_library);
        (self.line_number, self.column_number) = (origin.line.into(), origin.column.into());
    }

    fn place(&self) -> String {
        let file = shorten(self.source.as_deref().unwrap_or(path_of(&self.url)), 200);
        format!("{file}:{}:{}", self.line_number + 1, self.column_number + 1)
    }
}

/// Reads an error's `stack` as V8 writes it (https://v8.dev/docs/stack-trace-api). Built-in functions have no
/// place, and are left out.
pub(crate) fn parse_stack(stack: &str) -> Vec<CallFrame> {
    let mut frames = Vec::new();
    for part in stack.split(FRAME).skip(1) {
        let mut lines = part.trim_end().lines();
        frames.extend(lines.next().and_then(frame));
        // What follows is another error's stack, such as that of the cause.
        if lines.next().is_some() {
            break;
        }
    }
    frames
}

fn frame(line: &str) -> Option<CallFrame> {
    let is_async = line.starts_with("async ");
    let line = line.strip_prefix("async ").unwrap_or(line);
    // An address may hold brackets, but a space only in escaped form.
    let (name, location) =
        line.strip_suffix(')').and_then(|line| line.split_once(" (")).unwrap_or(("", line));
    let (rest, column) = location.rsplit_once(':')?;
    let (url, line) = rest.rsplit_once(':')?;
    // The protocol gives no address for evaluated code either, unless the code names one.
    let url = if url.starts_with("eval at ") || url == "<anonymous>" { "" } else { url };
    let from_zero = |number: &str| Some(i64::from(number.parse::<u32>().ok()?.saturating_sub(1)));
    Some(CallFrame {
        function_name: function_name(name).to_owned(),
        url: url.to_owned(),
        line_number: from_zero(line)?,
        column_number: from_zero(column)?,
        is_async,
        ..CallFrame::default()
    })
}

/// The name as the protocol gives it: `save` for `new save` and for `Object.save [as onClick]`.
fn function_name(full: &str) -> &str {
    let name = full.split(" [as ").next().unwrap_or_default();
    let name = name.strip_prefix("new ").unwrap_or(name);
    let name = name.rsplit('.').next().unwrap_or_default();
    if matches!(name, "<anonymous>" | "<computed>" | "eval") { "" } else { name }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn frames(lines: &[&str]) -> Vec<String> {
        let stack = format!("TypeError: no\nrow{FRAME}{}", lines.join(FRAME));
        let frames = parse_stack(&stack);
        let show = |it: &CallFrame| {
            format!("{}|{}|{}|{}", it.function_name, it.url, it.line_number, it.column_number)
        };
        frames.iter().map(show).collect()
    }

    #[test]
    fn each_form_of_frame_is_read() {
        for (line, read) in [
            ("save (http://a:1/app.js?v=2:3:9)", "save|http://a:1/app.js?v=2|2|8"),
            ("http://a/(shop)/app.js:3:9", "|http://a/(shop)/app.js|2|8"),
            ("async Cart.load [as run] (http://a/b.js:1:1)", "load|http://a/b.js|0|0"),
            ("async http://a/b.js:1:1", "|http://a/b.js|0|0"),
            ("new Cart (http://a/b.js:1:1)", "Cart|http://a/b.js|0|0"),
            ("HTMLButtonElement.<anonymous> (http://a/b.js:1:1)", "|http://a/b.js|0|0"),
            ("f (eval at run (http://a/b.js:7:7), <anonymous>:2:5)", "f||1|4"),
            ("f (webpack-internal:///(app)/./src/a.js:2:5)", "f|webpack-internal:///(app)/./src/a.js|1|4"),
        ] {
            assert_eq!(frames(&[line]), [read]);
        }
    }

    #[test]
    fn built_in_functions_and_the_cause_are_left_out() {
        let lines = [
            "JSON.parse (<anonymous>)",
            "async Promise.all (index 0)",
            "f (http://a/b.js:1:1)\nCaused by: Error: other",
            "g (http://a/b.js:2:1)",
        ];
        assert_eq!(frames(&lines), ["f|http://a/b.js|0|0"]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn any_line_gives_a_place_or_nothing(line in "[a(): é0-9-]{0,24}") {
            let frames = parse_stack(&format!("Error{FRAME}{line}"));
            prop_assert!(frames.iter().all(|frame| frame.line_number >= 0 && frame.column_number >= 0));
        }
    }
}
