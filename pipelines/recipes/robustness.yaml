title: 20% of training events replaced by uniform noise; no refit
metrics: [HR@10, NDCG@10, NDCG@10 without counts]
settings: {seen_items: remove, refit_for_test: false}
variants:
  SASRec: {model: sasrec, noise: {rate: 0.2}}
  HSD+SASRec: {model: hsd, noise: {rate: 0.2}}
  true noise removed: {model: sasrec, noise: {rate: 0.2, removed: true}}
against: {HSD+SASRec: SASRec, true noise removed: SASRec}
datasets:
  Beauty: {source: beauty/sequences.txt, seeds: 3}
  ML-100k: {source: ml-100k, seeds: 3}
  Yelp-2019: {source: yelp-2019/sequences.txt, seeds: 3}
