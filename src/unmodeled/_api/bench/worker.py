"""The process that plays one run. It reads the job on standard input, and writes the row."""

import json
import os
import sys
import threading
import time
import traceback
from pathlib import Path

from unmodeled._api.bench.jobs import Job, provenance
from unmodeled._api.run import run


def main() -> None:
    order = json.loads(sys.stdin.readline())
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    job, began, made_by = Job(**order["job"]), time.monotonic(), provenance()
    try:
        # A language model's run goes on from where it was stopped.
        given = {"agent": job.agent, "seed": job.seed, "llm": job.llm, "force": not job.llm}
        row = {**run(job.world, out=order["out"], **given).to_json(), "error": None}  # type: ignore[arg-type]
    except (Exception, SystemExit) as error:
        cause = traceback.format_exception_only(error)[-1].strip()
        row = job.crashed(cause, time.monotonic() - began)
    Path(order["row"]).write_text(json.dumps({**row, **made_by}))


def _end_with_the_parent() -> None:
    while os.read(0, 1024):
        pass
    os._exit(1)


if __name__ == "__main__":
    main()
