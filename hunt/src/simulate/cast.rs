//! Who the users are: each one's persona, account and settings.

use std::time::Duration;

use domgym_check::error::{Error, Result};
use domgym_check::settings::Settings;
use domgym_check::yaml::Named;
use domgym_check::{DataSet, Row, Walk, cell};
use domgym_env::files::parse_yaml;
use domgym_env::template::{self, Part, Syntax, literal};
use domgym_env::text::quote;
use domgym_env::{Clock, Config, Env, InputMode, Login, Novelty};
use itertools::Itertools;

use super::mix::Mix;
use super::options::Plan;
use super::persona::Persona;

/// People press a key every 120 to 280 ms.
const KEY_MILLISECONDS: [u64; 5] = [200, 120, 240, 160, 280];

pub struct Cast {
    pub groups: Vec<Group>,
    /// By user: the index of its group.
    pub users: Vec<usize>,
    pub pace: f64,
    pub warnings: Vec<String>,
}

/// The users of one persona.
pub struct Group {
    pub name: String,
    pub persona: Persona,
    /// The settings for each account. There is at least one.
    pub accounts: Vec<Config>,
    pub goals: Vec<Walk>,
}

impl Cast {
    /// `host` has the addresses of the running app.
    pub fn new(plan: &Plan, settings: &Settings, host: &Config, mix: Option<&Mix>) -> Result<Self> {
        let built_in: Named<Option<Persona>> =
            parse_yaml(include_str!("personas.yaml")).expect("the built-in personas are valid");
        let personas = if plan.personas.0.is_empty() { &built_in } else { &plan.personas };
        // Users start nothing, so such an app must be declared to them. That says nothing about other sites.
        let is_started_elsewhere = !host.test_copy && !is_local(&host.url);
        if is_started_elsewhere && host.app.as_ref().is_none_or(|app| app.start.is_none() || app.reuse) {
            return Err(Error::usage("the app is not local, and a load can harm it even if it only reads")
                .with_hint("if it is a test copy, pass --test-copy"));
        }
        let base = Config {
            app: None,
            test_copy: host.test_copy || is_started_elsewhere,
            allow: host.allow.iter().filter(|it| !is_started_elsewhere || is_local(it)).cloned().collect(),
            start_pages: mix.map_or_else(|| host.start_pages.clone(), Mix::start_pages),
            clock: Clock::Real,
            input: InputMode::Trusted,
            novelty: Novelty::Episode,
            // Nothing reads the observations.
            layout: Some(1),
            slots: 2,
            verbs: None,
            canvas_grid: false,
            screenshot: false,
            start_time: None,
            max_steps: u32::MAX,
            ..host.clone()
        };
        let (mut groups, mut warnings) = (Vec::new(), Vec::new());
        for (name, persona) in personas.iter() {
            let settings = Settings { env: base.clone(), ..settings.clone() };
            let group = Group::new(name, persona.clone().unwrap_or_default(), settings, &mut warnings);
            groups.push(
                group.map_err(|it| Error { message: format!("personas.{name}: {}", it.message), ..it })?,
            );
        }
        let users = share_out(&groups.iter().map(|group| group.persona.weight).collect_vec(), plan.users);
        Ok(Self { groups, users, pace: plan.pace, warnings })
    }

    pub fn group_of(&self, user: usize) -> &Group {
        &self.groups[self.users[user]]
    }

    /// Which of its persona's users it is, from 0.
    pub fn rank_of(&self, user: usize) -> usize {
        self.users[..user].iter().filter(|group| **group == self.users[user]).count()
    }

    /// Accounts are given out in turn. With `shift` 1 it is the one after the user's own.
    pub fn config_of(&self, user: usize, shift: usize) -> Config {
        let accounts = &self.group_of(user).accounts;
        let interval =
            Duration::from_millis(KEY_MILLISECONDS[user % KEY_MILLISECONDS.len()]).mul_f64(self.pace);
        Config {
            worker: user as u32,
            key_interval: Some(interval).filter(|it| !it.is_zero()),
            ..accounts[(self.rank_of(user) + shift) % accounts.len()].clone()
        }
    }
}

