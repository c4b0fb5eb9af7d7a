"""The date that the environment gives to a build which no host runs."""

import os
from datetime import date

from bloomery_core.base.errors import BloomeryError
from bloomery_core.lower.blueprint import RUN_DATE_VARIABLE


def given_run_date() -> date | None:
    if not (day := os.environ.get(RUN_DATE_VARIABLE)):
        return None
    try:
        return date.fromisoformat(day)
    except ValueError:
        message = f"{RUN_DATE_VARIABLE} is '{day}', which is no date"
        raise BloomeryError(message, hint="write one such as 2025-04-15") from None
