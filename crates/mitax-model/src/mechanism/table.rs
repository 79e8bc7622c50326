//! Holds the table of mechanisms. `docs/contributing.md` says how to add one.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, IntoEnumIterator};

use super::Event::{
    CallSecond, ContextSwitch, GatherSecond, GuestFlush, GuestSecond, Interrupt,
    InterruptsOffSecond, KernelSecond, OptedInSecond, OptedInSwitch, PageFault, ProcessSwitch,
    RandomNumberSecond, SsbdSecond, SsbdToggle, Syscall, ThunkSecond, UserSecond, VcpuSwitch,
    VmExit,
};
use super::{
    Architecture, Bound, Call, Event, Experiment, Landing, Operation, OptInPricing, Policy,
    Pricing, Row, Sampled, Thunk, Variant,
};
use crate::assumptions::{
    AS_MEASURED, BARRIER, CALL_DEPTH_PROLOGUES, EIBRS_ENTRY, INDIRECT_CALL_DENSITY, JUMP_THUNK,
    LOADING_A_FILTER, MIN_IBRS_CYCLES, MIN_KPTI_CYCLES, ON_SLOWED_INSTRUCTION, RETPOLINE_IN_KERNEL,
    SAFE_RET_IN_KERNEL, SPLIT_HUGE_PAGES, THUNK_DENSITY, THUNK_ON_SCALAR_CORE, TIMING_DRIFT,
    UNDER_EARLY_EIBRS, UNDER_SSBD, UNDER_STIBP, UNPREDICTED_KERNEL, UNTIMED_BARRIER,
    UNTIMED_TOGGLE,
};
use crate::stats::Estimate;

const KERNEL_BRANCHES: Bound = Bound::on(KernelSecond, UNPREDICTED_KERNEL);
const AT_MOST_KERNEL_BRANCHES: Bound = Bound::up_to(KernelSecond, UNPREDICTED_KERNEL);
const AT_MOST_ALL_BRANCHES: &[Bound] = &[
    AT_MOST_KERNEL_BRANCHES,
    Bound::up_to(UserSecond, UNDER_STIBP),
];
const CASCADE_LAKE: &str = "GenuineIntel-6-85-";
const ICE_LAKE_SERVER: &str = "GenuineIntel-6-106-";
const EIBRS: &[Bound] = &[
    KERNEL_BRANCHES.but_on(&[CASCADE_LAKE, ICE_LAKE_SERVER], UNDER_EARLY_EIBRS),
    Bound::up_to(Syscall, EIBRS_ENTRY).but_on(&[CASCADE_LAKE], EIBRS_ENTRY),
];
const USER_CODE: &[Operation] = &[Operation::Interpreter, Operation::StoreAndLoad];

/// A mechanism. Users and stored files know it by its name in snake case.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, EnumIter,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Mechanism {
    Kpti,
    BufferClear,
    BhbClear,
    Ibrs,
    Ibpb,
    IbpbAlways,
    IbpbEntry,
    IbpbVmexit,
    IbpbVcpu,
    IbpbBpf,
    RsbFill,
    Retpoline,
    ReturnThunk,
    ItsThunk,
    CallDepth,
    Stibp,
    Ssbd,
    #[serde(rename = "l1d_flush")]
    #[strum(serialize = "l1d_flush")]
    L1dFlush,
    Eibrs,
    BhiDisS,
    BranchHardening,
    ReducedSpeculation,
    SplitHugePages,
    GdsMicrocode,
    SrbdsMicrocode,
    AvxOff,
    SmtOff,
    /// The part of the entry and exit cost that cannot be split between mechanisms. It is never
    /// active.
    Boundary,
    /// What an entry, or a reference's total, costs beyond the mechanisms' prices. It is never
    /// active.
    Unexplained,
}