impl Group {
    fn new(name: &str, persona: Persona, mut settings: Settings, warnings: &mut Vec<String>) -> Result<Self> {
        persona.validate().map_err(Error::usage)?;
        let goals = Walk::load(&persona.goals, &mut settings)?;
        let mut config = settings.env;
        if let Some(role) = &persona.role {
            let missing = || Error::usage(format!("`roles` has no {}", quote(role)));
            config = config.as_role(config.roles.get(role).ok_or_else(missing)?);
        } else if let Some(login) = &persona.login {
            // HTTP authentication and headers often guard a whole test site.
            config =
                Config { login: Some(login.clone()), storage_state: None, account: Vec::new(), ..config };
        }
        config.roles.clear();
        config.read_only |= persona.writes == 0.0 && goals.is_empty();
        config.device = persona.device.clone().or(config.device);
        if let Some(goal) = goals.iter().find(|goal| goal.needs_guest(&config)) {
            return Err(Error::usage(format!(
                "it logs in, but its goal {} has `login: false`",
                quote(goal.name())
            )));
        }
        let scripted = goals.iter().filter(|goal| goal.has_commands());
        warnings.extend(
            scripted
                .map(|it| format!("the goal {} is taken without `setup` and `cleanup`", quote(it.name()))),
        );
        let accounts = match (&persona.logins, &config.login) {
            (None, _) => vec![config],
            (Some(_), None) => {
                return Err(Error::usage("`logins` needs a `login` whose steps type its columns"));
            }
            (Some(path), Some(login)) => {
                let mut login = login.clone();
                let texts = login.typed_texts_mut().map(|text| text.clone()).collect_vec();
                let names =
                    texts.iter().flat_map(|text| template::names(text, Syntax::Setting)).collect_vec();
                let data = DataSet::read(path, None, &names)?;
                warnings.extend(data.warnings);
                if !names.iter().any(|name| cell(&data.rows[0], name).is_some()) {
                    let columns = data.rows[0].iter().map(|(name, _)| format!("${{{name}}}")).join(", ");
                    return Err(Error::usage(format!(
                        "the login types no column of {}: {columns}",
                        path.display()
                    )));
                }
                data.rows
                    .iter()
                    .map(|row| Config { login: Some(filled(&login, row)), ..config.clone() })
                    .collect()
            }
        };
        // It refuses a wrong device or an unset variable now, and not in mid-run.
        Env::new(accounts[0].clone())?;
        Ok(Self { name: name.to_owned(), persona, accounts, goals })
    }
}

fn is_local(address: &str) -> bool {
    let scheme = if address.contains("://") { "" } else { "http://" };
    url::Url::parse(&format!("{scheme}{address}")).is_ok_and(|url| domgym_env::is_local(&url))
}

/// A cell may be `${VARIABLE}`, and is else taken as it is.
fn filled(login: &Login, row: &Row) -> Login {
    let mut login = login.clone();
    let fill = |part| match part {
        Part::Text(text) => literal(text),
        Part::Name(name) => match cell(row, name) {
            Some(value) if matches!(template::parts(value, Syntax::Setting)[..], [Part::Name(_)]) => {
                value.clone()
            }
            Some(value) => literal(value),
            None => format!("${{{name}}}"),
        },
    };
    let texts = login.typed_texts_mut().map(|text| text.clone()).collect_vec();
    let texts =
        texts.iter().map(|text| template::parts(text, Syntax::Setting).into_iter().map(fill).collect());
    login.typed_texts_mut().zip(texts).for_each(|(old, new)| *old = new);
    login
}

/// The group of each user. However many have arrived, they are as near to the weights as can be.
fn share_out(weights: &[f64], users: u32) -> Vec<usize> {
    let mut counts = vec![0.0; weights.len()];
    let mut next = |_| {
        let claim = |group: &usize| weights[*group] / (2.0 * counts[*group] + 1.0);
        let group = (0..weights.len()).rev().max_by(|a, b| claim(a).total_cmp(&claim(b))).unwrap_or_default();
        counts[group] += 1.0;
        group
    };
    (0..users).map(&mut next).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_follow_the_weights_from_the_first_on() {
        assert_eq!(share_out(&[5.0, 3.0, 2.0], 3), [0, 1, 2]);
        assert_eq!(share_out(&[5.0, 3.0, 2.0], 20).into_iter().counts(), [(0, 10), (1, 6), (2, 4)].into());
    }
}
