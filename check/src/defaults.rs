//! Names that several commands fall back on.

/// The configuration file that is read if none is named.
pub const DEFAULT_FILE: &str = "domgym.yaml";
