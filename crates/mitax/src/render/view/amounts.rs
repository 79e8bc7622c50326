//! Estimates in writing, to the digits that their bounds support.

use mitax_model::cost::Rise;
use mitax_model::stats::{Estimate, Ratio, Seconds, Unit};
use mitax_model::tax::Share;

use crate::render::figures::{MIN_FIGURE, change, grouped, rough, unit_for, within};

pub const UNKNOWN: &str = "unknown";
pub const MONTHS_IN_A_YEAR: f64 = 12.0;
const MIN_PERCENT: f64 = 0.01;

/// All the figures of one column are written in one style.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BoundsStyle {
    /// The estimate leads, as in `4.3% (3.0 to 5.5)`.
    Brackets,
    /// The estimate would say less than its bounds, as in `0% to 27%`.
    Range,
}

impl BoundsStyle {
    /// Returns the style that suits every one of `amounts`.
    pub fn suiting<Of: Unit>(amounts: impl IntoIterator<Item = Estimate<Of>>) -> Self {
        let is_vague = |it: Estimate<Of>| it.is_a_range() || it.lower < 0.0;
        if amounts.into_iter().any(is_vague) {
            Self::Range
        } else {
            Self::Brackets
        }
    }

    pub fn share<Of: Unit>(self, share: Option<Estimate<Of>>) -> String {
        let share = share.filter(|&it| !is_boundless(it));
        self.rounded(share.map(|it| it * 100.0), "%", MIN_PERCENT)
    }

    pub fn cpus<Of: Unit>(self, cpus: Option<Estimate<Of>>) -> String {
        self.rounded(cpus, "", MIN_FIGURE)
    }

    pub fn time(self, seconds: Estimate<Seconds>) -> String {
        let size = if seconds.value > 0.0 {
            seconds.value
        } else {
            seconds.upper
        };
        if size == 0.0 {
            return "none".to_owned();
        }
        let (scale, unit) = unit_for(size);
        self.rounded(Some(seconds * scale), unit, MIN_FIGURE)
    }

    /// Writes each figure with `number`, which is given its size.
    pub fn write<Of: Unit>(
        self,
        amount: Estimate<Of>,
        number: impl Fn(f64) -> String,
        unit: &str,
    ) -> String {
        let signed = |it: f64| match number(it.abs()) {
            size if size.parse() == Ok(0.0) => "0".to_owned(),
            size if it < 0.0 => format!("-{size}"),
            size => size,
        };
        let [lower, value, upper] = figures(amount).map(signed);
        match self {
            _ if lower == upper => format!("{value}{unit}"),
            Self::Brackets => format!("{value}{unit} ({lower} to {upper})"),
            Self::Range => format!("{lower}{unit} to {upper}{unit}"),
        }
    }

    fn rounded<Of: Unit>(self, amount: Option<Estimate<Of>>, unit: &str, least: f64) -> String {
        let Some(amount) = amount else {
            return UNKNOWN.to_owned();
        };
        if (f64::MIN_POSITIVE..least).contains(&amount.upper) && amount.lower >= 0.0 {
            return format!("<{least}{unit}");
        }
        // A small estimate within wide bounds must not round to zero.
        let width = (amount.upper - amount.lower).min(5.0 * amount.value.abs());
        let number = |it: f64| match self {
            _ if it < least / 2.0 => "0".to_owned(),
            Self::Range => rough(it.max(least)),
            Self::Brackets => within(it.max(least), width),
        };
        self.write(amount, number, unit)
    }
}

/// A range that reaches all of the CPU time says nothing.
pub fn is_boundless<Of: Unit>(share: Estimate<Of>) -> bool {
    share.is_a_range() && share.upper >= 0.995
}

pub fn known(share: Share) -> Option<Estimate<Ratio>> {
    share.filter(|&it| !is_boundless(it))
}

pub fn share<Of: Unit>(share: Option<Estimate<Of>>) -> String {
    BoundsStyle::suiting(share).share(share)
}

pub fn cpus<Of: Unit>(cpus: Option<Estimate<Of>>) -> String {
    BoundsStyle::suiting(cpus).cpus(cpus)
}

pub fn money<Of: Unit>(amount: Estimate<Of>, style: BoundsStyle) -> String {
    let number = |it: f64| if it < 0.005 { "0".into() } else { grouped(it) };
    style.write(amount, number, "")
}

/// Writes a change as a signed percentage.
pub fn rise(rise: Rise) -> String {
    let decimals = usize::from(rise.upper - rise.lower < 0.05);
    let [lower, value, upper] = figures(rise).map(|it| change(100.0 * it, decimals));
    if lower == upper {
        format!("{value}%")
    } else {
        format!("{value}% ({lower} to {upper})")
    }
}

pub fn figures<Of: Unit>(amount: Estimate<Of>) -> [f64; 3] {
    [amount.lower, amount.value, amount.upper]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_leads_with_its_range_or_has_the_digits_that_its_bounds_support() {
        for (lower, value, upper, expected) in [
            (0.0, 2.04, 27.31, "0% to 27%"),
            (0.412, 1.0, 1.71, "0.41% to 1.7%"),
            (20.8, 26.4, 36.4, "26% (21 to 36)"),
            (2.98, 4.26, 5.52, "4.3% (3.0 to 5.5)"),
            (0.101, 0.123, 0.2, "0.12% (0.10 to 0.20)"),
            (26.31, 26.4, 26.52, "26.4% (26.3 to 26.5)"),
            (0.001, 0.002, 0.003, "<0.01%"),
            (0.0, 0.0, 0.0, "0%"),
            (3.0, 9.0, 100.0, "unknown"),
            (60.0, 80.0, 100.0, "80% (60 to 100)"),
        ] {
            let estimate = Estimate::<Ratio>::new(lower, value, upper) * 0.01;
            assert_eq!(share(Some(estimate)), expected);
        }
    }

    #[test]
    fn a_column_keeps_its_style_and_no_change_is_minus_zero() {
        let wide = Some(Estimate::<Ratio>::new(0.0, 0.003, 0.2));
        assert_eq!(BoundsStyle::Brackets.share(wide), "0.3% (0 to 20.0)");
        assert_eq!(rise(Rise::new(-0.07, -0.003, 0.04)), "0% (-7 to +4)");
        assert_eq!(rise(Rise::new(-1e-5, 0.0, 1e-5)), "0%");
    }
}
