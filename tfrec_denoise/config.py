"""The base of every typed config."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tfrec_denoise.errors import InputError, unknown_name

Share = Annotated[float, Field(ge=0, lt=1)]
# The upper limits lie far beyond any published model. They refuse a slip of the finger before it fills the memory.
Size = Annotated[int, Field(gt=0, le=8192)]
Depth = Annotated[int, Field(gt=0, le=64)]
Count = Annotated[int, Field(gt=0, lt=2**31)]
CountOrZero = Annotated[int, Field(ge=0, lt=2**31)]


class Config(BaseModel):
    """Frozen, validated settings. A wrong key or value raises `InputError`."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True, use_attribute_docstrings=True
    )

    def __init__(self, **settings: Any) -> None:
        known = type(self).model_fields
        for key in settings:
            if key not in known:
                raise unknown_name("setting", key, known)
        try:
            super().__init__(**settings)
        except ValidationError as error:
            fault = error.errors()[0]
            rule = fault["msg"].removeprefix("Value error, ")
            setting = f" {fault['loc'][0]}={fault['input']!r}" if fault["loc"] else "s"
            raise InputError(f"Bad setting{setting}: {rule}.") from None
