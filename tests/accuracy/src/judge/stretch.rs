//! The daemon's tax between two scrapes, with bounds that are the stretch's own.

use anyhow::{Result, ensure};
use mitax_harness::Scrape;

/// In seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stretch {
    /// The lower bound, the value and the upper bound.
    pub tax: [f64; 3],
    /// Below and above the value.
    pub random_margins: [f64; 2],
}

impl Stretch {
    /// From what the counters grew by.
    pub fn of(growth: &Scrape) -> Result<Self> {
        let value = growth.sum("mitax_tax_seconds_total")?;
        ensure!(value > 0.0, "the tax did not grow");
        let margins = |bound| {
            let side = growth.having("bound", bound);
            let systematic = side.sum("mitax_tax_systematic_margin_seconds_total")?;
            let random = side.sum("mitax_tax_random_margin_squared_total")?.sqrt();
            anyhow::Ok((systematic.hypot(random), random))
        };
        let ((below, random_below), (above, random_above)) = (margins("lower")?, margins("upper")?);
        Ok(Self {
            tax: [value - below, value, value + above],
            random_margins: [random_below, random_above],
        })
    }
}

#[cfg(test)]
mod tests {
    use mitax_harness::Run;

    use super::*;

    #[test]
    fn each_side_joins_its_own_two_margins_in_quadrature() -> Result<()> {
        let page = r#"mitax_tax_seconds_total{mechanism="kpti"} 60
mitax_tax_seconds_total{mechanism="retpoline"} 40
mitax_tax_systematic_margin_seconds_total{bound="lower"} 4
mitax_tax_systematic_margin_seconds_total{bound="upper"} 12
mitax_tax_random_margin_squared_total{bound="lower"} 9
mitax_tax_random_margin_squared_total{bound="upper"} 25"#;
        let mut run = Run::default();
        run.files.insert("growth.prom".into(), page.into());
        let expected = Stretch {
            tax: [95.0, 100.0, 113.0],
            random_margins: [3.0, 5.0],
        };
        assert_eq!(Stretch::of(&run.scrape("growth")?)?, expected);
        Ok(())
    }
}
