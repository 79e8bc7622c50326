//! A made-up host in the form of mitax's metrics.

use std::fmt::Write;

use crate::host::{IBRS, ICE_LAKE, KERNELS, Prices, SyntheticBoot, SyntheticHost};

const SERVICES: [&str; 10] = [
    "redis", "nginx", "postgres", "app", "envoy", "kubelet", "journald", "sshd", "cron", "dns",
];
/// Each kind of kernel entry, and how many come with a syscall.
const ENTRIES: [(&str, f64); 3] = [("syscall", 1.0), ("page_fault", 0.05), ("interrupt", 0.02)];

const REDIS: &str = "cgroup='/system.slice/redis.service'";
const UNMITIGATED_SYSCALL_SECONDS: f64 = 100e-9;

struct MetricsPage {
    text: String,
    mode: String,
}

impl MetricsPage {
    fn add(&mut self, name: &str, labels: &str, value: f64) {
        let labels = labels.replace('\'', "\"");
        writeln!(self.text, "mitax_{name}{{{labels}}} {value}").expect("a String takes it");
    }

    fn by_mode(&mut self, name: &str, labels: &str, value: f64) {
        let labels = format!("mitigation_mode='{}',{labels}", self.mode);
        self.add(name, &labels, value);
    }

    /// A bell around the bucket `middle`.
    fn histogram(&mut self, name: &str, labels: &str, count: f64, middle: f64) {
        let bucket = format!("{name}_bucket");
        for power in 0..19 {
            let share = 1.0 / (1.0 + (1.5 * (middle - f64::from(power))).exp());
            let edge = 64e-9 * 2_f64.powi(power);
            self.by_mode(&bucket, &format!("le='{edge}',{labels}"), count * share);
        }
        self.by_mode(&bucket, &format!("le='+Inf',{labels}"), count);
        self.by_mode(&format!("{name}_count"), labels, count);
        let sum = count * 64e-9 * middle.exp2();
        self.by_mode(&format!("{name}_sum"), labels, sum);
    }
}

impl SyntheticBoot {
    fn tax(&self, prices: &[(&str, f64)]) -> f64 {
        let entries: f64 = ENTRIES.iter().map(|(_, share)| share * self.syscalls).sum();
        let nanoseconds: f64 = prices.iter().map(|(_, nanoseconds)| nanoseconds).sum();
        entries * nanoseconds * 1e-9 * self.price_factor
    }

    fn share(&self, prices: Prices) -> f64 {
        self.tax(prices) / self.busy_seconds
    }
}

pub fn render(host: &SyntheticHost, boot: &SyntheticBoot) -> String {
    let mechanisms: Vec<_> = boot.prices.iter().map(|&(name, _)| name).collect();
    let mut page = MetricsPage {
        text: String::new(),
        mode: mechanisms.join("+"),
    };
    identity(&mut page, host, boot);
    tax(&mut page, boot);
    events(&mut page, boot);
    operations(&mut page, boot);
    verdict(&mut page, host, boot);
    page.text
}

fn identity(page: &mut MetricsPage, host: &SyntheticHost, boot: &SyntheticBoot) {
    let (kernel, cpu_model) = (KERNELS[usize::from(boot.is_updated)], boot.cpu_model);
    let fingerprint = format!("{}-{kernel}", host.index % 3);
    let labels = format!("kernel='{kernel}',cpu_model='{cpu_model}',fingerprint='{fingerprint}'");
    page.by_mode("info", &labels, 1.0);
    for number in 0..17 {
        let labels = match number {
            0 if host.index % 150 == 5 => "vulnerability='mds',state='vulnerable'".to_owned(),
            _ => format!("vulnerability='synthetic_{number}',state='mitigated'"),
        };
        page.by_mode("vulnerability_info", &labels, 1.0);
    }
    if boot.prices == ICE_LAKE {
        page.by_mode("mechanism_info", "mechanism='smt_off',priced='false'", 1.0);
    }
    let fit = if boot.is_updated { "partial" } else { "exact" };
    page.by_mode("reference_info", &format!("fit='{fit}'"), 1.0);
    for probe in ["syscall", "context_switch", "page_fault", "sampler"] {
        page.add("probe_up", &format!("probe='{probe}'"), 1.0);
    }
    for part in ["windows", "sampler", "calibration", "daemon"] {
        let labels = format!("probe='{part}'");
        page.add("overhead_seconds_total", &labels, boot.uptime * 0.0008);
    }
    page.add("overhead_budget_ratio", "", 0.005);
    page.add("build_info", "version='synthetic'", 1.0);
    page.add("history_up", "", 1.0);
    page.add("cpus", "", 32.0);
}

