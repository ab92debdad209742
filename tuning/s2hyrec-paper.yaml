# The values that S²HyRec's paper tunes. Use with --model s2hyrec --preset paper.
# The paper gives its ranges for ε₁ and ε₂ by their ends, and names only its best number of hyperedges.
graph_layers: [1, 2, 3, 4, 5]
attention_layers: [1, 2, 3, 4, 5]
batch_size: [128, 256, 512]
alpha: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
ssl_weight: [1.0e-3, 1.0e-4, 1.0e-5, 1.0e-6, 1.0e-7]  # ε₁
l2: [1.0e-2, 1.0e-3, 1.0e-4, 1.0e-5]  # ε₂
hyperedges: [128, 256, 512, 1024]
