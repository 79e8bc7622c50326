advice:
  'A boot option does what mitax said: all':
    figure: 87 of 87
    value: 0.0
    met: true
  'A saving, no reference: bounds hold in 90% of cases':
    figure: 42 of 42
    value: 0.0
    met: true
  'A saving, with a reference: bounds hold in 90% of cases':
    figure: 40 of 42
    value: 2.0
    met: true
busy:
  'Calibration under load: the same prices':
    figure: 39 of 40
    value: 1.0
    met: false
daemon:
  'The daemon''s bounds: hold the truth in 90% of cases':
    figure: 4 of 4
    value: 0.0
    met: true
  'The daemon''s counts, bursts: within 15%':
    figure: worst -25.6% (bursts syscalls)
    value: 25.6428
    met: false
  'The daemon''s counts, steady: within 5%':
    figure: worst -4.6% (paced-pipe syscalls)
    value: 4.5904
    met: true
  'The daemon''s tax: median error 25% or less':
    figure: 4.6%
    value: 4.5808
    met: true
dear-kpti:
  'Dear KPTI, no reference: hold the truth in 90% of cases':
    figure: 5 of 5
    value: 0.0
    met: true
  'Dear KPTI, no reference: upper at most 3 × lower':
    figure: 1 of 5; widest 4.9 × (old-intel,host-time fault)
    value: 4.8919
    met: false
  'Dear KPTI, no reference: within a factor of 1.5':
    figure: worst 1.30 (old-intel,host-time pipe)
    value: 1.3037
    met: true
  'Dear KPTI, with a reference: within a factor of 1.5':
    figure: worst 1.46 (old-intel,host-time pipe)
    value: 1.4563
    met: true
exact:
  'CR3 writes, with `--exact`: within 2%':
    figure: worst +1.2% (old-intel fork-exec)
    value: 1.2281
    met: true
  'IBPB, with `--exact`: within 2%':
    figure: worst -0.1% (amd opted-in-pipe)
    value: 0.0719
    met: true
  'Syscalls, with `--exact`: within 2%':
    figure: worst +0.9% (amd fork-exec)
    value: 0.9
    met: true
  'VERW, with `--exact`: within 2%':
    figure: worst +1.3% (old-intel fork-exec)
    value: 1.2803
    met: true
exits:
  'A guest''s exits, with a reference: median error 25% or less':
    figure: 6.3%
    value: 6.2713
    met: true
  'A guest''s exits: hold the truth in 90% of cases':
    figure: 4 of 4
    value: 0.0
    met: true
foreign:
  'Another build''s reference: wider bounds that hold, and a note':
    figure: 3 of 3
    value: 0.0
    met: true
ibpb-always:
  'CR3 writes, with `--exact` and IBPB always on: within 2%':
    figure: worst +1.2% (old-intel,spectre_v2_user=on fork-exec)
    value: 1.2112
    met: true
  'IBPB, with `--exact` and IBPB always on: within 2%':
    figure: worst -0.7% (old-intel,spectre_v2_user=on redis)
    value: 0.7213
    met: true
  'Syscalls, with `--exact` and IBPB always on: within 2%':
    figure: worst +0.9% (old-intel,spectre_v2_user=on fork-exec)
    value: 0.9
    met: true
  'VERW, with `--exact` and IBPB always on: within 2%':
    figure: worst +1.3% (old-intel,spectre_v2_user=on fork-exec)
    value: 1.2628
    met: true
narrowing:
  'Bounds over 30 minutes, in the history: hold the truth':
    figure: 7.39 (5.01 to 12.63) for 6.88 ± 0.02
    value: 0.0
    met: true
  'Bounds over 30 minutes, in the history: narrower than over 30 seconds':
    figure: 103.1% of the value, against 122.9%
    value: 0.8391
    met: true
  'Bounds over 30 minutes: hold the truth':
    figure: 7.28 (4.93 to 12.44) for 6.88 ± 0.02
    value: 0.0
    met: true
  'Bounds over 30 minutes: narrower than over 30 seconds':
    figure: 103.1% of the value, against 122.9%
    value: 0.8386
    met: true
off:
  '`mitigations=off`: exactly 0':
    figure: 4 of 4
    value: 0.0
    met: true
paced:
  'Paced services'' CPU time: within 5%':
    figure: worst -2.0% (getpid)
    value: 1.9547
    met: true
  'Paced services'' bounds: hold the truth in 100% of cases':
    figure: 4 of 4
    value: 0.0
    met: true
  'Paced, no reference: hold the truth in 90% of cases':
    figure: 5 of 5
    value: 0.0
    met: true
  'Paced, no reference: median error 25% or less':
    figure: 19.6%
    value: 19.6395
    met: true
  'Paced, with a reference: hold the truth in 90% of cases':
    figure: 5 of 5
    value: 0.0
    met: true
  'Paced, with a reference: median error 25% or less':
    figure: 1.8%
    value: 1.7827
    met: true
