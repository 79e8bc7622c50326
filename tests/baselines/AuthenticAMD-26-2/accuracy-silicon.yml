latencies:
  'Context switches a second, postgres: within 15%':
    figure: +0.4%
    value: 0.3738
    met: true
  'Context switches a second, redis: within 15%':
    figure: -1.5%
    value: 1.4502
    met: true
  'Microseconds of a syscall, postgres: within 15%':
    figure: -5.1%
    value: 5.071
    met: true
  'Microseconds of a syscall, redis: within 15%':
    figure: -5.5%
    value: 5.4739
    met: true
  'Microseconds of a wake-up, postgres: within 15%':
    figure: +11.7%
    value: 11.6819
    met: true
  'Microseconds of a wake-up, redis: within 15%':
    figure: +5.8%
    value: 5.7589
    met: true
  'Syscalls a second, postgres: within 15%':
    figure: +8.4%
    value: 8.4138
    met: true
  'Syscalls a second, redis: within 15%':
    figure: -2.7%
    value: 2.6719
    met: true
  'Wake-ups a second, postgres: within 15%':
    figure: +3.6%
    value: 3.6103
    met: true
  'Wake-ups a second, redis: within 15%':
    figure: -1.1%
    value: 1.083
    met: true
