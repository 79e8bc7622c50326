advice:
  'A boot option does what mitax said: all':
    figure: 87 of 87
    value: 0.0
    met: true
  'A saving, no reference: bounds hold in 90% of cases':
    figure: 38 of 42
    value: 4.0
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
    figure: worst +0.1% (bursts syscalls)
    value: 0.1103
    met: true
  'The daemon''s counts, steady: within 5%':
    figure: worst -5.3% (paced-pipe syscalls)
    value: 5.3236
    met: false
  'The daemon''s tax: median error 25% or less':
    figure: 17.3%
    value: 17.3383
    met: true
dear-kpti:
  'Dear KPTI, no reference: hold the truth in 90% of cases':
    figure: 5 of 5
    value: 0.0
    met: true
  'Dear KPTI, no reference: upper at most 3 × lower':
    figure: 1 of 5; widest 6.6 × (old-intel,host-time fault)
    value: 6.5854
    met: false
  'Dear KPTI, no reference: within a factor of 1.5':
    figure: worst 1.31 (old-intel,host-time pipe)
    value: 1.3129
    met: true
  'Dear KPTI, with a reference: within a factor of 1.5':
    figure: worst 1.52 (old-intel,host-time pipe)
    value: 1.5237
    met: false
exact:
  'CR3 writes, with `--exact`: within 2%':
    figure: worst +1.5% (amd hackbench)
    value: 1.5
    met: true
  'IBPB, with `--exact`: within 2%':
    figure: worst -0.1% (amd opted-in-pipe)
    value: 0.0639
    met: true
  'Syscalls, with `--exact`: within 2%':
    figure: worst +0.9% (amd fork-exec)
    value: 0.9
    met: true
  'VERW, with `--exact`: within 2%':
    figure: worst +1.2% (old-intel fork-exec)
    value: 1.2455
    met: true
exits:
  'A guest''s exits, with a reference: median error 25% or less':
    figure: 1.6%
    value: 1.564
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
    value: 1.1945
    met: true
  'IBPB, with `--exact` and IBPB always on: within 2%':
    figure: worst -0.7% (old-intel,spectre_v2_user=on redis)
    value: 0.6883
    met: true
  'Syscalls, with `--exact` and IBPB always on: within 2%':
    figure: worst +0.9% (old-intel,spectre_v2_user=on fork-exec)
    value: 0.9
    met: true
  'VERW, with `--exact` and IBPB always on: within 2%':
    figure: worst +1.2% (old-intel,spectre_v2_user=on fork-exec)
    value: 1.2455
    met: true
narrowing:
  'Bounds over 30 minutes, in the history: hold the truth':
    figure: 7.02 (4.75 to 11.96) for 6.86 ± 0.00
    value: 0.0
    met: true
  'Bounds over 30 minutes, in the history: narrower than over 30 seconds':
    figure: 102.7% of the value, against 125.0%
    value: 0.8213
    met: true
  'Bounds over 30 minutes: hold the truth':
    figure: 6.75 (4.57 to 11.49) for 6.86 ± 0.00
    value: 0.0
    met: true
  'Bounds over 30 minutes: narrower than over 30 seconds':
    figure: 102.6% of the value, against 125.0%
    value: 0.8208
    met: true
off:
  '`mitigations=off`: exactly 0':
    figure: 4 of 4
    value: 0.0
    met: true
paced:
  'Paced services'' CPU time: within 5%':
    figure: worst -1.2% (pipe)
    value: 1.1785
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
    figure: 8.9%
    value: 8.8561
    met: true
  'Paced, with a reference: hold the truth in 90% of cases':
    figure: 5 of 5
    value: 0.0
    met: true
  'Paced, with a reference: median error 25% or less':
    figure: 2.7%
    value: 2.6841
    met: true
predict:
  'Predictions'' bounds: hold the truth in 90% of cases':
    figure: 130 of 144
    value: 14.0
    met: true
  'Predictions: median error 20% or less':
    figure: 6.4%
    value: 6.4091
    met: true
