# Samples are a minute apart, so 60 a step is one core.
rule_files: [../shares.yml, ../comparisons.yml, ../alerts.yml]
group_eval_order: [mitax-shares, mitax-comparisons, mitax-updates, mitax-hosts, mitax-itself]

tests:
  - name: shares are weighted by busy CPU, count an unmitigated host, and leave out a blind one
    interval: 1m
    input_series:
      - { series: 'mitax_info{instance="big", fingerprint="on"}', values: 1x10 }
      - { series: 'mitax_cpu_busy_seconds_total{instance="big"}', values: 0+540x10 }
      - { series: 'mitax_tax_seconds_total{instance="big", mechanism="kpti"}', values: 0+5.4x10 }
      - { series: 'mitax_tax_lower_seconds_total{instance="big"}', values: 0+3x10 }
      - { series: 'mitax_tax_upper_seconds_total{instance="big"}', values: 0+12x10 }
      - { series: 'mitax_cgroup_cpu_seconds_total{instance="big", cgroup="/redis"}', values: 0+180x10 }
      - { series: 'mitax_cgroup_tax_seconds_total{instance="big", cgroup="/redis"}', values: 0+5.4x10 }
      - { series: 'mitax_info{instance="small", fingerprint="on"}', values: 1x10 }
      - { series: 'mitax_cpu_busy_seconds_total{instance="small"}', values: 0+60x10 }
      - { series: 'mitax_tax_seconds_total{instance="small", mechanism="kpti"}', values: 0+6.6x10 }
      - { series: 'mitax_tax_seconds_total{instance="small", mechanism="ibrs"}', values: 0+12x10 }
      - { series: 'mitax_tax_lower_seconds_total{instance="small"}', values: 0+9x10 }
      - { series: 'mitax_tax_upper_seconds_total{instance="small"}', values: 0+24x10 }
      - { series: 'mitax_cgroup_cpu_seconds_total{instance="small", cgroup="/redis"}', values: 0+60x10 }
      - { series: 'mitax_cgroup_tax_seconds_total{instance="small", cgroup="/redis"}', values: 0+18.6x10 }
      - { series: 'mitax_info{instance="off", fingerprint="off"}', values: 1x10 }
      - { series: 'mitax_cpu_busy_seconds_total{instance="off"}', values: 0+600x10 }
      - { series: 'mitax_tax_lower_seconds_total{instance="off"}', values: 0x10 }
      - { series: 'mitax_tax_upper_seconds_total{instance="off"}', values: 0x10 }
      - { series: 'mitax_info{instance="blind", fingerprint="on"}', values: 1x10 }
      - { series: 'mitax_cpu_busy_seconds_total{instance="blind"}', values: 0+6000x10 }
      - { series: 'mitax_cgroup_cpu_seconds_total{instance="blind", cgroup="/redis"}', values: 0+6000x10 }
    promql_expr_test:
      - expr: round(100 * instance:mitax_tax:ratio_rate5m)
        eval_time: 10m
        exp_samples:
          - { labels: '{instance="big"}', value: 1 }
          - { labels: '{instance="small"}', value: 31 }
          - { labels: '{instance="off"}', value: 0 }
      - expr: round(100 * instance_mechanism:mitax_tax:ratio_rate5m{mechanism="ibrs"})
        eval_time: 10m
        exp_samples: [{ labels: '{instance="small", mechanism="ibrs"}', value: 20 }]
      - { expr: "round(100 * fleet:mitax_tax:ratio_rate5m)", eval_time: 10m, exp_samples: [{ value: 2 }] }
      - { expr: "round(100 * fleet:mitax_tax_cores:rate5m)", eval_time: 10m, exp_samples: [{ value: 40 }] }
      - { expr: "round(100 * fleet:mitax_tax_lower_cores:rate5m)", eval_time: 10m, exp_samples: [{ value: 20 }] }
      - { expr: "round(100 * fleet:mitax_tax_upper_cores:rate5m)", eval_time: 10m, exp_samples: [{ value: 60 }] }
      - expr: round(100 * mechanism:mitax_tax:ratio_rate5m)
        eval_time: 10m
        exp_samples: [{ labels: '{mechanism="kpti"}', value: 1 }, { labels: '{mechanism="ibrs"}', value: 1 }]
      - expr: round(100 * cgroup:mitax_tax:ratio_rate5m)
        eval_time: 10m
        exp_samples: [{ labels: '{cgroup="/redis"}', value: 10 }]

  - name: a reboot into another mode breaks no series, and a steady share stays near what it is
    interval: 1m
    input_series:
      - { series: 'mitax_info{instance="a", mitigation_mode="kpti"}', values: 1x10 stale }
      - { series: 'mitax_info{instance="a", mitigation_mode="ibrs"}', values: _x11 1x10 }
      - { series: 'mitax_cpu_busy_seconds_total{instance="a"}', values: 9000+60x10 0+60x10 }
      - { series: 'mitax_tax_seconds_total{instance="a", mitigation_mode="kpti"}', values: 360+2.4x10 stale }
      - { series: 'mitax_tax_seconds_total{instance="a", mitigation_mode="ibrs"}', values: _x11 0+2.4x10 }
    promql_expr_test:
      - expr: count_over_time((0.03 < instance:mitax_tax:ratio_rate5m < 0.05)[14m30s:1m])
        eval_time: 20m
        exp_samples: [{ labels: '{instance="a"}', value: 15 }]

  - name: a host that shows two identities is counted once, under the newer
    interval: 1m
    input_series:
      - { series: 'mitax_info{instance="a", kernel="old"}', values: 1x5 }
      - { series: 'mitax_info{instance="a", kernel="new"}', values: _x6 1x5 }
    promql_expr_test:
      - expr: cohort:mitax_hosts:count
        eval_time: 7m
        exp_samples: [{ labels: 'cohort:mitax_hosts:count{kernel="new"}', value: 1 }]

  - name: a host that two jobs scrape is counted once
    interval: 1m
    input_series:
      - { series: 'mitax_info{instance="a", job="mitax", pool="web"}', values: 1x10 }
      - { series: 'mitax_vulnerability_info{instance="a", job="mitax", pool="web", vulnerability="mds", state="vulnerable"}', values: 1x10 }
      - { series: 'mitax_cpu_busy_seconds_total{instance="a", job="mitax", pool="web"}', values: 0+600x10 }
      - { series: 'mitax_tax_seconds_total{instance="a", job="mitax", pool="web", mechanism="kpti"}', values: 0+90x10 }
      - { series: 'mitax_tax_lower_seconds_total{instance="a", job="mitax", pool="web"}', values: 0+60x10 }
      - { series: 'mitax_tax_upper_seconds_total{instance="a", job="mitax", pool="web"}', values: 0+120x10 }
      - { series: 'mitax_cgroup_cpu_seconds_total{instance="a", job="mitax", pool="web", cgroup="/db"}', values: 0+300x10 }
      - { series: 'mitax_cgroup_tax_seconds_total{instance="a", job="mitax", pool="web", cgroup="/db"}', values: 0+90x10 }
      - { series: 'mitax_info{instance="a", job="pods", pool="web"}', values: 1x10 }
      - { series: 'mitax_vulnerability_info{instance="a", job="pods", pool="web", vulnerability="mds", state="vulnerable"}', values: 1x10 }
      - { series: 'mitax_cpu_busy_seconds_total{instance="a", job="pods", pool="web"}', values: 0+600x10 }
      - { series: 'mitax_tax_seconds_total{instance="a", job="pods", pool="web", mechanism="kpti"}', values: 0+90x10 }
      - { series: 'mitax_tax_lower_seconds_total{instance="a", job="pods", pool="web"}', values: 0+60x10 }
      - { series: 'mitax_tax_upper_seconds_total{instance="a", job="pods", pool="web"}', values: 0+120x10 }
      - { series: 'mitax_cgroup_cpu_seconds_total{instance="a", job="pods", pool="web", cgroup="/db"}', values: 0+300x10 }
      - { series: 'mitax_cgroup_tax_seconds_total{instance="a", job="pods", pool="web", cgroup="/db"}', values: 0+90x10 }
    promql_expr_test:
      - { expr: "sum(fleet:mitax_busy_cores:rate5m)", eval_time: 10m, exp_samples: [{ value: 10 }] }
      - { expr: "sum(fleet:mitax_tax_cores:rate5m)", eval_time: 10m, exp_samples: [{ value: 1.5 }] }
      - { expr: "sum(fleet:mitax_tax_lower_cores:rate5m)", eval_time: 10m, exp_samples: [{ value: 1 }] }
      - { expr: "sum(fleet:mitax_tax_upper_cores:rate5m)", eval_time: 10m, exp_samples: [{ value: 2 }] }
      - { expr: "sum(cohort_mechanism:mitax_tax_cores:rate5m{pool='web'})", eval_time: 10m, exp_samples: [{ value: 1.5 }] }
      - { expr: "sum(cgroup:mitax_tax_cores:rate5m)", eval_time: 10m, exp_samples: [{ value: 1.5 }] }
      - { expr: "sum(cgroup:mitax_busy_cores:rate5m)", eval_time: 10m, exp_samples: [{ value: 5 }] }
      - { expr: "sum(service:mitax_tax_cores:rate5m)", eval_time: 10m, exp_samples: [{ value: 1.5 }] }
      - { expr: "sum(service:mitax_busy_cores:rate5m)", eval_time: 10m, exp_samples: [{ value: 5 }] }
      - { expr: "sum(pool_vulnerability:mitax_vulnerable_hosts:count{pool='web'})", eval_time: 10m, exp_samples: [{ value: 1 }] }
