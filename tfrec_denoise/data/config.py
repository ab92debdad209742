"""How a log is read and filtered."""

import io
import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator, model_validator

from tfrec_denoise.config import Config

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


def absolute(path: object) -> str:
    """Links are not followed, since a file's own name may say how to read it."""
    return os.path.normpath(Path(str(path)).expanduser().absolute())


def flag(setting: str) -> str:
    """A setting as it is typed on the command line."""
    return "--" + setting.replace("_", "-")


Text = Annotated[str, BeforeValidator(str)]
AbsolutePath = Annotated[str, BeforeValidator(absolute)]


class DataConfig(Config):
    """A column is given by its name, or by its position counted from 0."""

    data_dir: AbsolutePath | None = Field(None, description="the folder of the named data sets")
    user_col: Text | None = Field(None, description="the user column: a name, or a position from 0")
    item_col: Text | None = Field(None, description="the item column")
    time_col: Text | None = Field(None, description="the time column, or 'none' to use row order")
    time_format: str | None = Field(None, description="how times are written, in strftime's codes")
    event_col: Text | None = Field(None, description="the event type column")
    event_types: tuple[Text, ...] | None = Field(None, description="event types to keep, comma-separated")
    rating_col: Text | None = Field(None, description="the rating column")
    min_rating: float | None = Field(None, description="the least rating to keep")
    since: Text | None = Field(None, description="the first date or time to keep")
    until: Text | None = Field(None, description="the last date or time to keep")
    min_user_events: int = Field(5, ge=0, description="drop users with fewer events")
    min_item_events: int = Field(5, ge=0, description="drop items with fewer events")
    encoding: str | None = Field(None, description="the text encoding, if not Unicode")
    separator: str | None = Field(None, description="what separates the columns")
    sheet: Text | None = Field(None, description="the sheet of a workbook: a name, or a position from 0")
    label_col: Text | None = Field(None, description="a column of noise labels: 1, 0 or blank")
    valid_file: AbsolutePath | None = Field(None, description="the validation events of your own split")
    test_file: AbsolutePath | None = Field(None, description="the test events of your own split")

    @model_validator(mode="before")
    @classmethod
    def _leave_an_own_split_whole(cls, settings: dict[str, Any]) -> dict[str, Any]:
        if settings.get("valid_file") or settings.get("test_file"):
            return {"min_user_events": 1, "min_item_events": 1} | settings
        return settings

    @field_validator("event_types", mode="before")
    @classmethod
    def _split_at_commas(cls, types: Any) -> Any:
        return str(types).split(",") if isinstance(types, str | int) else types

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, encoding: str | None) -> str | None:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding or "utf-8")
        except LookupError:
            raise ValueError("use an encoding's name, such as utf-8, cp1252 or gbk") from None
        return encoding

    @field_validator("separator")
    @classmethod
    def _spell_out_separator(cls, separator: str | None) -> str | None:
        if separator is not None and (not separator or set(separator) & set('"\r\n')):
            raise ValueError("use characters other than quotes and line breaks, or 'tab' or 'space'")
        return separator and _SEPARATOR_NAMES.get(separator.lower(), separator)

    def with_defaults(self, defaults: dict[str, Any]) -> "DataConfig":
        """This config, with `defaults` for the settings that it leaves open."""
        return DataConfig(**defaults | self.model_dump(exclude_none=True))
