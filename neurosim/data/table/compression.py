"""Decompressing a file within the limits on a table's size."""

import io
import re
from importlib import import_module
from pathlib import PurePath
from typing import IO
lazy import zipfile

from neurosim.data.table.limits import TableLimits
from neurosim.errors import InputError

ZIP_SIGNATURE = b"PK\x03\x04"
MODULES_BY_SIGNATURE = {
    rb"\x1f\x8b": "gzip",
    rb"BZh\d1AY&SY": "bz2",
    rb"\xfd7zXZ\0": "lzma",
    rb"\x28\xb5\x2f\xfd": "compression.zstd",
}
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
WORKBOOK_MEMBERS = {"[Content_Types].xml", "content.xml"}
CHUNK_BYTES = 2**20


def decompress_content(content: bytes, name: str, limits: TableLimits) -> tuple[bytes, str]:
    """Return `content` decompressed, and its file name. Uncompressed content is unchanged."""
    if PurePath(name).suffix.lower() in COMPRESSION_SUFFIXES:
        name = PurePath(name).stem
    try:
        if content.startswith(ZIP_SIGNATURE):
            return _extract_member(content, name, limits)
        for signature, module in MODULES_BY_SIGNATURE.items():
            if re.match(signature, content):
                return _read_stream(import_module(module).open(io.BytesIO(content)), limits), name
    except InputError, MemoryError:
        raise
    except Exception as error:  # each module has its own exception types
        raise InputError(f"cannot be decompressed ({error}); restore the file") from None
    return content, name


def _extract_member(content: bytes, name: str, limits: TableLimits) -> tuple[bytes, str]:
    archive = zipfile.ZipFile(io.BytesIO(content))
    limits.check_counts(bytes=sum(member.file_size for member in archive.infolist()))
    if WORKBOOK_MEMBERS.intersection(archive.namelist()):
        return content, name
    names = [n for n in archive.namelist() if not (n.endswith("/") or n.startswith("__MACOSX/"))]
    if len(names) != 1:
        raise InputError(f"the ZIP archive has {len(names)} files, expected 1; extract the table")
    return _read_stream(archive.open(names[0]), limits), names[0]


def _read_stream(stream: IO[bytes], limits: TableLimits) -> bytes:
    """Return the bytes of `stream`, after a first pass that checks `limits` in bounded memory."""
    with stream:
        counts = dict.fromkeys(b"\n,;\t", 0)
        while chunk := stream.read(CHUNK_BYTES):
            for byte in counts:
                counts[byte] += chunk.count(byte) if byte in chunk else 0
            line_count, *separator_counts = counts.values()
            limits.check_counts(bytes=stream.tell(), lines=line_count, cells=max(separator_counts))
        stream.seek(0)
        return stream.read()
