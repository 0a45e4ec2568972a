"""Turn bytes into text."""

import re
import unicodedata

from bs4 import UnicodeDammit

from emulax.errors import InputError

# Padding, DOS's end-of-file mark, and the byte-order marks of files joined with cat.
INVISIBLE = "\0\x1a\ufeff"


def decode(data: bytes, source: str) -> str:
    """The text, with one kind of line end."""
    if not data:
        raise InputError(f"{source} is empty.")
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    start = text[:4096].rstrip("\0")
    if len(re.findall(r"[\x00-\x08\x0e-\x19\x1c-\x1f]", start)) > 1 + len(start) // 20:
        raise InputError(f"{source} is not text, a workbook, Parquet or .npz. Export it as CSV.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    for character in INVISIBLE:
        text = text.replace(character, "")
    text = re.sub(r"\x1b\[[0-9;]*m", "", text)  # colours, in what a solver printed
    return unicodedata.normalize("NFC", text)  # or an accent from macOS makes a new category
