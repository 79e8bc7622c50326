//! Defines how the files write an estimate, a name and a map of them.

use std::collections::BTreeMap;
use std::fmt::Display;

use enum_map::Enum;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::stats::{Estimate, Margins, Unit};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Bounded {
    value: f64,
    lower: f64,
    upper: f64,
    /// How much of the error below and above is random. Without it, all is taken as systematic.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    random: Option<[f64; 2]>,
}

impl Serialize for Bounded {
    fn serialize<To: Serializer>(&self, to: To) -> Result<To::Ok, To::Error> {
        Self::serialize(self, to)
    }
}

/// Rejects negative or unordered bounds, since a negative price would make the counters run
/// backwards.
impl<'de> Deserialize<'de> for Bounded {
    fn deserialize<From: Deserializer<'de>>(from: From) -> Result<Self, From::Error> {
        let read = Self::deserialize(from)?;
        let (lower, value, upper) = (read.lower, read.value, read.upper);
        // The first release could round a number as it read it, and then store it again.
        if [0.0, lower * (1.0 - 1e-12), value, upper * (1.0 + 1e-12)].is_sorted() {
            return Ok(read);
        }
        Err(Error::custom(format!(
            "expected 0 <= lower <= value <= upper, and found {lower:e}, {value:e} and {upper:e}"
        )))
    }
}

impl<Of: Unit> From<Estimate<Of>> for Bounded {
    fn from(estimate: Estimate<Of>) -> Self {
        Self {
            value: estimate.value,
            lower: estimate.lower,
            upper: estimate.upper,
            random: random_of(estimate),
        }
    }
}

impl<Of: Unit> From<Bounded> for Estimate<Of> {
    fn from(read: Bounded) -> Self {
        estimate([read.lower, read.value, read.upper], read.random)
    }
}

pub fn random_of<Of: Unit>(estimate: Estimate<Of>) -> Option<[f64; 2]> {
    let random = estimate.random();
    (random != Margins::NONE).then_some([random.below, random.above])
}

pub fn estimate<Of: Unit>(
    [lower, value, upper]: [f64; 3],
    random: Option<[f64; 2]>,
) -> Estimate<Of> {
    let [below, above] = random.unwrap_or_default();
    Estimate::new(lower, value, upper).of_which_random(Margins::new(below, above).map(f64::abs))
}

/// An event or a region that is stored under its display name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Named<Thing>(pub Thing);

impl<Thing: Display> Serialize for Named<Thing> {
    fn serialize<To: Serializer>(&self, to: To) -> Result<To::Ok, To::Error> {
        to.collect_str(&self.0)
    }
}

impl<'de, Thing: Display + Enum> Deserialize<'de> for Named<Thing> {
    fn deserialize<From: Deserializer<'de>>(from: From) -> Result<Self, From::Error> {
        let name = String::deserialize(from)?;
        let mut all = (0..Thing::LENGTH).map(Thing::from_usize);
        let found = all.find(|thing| thing.to_string() == name);
        found
            .map(Self)
            .ok_or_else(|| Error::custom(format!("unknown name `{name}`")))
    }
}

pub fn named<Key: Ord, Value, Stored: From<Value>>(
    map: impl IntoIterator<Item = (Key, Value)>,
) -> BTreeMap<Named<Key>, Stored> {
    map.into_iter()
        .map(|(key, value)| (Named(key), value.into()))
        .collect()
}

pub fn unnamed<Key, Value, Stored: Into<Value>, Map: FromIterator<(Key, Value)>>(
    map: BTreeMap<Named<Key>, Stored>,
) -> Map {
    map.into_iter()
        .map(|(key, value)| (key.0, value.into()))
        .collect()
}

pub fn each<Item: Into<Other>, Other>(items: Vec<Item>) -> Vec<Other> {
    items.into_iter().map(Into::into).collect()
}

pub fn values<Key: Ord, Value: Into<Other>, Other>(
    map: BTreeMap<Key, Value>,
) -> BTreeMap<Key, Other> {
    map.into_iter()
        .map(|(key, value)| (key, value.into()))
        .collect()
}
