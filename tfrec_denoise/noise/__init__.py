"""Noise: planting it, the evidence of it, the detector, the gate, and the cleaned log."""
