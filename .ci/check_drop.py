"""Checks what `unmodeled learn` made of the files from write_drop.py."""

import json
from pathlib import Path

from write_drop import NOISE


def main() -> None:
    learned = json.loads(Path("learned.json").read_text())
    print(json.dumps(learned, indent=2))

    assert {"mechanisms", "parameters", "noise", "unexplained", "warnings"} <= learned.keys()
    assert learned["mechanisms"], "the air's drag was not found"
    assert all(found["name"] and found["summary"] for found in learned["mechanisms"])
    assert learned["parameters"], "no parameter was fitted"
    for name, parameter in learned["parameters"].items():
        assert parameter["lo"] <= parameter["median"] <= parameter["hi"], name
        assert {"unit", "identified"} <= parameter.keys(), name
    assert NOISE / 2 < learned["noise"]["ball.z"] < NOISE * 2, "the fit is not at the noise level"
    for name in ("model.py", "report.html"):
        assert Path("model", name).stat().st_size > 0, f"model/{name} is empty"
    print("The installed wheel learned the drop.")


if __name__ == "__main__":
    main()
