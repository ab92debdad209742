title: HSD's Tables 2 and 3, with the paper's figures in brackets
metrics: [HR@10, HR@20, NDCG@10]
settings: {preset: paper}
variants:
  GRU4Rec: {model: gru4rec}
  GRU4Rec, same loss: {model: gru4rec, loss: softmax}
  HSD+GRU4Rec: {model: hsd, backbone: gru4rec}
  NARM: {model: narm}
  NARM, same loss: {model: narm, loss: softmax}
  HSD+NARM: {model: hsd, backbone: narm}
  STAMP: {model: stamp}
  STAMP, same loss: {model: stamp, loss: softmax}
  HSD+STAMP: {model: hsd, backbone: stamp}
  Caser: {model: caser}
  Caser, same loss: {model: caser, loss: softmax}
  HSD+Caser: {model: hsd, backbone: caser}
  SASRec: {model: sasrec}
  SASRec, same loss: {model: sasrec, loss: softmax}
  HSD+SASRec: {model: hsd, backbone: sasrec}
  BERT4Rec: {model: bert4rec}
  BERT4Rec, same loss: {model: bert4rec, loss: softmax, mask_share: 0}
  HSD+BERT4Rec: {model: hsd, backbone: bert4rec}
  DSAN: {model: dsan}
  FMLP-Rec: {model: fmlp}
against:
  HSD+GRU4Rec: GRU4Rec, same loss
  HSD+NARM: NARM, same loss
  HSD+STAMP: STAMP, same loss
  HSD+Caser: Caser, same loss
  HSD+SASRec: SASRec, same loss
  HSD+BERT4Rec: BERT4Rec, same loss
