//! The flat action space: how a policy names an interaction.
//!
//! Page-wide actions come first, then each slot's verbs, so an index means the same whatever the
//! number of slots. A [`Layout`](crate::Layout) says which verbs there are.

named_enum! {
    "snake_case",
    /// What can be done with the thing in a slot.
    pub enum Verb {
        /// Click it.
        Click,
        /// Replace its text: with a plausible value, or under a goal with a span picked next.
        Type,
        /// Press Enter in it.
        Enter,
        /// Choose one of its options, or a slider's position, picked next.
        Select,
        /// Take this slot as the argument of the pending action.
        Pick,
        /// Double-click it.
        DoubleClick,
        /// Right-click it.
        RightClick,
        /// Move the pointer over it.
        Hover,
        /// Replace its text with a value at the edges: empty, negative, long, non-Latin and so on.
        TypeEdge,
        /// Delete its text.
        Clear,
        /// Give it a file of a type that it accepts.
        Upload,
        /// Drag it onto a control picked next.
        Drag,
        /// Scroll the pane down.
        PaneDown,
        /// Scroll the pane up.
        PaneUp,
        /// Replace its text with a text of the page, picked next.
        Copy,
        /// Press keys in it, picked next.
        Press,
        /// Click a point of the surface, picked next.
        Point,
        /// Drag the pointer over the surface, along a path picked next.
        Draw,
        /// Hold a finger on it. This and those below need a [device](crate::Config::device), and are in no
        /// layout: `press` offers them as its second pick.
        LongPress,
        /// Swipe from it to the left.
        SwipeLeft,
        /// Swipe from it to the right.
        SwipeRight,
        /// Swipe up from it.
        SwipeUp,
        /// Swipe down from it.
        SwipeDown,
        /// Move two fingers together on it.
        PinchIn,
        /// Spread two fingers on it.
        PinchOut,
    }
}

named_enum! {
    "snake_case",
    /// What can be done with the page as a whole.
    pub enum PageVerb {
        /// Let the page's clock run. Valid whenever no argument is pending.
        Wait,
        /// Scroll down by most of a screen.
        ScrollDown,
        /// Scroll up by most of a screen.
        ScrollUp,
        /// Go back, or close a popup.
        Back,
        /// Load the page again.
        Reload,
        /// Press Escape.
        Escape,
        /// Press Tab.
        Tab,
        /// Press the down arrow.
        ArrowDown,
        /// Press the up arrow.
        ArrowUp,
        /// Press the left arrow.
        ArrowLeft,
        /// Press the right arrow.
        ArrowRight,
        /// Press keys wherever the focus is, picked next.
        Shortcut,
    }
}

impl Verb {
    /// Those that need a touch screen, the most common first.
    pub const TOUCHES: [Self; 7] = [
        Self::LongPress,
        Self::SwipeLeft,
        Self::SwipeRight,
        Self::PinchOut,
        Self::SwipeDown,
        Self::SwipeUp,
        Self::PinchIn,
    ];

    /// What stands before the control in a description.
    pub(crate) fn phrase(self) -> &'static str {
        match self {
            Self::Type => "type into",
            Self::Enter => "press Enter in",
            Self::Select => "select in",
            Self::DoubleClick => "double-click",
            Self::RightClick => "right-click",
            Self::Hover => "hover over",
            Self::TypeEdge => "type an edge value into",
            Self::Upload => "upload to",
            Self::PaneDown => "scroll down",
            Self::PaneUp => "scroll up",
            Self::Copy => "copy text into",
            Self::Press => "press keys in",
            Self::Point => "click a point of",
            Self::Draw => "draw on",
            Self::LongPress => "long-press",
            Self::SwipeLeft => "swipe left on",
            Self::SwipeRight => "swipe right on",
            Self::SwipeUp => "swipe up on",
            Self::SwipeDown => "swipe down on",
            Self::PinchIn => "pinch in on",
            Self::PinchOut => "pinch out on",
            Self::Click | Self::Pick | Self::Clear | Self::Drag => self.name(),
        }
    }

    /// Whether a control alone does not say what to do.
    pub(crate) fn takes_argument(self) -> bool {
        matches!(self, Self::Type | Self::TypeEdge | Self::Select | Self::Drag | Self::Pick | Self::Copy)
            || self.is_gesture()
    }

    /// Whether it leads to a run of keys or a stroke.
    pub fn is_gesture(self) -> bool {
        matches!(self, Self::Press | Self::Point | Self::Draw)
    }
}

impl PageVerb {
    /// The key that it presses, if it presses one.
    pub fn key(self) -> Option<&'static str> {
        self.phrase().strip_prefix("press ")
    }

    pub(crate) fn phrase(self) -> &'static str {
        match self {
            Self::ScrollDown => "scroll down",
            Self::ScrollUp => "scroll up",
            Self::Back => "go back",
            Self::Escape => "press Escape",
            Self::Tab => "press Tab",
            Self::ArrowDown => "press ArrowDown",
            Self::ArrowUp => "press ArrowUp",
            Self::ArrowLeft => "press ArrowLeft",
            Self::ArrowRight => "press ArrowRight",
            Self::Shortcut => "use a shortcut",
            Self::Wait | Self::Reload => self.name(),
        }
    }
}

/// One member of the flat action space. An observation says which [`Interaction`](crate::Interaction) it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Action {
    /// An action on the whole page.
    Page(PageVerb),
    /// An action on the thing in a slot.
    Slot(usize, Verb),
}

impl Action {
    /// The name of its verb.
    pub fn verb_name(self) -> &'static str {
        match self {
            Self::Page(verb) => verb.name(),
            Self::Slot(_, verb) => verb.name(),
        }
    }
}
