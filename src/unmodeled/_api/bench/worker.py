"""The process that plays one run. It reads the job on standard input, and writes the row."""

import json
import os
import sys
import threading
import time
import traceback
from pathlib import Path

from unmodeled._api.bench.jobs import Job, provenance
from unmodeled._api.runs.run import run
from unmodeled._errors import InputError


def main() -> None:
    order = json.loads(sys.stdin.readline())
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    job, began, made_by = Job(**order["job"]), time.monotonic(), provenance()
    try:
        # A language model's run goes on from where it was stopped.
        given = {"agent": job.agent, "seed": job.seed, "llm": job.llm, "force": not job.llm}
        row = {**run(job.world, out=order["out"], **given).to_json(), "error": None}  # type: ignore[arg-type]
    except (Exception, SystemExit) as error:
        row = job.crashed(_cause(error), time.monotonic() - began)
    Path(order["row"]).write_text(json.dumps({**row, **made_by}))


def _cause(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    last = traceback.extract_tb(error.__traceback__)[-1]
    told = traceback.format_exception_only(error)[-1].strip()
    return f"{Path(last.filename).name}, line {last.lineno}: {told}"


def _end_with_the_parent() -> None:
    while os.read(0, 1024):
        pass
    os._exit(1)


if __name__ == "__main__":
    main()
