# A practical space for the default preset of hsd or sasrec. It has ranges, so it is not for --tuner grid.
learning_rate: {min: 0.001, max: 0.006, log: true}
dropout: {min: 0.1, max: 0.6}
attention_dropout: [0.0, 0.2, 0.4]
width: [64, 128]
layers: [1, 2, 3]
max_length: [20, 50, 100]
