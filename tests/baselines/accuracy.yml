advice:
  'A boot option does what mitax said: all':
    figure: 87 of 87
    value: 0.0
    met: true
  'A saving, no reference: bounds hold in 90% of cases':
    figure: 39 of 42
    value: 3.0
    met: true
  'A saving, with a reference: bounds hold in 90% of cases':
    figure: 40 of 42
    value: 2.0
    met: true
busy:
  'Calibration under load: the same prices':
    figure: 40 of 40
    value: 0.0
    met: true
daemon:
  'The daemon''s bounds: hold the truth in 90% of cases':
    figure: 4 of 4
    value: 0.0
    met: true
  'The daemon''s counts, bursts: within 15%':
    figure: worst -14.6% (bursts syscalls)
    value: 14.5967
    met: true
  'The daemon''s counts, steady: within 5%':
    figure: worst -4.5% (paced-pipe syscalls)
    value: 4.485
    met: true
  'The daemon''s tax: median error 25% or less':
    figure: 12.0%
    value: 12.0083
    met: true
dear-kpti:
  'Dear KPTI, no reference: hold the truth in 90% of cases':
    figure: 5 of 5
    value: 0.0
    met: true
  'Dear KPTI, no reference: upper at most 3 × lower':
    figure: 1 of 5; widest 5.4 × (old-intel,host-time fault)
    value: 5.4248
    met: false
  'Dear KPTI, no reference: within a factor of 1.5':
    figure: worst 1.64 (old-intel,host-time pipe)
    value: 1.639
    met: false
  'Dear KPTI, with a reference: within a factor of 1.5':
    figure: worst 1.96 (old-intel,host-time pipe)
    value: 1.9632
    met: false
exact:
  'CR3 writes, with `--exact`: within 2%':
    figure: worst +1.2% (old-intel fork-exec)
    value: 1.186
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
    figure: worst +1.2% (skylake fork-exec)
    value: 1.2279
    met: true
exits:
  'A guest''s exits, with a reference: median error 25% or less':
    figure: 4.2%
    value: 4.1504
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
    value: 1.1692
    met: true
  'IBPB, with `--exact` and IBPB always on: within 2%':
    figure: worst -0.7% (old-intel,spectre_v2_user=on redis)
    value: 0.7204
    met: true
  'Syscalls, with `--exact` and IBPB always on: within 2%':
    figure: worst +0.9% (old-intel,spectre_v2_user=on fork-exec)
    value: 0.9
    met: true
  'VERW, with `--exact` and IBPB always on: within 2%':
    figure: worst +1.2% (old-intel,spectre_v2_user=on fork-exec)
    value: 1.2279
    met: true
narrowing:
  'Bounds over 30 minutes, in the history: hold the truth':
    figure: 7.73 (5.16 to 13.03) for 6.86 ± 0.00
    value: 0.0
    met: true
  'Bounds over 30 minutes, in the history: narrower than over 30 seconds':
    figure: 101.8% of the value, against 120.8%
    value: 0.8425
    met: true
  'Bounds over 30 minutes: hold the truth':
    figure: 7.63 (5.10 to 12.87) for 6.86 ± 0.00
    value: 0.0
    met: true
  'Bounds over 30 minutes: narrower than over 30 seconds':
    figure: 101.8% of the value, against 120.8%
    value: 0.8421
    met: true
off:
  '`mitigations=off`: exactly 0':
    figure: 4 of 4
    value: 0.0
    met: true
paced:
  'Paced services'' CPU time: within 5%':
    figure: worst -2.3% (getpid)
    value: 2.2964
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
    figure: 10.7%
    value: 10.731
    met: true
  'Paced, with a reference: hold the truth in 90% of cases':
    figure: 5 of 5
    value: 0.0
    met: true
  'Paced, with a reference: median error 25% or less':
    figure: 4.7%
    value: 4.7335
    met: true
