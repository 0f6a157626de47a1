"""The API's strings, which hold any bytes: what is not UTF-8 travels as {"hex": ...}."""

import os
from typing import Any

Json = dict[str, Any]
StrPath = str | os.PathLike[str]


def encode(value: StrPath | bytes) -> str | dict[str, str]:
    data = value if isinstance(value, bytes) else os.fspath(value).encode(errors="surrogateescape")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {"hex": data.hex()}


def to_bytes(value: str | dict[str, str]) -> bytes:
    return value.encode() if isinstance(value, str) else bytes.fromhex(value["hex"])


def to_text(value: str | dict[str, str]) -> str:
    """For reading: what is not UTF-8 becomes U+FFFD."""
    return value if isinstance(value, str) else to_bytes(value).decode(errors="replace")


def to_name(value: str | dict[str, str]) -> str:
    """For a file's name, which `encode` must turn back into the same bytes."""
    return value if isinstance(value, str) else to_bytes(value).decode(errors="surrogateescape")
