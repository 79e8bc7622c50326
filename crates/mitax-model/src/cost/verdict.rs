//! Turns a change in CPU time into one word, which always follows from the figure.

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::assumptions::{MINIMUM_EFFECT, NEGLIGIBLE_CHANGE};
use crate::stats::{Estimate, Ratio, Signed};

/// Extra CPU time, as a share of what the work took before.
pub type Rise = Estimate<Signed<Ratio>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    /// There is no figure yet.
    Measuring,
    /// The bounds rule out a change that matters.
    Unchanged,
    /// The bounds allow both no change and one that matters.
    Inconclusive,
    Slower,
    Faster,
}

impl Verdict {
    pub fn of(rise: impl Into<Option<Rise>>) -> Self {
        match rise.into() {
            None => Self::Measuring,
            Some(it) if it.lower > 0.0 && it.value >= MINIMUM_EFFECT.0 => Self::Slower,
            Some(it) if it.upper < 0.0 && it.value <= -MINIMUM_EFFECT.0 => Self::Faster,
            Some(it) if it.upper.max(-it.lower) < NEGLIGIBLE_CHANGE.0 => Self::Unchanged,
            Some(_) => Self::Inconclusive,
        }
    }

    pub fn is_a_change(self) -> bool {
        matches!(self, Self::Slower | Self::Faster)
    }
}

/// Makes a module for `#[serde(flatten, with)]`. It writes the verdict as `state` beside the figure,
/// and reads only the figure back.
macro_rules! beside_state {
    ($figure:ident) => {
        pub(crate) mod $figure {
            use serde::{Deserialize, Deserializer, Serialize, Serializer};

            use super::{Rise, Verdict};

            #[derive(Serialize, Deserialize)]
            struct Fields<Figure> {
                #[serde(skip_deserializing)]
                state: Option<Verdict>,
                $figure: Figure,
            }

            pub fn serialize<Figure: Copy + Serialize + Into<Option<Rise>>, To: Serializer>(
                &$figure: &Figure,
                to: To,
            ) -> Result<To::Ok, To::Error> {
                let state = Some(Verdict::of($figure));
                Fields { state, $figure }.serialize(to)
            }

            pub fn deserialize<'de, Figure: Deserialize<'de>, From: Deserializer<'de>>(
                from: From,
            ) -> Result<Figure, From::Error> {
                Ok(Fields::deserialize(from)?.$figure)
            }
        }
    };
}

beside_state!(ratio);
beside_state!(change);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bounds_decide_the_word() {
        for (lower, value, upper, expected) in [
            (0.1, 1.3, 9.0, Verdict::Slower),
            (-9.0, -1.3, -0.1, Verdict::Faster),
            (-7.0, -1.3, 4.0, Verdict::Inconclusive),
            (0.0, 5.0, 9.0, Verdict::Inconclusive),
            (0.1, 0.3, 3.0, Verdict::Inconclusive),
            (0.1, 0.3, 0.4, Verdict::Unchanged),
            (-1.0, 0.6, 1.9, Verdict::Unchanged),
        ] {
            let rise = Rise::new(lower, value, upper) * 0.01;
            assert_eq!(Verdict::of(rise), expected, "{rise:?}");
        }
    }
}
