"""Reads and validates the JSON in stored files: first its format version, then its fields."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import BeforeValidator, Strict, TypeAdapter, ValidationError

from crib_env.checks import CribError, brief

_Schema = TypeVar("_Schema")


def as_whole(value: object) -> object:
    """Turn a float such as 3e6 or 7.0 into an int, unless it is too large to be exact."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1 << 53:
        return int(value)
    return int(value) if isinstance(value, np.integer) else value


Whole = Annotated[int, Strict(), BeforeValidator(as_whole)]
"""A Pydantic type for an integer. It accepts 7.0, but unlike `int` it refuses true and "7"."""

_adapter = cache(TypeAdapter)
_WANTED = {
    "bool_type": "True or False",
    "dict_type": "an object",
    "float_type": "a number",
    "int_type": "an integer",
    "string_type": "text",
    "tuple_type": "a list",
}
"""For each Pydantic error code, the expected type in plain words, not as a Python type name."""


def check_fields(schema: type[_Schema], content: object) -> _Schema:
    """Validate `content` by the annotations of `schema`, such as a dataclass, and convert it."""
    try:
        return _adapter(schema).validate_python(content)  # type: ignore[arg-type]
    except ValidationError as errors:
        error = errors.errors()[0]
    if isinstance(ours := error.get("ctx", {}).get("error"), CribError):
        raise ours
    name = "".join(f"[{at}]" if isinstance(at, int) else f".{at}" for at in error["loc"])[1:]
    if error["type"] == "missing":
        raise CribError(f"{name} is missing")
    if wanted := _WANTED.get(error["type"]):
        raise CribError(f"{name} must be {wanted}, not {brief(error['input'])}")
    raise CribError(f"{name} cannot be {brief(error['input'])}: {error['msg'].lower()}")


def read_versioned(
    content: str | bytes | Mapping[str, Any],
    schema: type[_Schema],
    latest: int,
    key: str = "format_version",
) -> _Schema:
    """Validate JSON, as text or parsed, against `schema`. Refuse a version above `latest`."""
    try:
        found = json.loads(content) if isinstance(content, str | bytes) else content
    except (RecursionError, ValueError):
        raise CribError("it is damaged, or is not JSON; restore it") from None
    version = as_whole(found.get(key)) if isinstance(found, Mapping) else None
    if type(version) is not int or version < 1:
        raise CribError(f'it is damaged, or is another kind of file: it has no whole "{key}"')
    if version > latest:
        raise CribError(f"it has format version {brief(version)}; upgrade crib-env to read it")
    return check_fields(schema, found)
