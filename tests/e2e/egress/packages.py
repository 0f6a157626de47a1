"""Puts packages for npm and pip among the pages of a test's web server."""

import io
import json
import tarfile
import zipfile

from case import WORKLOADS


def publish_npm(registry, name, files, install=None):
    """`install` is the command of its install script."""
    manifest = {"name": name, "version": "1.0.0", "scripts": {"install": install} if install else {}}
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for path, text in {"package.json": json.dumps(manifest), **files}.items():
            entry = tarfile.TarInfo("package/" + path)
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    version = {**manifest, "hasInstallScript": bool(install), "dist": {"tarball": f"{registry.url}/{name}.tgz"}}
    registry.pages[f"/{name}.tgz"] = packed.getvalue()
    registry.pages[f"/{name}"] = json.dumps(
        {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}).encode()


def publish_nosy(registry, aims):
    """Its install script tries to read, write and call what `aims` names."""
    files = {"aims.json": json.dumps(aims), "install.js": (WORKLOADS / "install.js").read_text()}
    publish_npm(registry, "nosy", files, install="node install.js")


def publish_wheel(registry, name, code, index="/simple"):
    module = name.replace("-", "_")
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(module + ".py", code)
        for path, text in {"METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n", "RECORD": "",
                           "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"}.items():
            archive.writestr(f"{module}-1.0.dist-info/{path}", text)
    wheel = f"{index}/{module}-1.0-py3-none-any.whl"
    registry.pages[wheel] = packed.getvalue()
    registry.pages[f"{index}/{name}/"] = f'<!DOCTYPE html><a href="{wheel}">{name}</a>'.encode()
