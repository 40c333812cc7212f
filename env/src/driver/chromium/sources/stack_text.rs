//! Reads the text of an error's `stack`, as V8 writes it (https://v8.dev/docs/stack-trace-api).

use super::stack::CallFrame;

const FRAME: &str = "\n    at ";

/// The message, and the frames that lie in a script. Built-in functions have no place, and are left out.
pub(crate) fn parse_stack(stack: &str) -> (&str, Vec<CallFrame>) {
    let mut parts = stack.split(FRAME);
    let message = parts.next().unwrap_or_default();
    let mut frames = Vec::new();
    for part in parts {
        let mut lines = part.trim_end().lines();
        frames.extend(lines.next().and_then(frame));
        // What follows is another error's stack, such as that of the cause.
        if lines.next().is_some() {
            break;
        }
    }
    (message, frames)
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
        let (message, frames) = parse_stack(&stack);
        assert_eq!(message, "TypeError: no\nrow");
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
            let (_, frames) = parse_stack(&format!("Error{FRAME}{line}"));
            prop_assert!(frames.iter().all(|frame| frame.line_number >= 0 && frame.column_number >= 0));
        }
    }
}