seccomp:
  'Calibration under seccomp: the same prices':
    figure: 144 of 144
    value: 0.0
    met: true
speed:
  'Syscalls after a change of speed: within 5%':
    figure: worst +2.0% (getpid at double speed)
    value: 2.0382
    met: true
  'Tax with a reference at half speed: within 5%':
    figure: worst +4.0% (old-intel fault)
    value: 3.9511
    met: true
split:
  'One caller''s share of the tax, in points: within 10%':
    figure: worst +5.6% (cortex-a57 by process)
    value: 5.5962
    met: true
switched-off:
  'One mechanism off: its line goes':
    figure: 6 of 6
    value: 0.0
    met: true
  'One mechanism off: the total''s fall: within 30%':
    figure: worst +29.0% (old-intel,nopti signal-x4)
    value: 29.0097
    met: true
tax:
  'Bounds, no reference: hold the truth in 90% of cases':
    figure: 48 of 48
    value: 0.0
    met: true
  'Bounds, with a reference: hold the truth in 95% of cases':
    figure: 44 of 48
    value: 4.0
    met: false
  'Bounds, with a reference: upper at most 2 × lower':
    figure: 38 of 43; widest 3.2 × (cortex-a57 pipe)
    value: 3.1793
    met: false
  'Pure compute: under 0.2% of CPU':
    figure: at most 0.021% (amd compute)
    value: 0.0208
    met: true
  'Tax, no reference, no KPTI: median error 25% or less':
    figure: 7.9%
    value: 7.9482
    met: true
  'Tax, with a reference: median error 4% or less':
    figure: 4.5%
    value: 4.5026
    met: false
  'Tax, with a reference: within 20%':
    figure: worst -24.7% (old-intel getpid)
    value: 24.6714
    met: false
  'Tax, with a reference: within 30%':
    figure: worst -24.7% (old-intel getpid)
    value: 24.6714
    met: true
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
    figure: 32 of 36
    value: 4.0
    met: false
  'Slowdown that a trial foretells: the median error for hosts that change by 3%: 15%':
    figure: 20% in 6 cases
    value: 20.0406
    met: false
  'Slowdown that a trial foretells: the median error for services that change by 3%: 15%':
    figure: 34% in 19 cases
    value: 34.1969
    met: false
trial-command:
  'A command in a trial: within 5%':
    figure: worst +1.1% (amd,pti=on getpid)
    value: 1.1253
    met: true
trial-reference:
  'A trial of the basket on amd,pti=on: 30 s':
    figure: 5.5 s
    value: 5.4789
    met: true
  'A trial of the basket on amd: 30 s':
    figure: 5.3 s
    value: 5.3102
    met: true
  'Tax, with a trial''s reference: hold the truth in 90% of cases':
    figure: 24 of 24
    value: 0.0
    met: true
  'Tax, with a trial''s reference: median error 10% or less':
    figure: 3.7%
    value: 3.6833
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
    value: 3.7391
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
    figure: 63 of 64
    value: 1.0
    met: true
  'Slowdown: the median error for held-out hosts that change by 3%: 15%':
    figure: 7% in 3 cases
    value: 7.0952
    met: true
  'Slowdown: the median error for hosts that change by 3%: 15%':
    figure: 20% in 8 cases
    value: 19.6784
    met: false
  'Slowdown: the median error for services that change by 3%: 15%':
    figure: 24% in 30 cases
    value: 23.75
    met: false
  'The mitigations'' share, in points: within 20%':
    figure: worst +24.2% (amd,5.10 to amd,6.1)
    value: 24.2102
    met: false
  'Time from boot to a verdict: 300 s':
    figure: 206 s at most
    value: 206.0
    met: true
verw:
  'A delay added to VERW: within 20%':
    figure: worst +1.7% (3052 ns for 3000)
    value: 1.7203
    met: true
