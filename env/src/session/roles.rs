//! Lets an episode go on as another user. Each has a browser context of its own, and all share the app's data.

use std::collections::BTreeMap;
use std::mem::swap;

use super::Session;
use super::account::Account;
use super::login::ReadyLogin;
use crate::action::{Condition, Interaction};
use crate::config::Config;
use crate::driver::{self, Driver, Reaction};
use crate::error::{Error, Result};
use crate::oracle::{EVIDENCE_FILTER, Oracles};
use crate::scope::Scope;
use crate::secrets::{Credentials, Secrets};

/// The parts of a [`Session`] that belong to one user.
pub(super) struct User {
    pub driver: Box<dyn Driver>,
    pub oracles: Oracles,
    pub login: Option<ReadyLogin>,
    pub may_be_logged_in: bool,
    pub given_account: Option<Account>,
    pub account: Option<Account>,
}

#[derive(Default)]
pub(super) struct Roles {
    /// `None` stands for the main user, here and below.
    pub present: Option<String>,
    /// All users but the present one.
    pub waiting: BTreeMap<Option<String>, User>,
    /// The roles that have a page in this episode.
    pub entered: Vec<String>,
}

impl User {
    /// It starts no browser yet, but its secrets are masked from now on.
    pub fn new(config: &Config, scope: &Scope, script: Option<&str>, secrets: &Secrets) -> Result<Self> {
        let (start, mut masker) = (scope.start(), secrets.lock());
        let credentials = Credentials::new(config, start, &mut masker)?;
        let login =
            config.login.as_ref().map(|login| ReadyLogin::new(login, start, &mut masker)).transpose()?;
        drop(masker);
        let may_be_logged_in = credentials.may_log_in();
        let has_account = login.is_some() || config.attach.is_some() || !config.account.is_empty();
        let mut account = Account::new(has_account || may_be_logged_in);
        let typed = login.iter().flat_map(ReadyLogin::names).map(str::to_owned);
        let names = config.account.iter().cloned().chain(typed).chain(credentials.names());
        names.for_each(|name| account.add_name(&name));
        let driver = driver::new(config, scope, script, credentials, secrets.clone(), EVIDENCE_FILTER);
        Ok(Self {
            driver,
            oracles: Oracles::new(config)?,
            login,
            may_be_logged_in,
            given_account: config.avoid_defaults.then_some(account),
            account: None,
        })
    }
}

impl Roles {
    pub fn new(config: &Config, scope: &Scope, secrets: &Secrets) -> Result<Self> {
        let mut roles = Self::default();
        for (name, role) in &config.roles {
            let user =
                User::new(&config.as_role(role), scope, None, secrets).map_err(|error| match error {
                    Error::InvalidSetting(cause) => Error::InvalidSetting(format!("roles.{name}: {cause}")),
                    error => error,
                })?;
            roles.waiting.insert(Some(name.clone()), user);
        }
        Ok(roles)
    }
}

impl Session {
    /// The role that takes the steps, or `None` for the main user. [`Condition::Role`] changes it.
    pub fn role(&self) -> Option<&str> {
        self.roles.present.as_deref()
    }

    /// Shows the page at which `role` was left, or the first time the episode's start page.
    pub(super) async fn switch_to(&mut self, role: &Option<String>) -> Result<Reaction> {
        self.swap_in(role);
        let Some(name) = role.as_ref().filter(|name| !self.roles.entered.contains(name)) else {
            return self.driver.perform(&Interaction::SetUp(Condition::Role(role.clone()))).await;
        };
        self.roles.entered.push(name.clone());
        self.enter_as(name).await.map_err(|error| match error {
            Error::Login(cause) => Error::Login(format!("as the role {name}: {cause}")),
            error => error,
        })
    }

    /// Goes back to the main user, and ends the pages of the roles, so that they can write to the app no more.
    pub(super) async fn leave_roles(&mut self) {
        self.swap_in(&None);
        for name in std::mem::take(&mut self.roles.entered) {
            if let Some(user) = self.roles.waiting.get_mut(&Some(name)) {
                user.driver.leave_page().await;
            }
        }
    }

    pub(super) fn close_roles(&mut self) {
        self.swap_in(&None);
        self.roles.entered.clear();
        self.roles.waiting.values_mut().for_each(|user| user.driver.close());
    }

    /// Unlike the main user, a role may well be refused the start page.
    async fn enter_as(&mut self, name: &str) -> Result<Reaction> {
        let url = self.scope.start_page(self.journal.start_page)?.to_string();
        let mut reaction = self.log_in_and_visit(&url, false).await?;
        self.require_login(&self.config.as_role(&self.config.roles[name]), &reaction.page)?;
        self.account.clone_from(&self.given_account);
        self.account.iter_mut().for_each(|account| account.read_greeting(&reaction.page));
        self.oracles.begin_episode();
        self.read_storage().await?;
        reaction.navigated = true;
        Ok(reaction)
    }

    fn swap_in(&mut self, role: &Option<String>) {
        let Some(mut user) = self.roles.waiting.remove(role) else { return };
        swap(&mut self.driver, &mut user.driver);
        swap(&mut self.oracles, &mut user.oracles);
        swap(&mut self.login, &mut user.login);
        swap(&mut self.may_be_logged_in, &mut user.may_be_logged_in);
        swap(&mut self.given_account, &mut user.given_account);
        swap(&mut self.account, &mut user.account);
        let last = std::mem::replace(&mut self.roles.present, role.clone());
        self.roles.waiting.insert(last, user);
    }
}
