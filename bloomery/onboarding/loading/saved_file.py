"""A file as someone saved it: perhaps gzipped, in any encoding, with any line ends."""

import codecs
import gzip
import hashlib
import io
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO, Self, TextIO, cast

from bloomery.onboarding.loading import LoadError
from bloomery.onboarding.loading.options import Lines, ReadOptions
from bloomery_core.base.engine_names import STRICTEST_ENGINE
from bloomery_core.base.location import Location

LONGEST_ROW = 16 << 20
_CHUNK = 1 << 20
_GZIP_MARK = b"\x1f\x8b"
_ENCODING_HINT = (
    "name its encoding: --encoding cp1252 for Windows in western Europe and the Americas, "
    "cp1250 in central Europe, cp1251 for Cyrillic, cp932 for Japanese, gb18030 for Chinese"
)


@dataclass(frozen=True)
class PlainText:
    """A copy of a file's text in UTF-8, with no byte order mark and `\\n` ending each line."""

    path: Path
    digest: str
    """The same however the text was encoded or compressed."""
    last_line: int
    """The last that is not empty."""

    def open(self) -> TextIO:
        return self.path.open(encoding="utf-8", newline="\n")


@dataclass
class SavedFile:
    path: Path
    options: ReadOptions = field(default_factory=ReadOptions)
    sheet: str | None = None
    """Set where the file holds several tables."""
    is_alone: bool = True
    """No other file or sheet is read with it, so a line's number is enough to name the line."""
    notes: list[str] = field(default_factory=list)
    """What the reader decided about this file, for the user to see."""

    def __str__(self) -> str:
        return f"{self.path}/{self.sheet}" if self.sheet else str(self.path)

    def one_of(self, sheet: str, chosen: int) -> Self:
        return replace(self, sheet=sheet, is_alone=self.is_alone and chosen == 1, notes=[])

    def is_meant_by(self, lines: Lines) -> bool:
        if lines.source is None:
            return self.is_alone
        return Path(str(self)).parts[-len(Path(lines.source).parts) :] == Path(lines.source).parts

    def refusal(self, message: str, hint: str, line: int = 0) -> LoadError:
        place = f"line {line}: " if line else ""
        if self.sheet:
            hint += "; to leave this sheet out, name the others with --sheet"
        return LoadError(place + message, at=Location(str(self), line, 1), hint=hint)

    def empty(self) -> LoadError:
        return self.refusal("the file is empty", "export it again, or leave it out")

    def row_too_long(self, line: int = 0) -> LoadError:
        problem = f"a row is longer than {LONGEST_ROW >> 20} MB"
        return self.refusal(problem, "leave out the long value, or split it", line)

    @property
    def plain_name(self) -> Path:
        """Without its folder, and without `.gz`."""
        return Path(self.path.stem if self.path.suffix.lower() == ".gz" else self.path.name)

    @property
    def suffix(self) -> str:
        return self.plain_name.suffix.lower()

    @cached_property
    def is_gzipped(self) -> bool:
        with self.path.open("rb") as stream:
            return stream.read(2) == _GZIP_MARK

    @contextmanager
    def open_bytes(self) -> Iterator[BinaryIO]:
        try:
            with gzip.open(self.path) if self.is_gzipped else self.path.open("rb") as stream:
                yield cast(BinaryIO, stream)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise self.refusal(
                f"the gzip archive is damaged: {error}", "copy or export the file again"
            ) from error

    def digest_of_bytes(self) -> str:
        digest = hashlib.sha256()
        for chunk in self._chunks():
            digest.update(chunk)
        return digest.hexdigest()

    def decode_to(self, path: Path) -> PlainText:
        # The standard library's reading of byte order marks; anything else is taken for UTF-8.
        encoding = self.options.encoding or json.detect_encoding(next(self._chunks(), b""))
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        digest, line, last_line = hashlib.sha256(), 1, 0
        with path.open("wb") as copy:
            try:
                for number, decoded in enumerate(codecs.iterdecode(self._chunks(), encoding)):
                    chunk = newlines.decode(decoded if number else decoded.removeprefix("\ufeff"))
                    self._refuse_nul(chunk, line)
                    if filled := chunk.rstrip("\n"):
                        last_line = line + filled.count("\n")
                    line += chunk.count("\n")
                    digest.update(data := chunk.encode())
                    copy.write(data)
            except UnicodeError as error:
                if isinstance(error, UnicodeDecodeError):
                    line += error.object[: error.start].count(b"\n")
                problem = f"the text is not {encoding.removesuffix('-sig').upper()}"
                raise self.refusal(problem, _ENCODING_HINT, line) from error
        digest.update(newlines.decode("", final=True).encode())
        return PlainText(path, digest.hexdigest(), last_line)

    def _refuse_nul(self, chunk: str, line: int) -> None:
        if "\0" in chunk:
            raise self.refusal(
                f"the text has a NUL character, which {STRICTEST_ENGINE} could not store",
                "remove it; if this is a workbook, end its name in .xlsx, .xls or .ods",
                line + chunk.count("\n", 0, chunk.index("\0")),
            )

    def _chunks(self) -> Iterator[bytes]:
        with self.open_bytes() as stream:
            yield from iter(partial(stream.read, _CHUNK), b"")
