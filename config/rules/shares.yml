# The tax of each host, cohort, mechanism and service, and of the fleet. See docs/fleet.md.
#
# Rates come first and mitigation_mode is summed away after, so a reboot breaks no series.
# So is pod, where it names mitax's own: under Kubernetes it changes while the instance stays.
# Two jobs may scrape one host, so a sum over hosts takes the max by instance first.
# A share is always a sum of tax over a sum of busy time, never an average of shares.
groups:
  - name: mitax-shares
    interval: 1m
    rules:
      # A restart of Prometheus can leave a host with two identities for five minutes.
      - record: instance:mitax_info:timestamp
        expr: max without (pod) (topk by (instance) (1, timestamp(mitax_info)))
      - record: instance:mitax_info:newest
        expr: 0 * instance:mitax_info:timestamp + 1

      - record: instance_mechanism:mitax_tax_cores:rate5m
        expr: sum without (mitigation_mode, pod) (rate(mitax_tax_seconds_total[5m]))
      - record: instance:mitax_tax_lower_cores:rate5m
        expr: sum without (mitigation_mode, pod) (rate(mitax_tax_lower_seconds_total[5m]))
      - record: instance:mitax_tax_upper_cores:rate5m
        expr: sum without (mitigation_mode, pod) (rate(mitax_tax_upper_seconds_total[5m]))
      # An unmitigated host has bounds of 0 and no mechanisms. One that cannot measure has neither.
      - record: instance:mitax_tax_cores:rate5m
        expr: |
          sum without (mechanism) (instance_mechanism:mitax_tax_cores:rate5m)
            or 0 * instance:mitax_tax_upper_cores:rate5m
      # A host whose tax is unknown must not dilute a share.
      - record: instance:mitax_busy_cores:rate5m
        expr: sum without (pod) (rate(mitax_cpu_busy_seconds_total[5m])) and instance:mitax_tax_cores:rate5m

      - record: instance:mitax_tax:ratio_rate5m
        expr: instance:mitax_tax_cores:rate5m / (instance:mitax_busy_cores:rate5m > 0)
      - record: instance:mitax_tax_lower:ratio_rate5m
        expr: instance:mitax_tax_lower_cores:rate5m / (instance:mitax_busy_cores:rate5m > 0)
      - record: instance:mitax_tax_upper:ratio_rate5m
        expr: instance:mitax_tax_upper_cores:rate5m / (instance:mitax_busy_cores:rate5m > 0)
      - record: instance_mechanism:mitax_tax:ratio_rate5m
        expr: |
          instance_mechanism:mitax_tax_cores:rate5m
            / ignoring (mechanism) group_left () (instance:mitax_busy_cores:rate5m > 0)

      # A cohort is the hosts of one pool that have the same hardware and fingerprint.
      - record: cohort:mitax_hosts:count
        expr: |
          count by (cpu_model, pool, rollout, kernel, mitigation_mode, fingerprint) (instance:mitax_info:newest)
      - record: cohort:mitax_busy_cores:rate5m
        expr: |
          sum by (cpu_model, pool, rollout, kernel, mitigation_mode, fingerprint) (
            instance:mitax_info:newest * on (instance) group_left () max by (instance) (instance:mitax_busy_cores:rate5m))
      - record: cohort:mitax_tax_cores:rate5m
        expr: |
          sum by (cpu_model, pool, rollout, kernel, mitigation_mode, fingerprint) (
            instance:mitax_info:newest * on (instance) group_left () max by (instance) (instance:mitax_tax_cores:rate5m))
      - record: cohort:mitax_tax_lower_cores:rate5m
        expr: |
          sum by (cpu_model, pool, rollout, kernel, mitigation_mode, fingerprint) (
            instance:mitax_info:newest * on (instance) group_left () max by (instance) (instance:mitax_tax_lower_cores:rate5m))
      - record: cohort:mitax_tax_upper_cores:rate5m
        expr: |
          sum by (cpu_model, pool, rollout, kernel, mitigation_mode, fingerprint) (
            instance:mitax_info:newest * on (instance) group_left () max by (instance) (instance:mitax_tax_upper_cores:rate5m))
      - record: cohort_mechanism:mitax_tax_cores:rate5m
        expr: |
          sum by (cpu_model, pool, rollout, kernel, mitigation_mode, fingerprint, mechanism) (
            max by (instance, mechanism) (instance_mechanism:mitax_tax_cores:rate5m)
              * on (instance) group_left (cpu_model, pool, rollout, kernel, mitigation_mode, fingerprint)
                instance:mitax_info:newest)

      - record: fleet:mitax_busy_cores:rate5m
        expr: sum(cohort:mitax_busy_cores:rate5m)
      - record: fleet:mitax_tax_cores:rate5m
        expr: sum(cohort:mitax_tax_cores:rate5m)
      - record: fleet:mitax_tax_lower_cores:rate5m
        expr: sum(cohort:mitax_tax_lower_cores:rate5m)
      - record: fleet:mitax_tax_upper_cores:rate5m
        expr: sum(cohort:mitax_tax_upper_cores:rate5m)
      - record: fleet:mitax_tax:ratio_rate5m
        expr: fleet:mitax_tax_cores:rate5m / (fleet:mitax_busy_cores:rate5m > 0)
      - record: mechanism:mitax_tax_cores:rate5m
        expr: sum by (mechanism) (cohort_mechanism:mitax_tax_cores:rate5m)
      - record: mechanism:mitax_tax:ratio_rate5m
        expr: mechanism:mitax_tax_cores:rate5m / on () group_left () (fleet:mitax_busy_cores:rate5m > 0)

      - record: cgroup:mitax_tax_cores:rate5m
        expr: |
          sum by (cgroup) (max by (instance, cgroup) (sum without (pod) (rate(mitax_cgroup_tax_seconds_total[5m]))))
      - record: cgroup:mitax_busy_cores:rate5m
        expr: |
          sum by (cgroup) (max by (instance, cgroup) (sum without (pod) (
            rate(mitax_cgroup_cpu_seconds_total[5m]) and rate(mitax_cgroup_tax_seconds_total[5m]))))
      - record: cgroup:mitax_tax:ratio_rate5m
        expr: cgroup:mitax_tax_cores:rate5m / (cgroup:mitax_busy_cores:rate5m > 0)

      # The same, with pods, containers and virtual machines added up under their workload's name.
      - record: service:mitax_tax_cores:rate5m
        expr: |
          sum by (service) (max by (instance, cgroup, service) (sum without (pod) (label_replace(label_replace(
            label_join(rate(mitax_cgroup_tax_seconds_total[5m]),
              "whole", "/", "namespace", "workload"),
            "service", "$1", "cgroup", "(.*)"), "service", "$1", "whole", "/?(.*[^/])"))))
      - record: service:mitax_busy_cores:rate5m
        expr: |
          sum by (service) (max by (instance, cgroup, service) (sum without (pod) (label_replace(label_replace(
            label_join(rate(mitax_cgroup_cpu_seconds_total[5m]) and rate(mitax_cgroup_tax_seconds_total[5m]),
              "whole", "/", "namespace", "workload"),
            "service", "$1", "cgroup", "(.*)"), "service", "$1", "whole", "/?(.*[^/])"))))
      - record: service:mitax_tax:ratio_rate5m
        expr: service:mitax_tax_cores:rate5m / (service:mitax_busy_cores:rate5m > 0)

      - record: instance_vulnerability:mitax_vulnerable:info
        expr: max without (state, detail, mitigation_mode, pod) (mitax_vulnerability_info{state="vulnerable"})
      - record: pool:mitax_hosts:count
        expr: sum by (cpu_model, pool) (cohort:mitax_hosts:count)
      - record: pool_vulnerability:mitax_vulnerable_hosts:count
        expr: |
          count by (cpu_model, pool, vulnerability) (
            max by (instance, vulnerability) (instance_vulnerability:mitax_vulnerable:info)
              * on (instance) group_left (cpu_model, pool) instance:mitax_info:newest)
