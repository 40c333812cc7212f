//! Turns a step, and the control that it came to, into an order for the environment.

use domgym_env::text::quote;
use domgym_env::{Control, Env, Interaction, OptionRef, Role, Value, Verb, reads_as};
use url::Url;

use super::step::Deed;
use crate::assertions::{Escape, Facts, Template};

/// Why a step cannot be done now.
pub enum Hitch {
    /// With the control that is covered, if that is the reason.
    Passing(String, Option<usize>),
    Final(String),
}

pub fn order_for(
    env: &Env,
    deed: &Deed,
    index: usize,
    control: &Control,
    facts: &Facts,
) -> Result<Interaction<usize>, Hitch> {
    let filled = |text: &Template| text.fill(facts, Escape::Plain).map_err(Hitch::Final);
    Ok(match deed {
        Deed::Type(..) if control.field.as_ref().is_some_and(|field| field.kind == "readonly") => {
            return Err(Hitch::Passing(format!("{control} is read-only"), None));
        }
        Deed::Type(_, text) => Interaction::Type(index, Value::given(filled(text)?)),
        Deed::Select(_, option) if control.role == Role::Select => {
            let wanted = env.session().secrets().masked(&filled(option)?);
            let at = option_of(control, &wanted).map_err(|why| Hitch::Passing(why, None))?;
            Interaction::Select(index, OptionRef { text: control.options[at].text.clone(), index: Some(at) })
        }
        Deed::Press(key, _) if key.to_string() == "Enter" => Interaction::On(index, Verb::Enter),
        Deed::Press(key, _) => Interaction::Keys(Some(index), vec![key.clone()]),
        Deed::Hover(_) => Interaction::On(index, Verb::Hover),
        _ => Interaction::On(index, Verb::Click),
    })
}

/// The index of the only option that reads `wanted`.
pub fn option_of(select: &Control, wanted: &str) -> Result<usize, String> {
    let open = || select.options.iter().enumerate().filter(|(_, option)| !option.disabled);
    let alike: Vec<_> =
        open().filter(|(_, option)| reads_as(&option.text, wanted)).map(|(at, _)| at).collect();
    match (open().find(|(_, option)| option.text == wanted.trim()), &alike[..]) {
        (Some((at, _)), _) | (None, &[at]) => Ok(at),
        _ => {
            let options: Vec<_> = open().take(12).map(|(_, option)| quote(&option.text)).collect();
            Err(format!("{select} has no option {}; it has {}", quote(wanted), options.join(", ")))
        }
    }
}

pub fn address_of(env: &Env, address: &Template, facts: &Facts) -> Result<String, String> {
    let address = address.fill(facts, Escape::Address)?;
    let url = Url::parse(&env.config().url).and_then(|start| start.join(&address));
    match url.map_err(|error| format!("it is no address: {error}"))? {
        url if env.session().scope().may_visit(&url) => Ok(url.into()),
        _ => Err("it is out of scope, or on the `avoid` list; `allow` adds an origin".into()),
    }
}
