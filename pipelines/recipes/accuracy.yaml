title: The default recipe; leave-one-out, all items ranked, seen items removed. The record is in brackets
metrics: [HR@10, NDCG@10, HR@20, test_before_refit NDCG@10, NDCG@10 without counts, transitions NDCG@10]
settings: {seen_items: remove}
variants:
  default: {model: hsd}
  without denoising: {model: sasrec}
against: {default: without denoising}
datasets:
  Beauty:
    source: beauty/sequences.txt
    seeds: 3
    published: {default: {HR@10: 0.1008, NDCG@10: 0.0635}}
  ML-100k:
    source: ml-100k
    seeds: 3
    published: {default: {HR@10: 0.1739, NDCG@10: 0.0878}}
  Sports:
    source: sports/sequences.txt
    seeds: 3
    variants: [default]
    published: {default: {HR@10: 0.0626, NDCG@10: 0.0371}}
  Yelp-2019:
    source: yelp-2019/sequences.txt
    seeds: 3
  ML-1M:
    source: ml-1m/sequences.txt.gz
    settings: {max_length: 200, min_user_events: 5, min_item_events: 5}
    variants: [default]
    published: {default: {HR@10: 0.3294, NDCG@10: 0.1893}}
