title: S²HyRec's Figure 5, on another data set
metrics: [HR@10, HR@20, NDCG@10, NDCG@20]
settings: {model: s2hyrec, preset: paper}
variants:
  the preset: {}
  α = 0.1: {alpha: 0.1}
  α = 0.2: {alpha: 0.2}
  α = 0.3: {alpha: 0.3}
  α = 0.4: {alpha: 0.4}
  α = 0.6: {alpha: 0.6}
  graph layers = 1: {graph_layers: 1}
  graph layers = 3: {graph_layers: 3}
  graph layers = 4: {graph_layers: 4}
  graph layers = 5: {graph_layers: 5}
  attention layers = 2: {attention_layers: 2}
  attention layers = 3: {attention_layers: 3}
  attention layers = 4: {attention_layers: 4}
  attention layers = 5: {attention_layers: 5}
  hyperedges = 128: {hyperedges: 128}
  hyperedges = 256: {hyperedges: 256}
  hyperedges = 1024: {hyperedges: 1024}
datasets:
  Gowalla New York: {source: gowalla-nyc/gowalla_events.csv.gz, settings: {min_user_events: 5, min_item_events: 5}}
