"""The limits on a table, which keep a small file from asking for much memory."""

from collections.abc import Iterator
from pathlib import Path
from xml.parsers import expat

import pyarrow as pa

MAX_LINE_BYTES = 2**24
MAX_CELL_CHARACTERS = 2**17  # In a file with quotation marks. It is also the csv module's default.
MAX_COLUMNS = 50_000
MAX_EXPANSION = 200  # Decompressed bytes, or cells, for each byte of the file.
FREE_EXPANSION = 2**24  # Any file may come to this many.
MAX_CLASSES = 10_000
MAX_LABEL_VALUES = 2**28  # Nodes times labels, where a node has several.

CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_BLOCK_BYTES = 2**18


def exceeds_expansion(unpacked: int, stored: int) -> bool:
    return unpacked > max(FREE_EXPANSION, MAX_EXPANSION * stored)


def check_cell_count(cell_count: int, byte_count: int, name: object) -> None:
    if exceeds_expansion(cell_count, byte_count):
        raise ValueError(
            f"{name} has {cell_count:,} cells, over {MAX_EXPANSION} for each byte. If you trust it, load it "
            "yourself and pass a DataFrame."
        )


def check_column_count(count: int, name: object) -> None:
    if count > MAX_COLUMNS:
        raise ValueError(
            f"{name} has {count:,} columns, but the limit is {MAX_COLUMNS:,}. Pass features this wide as a "
            "matrix, to graph.with_features."
        )


def check_no_xml_entities(document: bytes, name: object) -> None:
    """Rejects entity declarations, through which a small XML document expands or references other files."""

    def reject_entity(entity: str, *_: object) -> None:
        raise ValueError(f"{name} declares the XML entity {entity!r}, which is not supported. Remove it.")

    parser, elements = expat.ParserCreate(), []
    parser.EntityDeclHandler = reject_entity
    parser.StartElementHandler = lambda element, _: elements.append(element)
    for start in range(0, len(document), 2**14):
        try:
            parser.Parse(document[start : start + 2**14])
        except (expat.ExpatError, LookupError):
            return  # Not XML. The format's own reader reports it if it should be.
        if elements:  # Declarations precede the root element.
            return


def read_blocks(path: Path, limit_lines: bool = True) -> Iterator[bytes]:
    """Yields a file's decompressed bytes, and raises as soon as they exceed a limit."""
    total_bytes = line_bytes = 0
    try:
        with pa.OSFile(str(path)) as file:
            stream = pa.input_stream(file, compression=CODECS.get(path.suffix.lower()))
            while block := stream.read(_BLOCK_BYTES):
                total_bytes += len(block)
                line_bytes = 0 if b"\n" in block or b"\r" in block else line_bytes + len(block)
                if limit_lines and line_bytes > MAX_LINE_BYTES:
                    raise ValueError(f"{path} has a line of over {MAX_LINE_BYTES:,} bytes. Is it a table?")
                if exceeds_expansion(total_bytes, file.tell()):
                    raise ValueError(
                        f"{path} unpacks to over {MAX_EXPANSION} times its size. If you trust it, "
                        "decompress it, and read the result."
                    )
                yield block
    except OSError as error:
        raise type(error)(f"{path} cannot be read: {error.strerror or error}") from None
