"""`sqlmesh plan` and `sqlmesh run`, as if it were the time in the first argument.

SQLMesh builds a model once per interval, so a second build needs a later day.
"""

import sys

from sqlmesh import Context
from sqlmesh.core.console import configure_console

configure_console()
project = Context(paths=".")
now = sys.argv[1]
project.plan(execution_time=now, no_prompts=True, auto_apply=True)
status = project.run(execution_time=now, ignore_cron=True)
project.close()
sys.exit(int(status.is_failure))
