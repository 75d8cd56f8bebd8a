"""The text of a file, however an editor or a spreadsheet encoded it."""

import codecs
import re
from pathlib import Path

from evenhand.specs.errors import InputError

MAX_BYTES = 256 * 2**20
"""A file is read whole, and takes several times its size in memory."""

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# The letters that each code page is used for. Any other that a reading gives speaks against it.
_WESTERN = "àáâãäåæçèéêëíîïìñòóôõöøœùúûüýÿßšžðþ"
_LETTERS = {
    "cp1252": _WESTERN,
    "mac_roman": _WESTERN,
    "cp850": _WESTERN,
    "cp1250": "áäâăąćčçďéěęíîĺľłńňóôöőŕřśšşťţúůüűýźżžđß",
}
_OTHER_SCRIPTS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "cp949", "big5"]
_BETWEEN_LETTERS = "’‘´–—…\xa0\xad·"
_BESIDE_WORDS = _BETWEEN_LETTERS + "“”„«»•€£¥¢§©®™°±²³¼½¾×÷¿¡ºªµ"
_SAVE_AGAIN = "Save the file as UTF-8."


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            too_large = path.stat().st_size > MAX_BYTES
            data = b"" if too_large else file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"this file cannot be read: {error.strerror}.", path) from None
    if too_large or len(data) > MAX_BYTES:
        raise InputError(f"this file is over the limit of {MAX_BYTES >> 20} MB. Split it.", path)
    if data.startswith(b"version https://git-lfs.github.com/spec/"):
        raise InputError(
            "this is a Git LFS pointer, and not the file that it stands for. Run `git lfs pull`.",
            path,
        )
    return data


def check_unpacked_size(size: int, path: Path) -> None:
    if size > MAX_BYTES:
        raise InputError(f"this unpacks to over the limit of {MAX_BYTES >> 20} MB.", path)


def read_text(path: Path) -> str:
    """A file's text, without byte-order marks, and with `\\n` for every kind of line end."""
    return decode(read_bytes(path), path)


def decode(data: bytes, path: Path) -> str:
    text = re.sub(r"\r\r\n|\r\n?", "\n", _characters(data, path))
    # Joined files have a mark at each seam, and DOS tools end a file with Ctrl-Z.
    text = re.sub(r"(?m)^\ufeff+", "", text).rstrip("\x1a\x00")
    if "\x00" in text:
        line = text.count("\n", 0, text.index("\x00")) + 1
        raise InputError(f"this is not text: it holds a NUL byte. {_SAVE_AGAIN}", path, line)
    return _without_fence(text)


def _without_fence(text: str) -> str:
    """Text copied from a chat or a wiki may bring its code fence. Lines keep their numbers."""
    if (opening := re.match(r"(\s*)```\w*(?=\n)", text)) and text.rstrip().endswith("\n```"):
        return opening[1] + text.rstrip()[opening.end() : -3]
    return text


def _characters(data: bytes, path: Path) -> str:
    encoding = _wide_encoding(data) or "utf-8"
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding).count("\n") + 1
    if encoding != "utf-8":
        raise InputError(f"this {encoding[:6].upper()} text is damaged. {_SAVE_AGAIN}", path, line)
    if data.startswith(codecs.BOM_UTF8) or _partly_utf8(data):
        raise InputError(f"this line is not UTF-8, though others are. {_SAVE_AGAIN}", path, line)
    if (text := _in_code_page(data)) is None:
        raise InputError(f"the encoding of this line is not clear. {_SAVE_AGAIN}", path, line)
    return text


def _wide_encoding(data: bytes) -> str | None:
    """UTF-16 or UTF-32: by its mark, or by where Latin letters leave zero bytes."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    lanes = [data[start:4096:4] for start in range(4)]
    zeros = "".join("0" if 2 * lane.count(0) > len(lane) else "x" for lane in lanes)
    layouts = {"x000": "utf-32-le", "000x": "utf-32-be", "x0x0": "utf-16-le", "0x0x": "utf-16-be"}
    return layouts.get(zeros)


def _partly_utf8(data: bytes) -> bool:
    """Double-byte code pages form valid sequences by chance, but seldom accents or quotes."""
    return bool(re.search(rb"[ -~](?:\xc3[\x80-\xbf]|\xe2\x80[\x90-\xa6])[\x00-~]", data))


def _in_code_page(data: bytes) -> str | None:
    """The one reading in which accents and symbols stand where writing puts them.

    General detectors misread short Western files, so they are asked only about other scripts.
    """
    high = re.findall(rb"[\x80-\xff]+", data[: 2**20])
    # Accents stand alone or in pairs, where other scripts fill whole words with high bytes.
    if 2 * sum(len(run) for run in high if len(run) > 3) > sum(map(len, high)):
        return _in_other_script(data)
    oddities: dict[str, int] = {}
    for encoding, letters in _LETTERS.items():
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        oddities.setdefault(text, _count_oddities(text, letters))
        if encoding == "cp1252" and not oddities[text]:
            return text
    best, *others = sorted(oddities, key=oddities.__getitem__)
    clear = all(oddities[other] > oddities[best] for other in others)
    return best if clear and 10 * oddities[best] <= len(high) else None


def _count_oddities(text: str, letters: str) -> int:
    count = 0
    for found in re.finditer(r"(?s)(?<=(.))([^\x00-\x7f])(?=(.))", f" {text} "):
        before, character, after = found.groups()
        if character.lower() in letters:
            count += character.isupper() and (
                before.islower() or (before.isalpha() and after.islower())
            )
        else:
            inside = before.isalpha() and after.isalpha()
            count += character not in (_BETWEEN_LETTERS if inside else _BESIDE_WORDS)
    return count


def _in_other_script(data: bytes) -> str | None:
    from charset_normalizer import from_bytes

    best = from_bytes(data, cp_isolation=_OTHER_SCRIPTS).best()
    return str(best) if best is not None and best.coherence >= 0.3 else None
