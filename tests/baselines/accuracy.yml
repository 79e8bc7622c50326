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
  'Slowdown that a trial foretells: a rise of 3% is `slower`: all':
    figure: 19 of 22
    value: 3.0
    met: false
  'Slowdown that a trial foretells: it is sized within 25%: all':
    figure: 9 of 22
    value: 13.0
    met: false
  'Slowdown that a trial foretells: no rise is not `slower`: all':
    figure: 1 of 2
    value: 1.0
    met: false
  'Slowdown that a trial foretells: the bounds hold: all':
    figure: 28 of 36
    value: 8.0
    met: false
  'Slowdown that a trial foretells: within 25%':
    figure: worst -66%
    value: 66.0
    met: false
trial-reference:
  'Tax, with a trial''s reference: hold the truth in 90% of cases':
    figure: 21 of 24
    value: 3.0
    met: false
update:
  'Slowdown: a rise of 3% is `slower`: all':
    figure: 18 of 19
    value: 1.0
    met: false
  'Slowdown: it is sized within 25%: all':
    figure: 9 of 19
    value: 10.0
    met: false
  'Slowdown: no rise is not `slower`: all':
    figure: 1 of 3
    value: 2.0
    met: false
  'Slowdown: the bounds hold: all':
    figure: 28 of 32
    value: 4.0
    met: false
  'Slowdown: within 25%':
    figure: worst -144% (-4% for a true 9%)
    value: 144.0
    met: false
  'The mitigations'' share, in points: within 20%':
    figure: worst 22 points
    value: 22.0
    met: false
verw:
  'A delay added to VERW: within 20%':
    figure: worst -22%
    value: 22.0
    met: false
