//! The life of a service's series.

use anyhow::Result;

use super::{CPU_SECONDS, assert_parts_add_up, guest, services};

#[test]
#[ignore = "one more boot"]
fn services_past_the_cap_add_up_in_one_series() -> Result<()> {
    let script = "
        . daemon.sh
        start_mitax 'max_cgroups = 3'
        for job in 1 2 3 4 5 6; do in_service $job.service workload getpid 0.5s; done
        catch_up
        scrape after";
    let scrape = guest()?.run(script)?.checked()?.scrape("after")?;
    let names = services(&scrape);
    assert_eq!(names.len(), 3 + 1, "{names:?}");
    // At least three of the six jobs.
    let overflow = scrape.having("cgroup", "other").sum(CPU_SECONDS)?;
    assert!((1.2..2.6).contains(&overflow), "{overflow} s");
    assert_parts_add_up(&scrape)
}

#[test]
#[ignore = "one more boot"]
fn a_restarted_service_is_summed_by_its_path_and_a_removed_one_expires() -> Result<()> {
    let script = "
        . daemon.sh
        start_mitax
        in_service system.slice/idle.service workload getpid 0.5s
        for life in first second; do
            in_service system.slice/web.service/worker workload getpid 1s
            catch_up
            scrape $life
            (cd /sys/fs/cgroup/system.slice && rmdir web.service/worker web.service)
        done
        sleep 200
        scrape later";
    let run = guest()?.run(script)?.checked()?;
    let (idle, web) = ("/system.slice/idle.service", "/system.slice/web.service");
    for (life, expected) in [("first", 1.0), ("second", 2.0)] {
        let seconds = run.scrape(life)?.having("cgroup", web).sum(CPU_SECONDS)?;
        assert!(
            (seconds - expected).abs() < 0.3,
            "{seconds} s after its {life} life"
        );
    }
    let later = run.scrape("later")?;
    let has = |name: &str| services(&later).contains(&name.to_owned());
    assert!(has(idle) && !has(web), "{:?}", services(&later));
    assert_eq!(later.fallen_since(&run.scrape("second")?), [""; 0]);
    Ok(())
}

#[test]
fn jobs_too_short_to_be_named_are_billed_to_their_service() -> Result<()> {
    let script = "
        . daemon.sh
        mkdir /sys/fs/cgroup/ci.service
        start_mitax 'budget_percent = 2'
        scrape before
        for job in $(seq 100); do
            in_service ci.service/job-$job workload getpid 0.05s >/dev/null
            rmdir /sys/fs/cgroup/ci.service/job-$job
        done
        catch_up
        scrape after";
    let run = guest()?.run(script)?.checked()?;
    let span = run.scrape("after")?.since(&run.scrape("before")?);
    let seconds = span.sum_by(CPU_SECONDS, "cgroup");
    let jobs = seconds
        .iter()
        .filter(|(name, _)| name.starts_with("/ci.service"));
    let billed: f64 = jobs.map(|(_, seconds)| seconds).sum();
    println!(
        "{billed} s billed, and {:?} s as other",
        seconds.get("other")
    );
    // Each that has a series took a window from its parent. Only the first few may, not one a second.
    let named = seconds.keys().filter(|name| name.contains("/job-"));
    assert!(named.count() <= 3, "{seconds:?}");
    assert!((4.5..8.0).contains(&billed), "{seconds:?}");
    assert!(
        seconds.get("other").is_none_or(|&it| it < 0.05 * billed),
        "{seconds:?}"
    );
    assert_parts_add_up(&run.scrape("after")?)
}
