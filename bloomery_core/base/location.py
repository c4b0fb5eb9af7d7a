"""Where in a spec something was written."""

from dataclasses import dataclass, replace


@dataclass(frozen=True, slots=True)
class Location:
    """A span of one line. Lines and columns count from 1; line 0 is the file as a whole."""

    file: str
    line: int = 0
    column: int = 0
    length: int = 1
    path: str = ""
    """The way to the node inside its document, such as `entities.order.key[0]`."""
    text_column: int | None = None
    """Where a scalar's text starts, if it stands on this line letter for letter."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}" if self.line else self.file

    def within(self, offset: int, length: int) -> "Location":
        """A part of this scalar's text; the whole scalar if escapes or folding have moved it."""
        if self.text_column is None:
            return self
        return replace(self, column=self.text_column + offset, length=length, text_column=None)


NOWHERE = Location("")
