//! Names that several commands fall back on.

/// The policy model that comes with domgym.
pub const SHIPPED_MODEL: &str = "explorer";
/// The configuration file that is read if none is named.
pub const DEFAULT_FILE: &str = "domgym.yaml";
