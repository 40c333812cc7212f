//! Steers the users so that their mix of routes comes out as an access log's.
//!
//! It counts what they have requested so far, and favours whatever leads to the routes that are behind.

use std::collections::BTreeMap;
use std::path::Path;

use domgym_check::error::Result;
use domgym_check::text::rounded;
use domgym_env::network::Timing;
use domgym_env::{MASK, Session};
use itertools::Itertools;
use regex::regex;
use url::Url;

use super::access_log;
use super::format::{MixFit, RouteShare};
use super::routes::{Routes, commands, path_of};

/// Users enter on the pages of so many routes, each by so many addresses.
const MOST_ENTRANCES: usize = 100;
const ADDRESSES_OF_A_ROUTE: usize = 4;
/// A route that is so many requests behind or ahead pulls no harder for being more so.
const STRONGEST_PULL: f64 = 8.0;

pub struct Mix {
    routes: Routes,
    shares: BTreeMap<String, f64>,
    counts: BTreeMap<String, f64>,
    total: f64,
    /// The log's addresses that may be pages.
    entrances: Vec<Entrance>,
    /// By the key of a choice: the routes that it requested when it was last taken.
    effects: BTreeMap<String, Vec<String>>,
}

pub struct Entrance {
    pub address: String,
    pub route: String,
    /// False once it has turned out to be no page of this copy of the app.
    is_open: bool,
}

impl Mix {
    pub fn fitting(path: &Path, host: &Session) -> Result<Self> {
        let entries = access_log::read(path)?;
        let routes = Routes::learn(entries.iter().map(|entry| entry.address.as_str()));
        let named = entries.iter().into_group_map_by(|entry| routes.name(&entry.method, &entry.address));
        let start = Url::parse(&host.config().url).ok();
        let may_open = |address: &String| {
            let url = start.as_ref().and_then(|start| start.join(address).ok());
            url.is_some_and(|url| host.scope().may_visit(&url) && host.scope().may_request(&url))
                && !host.secrets().masked(address).contains(MASK)
                // Data is no page, and nobody comes by a link that does something or that holds a token.
                && !regex!(r"(?i)\b(api|ajax|graphql|json|xml|rss|csv|delete|remove|log_?(in|out)|sign_?(in|out))\b|[\w-]{32}")
                    .is_match(address)
        };
        let pages = named.iter().filter(|(route, _)| route.starts_with("GET "));
        let pages = pages.sorted_by_key(|(route, all)| (usize::MAX - all.len(), *route)).take(MOST_ENTRANCES);
        let entrances = pages.flat_map(|(route, all)| {
            // The rest of a query may be somebody's own.
            let addresses = all.iter().map(|it| format!("{}{}", path_of(&it.address), commands(&it.address)));
            let commonest =
                addresses.counts().into_iter().sorted_by_key(|(it, count)| (usize::MAX - count, it.clone()));
            let open = commonest.map(|(address, _)| address).filter(may_open).take(ADDRESSES_OF_A_ROUTE);
            open.map(|address| Entrance { address, route: route.clone(), is_open: true })
        });
        let entrances = entrances.collect();
        let shares =
            named.into_iter().map(|(route, all)| (route, all.len() as f64 / entries.len() as f64)).collect();
        Ok(Self { routes, shares, counts: BTreeMap::new(), total: 0.0, entrances, effects: BTreeMap::new() })
    }

    pub fn start_pages(&self) -> Vec<String> {
        self.entrances.iter().map(|entrance| entrance.address.clone()).collect()
    }

    /// Each with its index among the start pages, where `url` is the first.
    pub fn entrances(&self) -> impl Iterator<Item = (usize, &Entrance)> {
        (1..).zip(&self.entrances).filter(|(_, entrance)| entrance.is_open)
    }

    pub fn close_entrance(&mut self, start_page: usize) {
        if let Some(entrance) = start_page.checked_sub(1).and_then(|index| self.entrances.get_mut(index)) {
            entrance.is_open = false;
        }
    }

    pub fn route_of(&self, address: &str) -> String {
        self.routes.name("GET", address)
    }

    /// Counts the requests that the choice with this `key` has led to.
    pub fn count(&mut self, key: Option<String>, timings: &[Timing]) {
        let counted = timings.iter().filter(|it| !it.is_asset && !access_log::is_static(path_of(&it.url)));
        let routes = counted.map(|it| self.routes.name(&it.method, &it.url)).collect_vec();
        routes.iter().for_each(|route| *self.counts.entry(route.clone()).or_default() += 1.0);
        self.total += routes.len() as f64;
        self.effects.extend(key.map(|key| (key, routes)));
    }

    /// By how much to multiply the weight of a choice. One for a link has its route as its `key`.
    pub fn pull(&self, key: &str) -> f64 {
        let guess = Vec::from_iter(key.starts_with("GET ").then(|| key.to_owned()));
        let routes = self.effects.get(key).unwrap_or(&guess);
        let total = self.total + routes.len() as f64;
        let lack = |route: &String| {
            self.shares.get(route).unwrap_or(&0.0) * total - self.counts.get(route).unwrap_or(&0.0) - 0.5
        };
        // It levels off, but what lacks more still goes first.
        let sum: f64 = routes.iter().map(lack).sum();
        (STRONGEST_PULL * (sum / STRONGEST_PULL).asinh()).exp()
    }

    pub fn fit(&self) -> MixFit {
        let share = |name: &String| RouteShare {
            name: name.clone(),
            in_log: self.shares.get(name).copied().unwrap_or_default(),
            in_run: self.counts.get(name).map_or(0.0, |count| count / self.total),
        };
        let mut routes = self.shares.keys().chain(self.counts.keys()).unique().map(share).collect_vec();
        let distance = routes.iter().map(|it| (it.in_log - it.in_run).abs()).sum::<f64>() / 2.0;
        routes.sort_by(|a, b| b.in_log.max(b.in_run).total_cmp(&a.in_log.max(a.in_run)));
        // The rare ones may be addresses that only their owners know.
        routes.retain(|it| it.in_log >= 0.002 || it.in_run > 0.0);
        routes.iter_mut().for_each(|it| (it.in_log, it.in_run) = (rounded(it.in_log), rounded(it.in_run)));
        MixFit { distance: rounded(distance), routes }
    }
}