datasets:
  ML-100k:
    source: ml-100k
    seeds: 3
    published:
      GRU4Rec: {HR@10: 0.0286, HR@20: 0.0594, NDCG@10: 0.0134}
      HSD+GRU4Rec: {HR@10: 0.0488, HR@20: 0.0742, NDCG@10: 0.0241}
      NARM: {HR@10: 0.0403, HR@20: 0.0657, NDCG@10: 0.0202}
      HSD+NARM: {HR@10: 0.0403, HR@20: 0.0785, NDCG@10: 0.0201}
      STAMP: {HR@10: 0.0392, HR@20: 0.07, NDCG@10: 0.0176}
      HSD+STAMP: {HR@10: 0.0467, HR@20: 0.087, NDCG@10: 0.0217}
      Caser: {HR@10: 0.0339, HR@20: 0.0679, NDCG@10: 0.0153}
      HSD+Caser: {HR@10: 0.0477, HR@20: 0.0742, NDCG@10: 0.0224}
      SASRec: {HR@10: 0.0371, HR@20: 0.0764, NDCG@10: 0.0172}
      HSD+SASRec: {HR@10: 0.0583, HR@20: 0.1018, NDCG@10: 0.0292}
      BERT4Rec: {HR@10: 0.0414, HR@20: 0.0912, NDCG@10: 0.0189}
      HSD+BERT4Rec: {HR@10: 0.0732, HR@20: 0.1294, NDCG@10: 0.0305}
      DSAN: {HR@10: 0.0435, HR@20: 0.07, NDCG@10: 0.0188}
      FMLP-Rec: {HR@10: 0.0477, HR@20: 0.0764, NDCG@10: 0.0216}
  ML-1M:
    source: ml-1m
    published:
      GRU4Rec: {HR@10: 0.0373, HR@20: 0.069, NDCG@10: 0.019}
      HSD+GRU4Rec: {HR@10: 0.0427, HR@20: 0.0745, NDCG@10: 0.0206}
      NARM: {HR@10: 0.0349, HR@20: 0.0591, NDCG@10: 0.0144}
      HSD+NARM: {HR@10: 0.0417, HR@20: 0.0677, NDCG@10: 0.0212}
      STAMP: {HR@10: 0.044, HR@20: 0.0677, NDCG@10: 0.0218}
      HSD+STAMP: {HR@10: 0.053, HR@20: 0.0899, NDCG@10: 0.0264}
      Caser: {HR@10: 0.0215, HR@20: 0.0589, NDCG@10: 0.0099}
      HSD+Caser: {HR@10: 0.0424, HR@20: 0.0725, NDCG@10: 0.0216}
      SASRec: {HR@10: 0.0666, HR@20: 0.1007, NDCG@10: 0.0294}
      HSD+SASRec: {HR@10: 0.0858, HR@20: 0.1326, NDCG@10: 0.0397}
      BERT4Rec: {HR@10: 0.0495, HR@20: 0.098, NDCG@10: 0.0218}
      HSD+BERT4Rec: {HR@10: 0.0886, HR@20: 0.1399, NDCG@10: 0.0429}
      DSAN: {HR@10: 0.0336, HR@20: 0.0651, NDCG@10: 0.0122}
      FMLP-Rec: {HR@10: 0.0449, HR@20: 0.0707, NDCG@10: 0.0199}
  Beauty:
    source: beauty
    published:
      GRU4Rec: {HR@10: 0.0135, HR@20: 0.0256, NDCG@10: 0.0064}
      HSD+GRU4Rec: {HR@10: 0.0229, HR@20: 0.0378, NDCG@10: 0.0113}
      NARM: {HR@10: 0.0209, HR@20: 0.0367, NDCG@10: 0.0099}
      HSD+NARM: {HR@10: 0.0311, HR@20: 0.0495, NDCG@10: 0.0153}
      STAMP: {HR@10: 0.0135, HR@20: 0.0231, NDCG@10: 0.0064}
      HSD+STAMP: {HR@10: 0.0325, HR@20: 0.0505, NDCG@10: 0.0168}
      Caser: {HR@10: 0.0133, HR@20: 0.0235, NDCG@10: 0.0064}
      HSD+Caser: {HR@10: 0.0183, HR@20: 0.029, NDCG@10: 0.0089}
      SASRec: {HR@10: 0.0386, HR@20: 0.0561, NDCG@10: 0.0175}
      HSD+SASRec: {HR@10: 0.0449, HR@20: 0.0674, NDCG@10: 0.0205}
      BERT4Rec: {HR@10: 0.0127, HR@20: 0.0204, NDCG@10: 0.0059}
      HSD+BERT4Rec: {HR@10: 0.0447, HR@20: 0.0683, NDCG@10: 0.0207}
      DSAN: {HR@10: 0.0152, HR@20: 0.0264, NDCG@10: 0.0077}
      FMLP-Rec: {HR@10: 0.0166, HR@20: 0.0284, NDCG@10: 0.0078}
  Sports:
    source: sports
    published:
      GRU4Rec: {HR@10: 0.0114, HR@20: 0.0183, NDCG@10: 0.0051}
      HSD+GRU4Rec: {HR@10: 0.0152, HR@20: 0.023, NDCG@10: 0.0085}
      NARM: {HR@10: 0.0138, HR@20: 0.0223, NDCG@10: 0.0073}
      HSD+NARM: {HR@10: 0.0169, HR@20: 0.0282, NDCG@10: 0.0087}
      STAMP: {HR@10: 0.0123, HR@20: 0.0182, NDCG@10: 0.0062}
      HSD+STAMP: {HR@10: 0.0155, HR@20: 0.0252, NDCG@10: 0.0084}
      Caser: {HR@10: 0.0115, HR@20: 0.0178, NDCG@10: 0.0061}
      HSD+Caser: {HR@10: 0.0129, HR@20: 0.0214, NDCG@10: 0.0065}
      SASRec: {HR@10: 0.0175, HR@20: 0.0268, NDCG@10: 0.0079}
      HSD+SASRec: {HR@10: 0.0224, HR@20: 0.0348, NDCG@10: 0.01}
      BERT4Rec: {HR@10: 0.0104, HR@20: 0.0167, NDCG@10: 0.0051}
      HSD+BERT4Rec: {HR@10: 0.0224, HR@20: 0.0365, NDCG@10: 0.0101}
      DSAN: {HR@10: 0.0105, HR@20: 0.0215, NDCG@10: 0.0056}
      FMLP-Rec: {HR@10: 0.0117, HR@20: 0.018, NDCG@10: 0.0059}
  Yelp-2019:
    source: yelp-2019
    published:
      GRU4Rec: {HR@10: 0.0102, HR@20: 0.0184, NDCG@10: 0.0048}
      HSD+GRU4Rec: {HR@10: 0.018, HR@20: 0.0317, NDCG@10: 0.009}
      NARM: {HR@10: 0.0187, HR@20: 0.0315, NDCG@10: 0.0099}
      HSD+NARM: {HR@10: 0.0248, HR@20: 0.0349, NDCG@10: 0.0164}
      STAMP: {HR@10: 0.0099, HR@20: 0.0161, NDCG@10: 0.0051}
      HSD+STAMP: {HR@10: 0.0216, HR@20: 0.0345, NDCG@10: 0.0129}
      Caser: {HR@10: 0.0084, HR@20: 0.0146, NDCG@10: 0.004}
      HSD+Caser: {HR@10: 0.0198, HR@20: 0.0251, NDCG@10: 0.016}
      SASRec: {HR@10: 0.0352, HR@20: 0.0439, NDCG@10: 0.027}
      HSD+SASRec: {HR@10: 0.0446, HR@20: 0.0613, NDCG@10: 0.0291}
      BERT4Rec: {HR@10: 0.0159, HR@20: 0.0273, NDCG@10: 0.0077}
      HSD+BERT4Rec: {HR@10: 0.0408, HR@20: 0.0593, NDCG@10: 0.026}
      DSAN: {HR@10: 0.0369, HR@20: 0.0541, NDCG@10: 0.0242}
      FMLP-Rec: {HR@10: 0.0294, HR@20: 0.0436, NDCG@10: 0.0171}
