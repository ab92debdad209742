"""How a log is read and filtered."""

from tfrec_denoise.config import Config


class DataConfig(Config):
    data_dir: str | None = None
