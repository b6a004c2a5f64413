"""XML with no entities, no DTD and no network."""

from collections.abc import Iterator
from typing import Any, BinaryIO

from lxml import etree

from cpn_dt.errors import Error

Element = Any

# `huge_tree` raises the limit on nesting from 256 to 2,048, which deep PMML trees need.
_SAFE = {
    "resolve_entities": False,
    "load_dtd": False,
    "no_network": True,
    "huge_tree": True,
    "remove_comments": True,
    "remove_pis": True,
}


def elements(stream: BinaryIO, event: str, *tags: str) -> Iterator[Element]:
    stream.seek(0)
    try:
        for _, element in etree.iterparse(stream, (event,), tag=tags or None, **_SAFE):
            yield element
    except etree.XMLSyntaxError as error:
        raise _malformed(error) from None


def root_name(stream: BinaryIO) -> str:
    root = next(elements(stream, "start"))
    declared = root.getroottree().docinfo.internalDTD
    if declared is not None and declared.entities():
        raise Error("it declares XML entities, which are never expanded; write their text in place")
    return name_of(root)


def parse(stream: BinaryIO) -> Element:
    stream.seek(0)
    try:
        root = etree.fromstring(stream.read(), etree.XMLParser(remove_blank_text=True, **_SAFE))
    except etree.XMLSyntaxError as error:
        raise _malformed(error) from None
    for entity in root.iter(etree.Entity):
        raise Error(f"line {entity.sourceline}: {entity.text} is not defined; write its text")
    return root


def name_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _malformed(error: Any) -> Error:
    return Error(f"this is not well-formed XML ({error.msg}); save it again from its tool")
