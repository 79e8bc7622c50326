counts --scenario heavy --seconds 90:
  'Counts, heavy, each service: median error 5% or less':
    figure: 12.9%
    value: 12.9248
    met: false
  'Counts, heavy, the host: median error 5% or less':
    figure: 4.4%
    value: 4.3663
    met: true
  'Counts, heavy, the host: within 15%':
    figure: worst +10.0% (the host)
    value: 9.9967
    met: true
  'Counts, heavy: no service''s tax outgrows its CPU time in any interval':
    figure: 150 of 150
    value: 0.0
    met: true
  'Counts, heavy: the bounds hold in 90% of the spans':
    figure: 52 of 52
    value: 0.0
    met: true
counts --scenario hog --seconds 90:
  'Counts, hog, each service: median error 5% or less':
    figure: 3.0%
    value: 3.0243
    met: true
  'Counts, hog, the host: median error 5% or less':
    figure: 14.1%
    value: 14.1121
    met: false
  'Counts, hog, the host: within 15%':
    figure: worst +21.3% (the host)
    value: 21.2626
    met: false
  'Counts, hog: no service''s tax outgrows its CPU time in any interval':
    figure: 180 of 180
    value: 0.0
    met: true
  'Counts, hog: the bounds hold in 90% of the spans':
    figure: 52 of 52
    value: 0.0
    met: true
counts --scenario light --seconds 90:
  'Counts, light, each service: within 2%':
    figure: worst -0.2% (light-bursty)
    value: 0.1726
    met: true
  'Counts, light: no service''s tax outgrows its CPU time in any interval':
    figure: 90 of 90
    value: 0.0
    met: true
  'Counts, light: the bounds hold in 90% of the spans':
    figure: 52 of 52
    value: 0.0
    met: true
  'Counts, light: the probe stays attached':
    figure: a duty of 1.0000 or more
    value: 0.0
    met: true
counts --scenario postgres --seconds 90:
  'Counts, postgres, each service: median error 5% or less':
    figure: 5.1%
    value: 5.1351
    met: false
  'Counts, postgres, the host: median error 5% or less':
    figure: 5.1%
    value: 5.1456
    met: false
  'Counts, postgres, the host: within 15%':
    figure: worst -7.4% (the host)
    value: 7.4279
    met: true
  'Counts, postgres: no service''s tax outgrows its CPU time in any interval':
    figure: 90 of 90
    value: 0.0
    met: true
  'Counts, postgres: the bounds hold in 90% of the spans':
    figure: 26 of 26
    value: 0.0
    met: true
counts --scenario redis --seconds 90:
  'Counts, redis, each service: median error 5% or less':
    figure: 3.4%
    value: 3.3628
    met: true
  'Counts, redis, the host: median error 5% or less':
    figure: 3.3%
    value: 3.2965
    met: true
  'Counts, redis, the host: within 15%':
    figure: worst -6.1% (the host)
    value: 6.0887
    met: true
  'Counts, redis: no service''s tax outgrows its CPU time in any interval':
    figure: 128 of 128
    value: 0.0
    met: true
  'Counts, redis: the bounds hold in 90% of the spans':
    figure: 26 of 26
    value: 0.0
    met: true
ibpb --rounds 10 --size 100:
  'Silicon: ibpb: --with within 2 points or 15%':
    figure: 10 of 13
    value: 3.0
    met: false
  'Silicon: ibpb: hold the truth in 90% of cases':
    figure: 4 of 13
    value: 9.0
    met: false
kernel-code --rounds 10 --size 100:
  'Retpolines in kernel code: hold the truth in 90% of cases':
    figure: 31 of 32
    value: 1.0
    met: true
  'Retpolines in kernel code: median error 10% or less':
    figure: 16.9%
    value: 16.8741
    met: false
  'Safe RET in kernel code: hold the truth in 90% of cases':
    figure: 38 of 40
    value: 2.0
    met: true
  'Safe RET in kernel code: median error 10% or less':
    figure: 8.9%
    value: 8.8785
    met: true
  'buffer_clear in kernel code: hold the truth in 90% of cases':
    figure: 3 of 3
    value: 0.0
    met: true
  'buffer_clear in kernel code: median error 10% or less':
    figure: 1.3%
    value: 1.2509
    met: true
  'rsb_fill in kernel code: hold the truth in 90% of cases':
    figure: 4 of 5
    value: 1.0
    met: false
  'rsb_fill in kernel code: median error 10% or less':
    figure: 17.6%
    value: 17.575
    met: false
  'untraining in kernel code: hold the truth in 90% of cases':
    figure: 3 of 3
    value: 0.0
    met: true
  'untraining in kernel code: median error 10% or less':
    figure: 38.3%
    value: 38.316
    met: false
prices:
  '5 recordings of find: the largest share at most 1.1 × the smallest':
    figure: 1.05 × (39.6% to 41.5%)
    value: 1.0488
    met: true
  '5 recordings of getpid: the largest share at most 1.1 × the smallest':
    figure: 1.09 × (69.0% to 74.9%)
    value: 1.0858
    met: true
  '5 recordings of socket: the largest share at most 1.1 × the smallest':
    figure: 1.04 × (49.7% to 51.6%)
    value: 1.0381
    met: true
  '5 recordings of stat: the largest share at most 1.1 × the smallest':
    figure: 1.04 × (49.5% to 51.4%)
    value: 1.0376
    met: true
  'A loop of empty syscalls: the bounds reach all beyond an unmitigated host':
    figure: 318 ns and at most 411, for 378 of 422
    value: 0.9213
    met: true
  'A minute of redis: upper at most 1.6 × lower':
    figure: 1.56 ×, at 41% (33 to 51)
    value: 1.5636
    met: true
  'A minute of socket: upper at most 1.6 × lower':
    figure: 2.01 ×, at 49% (33 to 67)
    value: 2.011
    met: false
  'A minute of stat: upper at most 1.6 × lower':
    figure: 1.60 ×, at 50% (39 to 63)
    value: 1.5989
    met: true
recordings --service postgres --recordings 50:
  'Recordings of postgres: no inexact count has bounds of no width':
    figure: 50 of 50
    value: 0.0
    met: true
  'Recordings of postgres: the bounds on syscalls hold in 90% of cases':
    figure: 38 of 50
    value: 12.0
    met: false
  'Recordings of postgres: within 15%':
    figure: worst +4.9% (postgres-13)
    value: 4.9003
    met: true
recordings --service steady --recordings 50:
  'Recordings of steady: no inexact count has bounds of no width':
    figure: 50 of 50
    value: 0.0
    met: true
  'Recordings of steady: the bounds on syscalls hold in 90% of cases':
    figure: 49 of 50
    value: 1.0
    met: true
  'Recordings of steady: within 15%':
    figure: worst +3.7% (steady-24)
    value: 3.6889
    met: true
ssbd --rounds 10 --size 100:
  'Silicon: ssbd: --with within 2 points or 15%':
    figure: 11 of 13
    value: 2.0
    met: false
