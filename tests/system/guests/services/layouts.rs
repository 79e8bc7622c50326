//! Hosts that do not have cgroup v2 alone.

use anyhow::Result;

use super::{CPU_SECONDS, assert_parts_add_up, guest, services};

const MOUNT_V1: &str = "
    . daemon.sh
    umount /sys/fs/cgroup
    mount -t tmpfs tmpfs /sys/fs/cgroup
    mkdir /sys/fs/cgroup/systemd /sys/fs/cgroup/unified
    mount -t cgroup -o none,name=systemd cgroup /sys/fs/cgroup/systemd";

const RUN_A_SERVICE: &str = "
    start_mitax
    in_service web.service workload getpid 1s
    catch_up
    scrape after";

#[test]
#[ignore = "one more boot"]
fn on_cgroup_v1_the_host_is_measured_and_the_log_names_the_limit() -> Result<()> {
    let script = format!("{MOUNT_V1}; CGROUPS=/sys/fs/cgroup/systemd {RUN_A_SERVICE}");
    let run = guest()?.run(&script)?.checked()?;
    assert!(
        run.stderr.contains("no cgroup v2 hierarchy"),
        "{}",
        run.stderr
    );
    let scrape = run.scrape("after")?;
    assert!(scrape.having("cgroup", "/").sum(CPU_SECONDS)? > 0.8);
    assert!(
        services(&scrape)
            .iter()
            .all(|name| name == "/" || name == "other")
    );
    assert_parts_add_up(&scrape)
}

#[test]
#[ignore = "one more boot"]
fn on_a_hybrid_host_services_are_named_from_the_unified_tree() -> Result<()> {
    let unified = "CGROUPS=/sys/fs/cgroup/unified; mount -t cgroup2 cgroup2 $CGROUPS";
    let run = guest()?.run(&format!("{MOUNT_V1}; {unified} {RUN_A_SERVICE}"))?;
    let scrape = run.checked()?.scrape("after")?;
    assert!(scrape.having("cgroup", "/web.service").sum(CPU_SECONDS)? > 0.7);
    Ok(())
}
