//! `windows COUNT` runs that many windows back to back. A stress test: run it in a guest only.

use std::error::Error;

use procfs::process::Process;

fn main() -> Result<(), Box<dyn Error>> {
    let count: usize = std::env::args()
        .nth(1)
        .ok_or("usage: windows COUNT")?
        .parse()?;
    let own = Process::myself()?;
    mitax_measure::cycle_windows(count, |done| {
        if done == 1 || done == count {
            let descriptors = own.fd_count().expect("/proc is mounted");
            let resident = own.statm().expect("/proc is mounted").resident * procfs::page_size();
            println!(
                r#"{{"windows": {done}, "descriptors": {descriptors}, "resident_bytes": {resident}}}"#
            );
        }
    })?;
    Ok(())
}
