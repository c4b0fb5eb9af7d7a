import ast
import sys
from datetime import UTC, datetime
from decimal import Decimal
from importlib.metadata import version

import pyarrow as pa
import pytest

from bloomery_core.base.errors import StepContractViolation, StepError
from bloomery_core.runtime.python_step import run_step
from bloomery_core.steps.call import as_python, call_of
from tests.steps.projects import TRIP, annotated, compiled, manifest, wiring

TRIPS = pa.table(
    {
        "id": [2**31, 1],
        "miles": [1.5, None],
        "driver": ["bo", "ann"],
        "fare": pa.array([Decimal("0.10"), None], pa.decimal128(12, 2)),
        "started": [datetime(2024, 1, 1), None],
        "_quality_ok": [True, True],
    }
)


def run(files, specs=TRIP, trips=TRIPS):
    (step,) = compiled(specs, files).steps
    return run_step(call_of(step), {"trips": trips})


def reporting(expression, model='Model("trip")', head=""):
    """A model that returns the text of `expression`."""
    return {
        "models.py": annotated(f"""
            class Said(TableSchema):
                text: String
            class Seen(TableSchema):
                started: TimestampNanoUTC | None
                driver: String | None
            class Narrow(TableSchema):
                id: Int32
            {head}
            @bloomery.model()
            def said(trips: Annotated[pa.Table, {model}]) -> Annotated[pa.Table, Said]:
                return pa.table({{"text": [str({expression})]}})
        """)
    }


def said(files, **options):
    return run(files, **options)["said"]["text"][0].as_py()


def test_an_entity_comes_as_its_fields_in_key_order():
    assert said(reporting("(trips.column_names, trips['driver'].to_pylist())")) == str(
        (["id", "miles", "driver", "fare", "started"], ["ann", "bo"])
    )


def test_a_projection_comes_in_its_exact_types():
    assert said(reporting("[str(t) for t in trips.schema.types]", 'Model("trip", Seen)')) == str(
        ["timestamp[ns, tz=UTC]", "large_string"]
    )


def test_a_value_beyond_a_projected_type_is_a_violation():
    with pytest.raises(StepContractViolation, match=r"input 'trips'.*'id'.*Int32"):
        run(reporting("1", 'Model("trip", Narrow)'))


@pytest.mark.parametrize("source", [{"id": ["1"]}, {"id": [1, None]}, {"other": [1]}])
def test_a_source_is_held_to_its_projection(source):
    with pytest.raises(StepContractViolation, match="'id'"):
        run(reporting("1", 'Model("raw_trips", Narrow)'), trips=pa.table(source))


def test_the_sessions_zone_does_not_reach_a_step():
    instant = pa.array([datetime(2024, 1, 1, tzinfo=UTC)], pa.timestamp("us", "Asia/Tokyo"))
    files = reporting("trips['at'][0]", 'Model("raw_trips")')
    assert said(files, trips=pa.table({"at": instant})) == "2024-01-01 00:00:00+00:00"


def test_pandas_gets_exact_decimals_whole_ints_typed_parameters_and_the_seed():
    step = manifest(
        "tell",
        "python_model",
        {"text": "string"},
        entrypoint="tell:tell",
        frame="pandas",
        determinism="seeded",
        inputs={"trips": {"grain": "trip"}},
        parameters={"cut": {"type": "decimal"}, "day": {"type": "date", "default": "2024-02-29"}},
    )
    code = (
        "import pandas\n"
        "def tell(trips, **rest):\n"
        "    return pandas.DataFrame({'text': [repr((trips.fare[1], trips.id.dtype, rest))]})"
    )
    specs = wiring(
        "{use: tell@1, inputs: {trips: trip}, outputs: {out: told},"
        " parameters: {cut: 0.10}, seed: 7}"
    )
    assert run({"tell.yaml": step, "tell.py": code}, specs)["out"]["text"][0].as_py() == (
        "(Decimal('0.10'), Int64Dtype(), "
        "{'cut': Decimal('0.10'), 'day': datetime.date(2024, 2, 29), 'seed': 7})"
    )


def test_modules_import_each_other_and_shadow_nothing():
    helpers = {
        "email.py": "WORD = 'mine'",
        "text/__init__.py": "from .upper import shout",
        "text/upper.py": "import email\ndef shout(): return email.WORD.upper()",
    }
    files = reporting("text.shout()", head="import text")
    assert said(files | helpers) == "MINE"
    assert said(files | helpers | {"email.py": "WORD = 'edited'"}) == "EDITED"
    assert not hasattr(__import__("email"), "WORD")
    assert "text" not in sys.modules


def test_an_exception_points_at_the_line_that_raised_it():
    with pytest.raises(StepError, match="raised ZeroDivisionError") as raised:
        run(
            reporting("helper.share()", head="import helper")
            | {"helper.py": "def share():\n  return 1 / 0"}
        )
    assert str(raised.value.at) == "steps/helper.py:2:10"


@pytest.mark.parametrize(
    ("pins", "words"),
    [
        ('"3.1"', "pinned to Python 3.1, and this is"),
        ('pip={"pyarrow": "1.0"}', f"pinned to pyarrow 1.0, and {version('pyarrow')} is installed"),
        ('pip={"not-a-library": "1"}', "it is not installed"),
    ],
)
def test_a_runtime_that_differs_from_the_pins_is_refused(pins, words):
    with pytest.raises(StepError, match=words):
        run(reporting("1", head=f"@bloomery.python({pins})"))


def test_a_runtime_that_matches_the_pins_runs():
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    pins = f'@bloomery.python("{python}", pip={{"PyArrow": "{version("pyarrow")}.0"}})'
    assert said(reporting("1", head=pins)) == "1"


def test_a_literal_holds_no_jinja_and_keeps_its_value():
    value = {"code": "f'{{{x}}}' \\{{ {% if %} {# é\n" * 20}
    text = as_python(value, indent=4)
    assert not any(opener in text for opener in ("{{", "{%", "{#"))
    assert ast.literal_eval(text) == value


def test_an_enum_of_a_source_comes_as_text():
    moods = pa.table({"mood": pa.array(["ok"]).dictionary_encode()})
    assert said(reporting("trips['mood'].type", 'Model("moods")'), trips=moods) == "string"
