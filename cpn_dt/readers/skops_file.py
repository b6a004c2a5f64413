"""A `.skops` archive as inert objects: no class is imported and no code is run."""

import io
import json
import zipfile
from typing import Any, BinaryIO

import numpy as np

from cpn_dt.errors import Error
from cpn_dt.readers.limits import check_unpacked_size


class Stored:
    """The attributes of a stored object, which are unpacked when asked for."""

    def __init__(self, node: dict[str, Any], archive: zipfile.ZipFile) -> None:
        self.qualified_name = f"{node['__module__']}.{node['__class__']}"
        content = node.get("content")
        self._fields = content.get("content", {}) if isinstance(content, dict) else {}
        self._archive = archive

    def __getattr__(self, name: str) -> Any:
        if name not in self._fields:
            raise AttributeError(name)
        return _unpack(self._fields[name], self._archive)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._fields}


def stored_estimator(stream: BinaryIO) -> Any:
    try:
        archive = zipfile.ZipFile(stream)
        check_unpacked_size(archive)
        schema = json.loads(archive.read("schema.json"))
    except (zipfile.BadZipFile, KeyError):
        raise Error("this is not a skops file; write one with skops.io.dump") from None
    return _unpack(schema, archive)


def _unpack(node: dict[str, Any], archive: zipfile.ZipFile) -> Any:
    loader = node["__loader__"]
    if loader == "JsonNode":
        return json.loads(node["content"])
    if loader == "NdArrayNode" and node["type"] == "numpy":
        return np.load(io.BytesIO(archive.read(node["file"])), allow_pickle=False)[()]
    if loader in ("ListNode", "TupleNode", "NdArrayNode"):
        return [_unpack(item, archive) for item in node["content"]]
    if loader == "DictNode":
        return {key: _unpack(item, archive) for key, item in node["content"].items()}
    return Stored(node, archive)


def class_of(instance: Any) -> tuple[str, str]:
    """The library and the class name."""
    kind = type(instance)
    full = instance.qualified_name if kind is Stored else f"{kind.__module__}.{kind.__name__}"
    return full.partition(".")[0], full.rpartition(".")[2]
