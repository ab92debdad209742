title: S²HyRec's Figure 3, on another data set
metrics: [HR@10, HR@20, NDCG@10, NDCG@20]
chart: [HR@10, NDCG@10]
settings: {model: s2hyrec, preset: paper}
variants:
  S²HyRec: {}
  w/o gta: {global_view: none}
  w/o hg: {global_view: graph}
  w/o att: {slice_fusion: sum}
  w/o gru-att: {slice_fusion: gru}
  w/o ssl: {ssl_weight: 0}
  w/o seq: {sequence: none}
against:
  w/o gta: S²HyRec
  w/o hg: S²HyRec
  w/o att: S²HyRec
  w/o gru-att: S²HyRec
  w/o ssl: S²HyRec
  w/o seq: S²HyRec
datasets:
  Gowalla New York: {source: gowalla-nyc/gowalla_events.csv.gz, settings: {min_user_events: 5, min_item_events: 5}}
