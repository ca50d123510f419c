"""Save the filmstrip of a run's report as a small PNG. It needs Chromium on the path.

python -m benchmarks.filmstrip run/report.html docs/images/boil.png
"""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright


def main(report: str, out: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_context(offline=True, java_script_enabled=False).new_page()
        page.goto(Path(report).absolute().as_uri())
        if not page.locator(".film").count():
            sys.exit(f"{report} has no filmstrip. Only a run in a world with a scene gets one.")
        shot = Image.open(io.BytesIO(page.locator(".film").screenshot()))
    shot.convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(out, optimize=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
