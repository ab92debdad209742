"""From files to numbered events, splits, batches and graphs. Nothing here imports TensorFlow."""
