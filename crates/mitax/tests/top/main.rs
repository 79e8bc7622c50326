//! `mitax top` as a user runs it, against a stand-in daemon that serves `live.json`.

mod stand_in;
mod tmux;

use std::process::{Command, Output};

use expect_test::expect;

use self::stand_in::{FakeDaemon, response};
use self::tmux::Tmux;

const MITAX: &str = env!("CARGO_BIN_EXE_mitax");
const LIVE: &str = include_str!("../live.json");

fn piped(daemon: &FakeDaemon) -> Output {
    let arguments = ["top", "--daemon", &daemon.address];
    Command::new(MITAX).args(arguments).output().unwrap()
}

fn in_terminal(daemon: &FakeDaemon) -> Tmux {
    let top = format!("'{MITAX}' top --daemon {}", daemon.address);
    let terminal = Tmux::run(&format!(
        "echo before; {top}; echo status $?; stty -a; read -r _"
    ));
    terminal.wait_for("cost 4.0% (3.0 to 6.0) of this host's busy CPU time");
    terminal
}

fn lists_in_order(screen: &str, names: [&str; 3]) -> bool {
    let (_, table) = screen.split_once("SERVICE").unwrap_or_default();
    let places = names.map(|name| table.find(name));
    places[0].is_some() && places.is_sorted()
}

