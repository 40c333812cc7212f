//! A verb of the flat action space, apart from the slot that it is applied to.

use domgym_env::files::unknown_name;
use domgym_env::{PageVerb, Verb};
use serde::Deserialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) enum AnyVerb {
    Page(PageVerb),
    Control(Verb),
}

impl TryFrom<String> for AnyVerb {
    type Error = String;

    /// No rule can name `pick`, which is the second half of the verb that asked for it.
    fn try_from(name: String) -> Result<Self, String> {
        let verbs =
            Verb::ALL.iter().filter(|verb| **verb != Verb::Pick).map(|it| (it.name(), Self::Control(*it)));
        let (names, verbs): (Vec<_>, Vec<_>) =
            verbs.chain(PageVerb::ALL.iter().map(|it| (it.name(), Self::Page(*it)))).unzip();
        let position = names.iter().position(|known| *known == name);
        position.map(|position| verbs[position]).ok_or_else(|| unknown_name("value", &name, &names))
    }
}
