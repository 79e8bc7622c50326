footprint:
  an idle host gives mitax 0.05% of a core or less:
    figure: 0.055%
    value: 0.055
latency --rounds 6 --seconds 15:
  steady p99.9 is within 10% of no monitor:
    figure: +51%, 306 ± 214 µs against 203 ± 15
    value: 51.0
