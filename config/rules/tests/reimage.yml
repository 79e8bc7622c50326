# Hosts that come back with a new name and no state. Each has one busy core. The old host makes
# 100,000 syscalls a second at 200 ns, which is a tax of 2%, and is replaced after an hour.
rule_files: [../shares.yml, ../comparisons.yml, ../alerts.yml]
group_eval_order: [mitax-shares, mitax-comparisons, mitax-updates, mitax-hosts, mitax-itself]

tests:
  - name: a dearer mode fires though traffic has halved, until it has run for longer than the old one
    interval: 1m
    input_series:
      - &old-info
        series: 'mitax_info{instance="old", cpu_model="Xeon", kernel="6.1", fingerprint="1", mitigation_mode="kpti"}'
        values: 1x59 stale
      - &old-busy { series: 'mitax_cpu_busy_seconds_total{instance="old"}', values: 0+60x59 stale }
      - &old-calls { series: 'mitax_kernel_entries_total{instance="old", cause="syscall"}', values: 0+6e6x59 stale }
      - &old-tax { series: 'mitax_tax_seconds_total{instance="old", mechanism="kpti"}', values: 0+1.2x59 stale }
      - &old-cost
        series: 'mitax_unit_cost_seconds{instance="old", mechanism="kpti", event="syscall", mitigation_mode="kpti"}'
        values: 200e-9x59 stale
      - &ibrs-info
        series: 'mitax_info{instance="new", cpu_model="Xeon", kernel="6.12", fingerprint="2", mitigation_mode="ibrs"}'
        values: _x62 1x70
      - &new-busy { series: 'mitax_cpu_busy_seconds_total{instance="new"}', values: _x62 0+60x70 }
      - &half-calls { series: 'mitax_kernel_entries_total{instance="new", cause="syscall"}', values: _x62 0+3e6x70 }
      - &ibrs-tax { series: 'mitax_tax_seconds_total{instance="new", mechanism="ibrs"}', values: _x62 0+1.5x70 }
      - &ibrs-cost
        series: 'mitax_unit_cost_seconds{instance="new", mechanism="ibrs", event="syscall", mitigation_mode="ibrs"}'
        values: _x62 500e-9x70
    alert_rule_test:
      - alertname: MitaxFleetRegressed
        eval_time: 75m
        exp_alerts:
          - exp_labels:
              { severity: warning, cpu_model: Xeon, kernel: "6.12", fingerprint: "2", mitigation_mode: ibrs,
                mechanism: ibrs, baseline_kernel: "6.1", baseline_mode: kpti }
            exp_annotations:
              summary: >-
                On 6.12 (ibrs), Xeon hosts lose 1.5% more of their busy CPU than the same work would on 6.1 (kpti).
                The cost of ibrs rose most.
              runbook_url: docs/runbook.md#mitaxfleetregressed
      - { alertname: MitaxFleetRegressed, eval_time: 125m, exp_alerts: [] }

  - name: a rollback clears it
    interval: 1m
    input_series:
      [*old-info, *old-busy, *old-calls, *old-tax, *old-cost, *new-busy, *half-calls, *ibrs-tax, *ibrs-cost,
       { <<: *ibrs-info, values: _x62 1x17 stale }]
    promql_expr_test:
      - &firing
        expr: count by (mechanism) (ALERTS{alertname="MitaxFleetRegressed", alertstate="firing"})
        eval_time: 79m
        exp_samples: [{ labels: '{mechanism="ibrs"}', value: 1 }]
      - { <<: *firing, eval_time: 80m, exp_samples: [] }

  - name: it leaves a cohort to its hosts' own verdict
    interval: 1m
    input_series:
      [*old-info, *old-busy, *old-calls, *old-tax, *old-cost, *ibrs-info, *new-busy, *half-calls, *ibrs-tax, *ibrs-cost,
       { series: 'mitax_update_info{instance="new", state="accepted"}', values: _x62 1x70 }]
    promql_expr_test:
      - &never { expr: 'count_over_time(ALERTS{alertname="MitaxFleetRegressed"}[1d])', eval_time: 80m, exp_samples: [] }

  - name: five times the syscalls on a new kernel with the same prices, give or take 5%, does not fire
    interval: 1m
    input_series:
      - *old-info
      - *old-busy
      - *old-calls
      - *old-tax
      - *old-cost
      - &kpti-info
        series: 'mitax_info{instance="new", cpu_model="Xeon", kernel="6.12", fingerprint="2", mitigation_mode="kpti"}'
        values: _x62 1x70
      - *new-busy
      - &fivefold { <<: *half-calls, values: _x62 0+30e6x70 }
      - &kpti-tax { series: 'mitax_tax_seconds_total{instance="new", mechanism="kpti"}', values: _x62 0+6.3x70 }
      - &kpti-cost
        series: 'mitax_unit_cost_seconds{instance="new", mechanism="kpti", event="syscall", mitigation_mode="kpti"}'
        values: _x62 210e-9x70
    promql_expr_test:
      - *never
      - { expr: "round(1000 * fleet:mitax_tax:ratio_rate5m)", eval_time: 80m, exp_samples: [{ value: 105 }] }

  - name: the same mode at three times the price fires
    interval: 1m
    input_series:
      [*old-info, *old-busy, *old-calls, *old-tax, *old-cost, *kpti-info, *new-busy, *half-calls,
       { <<: *kpti-tax, values: _x62 0+1.8x70 }, { <<: *kpti-cost, values: _x62 600e-9x70 }]
    promql_expr_test: [{ <<: *firing, exp_samples: [{ labels: '{mechanism="kpti"}', value: 1 }] }]

  - name: a mix that spends more time in TLB refills does not fire
    interval: 1m
    input_series:
      - *old-info
      - *old-busy
      - *old-calls
      - *old-tax
      - *old-cost
      - series: 'mitax_unit_cost_seconds{instance="old", mechanism="kpti", event="tlb_refill", mitigation_mode="kpti"}'
        values: 50e-9x59 stale
      - *kpti-info
      - *new-busy
      - *half-calls
      - *kpti-tax
      - *kpti-cost
      - series: 'mitax_unit_cost_seconds{instance="new", mechanism="kpti", event="tlb_refill", mitigation_mode="kpti"}'
        values: _x62 50e-9x70
    promql_expr_test: [*never]

  - name: a thunk that turns on fires, though it has no event to count, against an unmitigated past
    interval: 1m
    input_series:
      - series: 'mitax_info{instance="old", cpu_model="Xeon", fingerprint="1", mitigation_mode="none"}'
        values: 1x59 stale
      - *old-busy
      - *old-calls
      - { series: 'mitax_tax_upper_seconds_total{instance="old"}', values: 0x59 stale }
      - series: 'mitax_info{instance="new", cpu_model="Xeon", fingerprint="2", mitigation_mode="return_thunk"}'
        values: _x62 1x70
      - *new-busy
      - *half-calls
      - { series: 'mitax_tax_seconds_total{instance="new", mechanism="return_thunk"}', values: _x62 0+3x70 }
      - series: >-
          mitax_unit_cost_seconds{instance="new", mechanism="return_thunk", event="return_thunk_second",
          mitigation_mode="return_thunk"}
        values: _x62 0.9x70
    promql_expr_test:
      - { <<: *firing, exp_samples: [{ labels: '{mechanism="return_thunk"}', value: 1 }] }
      - { expr: "round(100 * sum(cohort:mitax_rise:ratio_rate5m))", eval_time: 79m, exp_samples: [{ value: 5 }] }

  - name: a thunk that gives way to a mechanism of the same cost does not fire
    interval: 1m
    input_series:
      - series: 'mitax_info{instance="old", cpu_model="Xeon", fingerprint="1", mitigation_mode="retpoline"}'
        values: 1x59 stale
      - *old-busy
      - *old-calls
      - { series: 'mitax_tax_seconds_total{instance="old", mechanism="retpoline"}', values: 0+3x59 stale }
      - series: >-
          mitax_unit_cost_seconds{instance="old", mechanism="retpoline", event="retpoline_second",
          mitigation_mode="retpoline"}
        values: 0.9x59 stale
      - *ibrs-info
      - *new-busy
      - *half-calls
      - *ibrs-tax
      - *ibrs-cost
    promql_expr_test: [*never]

  - name: a dearer cohort that has always been there, but for an outage, does not fire
    interval: 1m
    input_series:
      [{ <<: *old-info, values: 1x80 }, { <<: *old-busy, values: 0+60x80 }, { <<: *old-calls, values: 0+6e6x80 },
       { <<: *old-tax, values: 0+1.2x80 }, { <<: *old-cost, values: 200e-9x80 },
       { <<: *ibrs-info, values: 1 stale _x60 1x20 }, *new-busy, *half-calls, *ibrs-tax, *ibrs-cost]
    promql_expr_test:
      - *never
      - { expr: "count(cohort:mitax_regression:ratio_rate5m)", eval_time: 80m, exp_samples: [{ value: 1 }] }
