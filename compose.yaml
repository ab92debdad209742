# `docker compose up` trains on the synthetic demo log, exports the run, and serves it as `demo`.
services:
  train:
    build: {context: ., target: train}
    command: [train, --dataset, demo, --out, runs/demo, --resume]
    volumes: &folders
      - runs:/work/runs
      - models:/work/saved_models
  export:
    build: {context: ., target: train}
    command: [export, runs/demo, --to, saved_models/demo]
    volumes: *folders
    depends_on:
      train: {condition: service_completed_successfully}
  serve:
    build: {context: ., target: serve}
    # TF Serving has no authentication, so its ports are open to this machine alone.
    ports: ["127.0.0.1:8500:8500", "127.0.0.1:8501:8501"]
    # Without nocopy, creating this container would give the empty volume to the owner of its /models, root.
    volumes:
      - {type: volume, source: models, target: /models, read_only: true, volume: {nocopy: true}}
    depends_on:
      export: {condition: service_completed_successfully}

volumes:
  runs:
  models:
