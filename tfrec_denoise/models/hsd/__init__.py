"""HSD: Hierarchical Item Inconsistency Signal Learning for Sequence Denoising (Zhang et al., CIKM 2022)."""

from tfrec_denoise.models.hsd.base import HSD, HSDConfig
from tfrec_denoise.models.hsd.paper import PaperHSD
from tfrec_denoise.models.hsd.supervised import SupervisedHSD

__all__ = ["HSD", "HSDConfig", "PaperHSD", "SupervisedHSD"]