fn tax(page: &mut MetricsPage, boot: &SyntheticBoot) {
    for &(name, nanoseconds) in boot.prices {
        let labels = format!("mechanism='{name}'");
        let tax = boot.tax(&[(name, nanoseconds)]);
        page.by_mode("tax_seconds_total", &labels, tax);
        page.by_mode("mechanism_info", &format!("{labels},priced='true'"), 1.0);
        for (event, share) in ENTRIES {
            let labels = format!("{labels},event='{event}'");
            let seconds = nanoseconds * 1e-9 * boot.price_factor;
            page.by_mode("unit_cost_seconds", &labels, seconds);
            page.by_mode("mechanism_events_total", &labels, share * boot.syscalls);
        }
    }
    let tax = boot.tax(boot.prices);
    page.by_mode("tax_lower_seconds_total", "", 0.7 * tax);
    page.by_mode("tax_upper_seconds_total", "", 1.4 * tax);
    page.add("cpu_busy_seconds_total", "", boot.busy_seconds);
    for (rank, service) in (1..).zip(SERVICES) {
        let labels = format!("cgroup='/system.slice/{service}.service'");
        let (tax, cpu) = (tax / 2_f64.powi(rank), f64::from(11 - rank) / 55.0);
        page.add("cgroup_cpu_seconds_total", &labels, cpu * boot.busy_seconds);
        page.add("cgroup_tax_seconds_total", &labels, tax);
        page.add("cgroup_tax_lower_seconds_total", &labels, 0.7 * tax);
        page.add("cgroup_tax_upper_seconds_total", &labels, 1.4 * tax);
        page.add("cgroup_wakeups_total", &labels, 0.004 * boot.syscalls);
        page.add("cgroup_info", &labels, 1.0);
    }
}

fn events(page: &mut MetricsPage, boot: &SyntheticBoot) {
    for (cause, share) in ENTRIES {
        let labels = format!("cause='{cause}'");
        page.by_mode("kernel_entries_total", &labels, share * boot.syscalls);
    }
    let (switches, seen) = (0.04 * boot.syscalls, 0.004 * boot.syscalls);
    for kind in ["same_address_space", "other_address_space"] {
        let labels = format!("kind='{kind}'");
        page.by_mode("context_switches_total", &labels, switches);
        page.histogram("context_switch_duration_seconds", &labels, seen / 25.0, 5.0);
    }
    page.by_mode(
        "page_table_switches_total",
        "cause='address_space'",
        switches,
    );
    page.by_mode("tlb_flushes_total", "reason='task_switch'", switches);
    let each = boot.tax(boot.prices) / boot.syscalls;
    for class in 0..8 {
        let (labels, middle) = (format!("class='{class}'"), 3.0 + f64::from(class) / 2.0);
        page.histogram("syscall_duration_seconds", &labels, seen / 8.0, middle);
        for (statistic, factor) in [("median", 1.0), ("p99", 6.0)] {
            let (labels, seconds) = (
                format!("{labels},statistic='{statistic}'"),
                64e-9 * middle.exp2(),
            );
            page.by_mode("syscall_class_seconds", &labels, each + factor * seconds);
        }
        page.by_mode("syscall_class_tax_seconds", &labels, each * middle / 4.0);
    }
    for (event, untaxed, tax) in [
        ("syscall", 1e-6, each),
        ("context_switch", 3e-6, 2.0 * each),
        ("page_table_switch", 1e-7, 0.0),
        ("ibpb", 0.0, 2e-6),
    ] {
        let labels = format!("event='{event}'");
        page.by_mode("event_seconds", &labels, untaxed + tax);
        page.by_mode("event_tax_seconds", &labels, tax);
    }
    let middle = if boot.prices == IBRS { 3.6 } else { 2.2 };
    page.histogram("syscall_boundary_seconds", "", 2000.0, middle);
}

