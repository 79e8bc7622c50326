daemon:
  'The daemon''s counts, bursts: within 15%':
    figure: worst +16%
    value: 16.0
    met: false
daemon --cpu amd:
  'The daemon''s bounds: hold the truth in 90% of cases':
    figure: 3 of 3
    value: 0.0
    met: true
  'The daemon''s counts, bursts: within 15%':
    figure: worst +22.0% (bursts syscalls)
    value: 21.9831
    met: false
  'The daemon''s counts, steady: within 5%':
    figure: worst +0.8% (getpid syscalls)
    value: 0.8231
    met: true
  'The daemon''s tax: median error 25% or less':
    figure: 6.3%
    value: 6.2902
    met: true
dear-kpti:
  'Dear KPTI, no reference: upper at most 3 × lower':
    figure: widest 28 ×
    value: 28.0
    met: false
  'Dear KPTI, no reference: within a factor of 1.5':
    figure: worst 2.4
    value: 2.4
    met: false
  'Dear KPTI, with a reference: within a factor of 1.5':
    figure: worst 2.4
    value: 2.4
    met: false
exact:
  'CR3 writes, with `--exact`: within 2%':
    figure: worst -6.2%
    value: 6.2
    met: false
  'VERW, with `--exact`: within 2%':
    figure: worst -6.2%
    value: 6.2
    met: false
paced --cpu amd:
  'Paced services'' CPU time: within 5%':
    figure: worst -5.8% (getpid)
    value: 5.7768
    met: false
  'Paced services'' bounds: hold the truth in 100% of cases':
    figure: 4 of 4
    value: 0.0
    met: true
  'Paced, no reference: hold the truth in 90% of cases':
    figure: 5 of 5
    value: 0.0
    met: true
  'Paced, no reference: median error 25% or less':
    figure: 8.4%
    value: 8.4156
    met: true
  'Paced, with a reference: hold the truth in 90% of cases':
    figure: 5 of 5
    value: 0.0
    met: true
  'Paced, with a reference: median error 25% or less':
    figure: 3.1%
    value: 3.0675
    met: true
predict:
  'Predictions'' bounds: hold the truth in 90% of cases':
    figure: 132 of 144
    value: 12.0
    met: true
  'Predictions: median error 20% or less':
    figure: 3.8%
    value: 3.7549
    met: true
tax:
  'Bounds, no reference: hold the truth in 90% of cases':
    figure: 48 of 48
    value: 0.0
    met: true
  'Bounds, with a reference: hold the truth in 95% of cases':
    figure: 43 of 48
    value: 5.0
    met: false
  'Bounds, with a reference: upper at most 2 × lower':
    figure: 37 of 44; widest 4.1 × (skylake fault)
    value: 4.1184
    met: false
  'Pure compute: under 0.2% of CPU':
    figure: at most 0.020% (amd compute)
    value: 0.0204
    met: true
  'Tax, no reference, no KPTI: median error 25% or less':
    figure: 4.1%
    value: 4.0987
    met: true
  'Tax, with a reference: median error 4% or less':
    figure: 3.1%
    value: 3.0874
    met: true
  'Tax, with a reference: within 20%':
    figure: worst +36.4% (cortex-a57 pipe)
    value: 36.3841
    met: false
  'Tax, with a reference: within 30%':
    figure: worst +36.4% (cortex-a57 pipe)
    value: 36.3841
    met: false
trial-change:
  'Slowdown that a trial foretells: a host''s rise of 3% is `slower`: 100%':
    figure: 4 of 6
    value: 2.0
    met: false
  'Slowdown that a trial foretells: a true fall is not `slower`: 100%':
    figure: 2 of 2
    value: 0.0
    met: true
  'Slowdown that a trial foretells: a true rise is not `faster`: 100%':
    figure: 34 of 34
    value: 0.0
    met: true
  'Slowdown that a trial foretells: the bounds hold: 90%':
    figure: 28 of 36
    value: 8.0
    met: false
  'Slowdown that a trial foretells: the median error for hosts that change by 3%: 15%':
    figure: 31% in 6 cases
    value: 30.8124
    met: false
  'Slowdown that a trial foretells: the median error for services that change by 3%: 15%':
    figure: 49% in 18 cases
    value: 48.6091
    met: false
trial-reference:
  'Tax, with a trial''s reference: hold the truth in 90% of cases':
    figure: 21 of 24
    value: 3.0
    met: false
update:
  'Hosts and services that a harmless change makes `slower`: none':
    figure: '0'
    value: 0.0
    met: true
  'Slowdown: a host''s rise of 3% is `slower`: 100%':
    figure: 7 of 7
    value: 0.0
    met: true
  'Slowdown: a true fall is not `slower`: 100%':
    figure: 11 of 11
    value: 0.0
    met: true
  'Slowdown: a true rise is not `faster`: 100%':
    figure: 53 of 53
    value: 0.0
    met: true
  'Slowdown: the bounds hold: 90%':
    figure: 56 of 64
    value: 8.0
    met: false
  'Slowdown: the median error for held-out hosts that change by 3%: 15%':
    figure: 13% in 3 cases
    value: 13.0287
    met: true
  'Slowdown: the median error for hosts that change by 3%: 15%':
    figure: 17% in 8 cases
    value: 16.6848
    met: false
  'Slowdown: the median error for services that change by 3%: 15%':
    figure: 20% in 30 cases
    value: 19.671
    met: false
  'The mitigations'' share, in points: within 20%':
    figure: worst +24.1% (amd,5.10 to amd,6.1)
    value: 24.1437
    met: false
  'Time from boot to a verdict: 300 s':
    figure: 190 s at most
    value: 190.0
    met: true
verw:
  'A delay added to VERW: within 20%':
    figure: worst -22%
    value: 22.0
    met: false
