//! One target for every kind of input. `MITAX_INPUT` names the kind.

#![no_main]

#[path = "../tests/parsers/feed.rs"]
mod feed;

use std::env;
use std::sync::LazyLock;

static KIND: LazyLock<String> =
    LazyLock::new(|| env::var("MITAX_INPUT").expect("`make fuzz` sets MITAX_INPUT"));

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    feed::feed(&KIND, input, &mut |words| {
        let _ = mitax::main(["mitax".into()].into_iter().chain(words));
    });
});
