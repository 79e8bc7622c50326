services --seconds 60:
  a scrape takes under a tenth of node_exporter's time:
    figure: 3.15 ± 2.78 ms against 9.28 ± 2.38
    value: 3.1541
    met: false
  mitax stays inside the budget:
    figure: '0.416% of a CPU: 0.263% for its processes, 0.153% for the probes and the sampler'
    value: 0.4156
    met: true