/// All of the tax is put on one of them.
fn operations(page: &mut MetricsPage, boot: &SyntheticBoot) {
    let seconds = UNMITIGATED_SYSCALL_SECONDS + boot.tax(boot.prices) / boot.syscalls;
    let weight = seconds * boot.syscalls / boot.busy_seconds;
    let others = (0..20).map(|number| (format!("synthetic_{number}"), 1e-6, 0.0));
    let named = [
        ("null_syscall", seconds, weight),
        ("yardstick", 4e-7, 0.0),
        ("wide_yardstick", 1e-7, 0.0),
    ];
    for (name, seconds, weight) in others.chain(named.map(|it| (it.0.to_owned(), it.1, it.2))) {
        let labels = format!("operation='{name}'");
        page.add("operation_seconds", &labels, seconds);
        page.add("operation_weight_ratio", &labels, weight);
    }
}

fn slowdown(page: &mut MetricsPage, boot: &SyntheticBoot, rise: f64) {
    let [_, kernel] = KERNELS;
    let state = if rise > 0.0 { "slower" } else { "unchanged" };
    let labels = format!("state='{state}',kernel='{kernel}',cause='{kernel}'");
    page.add("update_slowdown_info", &labels, 1.0);
    page.add("update_slowdown_ratio", "", rise);
    page.add(
        "update_slowdown_cpus",
        "",
        rise * boot.busy_seconds / boot.uptime,
    );
    if rise > 0.0 {
        page.add("update_mechanism_slowdown_ratio", "mechanism='ibrs'", rise);
        page.add("update_cgroup_slowdown_ratio", REDIS, 2.75 * rise);
        page.add(
            "update_operation_slowdown_ratio",
            "operation='null_syscall'",
            1.1,
        );
    }
}

fn verdict(page: &mut MetricsPage, host: &SyntheticHost, boot: &SyntheticBoot) {
    page.add("update_timestamp_seconds", "", boot.time);
    let [old, new] = KERNELS;
    if !boot.is_updated || host.pool == "batch" {
        let kernel = KERNELS[usize::from(boot.is_updated)];
        let labels = format!("state='no_baseline',kernel='{kernel}'");
        return page.add("update_info", &labels, 1.0);
    }
    let (before, after) = (boot.share(boot.old_prices), boot.share(boot.prices));
    page.add("update_tax_ratio", "when='before'", before);
    page.add("update_tax_ratio", "when='after'", after);
    slowdown(page, boot, after - before);
    let kernels = format!("kernel='{new}',baseline_kernel='{old}'");
    if boot.prices == boot.old_prices {
        let labels = format!("state='unchanged',changed='kernel',{kernels}");
        return page.add("update_info", &labels, 1.0);
    }
    let cause = "changed='kernel+mode',turned_on='ibrs',turned_off='retpoline',mechanism='ibrs'";
    let labels = format!("state='regressed',{kernels},{cause},{REDIS}");
    page.add("update_info", &labels, 1.0);
    page.add("update_rise_ratio", "mechanism='ibrs'", after - before);
    page.add("update_cgroup_rise_ratio", REDIS, 2.75 * (after - before));
}
