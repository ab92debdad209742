# HSD's settings. Use with --model hsd --preset paper.
# The paper searches L2 alone. It fixes M at 20% and τ at 0.5, so the values beside those are ours.
l2: [0.0, 1.0e-3, 1.0e-4]
curriculum_share: [0.1, 0.2, 0.3]  # M
temperature: [0.25, 0.5, 1.0]  # τ
