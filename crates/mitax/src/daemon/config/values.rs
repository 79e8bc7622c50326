//! Checks each key's value while it is deserialized, so that an error keeps its line number.

use std::fmt::Display;
use std::net::SocketAddr;
use std::ops::RangeInclusive;

use mitax_host::cgroups::Pattern;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::daemon::server;

pub fn listen_address<'de, D: Deserializer<'de>>(value: D) -> Result<SocketAddr, D::Error> {
    server::listen_address(&String::deserialize(value)?).map_err(Error::custom)
}

pub fn interval_seconds<'de, D: Deserializer<'de>>(value: D) -> Result<f64, D::Error> {
    within(value, "a number", 1.0..=300.0)
}

pub fn budget_percent<'de, D: Deserializer<'de>>(value: D) -> Result<f64, D::Error> {
    within(value, "a number", 0.01..=100.0)
}

pub fn cgroup_depth<'de, D: Deserializer<'de>>(value: D) -> Result<usize, D::Error> {
    within(value, "a whole number", 1..=16)
}

pub fn patterns<'de, D: Deserializer<'de>>(value: D) -> Result<Vec<Pattern>, D::Error> {
    let expected = || Error::custom("expected a list of services, such as [\"/nomad.slice/*\"]");
    let pattern = |text: String| {
        let pattern = Pattern::new(text.trim().trim_end_matches('/')).ok();
        pattern
            .filter(|it| it.as_str().starts_with('/'))
            .ok_or_else(expected)
    };
    let texts = Vec::<String>::deserialize(value).map_err(|_| expected())?;
    texts.into_iter().map(pattern).collect()
}

pub fn max_cgroups<'de, D: Deserializer<'de>>(value: D) -> Result<usize, D::Error> {
    within(value, "a whole number", 0..=10_000)
}

pub fn cpus<'de, D: Deserializer<'de>>(value: D) -> Result<Vec<usize>, D::Error> {
    Vec::deserialize(value)
        .map_err(|_| Error::custom("expected a list of CPU numbers, such as [2, 3]"))
}

pub fn some_cpus<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Vec<usize>>, D::Error> {
    cpus(value).map(Some)
}

fn within<'de, D, Number>(
    value: D,
    kind: &str,
    range: RangeInclusive<Number>,
) -> Result<Number, D::Error>
where
    D: Deserializer<'de>,
    Number: Deserialize<'de> + PartialOrd + Display,
{
    match Number::deserialize(value) {
        Ok(number) if range.contains(&number) => Ok(number),
        _ => Err(Error::custom(format!(
            "expected {kind} from {} to {}, without quotes",
            range.start(),
            range.end()
        ))),
    }
}
