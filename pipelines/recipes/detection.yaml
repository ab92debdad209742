title: Finding noise that replaced 10% of events, with its labels hidden
task: detect
metrics: [AUC, AUC of rarity, mean chance, calibration error, flagged, precision]
variants:
  uniform: {kind: uniform, rate: 0.1}
  by popularity: {kind: popular, rate: 0.1}
  bursts: {kind: burst, rate: 0.1}
  none: {rate: 0.0}
datasets:
  ML-100k: {source: ml-100k, seeds: 3}
  Beauty: {source: beauty/sequences.txt, seeds: 3}
  Yelp-2019: {source: yelp-2019/sequences.txt, seeds: 3}
