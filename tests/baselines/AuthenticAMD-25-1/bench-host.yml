footprint:
  an idle host gives mitax 0.05% of a core or less:
    figure: 0.055%
    value: 0.055
latency --rounds 6 --seconds 15:
  steady p99 is within 10% of no monitor:
    figure: +4%, 101 ± 12 µs against 97 ± 12
    value: 3.9736
  steady p99.9 is within 10% of no monitor:
    figure: +56%, 1016 ± 187 µs against 649 ± 279
    value: 56.4445
  tripled p99 is within 10% of no monitor:
    figure: +10%, 48 ± 5 µs against 43 ± 7
    value: 10.062
  tripled p99.9 is within 10% of no monitor:
    figure: -3%, 885 ± 544 µs against 912 ± 745
    value: -3.0438
services --seconds 60:
  mitax stays inside the budget:
    figure: '0.436% of a CPU: 0.282% for its processes, 0.154% for the probes and the sampler'
    value: 0.4357