predict:
  'Predictions'' bounds: hold the truth in 90% of cases':
    figure: 133 of 144
    value: 11.0
    met: true
  'Predictions: median error 20% or less':
    figure: 6.0%
    value: 5.9733
    met: true
seccomp:
  'Calibration under seccomp: the same prices':
    figure: 144 of 144
    value: 0.0
    met: true
speed:
  'Syscalls after a change of speed: within 5%':
    figure: worst -1.8% (getpid at half speed)
    value: 1.85
    met: true
  'Tax with a reference at half speed: within 5%':
    figure: worst +1.3% (old-intel fault)
    value: 1.3072
    met: true
split:
  'One caller''s share of the tax, in points: within 10%':
    figure: worst +9.6% (skylake by process)
    value: 9.6098
    met: true
switched-off:
  'One mechanism off: its line goes':
    figure: 6 of 6
    value: 0.0
    met: true
  'One mechanism off: the total''s fall: within 30%':
    figure: worst -27.9% (old-intel,nopti signal-x4)
    value: 27.881
    met: true
tax:
  'Bounds, no reference: hold the truth in 90% of cases':
    figure: 47 of 48
    value: 1.0
    met: true
  'Bounds, with a reference: hold the truth in 95% of cases':
    figure: 44 of 48
    value: 4.0
    met: false
  'Bounds, with a reference: upper at most 2 × lower':
    figure: 36 of 43; widest 3.0 × (cortex-a57 pipe)
    value: 2.9608
    met: false
  'Pure compute: under 0.2% of CPU':
    figure: at most 0.021% (amd compute)
    value: 0.0212
    met: true
  'Tax, no reference, no KPTI: median error 25% or less':
    figure: 8.0%
    value: 7.9969
    met: true
  'Tax, with a reference: median error 4% or less':
    figure: 2.7%
    value: 2.6558
    met: true
  'Tax, with a reference: within 20%':
    figure: worst +58.1% (old-intel working-set)
    value: 58.1439
    met: false
  'Tax, with a reference: within 30%':
    figure: worst +58.1% (old-intel working-set)
    value: 58.1439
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
    figure: 30 of 36
    value: 6.0
    met: false
  'Slowdown that a trial foretells: the median error for hosts that change by 3%: 15%':
    figure: 25% in 6 cases
    value: 25.3731
    met: false
  'Slowdown that a trial foretells: the median error for services that change by 3%: 15%':
    figure: 40% in 19 cases
    value: 39.9898
    met: false
trial-command:
  'A command in a trial: within 5%':
    figure: worst +0.7% (amd getpid)
    value: 0.7258
    met: true
trial-reference:
  'A trial of the basket on amd,pti=on: 30 s':
    figure: 5.8 s
    value: 5.7823
    met: true
  'A trial of the basket on amd: 30 s':
    figure: 5.3 s
    value: 5.3339
    met: true
  'Tax, with a trial''s reference: hold the truth in 90% of cases':
    figure: 24 of 24
    value: 0.0
    met: true
  'Tax, with a trial''s reference: median error 10% or less':
    figure: 3.0%
    value: 3.0141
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
    figure: 3.7%
    value: 3.6785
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
    figure: 7% in 3 cases
    value: 7.4568
    met: true
  'Slowdown: the median error for hosts that change by 3%: 15%':
    figure: 18% in 8 cases
    value: 18.3134
    met: false
  'Slowdown: the median error for services that change by 3%: 15%':
    figure: 21% in 30 cases
    value: 21.2395
    met: false
  'The mitigations'' share, in points: within 20%':
    figure: worst -26.2% (amd,6.1 to amd)
    value: 26.1905
    met: false
  'Time from boot to a verdict: 300 s':
    figure: 216 s at most
    value: 216.0
    met: true
verw:
  'A delay added to VERW: within 20%':
    figure: worst -2.1% (2937 ns for 3000)
    value: 2.1001
    met: true
