//! Declarations that many modules repeat.

/// Gives a fieldless enum `ALL` and `name()`, and the same names in files. `$case` is as in serde's `rename_all`.
macro_rules! named_enum {
    ($case:tt, $(#[$meta:meta])* pub enum $enum:ident $variants:tt) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[derive(strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
        #[serde(rename_all = $case)]
        #[strum(serialize_all = $case)]
        pub enum $enum $variants

        impl $enum {
            /// Every variant, in order.
            pub const ALL: &'static [Self] = <Self as strum::VariantArray>::VARIANTS;

            /// The name used in files, reports and Python.
            pub fn name(self) -> &'static str {
                self.into()
            }
        }
    };
}

/// Declares regular expressions that `$compile` builds on first use. For a plain literal, use `regex::regex!`.
macro_rules! patterns {
    ($compile:ident: $($(#[$meta:meta])* $name:ident = $source:expr;)+) => {$(
        $(#[$meta])*
        static $name: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| $compile($source));
    )+};
}
