//! Lets the users arrive one by one, visit the app again and again, and leave.

use std::cell::{Cell, RefCell};
use std::time::{Duration, SystemTime};

use domgym_check::error::{Error, Result};
use domgym_check::text::counted;
use domgym_env::Env;
use futures_util::future::join_all;
use itertools::Itertools;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::cast::Cast;
use super::log::Log;
use super::machine::Monitor;
use super::mix::Mix;
use super::options::Plan;
use super::user::User;
use crate::progress::Progress;

const AFTER_FAILURE: Duration = Duration::from_secs(2);
const SECOND: Duration = Duration::from_secs(1);

pub struct Load<'a> {
    plan: &'a Plan,
    users: Vec<User<'a>>,
    began: SystemTime,
    failures: RefCell<Vec<String>>,
    monitor: Monitor,
}

impl<'a> Load<'a> {
    /// Tries each persona's login first, so that a wrong one is no finding about the app.
    pub async fn new(plan: &'a Plan, cast: &'a Cast, mix: Option<&'a RefCell<Mix>>) -> Result<Self> {
        let numbers = 0..cast.users.len();
        let config_of = |user: &usize| cast.config_of(*user, 0);
        let login_of = |user: &usize| {
            let config = config_of(user);
            format!(
                "{:?}",
                (config.login, config.storage_state, config.cookies, config.headers, config.http_auth)
            )
        };
        for user in numbers.clone().filter(|user| cast.rank_of(*user) == 0).unique_by(login_of) {
            let named = |error: Error| match error.fault {
                Some(domgym_env::Fault::Usage)
                    if cast.groups.len() > 1 && config_of(&user).login.is_some() =>
                {
                    Error { message: format!("{}: {}", cast.group_of(user).name, error.message), ..error }
                }
                _ => error,
            };
            Env::new(config_of(&user))?.reset(None).await.map_err(|error| named(error.into()))?;
        }
        let users = numbers.map(|user| User::new(cast, user, plan.seed, mix)).try_collect()?;
        Ok(Self {
            plan,
            users,
            began: SystemTime::now(),
            failures: RefCell::default(),
            monitor: Monitor::new(),
        })
    }

    pub async fn run(&mut self, progress: &mut dyn Progress) {
        let (plan, began, present, visits) = (self.plan, Instant::now(), Cell::new(0), Cell::new(0));
        (self.began, self.monitor) = (SystemTime::now(), Monitor::new());
        let stay = async |(number, user): (usize, &mut User<'_>)| {
            let [arrival, departure] = presence(plan, number).map(|time| began + time);
            sleep_until(arrival).await;
            present.set(present.get() + 1);
            let visiting = async {
                loop {
                    if let Err(error) = Box::pin(user.pay_visit()).await {
                        tracing::info!("a visit has failed: {error}");
                        self.failures.borrow_mut().push(error.message);
                        user.take_timings(None);
                        sleep(AFTER_FAILURE).await;
                    }
                    visits.set(visits.get() + 1);
                }
            };
            let _: Result<(), _> = timeout_at(departure, visiting).await;
            present.set(present.get() - 1);
            user.env.session_mut().close_browser();
        };
        let watching = async {
            while began.elapsed() + SECOND <= plan.time {
                let due = Instant::now() + SECOND;
                sleep_until(due).await;
                self.monitor.sample(due.elapsed());
                let status =
                    format!("{}, {} ended", counted(present.get(), "user"), counted(visits.get(), "visit"));
                progress.show("simulating", began.elapsed().div_duration_f64(plan.time).min(1.0), status);
            }
        };
        tokio::join!(join_all(self.users.iter_mut().enumerate().map(stay)), watching);
    }

    pub fn finish(self, mix: Option<&RefCell<Mix>>) -> Log {
        let (began, (visits, timings, vitals)) = (self.began, Default::default());
        let mut log = Log {
            began,
            ended: SystemTime::now().min(began + self.plan.time),
            presence: (0..self.users.len())
                .map(|user| presence(self.plan, user).map(|it| began + it))
                .collect(),
            visits,
            timings,
            vitals,
            failures: self.failures.into_inner(),
            machine: self.monitor.figures(),
            mix: None,
        };
        for (number, mut user) in self.users.into_iter().enumerate() {
            user.env.session_mut().close_browser();
            user.take_timings(None);
            log.visits.extend(user.visits.into_iter().filter(|visit| !visit.steps.is_empty()));
            log.timings.extend(user.timings.into_iter().map(|timing| (number, timing)));
            log.vitals.extend(user.vitals);
        }
        Log { mix: mix.map(|mix| mix.borrow().fit()), ..log }
    }
}

/// When a user arrives and leaves. The first is there throughout.
fn presence(plan: &Plan, user: usize) -> [Duration; 2] {
    let delay = plan.ramp * user as u32 / plan.users;
    [delay, plan.time - delay]
}
