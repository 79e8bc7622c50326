footprint --shift 0:
  an idle host gives mitax 0.05% of a core or less:
    figure: 0.055%
    value: 0.055
  its peak is 20 MB or less:
    figure: 32 MB
    value: 32.0
  resident memory is 10 MB or less:
    figure: 14.5 MB
    value: 14.5
online --shift 0 --cpus 1,16,64,128:
  512 CPUs would be inside the budget without thinning out the windows:
    figure: 0.54% of a CPU
    value: 0.54
  from 16 to 64 CPUs, the windows' cost grows at most linearly:
    figure: × 4.2
    value: 4.2
  from 64 to 128 CPUs, the windows' cost grows at most linearly:
    figure: × 2.2
    value: 2.2
online --shift 0, with 128 online:
  '`record` counts within 10%':
    figure: +28%
    value: 28.0
online --shift 0, with 16 online:
  '`record` counts within 10%':
    figure: -18%
    value: 18.0
online --shift 0, with 64 online:
  '`record` counts within 10%':
    figure: +17%
    value: 17.0
serving --shift 0:
  with the page open, the daemon stays inside the budget:
    figure: 0.56% of a core
    value: 0.56
slowdown --shift 0 --seconds 30:
  start-up takes one CPU-second or less:
    figure: 1.5 s
    value: 1.5