#[test]
fn a_pipe_gets_plain_text_once() {
    let output = piped(&FakeDaemon::answering(response("200 OK", LIVE)));
    assert!(output.status.success(), "{output:?}");
    expect![[r"
        db-1 · Linux 6.12.3-amd64 · Intel(R) Xeon(R) Gold 6130 CPU @ 2.10GHz · microcode 0x2007006 · kvm guest
        CPU mitigations cost 4.0% (3.0 to 6.0) of this host's busy CPU time, priced part only.
        That tax is 0.08 (0.06 to 0.12) of the 2.00 CPUs that were busy over the last 50 s. mitax itself took 0.75% of one CPU.
        Last system update, slower: Since 6.12.3-amd64, this host is slower: the same work takes +7.6% (+6.6 to +8.8) CPU time, or +0.252 CPUs.
        Next step: mitax knows of none that lowers the tax and keeps the protection.
        These probes are down: sampler. `mitax doctor` says why.
        Unpriced, so missing from the figure in whole or in part: ssbd.

        Who pays (by service)
        SERVICE                                      TAX IN CPUS             SHARE OF ITS TIME  BUSY CPUS  TAX PER WAKE-UP  TAXED MOST IN
        /system.slice/redis.service                  0.050 (0.037 to 0.075)  10% (8 to 15)      0.500      1.3 of 13 ms     write()
        /<script>alert(1)</script>\u{1b}[2J\u{202e}  0.020 (0.015 to 0.030)  16% (12 to 24)     0.125      1.3 of 8.3 ms    write()
        /system.slice/batch.service                  0.010 (0.007 to 0.015)  0.7% (0.5 to 1.1)  1.38       1.3 of 183 ms    write()
        The tax is the CPU time that the same work would not need with mitigations off, with its bounds. A wake-up is a task's turn on the CPU after a sleep. That is about one request, or several on a busy server.

        Syscalls, switches and flushes (the rows overlap, so they do not add up)
        EVENT                      PER SECOND  CPU TIME OF ONE         OF WHICH TAX
        Syscalls                   400,000     1.39 µs (1.25 to 1.53)  200 ns (140 to 260)
        Context switches           100         4.6 µs (4.0 to 5.1)     none
        Page-table (CR3) switches  810,000     74 ns (55 to 110)       74 ns (55 to 110)
        CPU buffer clears (VERW)   unknown     20 ns (10 to 30)        20 ns (10 to 30)
        Wake-ups                   70          28.6 ms                 1.1 ms (0.9 to 1.7)

        What for (by mechanism)
        MECHANISM     SHARE OF CPU TIME  WHAT IT DOES                                          GUARDS AGAINST
        kpti          3.0% (2.2 to 4.5)  switches page tables on each kernel entry and return  meltdown
        buffer_clear  1.0% (0.8 to 1.5)  clears CPU buffers (VERW) on leaving the kernel

        What those times include
        Syscalls: Time on a CPU, with the entry and the exit and without any sleep.
        Context switches: From the switch to the return of the syscall that it wakes.
        Page-table (CR3) switches: Timed in calibration. Only KPTI taxes them, and its tax includes the TLB misses that follow.
        CPU buffer clears (VERW): Timed in calibration. All of it is tax.
        Wake-ups: All CPU time from one sleep to the next: one request, or several on a busy server.

        Syscalls by class (CPU time of one, without sleep)
        CLASS                    PER SECOND  MEDIAN   99TH PERCENTILE  MEAN                    OF WHICH TAX
        io (read, write, fsync)  400,000     1.24 µs  8.19 µs          1.39 µs (1.25 to 1.53)  200 ns (140 to 260)

        Vulnerabilities (0 of the 1 that affect this CPU are not fully mitigated)
        VULNERABILITY  STATE      CVE            DETAIL
        meltdown       mitigated  CVE-2017-5754  PTI
    "]].assert_eq(&String::from_utf8(output.stdout).unwrap());
}

#[test]
fn any_other_answer_is_refused_with_the_reason() {
    let edited = |from, to| response("200 OK", &LIVE.replacen(from, to, 1));
    for (answer, reason) in [
        (response("401 Unauthorized", ""), "wants a password"),
        (response("404 Not Found", ""), "404 Not Found: is it mitax?"),
        (response("503 Late", "late\x1b[2J\n"), r"late\u{1b}[2J"),
        (response("200 OK", "<html>"), "not mitax's"),
        (edited("\"format\": 1", "\"format\": 2"), "serves format 2"),
        (edited("\"kpti\"", "\"novel\""), "a newer mitax"),
        // TLS's alert for a record that it cannot read.
        ("\x15\x03\x03\x00\x02\x02\x32".to_owned(), "TLS"),
        (String::new(), "hung up"),
    ] {
        let output = piped(&FakeDaemon::answering(answer));
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(message.contains(reason), "no {reason:?} in {message}");
        assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
    }
}

#[test]
fn keys_sort_the_services_open_one_and_leave_the_terminal_as_it_was() {
    let daemon = FakeDaemon::answering(response("200 OK", LIVE));
    let terminal = in_terminal(&daemon);
    terminal.wait_for("Last system update, slower: Since 6.12.3-amd64");
    let (redis, batch, hostile) = ("redis.service", "batch.service", r"[2J\u{202e}");
    terminal.wait_until(|screen| lists_in_order(screen, [redis, hostile, batch]));
    for (key, order) in [
        ("b", [batch, redis, hostile]),
        ("n", [hostile, batch, redis]),
        ("c", [redis, hostile, batch]),
        ("s", [hostile, redis, batch]),
    ] {
        terminal.press(&[key]);
        terminal.wait_until(|screen| lists_in_order(screen, order));
    }

    terminal.press(&["Enter"]);
    terminal.wait_for(r"/<script>alert(1)</script>\u{1b}[2J\u{202e}");
    terminal.wait_for("16% (12 to 24) of its CPU time, priced part only");
    terminal.press(&["Left", "Down", "Enter"]);
    terminal.wait_for("10% (8 to 15) of its CPU time");
    terminal.wait_for("opted in to ssbd");
    terminal.wait_for("Context switches");
    terminal.press(&[
        "m", "PageDown", "PageDown", "PageDown", "PageDown", "PageDown",
    ]);
    terminal.wait_for("CVE-2017-5754");

    terminal.press(&["q"]);
    terminal.wait_for("before\nstatus 0");
    terminal.wait_for(" icanon ");
}

#[test]
fn a_daemon_that_fails_is_reported_and_followed_again_when_it_is_back() {
    let daemon = FakeDaemon::answering(response("200 OK", LIVE));
    let terminal = in_terminal(&daemon);
    daemon.answer(response("503 Late", "no measurement for 40 s"));
    terminal.wait_for("These figures are old");
    daemon.answer(response("200 OK", &LIVE.replace("db-1", "db-2")));
    terminal.wait_until(|screen| screen.contains("db-2") && !screen.contains("are old"));
    terminal.press(&["C-c"]);
    terminal.wait_for("before\nstatus 0");
}
