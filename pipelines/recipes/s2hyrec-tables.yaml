title: S²HyRec's Tables 2 and 3 and its efficiency chart. These are not the paper's data sets
metrics: [HR@10, HR@20, NDCG@10, NDCG@20, seconds_per_epoch, evaluation_seconds]
chart: [seconds_per_epoch, evaluation_seconds]
settings: {preset: paper, candidates: sampled, seen_items: remove, monitor: NDCG@10, width: 64}
variants:
  S²HyRec: {model: s2hyrec}
  SelfGNN: {model: selfgnn}
  LightGCN: {model: lightgcn}
  SR-GNN: {model: srgnn}
  BiasMF: {model: biasmf}
  GRU4Rec: {model: gru4rec, examples: every}
  SASRec: {model: sasrec, examples: every}
  BERT4Rec: {model: bert4rec, examples: every, loss: softmax}
against: {S²HyRec: SelfGNN}
datasets:
  Gowalla New York: {source: gowalla-nyc/gowalla_events.csv.gz}
  Yelp-2019: {source: yelp-2019}
