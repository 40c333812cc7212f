//! The values of the settings that choose among a few.

named_enum! {
    "snake_case",
    /// The answer to a native dialog.
    pub enum Dialogs {
        /// OK. A prompt gets its suggested text, or `test`.
        Accept,
        /// Cancel. Leaving a page is still allowed.
        Dismiss,
    }
}

named_enum! {
    "snake_case",
    /// How much of a page is offered.
    pub enum Extent {
        /// Every control. One that is out of view is scrolled to when it is used.
        Page,
        /// Only the controls in view, so that the agent must scroll.
        Viewport,
    }
}

named_enum! {
    "snake_case",
    /// For how long things count as seen.
    pub enum Novelty {
        /// Until the next reset.
        Episode,
        /// Until the next reset with a seed.
        Run,
    }
}

named_enum! {
    "snake_case",
    /// How the page's time passes.
    pub enum Clock {
        /// Timers are run at once, in order, and the clock stands still between steps.
        Virtual,
        /// Timers take the time that they ask for.
        Real,
    }
}

named_enum! {
    "snake_case",
    /// How clicks and text reach the page.
    pub enum InputMode {
        /// Through the browser, as from a real mouse and keyboard.
        Trusted,
        /// As events made inside the page: faster, for training. Other verbs stay trusted.
        Page,
    }
}

named_enum! {
    "snake_case",
    /// Something that a step can tell about itself.
    pub enum Detail {
        /// The id of the state that it ended in.
        State,
        /// The ids of the code that ran. The browser then counts calls, which slows scripts a little.
        Code,
        /// The writes that it sent.
        Writes,
    }
}
