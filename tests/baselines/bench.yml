footprint --shift 0:
  an idle host gives mitax 0.05% of a core or less:
    figure: 0.055%
    value: 0.055
    met: false
  its peak is 20 MB or less:
    figure: 32 MB
    value: 32.0
    met: false
  resident memory is 10 MB or less:
    figure: 14.5 MB
    value: 14.5
    met: false
online --shift 0 --cpus 1,16,64:
  512 CPUs would be inside the budget without thinning out the windows:
    figure: 1.36% of a CPU
    value: 1.3617
    met: false
  512 CPUs would take 40 MB or less:
    figure: 18.3 MB
    value: 18.2911
    met: true
  from 16 to 64 CPUs, memory grows at most linearly:
    figure: +0.2 MB, then +0.3 MB
    value: 0.2587
    met: true
  from 16 to 64 CPUs, the windows' cost grows at most linearly:
    figure: × 1.0
    value: 0.9971
    met: true
  the bounds at 64 CPUs are no wider than at 1:
    figure: 13.4 against 14.3 points
    value: 0.9333
    met: true
online --shift 0 --cpus 1,16,64,128:
  512 CPUs would be inside the budget without thinning out the windows:
    figure: 0.54% of a CPU
    value: 0.54
    met: false
  from 16 to 64 CPUs, the windows' cost grows at most linearly:
    figure: × 4.2
    value: 4.2
    met: false
  from 64 to 128 CPUs, the windows' cost grows at most linearly:
    figure: × 2.2
    value: 2.2
    met: false
online --shift 0, with 1 online:
  '`record` counts within 10%':
    figure: -0.2%
    value: 0.1669
    met: true
  the busiest CPU is inside the budget:
    figure: 0.215%
    value: 0.2148
    met: true
  the daemon counts within 10%:
    figure: +2.1%
    value: 2.1316
    met: true
  with 128 open files, it loses no samples:
    figure: none lost
    value: 0.0
    met: true
online --shift 0, with 128 online:
  '`record` counts within 10%':
    figure: +28%
    value: 28.0
    met: false
online --shift 0, with 16 online:
  '`record` counts within 10%':
    figure: -8.9%
    value: 8.8847
    met: true
  the busiest CPU is inside the budget:
    figure: 0.263%
    value: 0.2631
    met: true
  the daemon counts within 10%:
    figure: +3.9%
    value: 3.8561
    met: true
  with 128 open files, it loses no samples:
    figure: none lost
    value: 0.0
    met: true
online --shift 0, with 64 online:
  '`record` counts within 10%':
    figure: -22.0%
    value: 21.9863
    met: false
  the busiest CPU is inside the budget:
    figure: 0.369%
    value: 0.3694
    met: true
  the daemon counts within 10%:
    figure: -5.4%
    value: 5.4496
    met: true
  with 128 open files, it loses no samples:
    figure: none lost
    value: 0.0
    met: true
serving --shift 0:
  with the page open, the daemon stays inside the budget:
    figure: 0.56% of a core
    value: 0.56
    met: false
slowdown --shift 0 --seconds 30:
  start-up takes one CPU-second or less:
    figure: 1.5 s
    value: 1.5
    met: false
