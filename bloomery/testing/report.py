"""Results of tests as text, and as the JUnit XML that CI servers read."""

from collections.abc import Sequence
from textwrap import indent
from xml.etree import ElementTree

from bloomery.cli.columns import aligned
from bloomery.testing.results import SpecTestFailure, SpecTestResult
from bloomery_core.project.report import printable

_MOST_ROWS = 40
_SIDES = {"expected": "- expected", "built": "+ built"}


def as_text(result: SpecTestResult) -> str:
    if result.passed:
        return f"ok    {result.name}"
    return f"FAIL  {result.name}\n{indent(_account(result), ' ' * 6)}\n"


def as_junit(results: Sequence[SpecTestResult]) -> bytes:
    totals = {
        "name": "bloomery",
        "tests": str(len(results)),
        "failures": str(sum(not each.passed for each in results)),
        "errors": "0",
        "time": f"{sum(each.seconds for each in results):.3f}",
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals)
    for result in results:
        file = _safe(result.at.file)
        about = {"name": result.name, "classname": file, "file": file, "line": str(result.at.line)}
        case = ElementTree.SubElement(suite, "testcase", about, time=f"{result.seconds:.3f}")
        if not result.passed:
            message = _safe(result.failures[0].message)
            ElementTree.SubElement(case, "failure", message=message).text = _account(result)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n")


def _account(result: SpecTestResult) -> str:
    text = "\n\n".join(map(_failure, result.failures))
    return "\n".join(map(_safe, text.split("\n")))


def _failure(failure: SpecTestFailure) -> str:
    lines = [f"{failure.at}: {failure.message}"]
    if failure.rows:
        rows = [
            (_SIDES[row.side], *row.cells, f"{row.at.file}:{row.at.line}" if row.at else "")
            for row in failure.rows[:_MOST_ROWS]
        ]
        lines += aligned([("", *failure.columns, ""), *rows])
    if (left := len(failure.rows) - _MOST_ROWS) > 0:
        lines.append(f"  and {left:,} more")
    return "\n".join([*lines, *([f"= {failure.hint}"] if failure.hint else [])])


def _safe(line: str) -> str:
    """XML has no way to write these two."""
    return printable(line).replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")
