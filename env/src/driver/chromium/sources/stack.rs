//! A JavaScript stack, and how it is described: its place, its lines, and the code that threw.

use serde::Deserialize;

use super::shape::Shape;
use super::source_map::Origin;
use crate::address::local_part;
use crate::page::Code;
use crate::text::shorten;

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
        frames
            .iter()
            .find(|frame| !frame.is_library)
            .or(frames.first())
            .map(CallFrame::place)
            .unwrap_or_default()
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
        let path = local_part(&self.url).split(['?', '#']).next().unwrap_or_default();
        let file = shorten(self.source.as_deref().unwrap_or(path), 200);
        format!("{file}:{}:{}", self.line_number + 1, self.column_number + 1)
    }
}
