//! Defines the records and constants that the probes share with user space. The build script hands
//! the constants to the C compiler, and has it check each field of `probes/records.h`.

use bytemuck::{Pod, Zeroable};

macro_rules! constants {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $value:expr;)*) => {
        $($(#[$doc])* pub const $name: $type = $value;)*

        #[doc(hidden)]
        pub fn c_definitions() -> Vec<String> {
            vec![$(format!("-D{}={}LL", stringify!($name), $name)),*]
        }
    };
}

macro_rules! records {
    ($($name:ident as $c_name:literal { $($field:ident: $type:ty,)* })*) => {
        $(
            #[derive(Clone, Copy, Pod, Zeroable)]
            #[repr(C)]
            pub struct $name { $(pub $field: $type,)* }
        )*

        /// Returns C expressions, each with the value that it must have.
        #[doc(hidden)]
        pub fn c_layout() -> Vec<(&'static str, usize)> {
            vec![$(
                (concat!("sizeof(struct ", $c_name, ")"), size_of::<$name>()),
                $((
                    concat!("__builtin_offsetof(struct ", $c_name, ", ", stringify!($field), ")"),
                    std::mem::offset_of!($name, $field),
                ),)*
            )*]
        }
    };
}

constants! {
    SYSCALL_NUMBERS: usize = 512;
    /// This stands for the number of any syscall that 32-bit code makes.
    SYSCALL_32_BIT: i32 = i32::MAX;
    /// A syscall's number gives this many kinds of call. Only samples tell the later kinds apart.
    CALLS: usize = 14;
    CALL_OTHER: u8 = 0;
    CALL_EXCEPTION: u8 = 1;
    CALL_READ_WRITE: u8 = 2;
    CALL_ON_FILE: u8 = 14;
    CALL_ON_DEVICE: u8 = 15;
    CALL_ON_PIPE: u8 = 16;
    CALL_ON_UNIX_SOCKET: u8 = 17;
    CALL_ON_NETWORK: u8 = 18;
    FLUSH_REASONS: usize = 6;
    REFILL_BITS: u32 = 16;
    MAX_TALLIES: usize = 2048;

    COUNT_PAGE_FAULT: usize = 0;
    COUNT_KERNEL_PAGE_FAULT: usize = 1;
    COUNT_CONTEXT_SWITCH: usize = 2;
    COUNT_PROCESS_SWITCH: usize = 3;
    COUNT_ADDRESS_SPACE_SWITCH: usize = 4;
    COUNT_IDLE_ENTRY: usize = 5;
    COUNT_OPTED_IN_SWITCH: usize = 6;
    COUNT_SSBD_TOGGLE: usize = 7;
    COUNT_WAKE_UP: usize = 8;
    /// The counters from here on are one for each kind of call.
    FIRST_CALL_COUNTER: usize = 9;
    /// The counters from here on are one for each reason to flush the TLB.
    FIRST_FLUSH_COUNTER: usize = FIRST_CALL_COUNTER + CALLS;
    COUNT_SPEED_CHECK: usize = FIRST_FLUSH_COUNTER + FLUSH_REASONS;
    COUNT_SPEED_CHECK_NS: usize = COUNT_SPEED_CHECK + 1;
    COUNTERS: usize = COUNT_SPEED_CHECK_NS + 1;

    /// These four owners are special. Any other owner is a cgroup's id.
    OWNER_IDLE: u64 = (1 << 63) - 1;
    OWNER_MITAX: u64 = (1 << 63) - 2;
    OWNER_COMMAND: u64 = (1 << 63) - 3;
    OWNER_UNKNOWN: u64 = (1 << 63) - 4;

    SAMPLE_IN_WINDOW: u8 = 1;
    SAMPLE_AFTER_SYSCALL: u8 = 2;
    SAMPLE_IN_GUEST: u8 = 4;
    CODE_BYTES: usize = 16;
    ANCESTORS: usize = 4;
    NAME_BYTES: usize = 16;
    STACK_FRAMES: usize = 64;
    /// A sample of user code has this many bytes from its address on, enough to recognise a gather.
    USER_CODE_AHEAD: usize = 5;
}

records! {
    Timing as "timing" {
        owner: u64,
        syscall_ns: u32,
        switch_ns: u32,
        syscall_class: u32,
        resumed_by: u32,
    }
    Timer as "timer" {
        entered_ns: u64,
        switched_ns: u64,
        empty_syscall_ns: u64,
        exits: u64,
        round: u32,
        syscall_class: u16,
        resumed_by: u16,
    }
    Tally as "tally" {
        run_ns: u64,
        charged_ns: u64,
        ssbd_ns: u64,
        ibpb_ns: u64,
        counts: [u64; COUNTERS],
        ancestors: [u32; ANCESTORS],
    }
    Allowance as "allowance" {
        switch_ns: u64,
        event_ns: u64,
        refill: u64,
        max_credit_ns: u64,
        loan_ns: u64,
    }
    Edge as "edge" {
        opens: u64,
        first_credit_ns: u64,
        allowance: Allowance,
    }
    Sample as "sample" {
        time_ns: u64,
        address: u64,
        owner: u64,
        cpu: u32,
        flags: u8,
        call: u8,
        since_target: u16,
        code: [u8; CODE_BYTES],
        ancestors: [u32; ANCESTORS],
        pid: u32,
        syscall: i32,
        process: [u8; NAME_BYTES],
    }
    Stacks as "stacks" {
        kernel: [u64; STACK_FRAMES],
        user: [u64; STACK_FRAMES],
        wrappers_caller: u64,
    }
}