predict:
  'Predictions'' bounds: hold the truth in 90% of cases':
    figure: 130 of 144
    value: 14.0
    met: true
  'Predictions: median error 20% or less':
    figure: 4.6%
    value: 4.6486
    met: true
seccomp:
  'Calibration under seccomp: the same prices':
    figure: 144 of 144
    value: 0.0
    met: true
speed:
  'Syscalls after a change of speed: within 5%':
    figure: worst +2.1% (getpid at double speed)
    value: 2.0833
    met: true
  'Tax with a reference at half speed: within 5%':
    figure: worst +2.6% (old-intel fault)
    value: 2.5889
    met: true
split:
  'One caller''s share of the tax, in points: within 10%':
    figure: worst +11.7% (old-intel by process)
    value: 11.6605
    met: false
switched-off:
  'One mechanism off: its line goes':
    figure: 6 of 6
    value: 0.0
    met: true
  'One mechanism off: the total''s fall: within 30%':
    figure: worst +11.6% (old-intel,nopti read-x4)
    value: 11.6257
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
    figure: 40 of 44; widest 2.7 × (old-intel mmap)
    value: 2.7163
    met: false
  'Pure compute: under 0.2% of CPU':
    figure: at most 0.018% (amd compute)
    value: 0.0184
    met: true
  'Tax, no reference, no KPTI: median error 25% or less':
    figure: 7.8%
    value: 7.7984
    met: true
  'Tax, with a reference: median error 4% or less':
    figure: 3.7%
    value: 3.7078
    met: true
  'Tax, with a reference: within 20%':
    figure: worst -30.9% (cortex-a57 fork-exec)
    value: 30.9402
    met: false
  'Tax, with a reference: within 30%':
    figure: worst -30.9% (cortex-a57 fork-exec)
    value: 30.9402
    met: false
trial-change:
  'Slowdown that a trial foretells: a host''s rise of 3% is `slower`: 100%':
    figure: 4 of 6
    value: 2.0
    met: false
  'Slowdown that a trial foretells: a true fall is not `slower`: 100%':
    figure: 3 of 3
    value: 0.0
    met: true
  'Slowdown that a trial foretells: a true rise is not `faster`: 100%':
    figure: 33 of 33
    value: 0.0
    met: true
  'Slowdown that a trial foretells: the bounds hold: 90%':
    figure: 28 of 36
    value: 8.0
    met: false
  'Slowdown that a trial foretells: the median error for hosts that change by 3%: 15%':
    figure: 15% in 6 cases
    value: 14.8586
    met: true
  'Slowdown that a trial foretells: the median error for services that change by 3%: 15%':
    figure: 36% in 18 cases
    value: 36.3037
    met: false
trial-command:
  'A command in a trial: within 5%':
    figure: worst +1.1% (amd getpid)
    value: 1.1143
    met: true
trial-reference:
  'A trial of the basket on amd,pti=on: 30 s':
    figure: 5.5 s
    value: 5.471
    met: true
  'A trial of the basket on amd: 30 s':
    figure: 5.3 s
    value: 5.2553
    met: true
  'Tax, with a trial''s reference: hold the truth in 90% of cases':
    figure: 24 of 24
    value: 0.0
    met: true
  'Tax, with a trial''s reference: median error 10% or less':
    figure: 3.2%
    value: 3.1615
    met: true
unnamed:
  'Hidden, no reference: hold the truth in 90% of cases':
    figure: 12 of 12
    value: 0.0
    met: true
  'Hidden, no reference: the upper bound follows kernel time':
    figure: at least 29% of it
    value: 0.0
    met: true
  'Hidden, with a reference: hold the truth in 90% of cases':
    figure: 12 of 12
    value: 0.0
    met: true
  'Hidden, with a reference: median error 15% or less':
    figure: 4.8%
    value: 4.7708
    met: true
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
    figure: 13 of 13
    value: 0.0
    met: true
  'Slowdown: a true rise is not `faster`: 100%':
    figure: 51 of 51
    value: 0.0
    met: true
  'Slowdown: the bounds hold: 90%':
    figure: 61 of 64
    value: 3.0
    met: true
  'Slowdown: the median error for held-out hosts that change by 3%: 15%':
    figure: 9% in 3 cases
    value: 8.8661
    met: true
  'Slowdown: the median error for hosts that change by 3%: 15%':
    figure: 15% in 8 cases
    value: 14.9961
    met: true
  'Slowdown: the median error for services that change by 3%: 15%':
    figure: 22% in 30 cases
    value: 21.7228
    met: false
  'The mitigations'' share, in points: within 20%':
    figure: worst +24.7% (amd,5.10 to amd,6.1)
    value: 24.6631
    met: false
  'Time from boot to a verdict: 300 s':
    figure: 216 s at most
    value: 216.0
    met: true
verw:
  'A delay added to VERW: within 20%':
    figure: worst -0.1% (2997 ns for 3000)
    value: 0.1047
    met: true