impl Mechanism {
    /// Returns the row of the mechanism's usual form.
    pub fn row(self) -> Row {
        let policy = match self {
            Self::Ssbd | Self::Stibp => Policy::OptIn,
            _ => Policy::Always,
        };
        self.row_in(policy, None, Architecture::default())
    }

    /// Joins the names with commas.
    pub(crate) fn list<'a>(all: impl IntoIterator<Item = &'a Self>) -> String {
        let names: Vec<_> = all.into_iter().map(ToString::to_string).collect();
        names.join(", ")
    }

    /// Returns the mechanisms that are priced by sampling, each in its usual form.
    pub fn sampled() -> impl Iterator<Item = (Self, Sampled)> {
        Self::iter().filter_map(|mechanism| match mechanism.row().pricing {
            Pricing::Sampled(sampled) => Some((mechanism, sampled)),
            _ => None,
        })
    }

    /// Returns the mechanisms that are priced by opting a task in.
    pub fn optional() -> impl Iterator<Item = (Self, OptInPricing)> {
        Self::iter().filter_map(|mechanism| match mechanism.row().pricing {
            Pricing::OptIn(opt_in) => Some((mechanism, opt_in)),
            _ => None,
        })
    }

    #[expect(clippy::too_many_lines, reason = "one arm for each mechanism")]
    pub(super) fn row_in(
        self,
        policy: Policy,
        variant: Option<Variant>,
        architecture: Architecture,
    ) -> Row {
        let is = |form| variant == Some(form);
        let unpriced = |summary, serves| Row {
            summary,
            serves,
            paid_on: &[],
            pricing: Pricing::Unpriced,
        };
        let at_entry = |min_cycles, beyond| Pricing::KernelEntry {
            empties_tlb: false,
            min_cycles,
            beyond,
        };
        let in_kernel_code = |summary, serves| Row {
            summary,
            serves,
            paid_on: &[KernelSecond],
            pricing: Pricing::Bounded(&[KERNEL_BRANCHES]),
        };
        match self {
            Self::Kpti => Row {
                summary: "switches page tables on each kernel entry and return",
                serves: &["meltdown"],
                paid_on: &Event::ENTRIES,
                pricing: Pricing::KernelEntry {
                    empties_tlb: true,
                    min_cycles: MIN_KPTI_CYCLES,
                    beyond: &[],
                },
            },
            Self::BufferClear => Row {
                summary: "clears CPU buffers (VERW) on leaving the kernel",
                serves: &[
                    "mds",
                    "mmio_stale_data",
                    "reg_file_data_sampling",
                    "tsa",
                    "tsx_async_abort",
                ],
                paid_on: match policy {
                    Policy::Guests => &[VmExit],
                    _ => &[Syscall, PageFault, Interrupt, VmExit],
                },
                pricing: Pricing::Replay(Experiment::BufferClear),
            },
            Self::BhbClear => Row {
                summary: "clears the branch history on entering the kernel",
                serves: &["spectre_v2", "vmscape"],
                paid_on: match (policy, architecture) {
                    (Policy::Guests, _) => &[VmExit],
                    (_, Architecture::Aarch64) => &Event::ENTRIES,
                    (_, Architecture::X86_64) => &[Syscall, VmExit],
                },
                pricing: match variant {
                    Some(Variant::Firmware) => at_entry(0.0, &[]),
                    _ => Pricing::Replay(Experiment::BhbClear),
                },
            },
            Self::Ibrs => Row {
                summary: "restricts branch prediction on each entry, and frees it on return",
                serves: &["retbleed", "spectre_v2"],
                paid_on: &Event::ENTRIES,
                pricing: at_entry(MIN_IBRS_CYCLES, &[AT_MOST_KERNEL_BRANCHES]),
            },
            Self::Ibpb => Row {
                summary: "flushes branch predictors on switches to or from a task",
                serves: &["spectre_v2"],
                paid_on: &[OptedInSwitch],
                pricing: Pricing::OptIn(OptInPricing {
                    exposure: OptedInSecond,
                    timed: &[(OptedInSwitch, Experiment::IbpbOptIn, BARRIER)],
                    untimed: const { &[Bound::on(OptedInSwitch, UNTIMED_BARRIER)] },
                }),
            },
            Self::IbpbAlways => Row {
                summary: "flushes branch predictors on each address-space switch",
                serves: &["spectre_v2"],
                paid_on: &[ProcessSwitch],
                pricing: Pricing::ProcessSwitch,
            },
            Self::IbpbEntry => Row {
                summary: "flushes branch predictors on each kernel entry",
                serves: &["retbleed", "spec_rstack_overflow"],
                paid_on: &Event::ENTRIES,
                pricing: at_entry(0.0, AT_MOST_ALL_BRANCHES),
            },
            Self::IbpbVmexit => Row {
                summary: "flushes branch predictors after a guest has run",
                serves: &["retbleed", "spec_rstack_overflow", "vmscape"],
                paid_on: &[VmExit],
                pricing: Pricing::Barrier,
            },
            Self::IbpbVcpu => Row {
                summary: "flushes branch predictors on switches between virtual CPUs",
                serves: &["spectre_v2"],
                paid_on: &[VcpuSwitch],
                pricing: Pricing::Barrier,
            },
            Self::IbpbBpf => Row {
                summary: "flushes every CPU's branch predictors when a task loads a seccomp filter",
                serves: &["spectre_v2"],
                paid_on: &[CallSecond(Call::Seccomp)],
                pricing: Pricing::Bounded(
                    const { &[Bound::on(CallSecond(Call::Seccomp), LOADING_A_FILTER)] },
                ),
            },
            Self::RsbFill => Row {
                summary: "refills the return stack on each context switch",
                serves: &["spectre_v2"],
                paid_on: match variant {
                    Some(Variant::SwitchesOnly) => &[ContextSwitch],
                    _ => &[ContextSwitch, VmExit],
                },
                pricing: Pricing::Replay(Experiment::RsbFill),
            },
            Self::Retpoline => {
                let summary = "keeps the kernel's indirect calls from being predicted";
                let serves = &["indirect_target_selection", "spectre_v2"];
                if is(Variant::Lfence) {
                    return in_kernel_code(summary, serves);
                }
                Row {
                    summary,
                    serves,
                    paid_on: &[ThunkSecond(Thunk::Retpoline), InterruptsOffSecond, VmExit],
                    pricing: Pricing::Sampled(Sampled {
                        thunk: Thunk::Retpoline,
                        symbols: &["__x86_indirect_thunk_", "__x86_retpoline_"],
                        landing: Landing::BranchTarget,
                        replay: Experiment::Retpoline,
                        in_real_code: THUNK_ON_SCALAR_CORE,
                        in_kernel_code: Some(RETPOLINE_IN_KERNEL),
                        with_unmarked_code: AS_MEASURED,
                        density: INDIRECT_CALL_DENSITY,
                        sequence: None,
                    }),
                }
            }
            Self::ReturnThunk => {
                let (landing, replay, in_real_code) = if is(Variant::SafeRet) {
                    (
                        Landing::ReturnAddress,
                        Experiment::SafeReturn,
                        THUNK_ON_SCALAR_CORE,
                    )
                } else {
                    (Landing::Nowhere, Experiment::JumpReturn, JUMP_THUNK)
                };
                Row {
                    summary: "keeps an attacker from steering the kernel's returns",
                    serves: &["retbleed", "spec_rstack_overflow"],
                    paid_on: &[
                        ThunkSecond(Thunk::ReturnThunk),
                        InterruptsOffSecond,
                        Syscall,
                        PageFault,
                        Interrupt,
                        VmExit,
                    ],
                    pricing: Pricing::Sampled(Sampled {
                        thunk: Thunk::ReturnThunk,
                        symbols: &[
                            "__x86_return_thunk",
                            "retbleed_return_thunk",
                            "srso_return_thunk",
                            "srso_safe_ret",
                            "srso_alias_return_thunk",
                            "srso_alias_safe_ret",
                        ],
                        landing,
                        replay,
                        in_real_code,
                        in_kernel_code: is(Variant::SafeRet).then_some(SAFE_RET_IN_KERNEL),
                        with_unmarked_code: AS_MEASURED,
                        density: THUNK_DENSITY,
                        sequence: Some(Experiment::Untraining),
                    }),
                }
            }
            Self::ItsThunk => Row {
                summary: "sends indirect branches and returns through aligned thunks",
                serves: &["indirect_target_selection"],
                paid_on: &[ThunkSecond(Thunk::ItsThunk), InterruptsOffSecond, VmExit],
                pricing: Pricing::Sampled(Sampled {
                    thunk: Thunk::ItsThunk,
                    symbols: &["its_return_thunk", "__x86_indirect_its_thunk_"],
                    landing: Landing::UnnamedPages,
                    replay: Experiment::JumpReturn,
                    in_real_code: JUMP_THUNK,
                    in_kernel_code: None,
                    with_unmarked_code: AS_MEASURED,
                    density: THUNK_DENSITY,
                    sequence: None,
                }),
            },
            Self::CallDepth => Row {
                summary: "tracks call depth, and refills the return stack when it runs low",
                serves: &["indirect_target_selection", "retbleed"],
                paid_on: &[ThunkSecond(Thunk::CallDepth), InterruptsOffSecond, VmExit],
                pricing: Pricing::Sampled(Sampled {
                    thunk: Thunk::CallDepth,
                    symbols: &[
                        "call_depth_return_thunk",
                        "__x86_return_skl",
                        "__x86_indirect_call_thunk_",
                        "__x86_indirect_jump_thunk_",
                    ],
                    landing: Landing::Nowhere,
                    replay: Experiment::JumpReturn,
                    in_real_code: JUMP_THUNK,
                    in_kernel_code: None,
                    with_unmarked_code: CALL_DEPTH_PROLOGUES,
                    density: THUNK_DENSITY,
                    sequence: None,
                }),
            },
            Self::Stibp => {
                let (paid_on, pricing): (&[_], _) = if policy == Policy::Always {
                    const IN_USER_CODE: Bound =
                        Bound::on(UserSecond, UNDER_STIBP).shown_by(USER_CODE);
                    (
                        &[UserSecond, KernelSecond],
                        Pricing::Bounded(&[IN_USER_CODE, KERNEL_BRANCHES]),
                    )
                } else {
                    let opt_in = OptInPricing {
                        exposure: OptedInSecond,
                        timed: &[(OptedInSecond, Experiment::StibpSpread, TIMING_DRIFT)],
                        untimed: const { &[Bound::on(OptedInSecond, UNDER_STIBP)] },
                    };
                    (&[OptedInSecond], Pricing::OptIn(opt_in))
                };
                Row {
                    summary: "keeps SMT siblings from sharing branch predictions",
                    serves: &["retbleed", "spectre_v2"],
                    paid_on,
                    pricing,
                }
            }
            Self::Ssbd => {
                const IN_USER_CODE: Bound = Bound::on(UserSecond, UNDER_SSBD).shown_by(USER_CODE);
                const IN_KERNEL: Bound = Bound::on(KernelSecond, UNDER_SSBD);
                const OPTED_IN: Bound = Bound::on(SsbdSecond, UNDER_SSBD);
                let (paid_on, pricing): (&[_], _) = match (policy, variant) {
                    (Policy::Always, _) => (
                        &[UserSecond, KernelSecond],
                        Pricing::Bounded(&[IN_USER_CODE, IN_KERNEL]),
                    ),
                    // Firmware turns it on for the kernel, at each entry of the other tasks.
                    (_, Some(Variant::Firmware)) => {
                        (&Event::ENTRIES, at_entry(0.0, &[OPTED_IN, IN_KERNEL]))
                    }
                    _ => (
                        &[SsbdSecond, SsbdToggle],
                        Pricing::OptIn(OptInPricing {
                            exposure: SsbdSecond,
                            timed: &[
                                (SsbdToggle, Experiment::SsbdToggle, TIMING_DRIFT),
                                (SsbdSecond, Experiment::SsbdSpread, TIMING_DRIFT),
                            ],
                            untimed: const { &[OPTED_IN, Bound::on(SsbdToggle, UNTIMED_TOGGLE)] },
                        }),
                    ),
                };
                Row {
                    summary: "keeps loads from bypassing earlier stores",
                    serves: &["spec_store_bypass"],
                    paid_on,
                    pricing,
                }
            }
            Self::L1dFlush => Row {
                summary: "flushes the L1 data cache",
                serves: &["l1tf"],
                paid_on: match policy {
                    Policy::Guests => &[GuestFlush],
                    _ => &[ProcessSwitch],
                },
                pricing: Pricing::Replay(Experiment::L1dFlush),
            },
            Self::Eibrs => Row {
                summary: "keeps branch predictions apart by privilege, in hardware",
                serves: &["retbleed", "spectre_v2"],
                paid_on: &[KernelSecond, Syscall],
                pricing: Pricing::Bounded(EIBRS),
            },
            Self::BhiDisS => in_kernel_code(
                "keeps branch history out of the kernel's predictions, in hardware",
                &["spectre_v2"],
            ),
            Self::BranchHardening => Row {
                summary: "has firmware flush branch predictors on context switches",
                serves: &["spectre_v2"],
                paid_on: &[ProcessSwitch],
                pricing: Pricing::ProcessSwitch,
            },
            Self::ReducedSpeculation => Row {
                summary: "limits the host's speculation while it has guests, in hardware",
                serves: &["spec_rstack_overflow"],
                paid_on: &[UserSecond, KernelSecond],
                pricing: Pricing::Bounded(AT_MOST_ALL_BRANCHES),
            },
            Self::SplitHugePages => Row {
                summary: "maps the code of guests with small pages",
                serves: &["itlb_multihit"],
                paid_on: &[GuestSecond],
                pricing: Pricing::Bounded(const { &[Bound::on(GuestSecond, SPLIT_HUGE_PAGES)] }),
            },
            Self::GdsMicrocode => Row {
                summary: "slows vector gather instructions, in microcode",
                serves: &["gather_data_sampling"],
                paid_on: &[GatherSecond, GuestSecond],
                pricing: Pricing::Bounded(
                    const {
                        &[
                            Bound::on(GatherSecond, ON_SLOWED_INSTRUCTION)
                                .shown_by(&[Operation::Gather]),
                            // The sampler cannot see what a guest runs.
                            Bound::on(
                                GuestSecond,
                                Estimate::new(0.0, 0.0, ON_SLOWED_INSTRUCTION.value),
                            ),
                        ]
                    },
                ),
            },
            Self::SrbdsMicrocode => Row {
                summary: "slows RDRAND and RDSEED, in microcode",
                serves: &["srbds"],
                paid_on: &[RandomNumberSecond],
                pricing: Pricing::Bounded(
                    const {
                        &[Bound::on(RandomNumberSecond, ON_SLOWED_INSTRUCTION)
                            .shown_by(&[Operation::RandomNumber])]
                    },
                ),
            },
            Self::AvxOff => unpriced("hides AVX from programs", &["gather_data_sampling"]),
            Self::SmtOff => unpriced(
                "leaves each core's second thread unused",
                &[
                    "l1tf",
                    "mds",
                    "mmio_stale_data",
                    "retbleed",
                    "tsx_async_abort",
                ],
            ),
            Self::Boundary => unpriced("the entry and exit cost that cannot be split", &[]),
            Self::Unexplained => unpriced("was measured, but cannot be tied to one mechanism", &[]),
        }
    }
}
