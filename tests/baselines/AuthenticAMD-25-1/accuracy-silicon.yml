ibpb --rounds 10 --size 100:
  'Silicon: ibpb: --with within 2 points or 15%':
    figure: 10 of 13
    value: 3.0
  'Silicon: ibpb: hold the truth in 90% of cases':
    figure: 4 of 13
    value: 9.0
ssbd --rounds 10 --size 100:
  'Silicon: ssbd: --with within 2 points or 15%':
    figure: 11 of 13
    value: 2.0
