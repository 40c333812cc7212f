//! Limits on a run's figures, such as `p95 < 500ms`.

use std::str::FromStr;

use domgym_env::network::RequestPattern;
use domgym_env::text::quote;
use regex::regex;
use serde::Deserialize;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Threshold {
    pub text: String,
    pub subject: Subject,
    pub metric: Metric,
    is_upper: bool,
    is_inclusive: bool,
    limit: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Subject {
    Requests(Option<RequestPattern>),
    Actions,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Metric {
    /// Of the latency, from 0 to 1.
    Percentile(f64),
    ErrorShare,
    ErrorCount,
    /// Requests in a second.
    Throughput,
    Vital(Vital),
}

#[derive(Debug, Clone, Copy, PartialEq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Vital {
    Ttfb,
    Fcp,
    Lcp,
    Inp,
    Cls,
}

impl Threshold {
    pub fn holds(&self, measured: f64) -> bool {
        let is_within = if self.is_upper { measured < self.limit } else { measured > self.limit };
        is_within || (self.is_inclusive && measured == self.limit)
    }

    /// Whether a machine that is too busy makes it worse.
    pub fn depends_on_speed(&self) -> bool {
        !matches!(self.metric, Metric::ErrorShare | Metric::ErrorCount | Metric::Vital(Vital::Cls))
    }

    pub fn with_unit(&self, measured: f64) -> String {
        match self.metric {
            Metric::ErrorShare => format!("{:.2}%", measured * 100.0),
            Metric::ErrorCount => format!("{measured}"),
            Metric::Throughput => format!("{measured:.1}/s"),
            Metric::Vital(Vital::Cls) => format!("{measured:.3}"),
            _ => format!("{measured:.0} ms"),
        }
    }
}

impl FromStr for Threshold {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = |cause: &str| format!("the threshold {} {cause}", quote(text));
        let form = regex!(r"^(?:(.*\S)\s+)?([\w.]+)\s*([<>])(=?)\s*(\d+(?:\.\d+)?)\s*(ms|s|%|/s|)$");
        let found = form.captures(text.trim()).ok_or_else(|| wrong("is not like `p95 < 500ms`"))?;
        let (name, number) = (found[2].to_lowercase(), found[5].parse::<f64>().unwrap_or_default());
        let percent = name.strip_prefix('p').and_then(|it| it.parse::<f64>().ok());
        let timed = match percent.filter(|it| (0.0..=100.0).contains(it)).or((name == "max").then_some(100.0))
        {
            Some(percent) => Some(Metric::Percentile(percent / 100.0)),
            None => name.parse().ok().map(Metric::Vital),
        };
        let (metric, limit) = match (name.as_str(), timed, &found[6]) {
            ("errors", _, "%") => (Metric::ErrorShare, number / 100.0),
            ("errors", _, "") if number.fract() == 0.0 => (Metric::ErrorCount, number),
            ("errors", ..) => return Err(wrong("needs a count or a share, as in `errors < 1%`")),
            ("throughput", _, "/s" | "") => (Metric::Throughput, number),
            ("cls", Some(metric), "") => (metric, number),
            ("throughput" | "cls", ..) => return Err(wrong("has the wrong unit")),
            (_, Some(metric), "ms") => (metric, number),
            (_, Some(metric), "s") => (metric, number * 1000.0),
            (_, Some(_), _) => return Err(wrong("needs the unit ms or s")),
            (_, None, _) => {
                return Err(wrong(
                    "has none of p50, p95 and so on, max, errors, throughput, ttfb, fcp, lcp, inp and cls",
                ));
            }
        };
        let subject = match found.get(1).map(|it| it.as_str()) {
            Some("actions") if !matches!(metric, Metric::Vital(_)) => Subject::Actions,
            // As the report names a route.
            pattern => Subject::Requests(pattern.map(|it| it.replace("{id}", "*").parse()).transpose()?),
        };
        let (is_upper, is_inclusive) = (&found[3] == "<", !found[4].is_empty());
        Ok(Self { text: text.trim().to_owned(), subject, metric, is_upper, is_inclusive, limit })
    }
}

impl TryFrom<String> for Threshold {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn each_kind_holds_on_one_side_of_its_limit() {
        for (text, passing, failing) in [
            ("p95 < 500ms", 499.0, 500.0),
            ("POST /items/{id} p99.9<=1.5s", 1500.0, 1501.0),
            ("actions max < 2 s", 1999.0, 2000.0),
            ("errors < 1%", 0.009, 0.011),
            ("errors <= 0", 0.0, 1.0),
            ("throughput > 10/s", 11.0, 9.0),
            ("/shop/* CLS < 0.1", 0.05, 0.2),
        ] {
            let threshold: Threshold = text.parse().unwrap();
            assert!(threshold.holds(passing) && !threshold.holds(failing), "{text}");
        }
    }

    #[test]
    fn one_that_could_mean_two_things_is_refused() {
        for text in ["p95 < 500", "errors < 0.01", "p101 < 1s", "items p95 < 1s", "p95 = 1s", "lcp < 2%"] {
            assert!(text.parse::<Threshold>().is_err(), "{text}");
        }
    }

    proptest! {
        #[test]
        fn any_text_is_read_or_refused(text in r"(p9|errors|GET /|<|=| |\d|ms|%|\PC){0,9}") {
            prop_assert!(text.parse::<Threshold>().map_or_else(|cause| !cause.is_empty(), |it| it.limit >= 0.0));
        }
    }
}
