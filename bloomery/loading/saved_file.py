"""A file as someone saved it: perhaps gzipped, in any usual encoding, with any line ends."""

import codecs
import gzip
import hashlib
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from bloomery.loading import LoadError
from bloomery_core.folder import encoding_of
from bloomery_core.location import Location

LONGEST_ROW = 16 << 20
_CHUNK = 1 << 20
_GZIP_MARK = b"\x1f\x8b"
_WINDOWS = "cp1252"
# Western text has accents here and there. A run of them is another script's code page.
_ANOTHER_SCRIPT = re.compile(rb"[\x80-\xff]{5}")
_UTF_8_LETTER = re.compile(rb"[\xc2-\xc5\xd0\xd1][\x80-\xbf]|[\xe2-\xed\xef][\x80-\xbf]{2}")


@dataclass
class SavedFile:
    path: Path
    notes: list[str] = field(default_factory=list)
    """What the reader decided about this file, for the user to see."""

    def refusal(self, message: str, hint: str, line: int = 0) -> LoadError:
        place = f"line {line}: " if line else ""
        return LoadError(place + message, at=Location(str(self.path), line, 1), hint=hint)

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

    @contextmanager
    def open_text(self) -> Iterator[TextIO]:
        """Without a byte order mark, and with `\\n` ending each line."""
        with self.open_bytes() as stream:
            mark = "\ufeff".encode(self._encoding, "ignore")
            if stream.read(len(mark)) != mark:
                stream.seek(0)
            yield io.TextIOWrapper(stream, self._encoding)

    def digest_of_bytes(self) -> str:
        digest = hashlib.sha256()
        for chunk in self._chunks():
            digest.update(chunk)
        return digest.hexdigest()

    def digest_of_text(self) -> str:
        """The same however the text is encoded or compressed."""
        digest, line = hashlib.sha256(), 1
        with self.open_text() as stream:
            for chunk in iter(partial(stream.read, _CHUNK), ""):
                if "\0" in chunk:
                    raise self.refusal(
                        "the text has a NUL character, which PostgreSQL could not store",
                        "remove it; if this is a workbook or an archive, export it as CSV",
                        line + chunk.count("\n", 0, chunk.index("\0")),
                    )
                digest.update(chunk.encode())
                line += chunk.count("\n")
        return digest.hexdigest()

    @cached_property
    def _encoding(self) -> str:
        start = next(self._chunks(), b"")
        likely = encoding_of(start)
        line = self._first_line_not_in(likely)
        if line is None:
            return likely
        if likely == "utf-8" and self._is_windows_text():
            self.notes.append("read as Windows-1252, since it is not UTF-8")
            return _WINDOWS
        raise self.refusal(
            "the text is not all UTF-8, UTF-16 or Windows-1252", "save the file as UTF-8", line
        )

    def _is_windows_text(self) -> bool:
        return self._first_line_not_in(_WINDOWS) is None and not any(
            _ANOTHER_SCRIPT.search(chunk) or _UTF_8_LETTER.search(chunk) for chunk in self._chunks()
        )

    def _first_line_not_in(self, encoding: str) -> int | None:
        decoder, line = codecs.getincrementaldecoder(encoding)(), 1
        try:
            for chunk in self._chunks():
                line += decoder.decode(chunk).count("\n")
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            return line + error.object[: error.start].decode(encoding, "ignore").count("\n")
        return None

    def _chunks(self) -> Iterator[bytes]:
        with self.open_bytes() as stream:
            yield from iter(partial(stream.read, _CHUNK), b"")
