"""What every part of a config has in common."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from canovix_assets.errors import ConfigError


class Model(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        validate_by_name=True,
        serialize_by_alias=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _name_the_valid_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            valid = [field.alias or name for name, field in cls.model_fields.items() if not field.exclude]
            for key in given:
                if key not in valid and key not in cls.model_fields:
                    raise ValueError(f"unknown key {key!r}; the valid keys are {', '.join(valid)}")
        return given


M = TypeVar("M", bound=Model)


def parse(model: type[M], keys: Mapping[str, Any], origin: object) -> M:
    """The keys as a model, or a `ConfigError` with a line for each fault in them."""
    try:
        return model.model_validate(keys)
    except ValidationError as invalid:
        raise ConfigError("\n".join(f"{origin}: {_describe(fault)}" for fault in invalid.errors())) from None


def _describe(fault: Mapping[str, Any]) -> str:
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in fault["loc"]).lstrip(".")
    message = fault["msg"].removeprefix("Value error, ").replace("valid tuple", "list")
    if fault["type"] != "value_error" and isinstance(fault["input"], str | int):
        message += f", not {fault['input']!r}"
    return f"{key}: {message}" if key else message


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as fault:
        raise ValueError(f"{pattern!r} is not a regular expression: {fault}") from None
    return pattern


def spelled(pattern: str, wanted: str) -> AfterValidator:
    """Like a field's `pattern`, but the message says what is wanted in words."""

    def check(value: str) -> str:
        if not re.fullmatch(pattern, value, re.DOTALL):
            raise ValueError(f"{value!r} must be {wanted}")
        return value

    return AfterValidator(check)


def _listed(value: object) -> object:
    return (value,) if isinstance(value, str | int) else value


Regex = Annotated[str, AfterValidator(_compiles)]
Name = Annotated[str, spelled(r"[a-z][a-z0-9_]*", "lower-case letters, digits and underscores, starting with a letter")]
#: Lets a config give one value where a list is expected.
OneOrMany = BeforeValidator(_listed)
