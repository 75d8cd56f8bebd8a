"""Looks for a text in a warehouse's files as someone would who had a copy of them."""

import io
import re

import pyarrow.parquet as pq


def files_of(folder):
    return {str(path): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def holders(files, pattern):
    """The names of those that hold it, also inside Parquet's compression."""

    def text(content):
        is_parquet = content.startswith(b"PAR1")
        rows = pq.read_table(io.BytesIO(content)).to_pylist() if is_parquet else ""
        return f"{content.decode(errors='ignore')} {rows}"

    return [name for name, content in files.items() if re.search(pattern, text(content), re.I)]
