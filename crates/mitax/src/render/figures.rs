//! Numbers, to no more digits than a reader needs.

use std::time::SystemTime;

pub const MIN_FIGURE: f64 = 0.001;

/// Writes up to three significant digits, without an exponent. Only zero reads as zero.
pub fn figure(number: f64) -> String {
    if number > 0.0 && number < MIN_FIGURE {
        return "<0.001".to_owned();
    }
    let decimals = match number {
        0.0 | 99.95.. => 0,
        9.995.. => 1,
        0.9995.. => 2,
        _ => 3,
    };
    format!("{number:.decimals$}")
}

/// Writes two significant digits, which is all that one end of a wide range deserves.
pub fn rough(number: f64) -> String {
    let decimals = match number {
        0.0 | 9.95.. => 0,
        0.995.. => 1,
        0.0995.. => 2,
        _ => return figure(number),
    };
    format!("{number:.decimals$}")
}

/// Writes a number whose bounds are `width` apart. Its last digit is worth between a fiftieth and a
/// fifth of that, and it never has more digits than a plain figure.
pub fn within(number: f64, width: f64) -> String {
    let decimals = match width {
        50.0.. if number >= 100.0 => return format!("{:.0}", (number / 10.0).round() * 10.0),
        5.0.. => 0,
        0.5.. => 1,
        0.05.. => 2,
        _ => return figure(number),
    };
    let (plain, rounded) = (figure(number), format!("{number:.decimals$}"));
    if rounded.len() < plain.len() {
        rounded
    } else {
        plain
    }
}

pub fn percent(ratio: f64) -> String {
    figure(100.0 * ratio) + "%"
}

pub fn signed(number: f64) -> String {
    match figure(number.abs()) {
        tiny if tiny.starts_with('<') => format!("{number:+.1e}"),
        size if number < 0.0 => format!("-{size}"),
        size => format!("+{size}"),
    }
}

pub fn duration(seconds: f64) -> String {
    let (scale, unit) = unit_for(seconds);
    format!("{}{unit}", figure(seconds * scale))
}

/// Returns the unit that suits a duration, and how many of it make a second.
pub fn unit_for(seconds: f64) -> (f64, &'static str) {
    match seconds {
        0.0 | 0.9995.. => (1.0, " s"),
        0.9995e-3.. => (1e3, " ms"),
        0.9995e-6.. => (1e6, " µs"),
        _ => (1e9, " ns"),
    }
}

/// Writes a change in percent. One that rounds to nothing has no sign.
pub fn change(percent: f64, decimals: usize) -> String {
    let text = format!("{percent:+.decimals$}");
    if text.parse() == Ok(0.0) {
        "0".to_owned()
    } else {
        text
    }
}

/// Writes two significant digits, with commas between the thousands.
pub fn grouped(number: f64) -> String {
    if number < 99.5 {
        return rough(number);
    }
    let step = 10.0_f64.powf(number.log10().floor() - 1.0);
    let mut digits = format!("{:.0}", (number / step).round() * step);
    for place in (1..=digits.len().saturating_sub(3)).rev().step_by(3) {
        digits.insert(place, ',');
    }
    digits
}

pub fn moment(time: SystemTime) -> String {
    let stamp = humantime::format_rfc3339_seconds(time).to_string();
    stamp.replace('T', " ").replace('Z', " UTC")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_has_three_digits_in_the_nearest_unit() {
        let seconds = [0.0, 4.2e-10, 1.5e-7, 9.9996e-7, 0.01234, 4000.0];
        let expected = ["0 s", "0.420 ns", "150 ns", "1.00 µs", "12.3 ms", "4000 s"];
        assert_eq!(seconds.map(duration), expected);
    }

    #[test]
    fn a_tiny_figure_does_not_read_as_zero() {
        assert_eq!([0.0, 0.0004, 0.004].map(figure), ["0", "<0.001", "0.004"]);
        assert_eq!([-0.0004, -2.0, 0.0].map(signed), ["-4.0e-4", "-2.00", "+0"]);
    }

    #[test]
    fn a_large_number_is_rounded_and_grouped_and_no_change_has_no_sign() {
        let amounts = [0.354, 99.6, 1_249.0, 169_346.9, 1_693_469.0].map(grouped);
        assert_eq!(amounts, ["0.35", "100", "1,200", "170,000", "1,700,000"]);
        assert_eq!([-0.4, 0.4, -0.6].map(|it| change(it, 0)), ["0", "0", "-1"]);
    }
}
