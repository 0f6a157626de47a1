"""Builds the package for pip and other front ends (PEP 517 and PEP 660), with the standard library alone."""

import base64
import hashlib
import io
import tarfile
import zipfile
from pathlib import Path

from sandboxd import __version__

HERE = Path(__file__).resolve().parent
STEM = f"sandboxd-{__version__}"
METADATA = f"""\
Metadata-Version: 2.1
Name: sandboxd
Version: {__version__}
Summary: Run commands in rootless Linux sandboxes, and review what they changed
License: Apache-2.0
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
Requires-Python: >=3.10
""".encode()
WHEEL = b"Wheel-Version: 1.0\nGenerator: sandboxd\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def _read(*patterns: str) -> dict[str, bytes]:
    return {str(path.relative_to(HERE)): path.read_bytes()
            for pattern in patterns for path in sorted(HERE.glob(pattern))}


def _write_wheel(directory: str, files: dict[str, bytes]) -> str:
    files = {**files, f"{STEM}.dist-info/METADATA": METADATA, f"{STEM}.dist-info/WHEEL": WHEEL}
    record = ""
    for path, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        record += f"{path},sha256={digest},{len(data)}\n"
    files[f"{STEM}.dist-info/RECORD"] = f"{record}{STEM}.dist-info/RECORD,,\n".encode()
    name = f"{STEM}-py3-none-any.whl"
    with zipfile.ZipFile(Path(directory, name), "w") as wheel:
        for path, data in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return name


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    return _write_wheel(wheel_directory, _read("sandboxd/*.py", "sandboxd/py.typed"))


def build_editable(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    return _write_wheel(wheel_directory, {"sandboxd.pth": bytes(HERE) + b"\n"})


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    files = {**_read("pyproject.toml", "*.py", "sandboxd/*.py", "sandboxd/py.typed"), "PKG-INFO": METADATA}
    with tarfile.open(Path(sdist_directory, f"{STEM}.tar.gz"), "w:gz") as archive:
        for path, data in files.items():
            entry = tarfile.TarInfo(f"{STEM}/{path}")
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return f"{STEM}.tar.gz"
