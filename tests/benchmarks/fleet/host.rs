//! A made-up host, with as many series as a real one that has ten services.
//!
//! The rollout makes Skylake dearer and leaves the other hardware as it was. The `batch` pool comes
//! back with no state, and in `cache` only the canaries are updated.

/// Each mechanism, and the nanoseconds that it adds to a syscall.
pub type Prices = &'static [(&'static str, f64)];

const RETPOLINES: Prices = &[("buffer_clear", 90.0), ("kpti", 160.0), ("retpoline", 30.0)];
pub const IBRS: Prices = &[("buffer_clear", 90.0), ("ibrs", 450.0), ("kpti", 160.0)];
const ZEN: Prices = &[("retpoline", 25.0), ("return_thunk", 110.0)];
pub const ICE_LAKE: Prices = &[("bhb_clear", 60.0)];
const HARDWARE: [(&str, Prices, Prices); 3] = [
    ("Synthetic Skylake", RETPOLINES, IBRS),
    ("Synthetic Zen 3", ZEN, ZEN),
    ("Synthetic Ice Lake", ICE_LAKE, ICE_LAKE),
];
pub const KERNELS: [&str; 2] = ["6.1.119", "6.12.3"];
const WAVE_SECONDS: f64 = 20.0;

pub struct SyntheticHost {
    pub index: u32,
    pub pool: &'static str,
    pub rollout: &'static str,
    first_boot: f64,
    update: f64,
}

/// The boot that a host is in, as it stands at one moment.
pub struct SyntheticBoot {
    pub cpu_model: &'static str,
    pub is_updated: bool,
    pub old_prices: Prices,
    pub prices: Prices,
    /// What its calibration makes of the true prices.
    pub price_factor: f64,
    pub time: f64,
    pub uptime: f64,
    pub busy_seconds: f64,
    pub syscalls: f64,
}

impl SyntheticHost {
    pub fn new(index: u32, rollout_time: f64) -> Self {
        let pool = ["web", "batch", "cache"][index as usize / 3 % 3];
        let rollout = match (pool, index / 9 % 5) {
            ("cache", 0) => "canary",
            ("cache", _) => "control",
            _ => "",
        };
        let update = match rollout {
            "control" => f64::INFINITY,
            _ => rollout_time + WAVE_SECONDS * f64::from(index % 5),
        };
        Self {
            index,
            pool,
            rollout,
            first_boot: rollout_time - 3600.0,
            update,
        }
    }

    pub fn at(&self, time: f64) -> SyntheticBoot {
        let (cpu_model, old_prices, new_prices) = HARDWARE[self.index as usize % 3];
        let is_updated = time >= self.update;
        let (booted, prices) = if is_updated {
            (self.update, new_prices)
        } else {
            (self.first_boot, old_prices)
        };
        let uptime = time - booted;
        let busy_cores = 4.0 + f64::from(self.index % 13);
        // The traffic swings by a third, and Zen's also triples with the update.
        let swing = |time: f64| 20.0 * (time / 60.0 + f64::from(self.index % 2)).sin();
        let surge = if is_updated && prices == ZEN {
            3.0
        } else {
            1.0
        };
        let per_core = surge * (60e3 + 5e3 * f64::from(self.index % 11));
        SyntheticBoot {
            cpu_model,
            is_updated,
            old_prices,
            prices,
            price_factor: 0.94 + 0.02 * f64::from((self.index + u32::from(is_updated)) % 7),
            time: booted,
            uptime,
            busy_seconds: busy_cores * uptime,
            syscalls: busy_cores * per_core * (uptime + swing(time) - swing(booted)),
        }
    }
}
