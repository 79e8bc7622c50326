footprint:
  a scrape is faster than node_exporter's:
    figure: 0.24 ± 0.01 ms against 7.41 ± 0.46
    value: 0.2444
    met: true
  an idle host gives mitax 0.05% of a core or less:
    figure: 0.041% for the daemon, and 0.025% for the sampler as exported
    value: 0.066
    met: false
  it is less than node_exporter's:
    figure: 18.2 MB
    value: 18.1903
    met: true
  its peak is 20 MB or less:
    figure: 37.7 MB
    value: 37.6873
    met: false
  resident memory is 10 MB or less:
    figure: 18.2 MB
    value: 18.1903
    met: false
  there are under 1,000 series before cgroups:
    figure: 423, and node_exporter has 505
    value: 423.0
    met: true
latency --rounds 6 --seconds 15:
  steady p99 is within 10% of no monitor:
    figure: +4%, 101 ± 12 µs against 97 ± 12
    value: 3.9736
    met: true
  steady p99.9 is within 10% of no monitor:
    figure: +56%, 1016 ± 187 µs against 649 ± 279
    value: 56.4445
    met: false
  tripled p99 is within 10% of no monitor:
    figure: +10%, 48 ± 5 µs against 43 ± 7
    value: 10.062
    met: false
  tripled p99.9 is within 10% of no monitor:
    figure: -3%, 885 ± 544 µs against 912 ± 745
    value: -3.0438
    met: true
services --seconds 60:
  mitax stays inside the budget:
    figure: '0.436% of a CPU: 0.282% for its processes, 0.154% for the probes and the sampler'
    value: 0.4357
    met: true
slowdown --rounds 8 --seconds 30:
  the loop slows by 0.25% or less:
    figure: 0.164 ± 0.108%
    value: 0.1638
    met: true
