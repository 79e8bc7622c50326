# Each host has one busy core.
rule_files: [../shares.yml, ../comparisons.yml, ../alerts.yml]
group_eval_order: [mitax-shares, mitax-comparisons, mitax-updates, mitax-hosts, mitax-itself]

tests:
  - name: a canary with dearer syscalls is worse, though its light traffic gives it the smaller share
    interval: 1m
    input_series:
      - &a-info { series: 'mitax_info{instance="a", rollout="control", kernel="6.1", fingerprint="1", mitigation_mode="kpti"}', values: 1x20 }
      - &a-busy { series: 'mitax_cpu_busy_seconds_total{instance="a", rollout="control"}', values: 0+60x20 }
      - &a-calls { series: 'mitax_kernel_entries_total{instance="a", rollout="control", cause="syscall"}', values: 0+24e6x20 }
      - &a-tax { series: 'mitax_tax_seconds_total{instance="a", rollout="control", mechanism="kpti"}', values: 0+4.8x20 }
      - &a-cost
        series: 'mitax_unit_cost_seconds{instance="a", rollout="control", mechanism="kpti", event="syscall", mitigation_mode="kpti"}'
        values: 200e-9x20
      - &b-info { series: 'mitax_info{instance="b", rollout="canary", kernel="6.12", fingerprint="2", mitigation_mode="ibrs"}', values: 1x20 }
      - &b-busy { series: 'mitax_cpu_busy_seconds_total{instance="b", rollout="canary"}', values: 0+60x20 }
      - &b-calls { series: 'mitax_kernel_entries_total{instance="b", rollout="canary", cause="syscall"}', values: 0+6e6x20 }
      - &b-tax { series: 'mitax_tax_seconds_total{instance="b", rollout="canary", mechanism="ibrs"}', values: 0+3.6x20 }
      - &b-cost
        series: 'mitax_unit_cost_seconds{instance="b", rollout="canary", mechanism="ibrs", event="syscall", mitigation_mode="ibrs"}'
        values: 600e-9x20
    alert_rule_test:
      - alertname: MitaxCanaryWorse
        eval_time: 20m
        exp_alerts:
          - exp_labels:
              { severity: warning, rollout: canary, kernel: "6.12", fingerprint: "2", mitigation_mode: ibrs,
                mechanism: ibrs, baseline_kernel: "6.1", baseline_mode: kpti }
            exp_annotations:
              summary: >-
                On 6.12 (ibrs), the canaries lose 4% more of their busy CPU than the same work would in the
                control group, on 6.1 (kpti). The cost of ibrs rose most.
              runbook_url: docs/runbook.md#mitaxcanaryworse

  - name: a canary that only gets more traffic is not worse
    interval: 1m
    input_series:
      [*a-info, *a-busy, *a-calls, *a-tax, *a-cost, *b-info, *b-busy,
       { <<: *b-calls, values: 0+120e6x20 }, { <<: *b-tax, values: 0+24x20 }, { <<: *b-cost, values: 200e-9x20 }]
    alert_rule_test: [{ alertname: MitaxCanaryWorse, eval_time: 20m, exp_alerts: [] }]

  - name: a canary with no control group is not compared with one
    interval: 1m
    input_series: [*b-info, *b-busy, *b-calls, *b-tax, *b-cost]
    alert_rule_test: [{ alertname: MitaxCanaryWorse, eval_time: 20m, exp_alerts: [] }]
