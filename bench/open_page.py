"""Times a report in headless Chromium: open_page.py FILE. It prints a line of JSON."""

import json
import shutil
import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def main() -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1920, "height": 1080})
        start = time.perf_counter()
        page.goto(Path(sys.argv[1]).resolve().as_uri())
        page.evaluate(PAINTED)
        opened = time.perf_counter()
        page.locator("#timeline canvas").focus()
        keys, focused = "+-" * 10, time.perf_counter()
        for key in keys:
            page.keyboard.press(key)
            page.evaluate(PAINTED)
        zoom = (time.perf_counter() - focused) / len(keys)
        print(json.dumps({"open_seconds": opened - start, "zoom_seconds": zoom}))


if __name__ == "__main__":
    main()
