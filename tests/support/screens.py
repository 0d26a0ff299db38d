"""Looking at a screen in light and dark, wide and narrow.

With SCREENSHOTS=FOLDER in the environment, all four pairings are checked and saved there.
"""

import os
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe

_WIDE, _NARROW = {"width": 1280, "height": 900}, {"width": 390, "height": 800}
_FOLDER = os.environ.get("SCREENSHOTS")
_LOOKS = [
    ("dark", _NARROW),
    *[("dark", _WIDE), ("light", _NARROW)] * bool(_FOLDER),
    ("light", _WIDE),
]
_DRESS = """async (theme) => {
  if (window.Biasline?.theme && Biasline.theme !== theme) Biasline.actions.theme();
  await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
  for (const each of document.getAnimations()) if (each instanceof CSSTransition) each.finish();
}"""
_TOO_WIDE = """document.documentElement.scrollWidth > innerWidth &&
  [...document.body.querySelectorAll("*")]
  .filter((e) => e.getBoundingClientRect().right > innerWidth && !e.closest(".plot, .scroller"))
  .map((e) => e.outerHTML.slice(0, 150)).slice(-3).concat("...")"""
# A chart's thousands of points hold no text and no control.
_AXE = """axe.run({ exclude: [".cartesianlayer"] }, { resultTypes: ["violations"] })
  .then((found) => found.violations)"""


def violations(page):
    """Those that axe-core calls serious or critical."""
    if not page.evaluate("Boolean(window.axe)"):
        page.evaluate(Axe().axe_script)
    return [
        f"{found['id']}: {node['html'][:200]} {node['failureSummary']}"
        for found in page.evaluate(_AXE)
        if found["impact"] in ("serious", "critical")
        for node in found["nodes"]
    ]


def look(page, name):
    """Fails if the page scrolls sideways or breaks a rule of axe-core. Leaves it light and wide."""
    page.mouse.move(0, 0)
    for theme, size in _LOOKS:
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=theme)
        page.evaluate(_DRESS, theme)
        if _FOLDER:
            page.wait_for_timeout(1200)  # for the charts that are off screen
            path = Path(_FOLDER, f"{name}-{theme}-{size['width']}.png")
            page.screenshot(path=path, full_page=True)
        wide = page.evaluate(_TOO_WIDE)
        assert not wide, f"{name} is wider than {size['width']} pixels: {wide}"
        found = violations(page)
        assert not found, "\n".join([f"{name}, {theme}, {size['width']} pixels", *found])
