//! Lets all of the tests in a program start at once.
//!
//! They mostly wait, for a guest or for a boot that they share. With a thread for each core, the
//! tests of one shared boot would hold every thread and leave the other cores idle. The lab's
//! slots already keep the guests to one a core.

fn main() {
    println!("cargo::rerun-if-changed=harness/build.rs");
    // Cargo also sets this when it runs the package's tests.
    println!("cargo::rustc-env=RUST_TEST_THREADS=256");
}
