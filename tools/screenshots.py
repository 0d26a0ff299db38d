"""Take the README's screenshots of the recorded study. It needs Chromium on PATH."""

import shutil
import sys
from importlib.resources import as_file
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from playwright.sync_api import sync_playwright

from biasline.cli.commands.demo import RECORDED
from biasline.cli.server import serving, supervised_worker
from biasline.client import Client
from biasline.domain.settings import Settings

TARGET = Path(__file__).resolve().parent.parent / "docs" / "screenshots"
PAGES: dict[str, Literal["light", "dark"]] = {"": "light", "unit": "light", "occupations": "dark"}
_DRAWN = "document.querySelector('[data-place~=main] .main-svg')"


def main() -> None:
    chromium = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if not chromium:
        sys.exit(__doc__)
    with (
        TemporaryDirectory() as home,
        sync_playwright() as playwright,
        as_file(RECORDED["wikipedia"]) as path,
    ):
        settings = Settings(home=Path(home), database_url=None, blob_url=None)
        with serving(settings) as url, supervised_worker(settings) as ready, Client(url) as client:
            study = client.import_bundle(client.upload(path).id)
            ready.wait()
            browser = playwright.chromium.launch(executable_path=chromium)
            for slug, theme in PAGES.items():
                page = browser.new_page(viewport={"width": 1366, "height": 830}, color_scheme=theme)
                page.goto(f"{url}/studies/{study.id}/{slug}")
                page.wait_for_function(_DRAWN)
                page.screenshot(path=TARGET / f"{slug or 'overview'}.png", animations="disabled")


if __name__ == "__main__":
    main()
