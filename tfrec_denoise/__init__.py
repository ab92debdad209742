"""Sequential recommendation that resists noisy clicks: S²HyRec and HSD on TensorFlow and Keras."""

from typing import TYPE_CHECKING

from tfrec_denoise.errors import InputError
from tfrec_denoise.lazy import exports
from tfrec_denoise.registry import register_backbone

if TYPE_CHECKING:
    from tfrec_denoise.api import fit
    from tfrec_denoise.data.load import load_log
    from tfrec_denoise.reporting.page import write_report
    from tfrec_denoise.run import Run, load
    from tfrec_denoise.tuning import tune

__version__ = "0.1.0"
__all__ = ["InputError", "Run", "fit", "load", "load_log", "register_backbone", "tune", "write_report"]
__getattr__ = exports(
    __name__,
    {
        "api": ["fit"],
        "data.load": ["load_log"],
        "run": ["Run", "load"],
        "tuning": ["tune"],
        "reporting.page": ["write_report"],
    },
)
