# Needs shares.yml and comparisons.yml. docs/runbook.md says what each alert means.
#
# One rollout can set off many of these. The less an alert says, the longer its `for`, so that the
# most telling one comes first and alertmanager.yml can hold back the rest.
groups:
  # A verdict takes over three minutes, and its alert is due within five of the boot.
  - name: mitax-updates
    interval: 30s
    rules:
      # Every daemon serves the runbook, so the alerts link to one that is up, or else to the package's copy.
      # For a copy of your own, use label_replace(vector(1), "url", "ADDRESS", "", "").
      - record: job:mitax_runbook:info
        expr: |
          max by (url) (
            label_replace(label_replace(topk(1, up{job=~"(.+/)?mitax"} == 1),
              "url", "http://$1:15753/manual/runbook", "instance", "(.+)"),
              "url", "http://$1/manual/runbook", "instance", "(.+:[0-9]+)"))
          or on () label_replace(vector(1), "url", "file:///usr/share/mitax/docs/runbook.md", "", "")

      # The daemon has tested its verdict for significance already. Its last verdict stands while the
      # host reboots.
      - alert: MitaxKernelSlower
        expr: |
          max without (state, pod) (
            mitax_update_slowdown_info{state="slower"}
            or (last_over_time(mitax_update_slowdown_info{state="slower"}[15m])
              unless on (instance) (mitax_update_info unless on (instance) mitax_update_slowdown_info{state="measuring"})))
          * on (instance) group_left () round(max by (instance) (mitax_update_slowdown_ratio
            or on (instance) last_over_time(mitax_update_slowdown_ratio[15m])), 0.001)
          * on (instance) group_left (cpu_model) topk by (instance) (1, last_over_time(mitax_info[15m]))
        labels: { severity: warning }
        annotations:
          summary: >-
            {{ $last := print "round(max without (pod) (%[1]s{instance=%[2]q} or (last_over_time(%[1]s{instance=%[2]q}[15m])"
            " unless on (instance) mitax_update_slowdown_ratio)), 0.001)" -}}
            Since {{ $labels.cause }}, {{ $labels.instance }} is slower: it needs {{ $value | humanizePercentage }}
            {{- range printf $last "mitax_update_slowdown_lower_ratio" $labels.instance | query }}
            ({{ .Value | humanizePercentage }}{{ end }}
            {{- range printf $last "mitax_update_slowdown_upper_ratio" $labels.instance | query }}
            to {{ .Value | humanizePercentage }}){{ end }}
            more CPU for the same work
            {{- range printf $last "mitax_update_slowdown_cpus" $labels.instance | query }}, or {{ .Value | printf "%.3g" }} CPUs{{ end }}.
            {{- $top := printf "sort_desc(topk(3, %s > 0))" $last }}
            {{- with printf $top "mitax_update_mechanism_slowdown_ratio" $labels.instance | query }} Causes:
            {{- range $index, $it := . }}{{ if $index }},{{ end }}
            {{ if eq .Labels.mechanism "none" }}other{{ else }}{{ .Labels.mechanism }}{{ end }} {{ .Value | humanizePercentage }}
            {{- end }}.{{ end }}
            {{- with $labels.turned_on }} {{ . }} turned on.{{ end }}
            {{- with printf $top "mitax_update_cgroup_slowdown_ratio" $labels.instance | query }} Services:
            {{- range $index, $it := . }}{{ if $index }},{{ end }} {{ or .Labels.workload .Labels.cgroup }} {{ .Value | humanizePercentage }}{{ end }}.{{ end }}
            {{- with printf $top "mitax_update_operation_slowdown_ratio" $labels.instance | query }} Operations:
            {{- range $index, $it := . }}{{ if $index }},{{ end }} {{ .Labels.operation }} {{ .Value | humanizePercentage }}{{ end }}.{{ end }}
            {{- with $labels.closed_cves }} Rolling back reopens {{ reReplaceAll "[+]" ", " . }}.{{ end }}
          runbook_url: '{{ query "job:mitax_runbook:info" | first | label "url" }}#mitaxkernelslower'

      # The same for the mitigations alone. It waits the few minutes until the other verdict is known.
      - alert: MitaxHostRegressed
        expr: |
          max without (state, pod) (
            (mitax_update_info{state="regressed"} unless on (instance) mitax_update_slowdown_info{state="measuring"})
            or (last_over_time(mitax_update_info{state="regressed"}[15m])
              unless on (instance) mitax_update_info{state!="measuring"}))
          * on (instance) group_left () max by (instance) (last_over_time(mitax_update_tax_ratio{when="after"}[15m]))
          * on (instance) group_left (cpu_model) topk by (instance) (1, last_over_time(mitax_info[15m]))
        labels: { severity: warning }
        annotations:
          summary: >-
            Since {{ or $labels.cause $labels.kernel }}, {{ $labels.instance }} pays {{ $value | humanizePercentage }}
            {{- range printf "max(last_over_time(mitax_update_tax_ratio{when='before',instance=%q}[15m]))" $labels.instance | query }}
            instead of {{ .Value | humanizePercentage }}{{ end }}.
            {{- with $labels.turned_on }} {{ . }} turned on.{{ end }}
            {{- with $labels.mechanism }} {{ . }} adds most.{{ end }}
            {{- with or $labels.workload $labels.cgroup }} {{ . }} pays most.{{ end }}
            {{- with $labels.closed_cves }} Rolling back reopens {{ reReplaceAll "[+]" ", " . }}.{{ end }}
          runbook_url: '{{ query "job:mitax_runbook:info" | first | label "url" }}#mitaxhostregressed'

      - alert: MitaxServiceRegressed
        expr: |
          (
            (mitax_update_cgroup_slowdown_ratio > 0.02 or mitax_update_cgroup_rise_ratio > 0.02)
            unless on (instance) (mitax_update_info{state="regressed"} or mitax_update_slowdown_info{state="slower"})
          )
          * on (instance) group_left (cpu_model, kernel) instance:mitax_info:newest
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: >-
            Since {{ with printf "mitax_update_info{instance=%q,cause!=''}" $labels.instance | query }}
            {{- . | first | label "cause" }}{{ else }}{{ $labels.kernel }}{{ end }}, {{ or $labels.workload $labels.cgroup }}
            {{- if $labels.workload }}{{ with $labels.namespace }} in {{ . }}{{ end }}{{ end }} on
            {{ $labels.instance }} is slower: it needs {{ $value | humanizePercentage }} more CPU for the same work.
          runbook_url: '{{ query "job:mitax_runbook:info" | first | label "url" }}#mitaxserviceregressed'

      # This covers canaries, and a younger cohort in which any host has no verdict of its own.
      # Accepting the update on one host accepts it for such a cohort.
      - alert: MitaxFleetSlower
        expr: |
          round(cohort:mitax_clear_slowdown:ratio, 0.001)
          and on (cpu_model, pool, rollout, fingerprint) (
            cohort:mitax_clear_slowdown:ratio{baseline="control"}
            or on (cpu_model, pool, rollout, fingerprint) (
              instance:mitax_info:newest
              and on (cpu_model, pool, rollout, fingerprint) cohort:mitax_younger:info
              unless on (instance) (mitax_update_slowdown_ratio or mitax_update_info{state="rolled_back"})
              unless on (cpu_model, pool, rollout, fingerprint)
                (instance:mitax_info:newest and on (instance) mitax_update_info{state="accepted"})))
        for: 8m
        labels: { severity: warning }
        annotations:
          summary: >-
            On {{ $labels.kernel }} ({{ $labels.mitigation_mode }}),
            {{ if eq $labels.baseline "control" }}the canaries{{ else }}{{ $labels.cpu_model }} hosts{{ end }} are slower: they need
            {{ $value | humanizePercentage }} more CPU than the same work would on {{ $labels.baseline_kernel }}
            ({{ $labels.baseline_mode }}). The operation {{ $labels.operation }} accounts for most of it.
          runbook_url: '{{ query "job:mitax_runbook:info" | first | label "url" }}#mitaxfleetslower'

      - alert: MitaxUpdateToCheck
        expr: |
          max without (state, mechanism, cgroup, namespace, workload, pod, container) (mitax_update_info{state="check"})
          * on (instance) group_left (cpu_model) instance:mitax_info:newest
        for: 20m
        labels: { severity: info }
        annotations:
          summary: >-
            {{ $labels.instance }} changed ({{ $labels.changed }}) in a way that mitax cannot price.
            {{- with $labels.turned_on }} {{ . }} turned on.{{ end }}
            {{- range printf "max(mitax_update_cpu_per_entry_change_ratio{instance=%q})" $labels.instance | query }}
            CPU time per kernel entry moved by {{ .Value | humanizePercentage }}, which traffic can do too.{{ end }}
          runbook_url: '{{ query "job:mitax_runbook:info" | first | label "url" }}#mitaxupdatetocheck'

      - alert: MitaxModeChanged
        expr: |
          instance:mitax_info:newest
          * on (instance) group_left (previous_mode) label_replace(
            1 + 0 * topk by (instance) (1,
              max_over_time(instance:mitax_info:timestamp[6h])
                unless on (instance, mitigation_mode) instance:mitax_info:newest),
            "previous_mode", "$1", "mitigation_mode", "(.*)")
        for: 25m
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.instance }} went from {{ $labels.previous_mode }} to {{ $labels.mitigation_mode }}."
          runbook_url: '{{ query "job:mitax_runbook:info" | first | label "url" }}#mitaxmodechanged'

  - name: mitax-hosts
    interval: 1m
    rules:
      # In the last day, the host was seen without the vulnerability. For a host with a new name, its
      # whole pool was. The counts are of minutes.
      - alert: MitaxBecameVulnerable
        expr: |
          instance_vulnerability:mitax_vulnerable:info
            * on (instance) group_left (cpu_model, kernel) instance:mitax_info:newest
          and on (instance, vulnerability) (
            sum by (instance, vulnerability) (count_over_time(instance_vulnerability:mitax_vulnerable:info[1d])) + 5
              < on (instance) group_left () sum by (instance) (count_over_time(instance:mitax_info:timestamp[1d]))
            or
            sum by (instance, vulnerability) (
              instance_vulnerability:mitax_vulnerable:info
                * on (instance) group_left (cpu_model) instance:mitax_info:newest
              and on (cpu_model, pool, vulnerability)
                count_over_time(pool_vulnerability:mitax_vulnerable_hosts:count[1d]) + 5
                  < on (cpu_model, pool) group_left () count_over_time(pool:mitax_hosts:count[1d])))
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "On {{ $labels.kernel }}, {{ $labels.instance }} is now vulnerable to {{ $labels.vulnerability }}."
          runbook_url: '{{ query "job:mitax_runbook:info" | first | label "url" }}#mitaxbecamevulnerable'

      # This lasts for as long as the kernel says so, and stands while the host reboots.
      - alert: MitaxVulnerable
        expr: |
          max by (instance, pool, vulnerability) (
            instance_vulnerability:mitax_vulnerable:info
            or (last_over_time(instance_vulnerability:mitax_vulnerable:info[15m]) unless on (instance) instance:mitax_info:newest))
          * on (instance) group_left (cpu_model) topk by (instance) (1, last_over_time(instance:mitax_info:newest[15m]))
        for: 30m
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.instance }} is vulnerable to {{ $labels.vulnerability }}."
          runbook_url: '{{ query "job:mitax_runbook:info" | first | label "url" }}#mitaxvulnerable'

      # Its prices differ, or under a quarter of its peers share its mode.
      - alert: MitaxDiffersFromPeers
        expr: |
          instance:mitax_peer_difference:ratio_rate5m
            * on (instance) group_left (cpu_model, kernel, mitigation_mode) instance:mitax_info:newest
          and on (instance) (
            (abs(instance:mitax_peer_difference:ratio_rate5m) > 0.01 > instance:mitax_tax:ratio_rate5m / 3)
            or on (instance) (instance:mitax_info:newest and on (cpu_model, pool, rollout, mitigation_mode)
              sum by (cpu_model, pool, rollout, mitigation_mode) (cohort:mitax_hosts:count)
                < on (cpu_model, pool, rollout) group_left ()
                  sum by (cpu_model, pool, rollout) (cohort:mitax_hosts:count) / 4))
          and on (cpu_model, pool, rollout) sum by (cpu_model, pool, rollout) (cohort:mitax_hosts:count) >= 3
        for: 1h
        labels: { severity: info }
        annotations:
          summary: >-
            {{ $labels.instance }} runs {{ $labels.kernel }} ({{ $labels.mitigation_mode }}) and differs from its peers on
            {{ $labels.cpu_model }}. Its tax less theirs, for the same work, is {{ $value | humanizePercentage }} of its busy CPU.
          runbook_url: '{{ query "job:mitax_runbook:info" | first | label "url" }}#mitaxdiffersfrompeers'

      # A healthy host can pay half of its CPU time, so the tax must be high for this host. The
      # offset makes a new level the usual one after a day. An idle host's share costs nothing.
      - alert: MitaxTaxHigh
        expr: |
          (
            instance:mitax_tax_lower:ratio_rate5m > 0.05
              > on (instance) group_left () 0.02 + max_over_time(instance:mitax_tax_sustained:ratio_rate5m[7d] offset 1d)
            and instance:mitax_busy_cores:rate5m > 0.5
          )
          * on (instance) group_left (cpu_model) instance:mitax_info:newest
        for: 1h
        labels: { severity: info }
        annotations:
          summary: >-
            {{ $labels.instance }} loses at least {{ $value | humanizePercentage }}
            {{- range printf "instance:mitax_tax_upper:ratio_rate5m{instance=%q}" $labels.instance | query }}
            and at most {{ .Value | humanizePercentage }}{{ end }} of its busy CPU to mitigations.
            {{- range printf "max_over_time(instance:mitax_tax_sustained:ratio_rate5m{instance=%q}[7d] offset 1d)" $labels.instance | query }}
            Its peak in the week before was {{ .Value | humanizePercentage }}.{{ end }}
            {{- range printf "max(mitax_reference_info{instance=%q,fit!='exact'})" $labels.instance | query }}
            A reference from this kernel build (mitax trial reference) would narrow the bounds.{{ end }}
          runbook_url: '{{ query "job:mitax_runbook:info" | first | label "url" }}#mitaxtaxhigh'

  - name: mitax-itself
    interval: 1m
    rules:
      # The Prometheus operator puts the namespace before the job's name.
      - alert: MitaxDown
        expr: |
          max without (pod) (up{job=~"(.+/)?mitax"}) == 0
          or label_replace(absent(up{job=~"(.+/)?mitax"}), "job", "mitax", "", "")
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Prometheus cannot scrape mitax on {{ or $labels.instance \"any host\" }}."
          runbook_url: '{{ query "job:mitax_runbook:info" | first | label "url" }}#mitaxdown'

      - alert: MitaxBlind
        expr: |
          mitax_probe_up == 0
          or on (instance) (max without (version) (mitax_build_info) unless on (instance) mitax_tax_upper_seconds_total)
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: >-
            mitax on {{ $labels.instance }}
            {{ with $labels.probe }}has lost its {{ . }} probe{{ else }}cannot measure the tax{{ end }}.
          runbook_url: '{{ query "job:mitax_runbook:info" | first | label "url" }}#mitaxblind'

      - alert: MitaxHistoryNotSaved
        expr: mitax_history_up == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "mitax on {{ $labels.instance }} cannot save its history, so it may not notice if an update makes the host slower."
          runbook_url: '{{ query "job:mitax_runbook:info" | first | label "url" }}#mitaxhistorynotsaved'

      # The budget is a share of the busiest CPU. For the first release, only the mean is known.
      - alert: MitaxOverBudget
        expr: |
          (
            rate(mitax_overhead_budgeted_seconds_total[15m])
            or sum without (probe) (
              rate(mitax_overhead_seconds_total{probe=~"daemon|calibration"}[15m])
              or rate(mitax_overhead_seconds_total[15m]) / ignoring (probe) group_left () mitax_cpus)
          ) > mitax_overhead_budget_ratio
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "mitax on {{ $labels.instance }} takes {{ $value | humanizePercentage }} of a CPU, which is over its budget."
          runbook_url: '{{ query "job:mitax_runbook:info" | first | label "url" }}#mitaxoverbudget'
