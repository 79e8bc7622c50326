//! Numbers, to no more digits than a reader needs.

pub const LEAST_FIGURE: f64 = 0.001;

/// Up to three significant digits, without an exponent. Only zero reads as zero.
pub fn figure(number: f64) -> String {
    if number > 0.0 && number < LEAST_FIGURE {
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

/// To two significant digits, which is all that one end of a wide range deserves.
pub fn rough(number: f64) -> String {
    let decimals = match number {
        0.0 | 9.95.. => 0,
        0.995.. => 1,
        0.0995.. => 2,
        _ => return figure(number),
    };
    format!("{number:.decimals$}")
}

/// With its last digit worth between a fiftieth and a fifth of `width`, the distance between its
/// bounds, and never more digits than a plain figure.
pub fn within(number: f64, width: f64) -> String {
    let decimals = match width {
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
    let (scale, unit) = match seconds {
        0.0 | 0.9995.. => (1.0, "s"),
        0.9995e-3.. => (1e3, "ms"),
        0.9995e-6.. => (1e6, "us"),
        _ => (1e9, "ns"),
    };
    format!("{} {unit}", figure(seconds * scale))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_has_three_digits_in_the_nearest_unit() {
        let seconds = [0.0, 4.2e-10, 1.5e-7, 9.9996e-7, 0.01234, 4000.0];
        let expected = ["0 s", "0.420 ns", "150 ns", "1.00 us", "12.3 ms", "4000 s"];
        assert_eq!(seconds.map(duration), expected);
    }

    #[test]
    fn a_tiny_figure_does_not_read_as_zero() {
        assert_eq!([0.0, 0.0004, 0.004].map(figure), ["0", "<0.001", "0.004"]);
        assert_eq!([-0.0004, -2.0, 0.0].map(signed), ["-4.0e-4", "-2.00", "+0"]);
    }
}
