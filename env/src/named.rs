//! Enums whose variants have a fixed order and a public name.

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
