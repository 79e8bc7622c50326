//! Saves a map with an entry for every key as the list of those that are not zero.

use enum_map::{EnumArray, EnumMap};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub fn serialize<Key, Value, To>(map: &EnumMap<Key, Value>, to: To) -> Result<To::Ok, To::Error>
where
    Key: EnumArray<Value> + Serialize,
    Value: Default + PartialEq + Serialize,
    To: Serializer,
{
    to.collect_seq(map.iter().filter(|(_, value)| **value != Value::default()))
}

pub fn deserialize<'de, Key, Value, From>(from: From) -> Result<EnumMap<Key, Value>, From::Error>
where
    Key: EnumArray<Value> + Deserialize<'de>,
    Value: Default + Deserialize<'de>,
    From: Deserializer<'de>,
{
    Ok(Vec::deserialize(from)?.into_iter().collect())
}
