"""Reading the dashboard as it is drawn."""

import csv
import io
from contextlib import contextmanager
from urllib.parse import urljoin
from xml.etree import ElementTree

from playwright.sync_api import expect

from tests.support.team import PASSWORD

expect.set_options(timeout=30_000)

CALLBACKS = "**/_dash-update-component*"
_POLL_MS = 100  # by default it asks at every frame, which keeps the browser drawing
_OPEN_ALL = "if (origin !== 'null') localStorage.setItem('biasline-unfolded', 'yes')"
_HURRY = """(seconds) => {
  for (const { dataset } of document.querySelectorAll('[data-poll-seconds]'))
    if (Number(dataset.pollSeconds)) dataset.pollSeconds = seconds;
}"""
_SETTLED = """() => {
  const cards = [...document.querySelectorAll('[data-card]')]
    .filter((card) => card.querySelector('.plot').offsetParent);
  const drawn = (card) =>
    card.querySelector('.js-plotly-plot')?.data?.length || card.querySelector('.ag-row');
  const done = (card) =>
    card.dataset.state === 'empty' || (card.dataset.state === 'ready' && drawn(card));
  return !document.body.dataset.content && cards.length && cards.every(done);
}"""


# An open page polls, and is rightly refused between losing its cookie and being left. Dash then
# reads the refusal's body twice, which the browser reports too.
SIGNING_OUT = ("status of 401", "body stream already read")


@contextmanager
def watched_page(browser, url, allowed=(), folded=False):
    """Fails on a console error that is not `allowed`, a failed callback, or a request elsewhere.

    Unless `folded`, its user has pressed “Open all”.
    """
    faults = []
    listeners = {
        "request": lambda r: r.url.startswith((url, "blob:", "data:")) or faults.append(r.url),
        "console": lambda message: message.type == "error" and faults.append(message.text),
        "weberror": lambda error: faults.append(str(error.error)),
    }
    with browser.lend() as context:
        for event, listener in listeners.items():
            context.on(event, listener)
        try:
            page = context.new_page()
            if not folded:
                page.add_init_script(_OPEN_ALL)
            goto = page.goto
            page.goto = lambda path, **options: goto(urljoin(url, path), **options)
            yield page
            faults += filter(None, page.locator("#fault").all_inner_texts())
        finally:
            for event, listener in listeners.items():
                context.remove_listener(event, listener)
    faults = [fault for fault in faults if not any(text in fault for text in allowed)]
    assert not faults, faults


def settle(page, polling=_POLL_MS):
    page.wait_for_function(_SETTLED, polling=polling)


def navigate(page, path):
    """As by a link, which saves loading the scripts again."""
    page.evaluate("path => Biasline.navigate(path)", path)


def hurry(page, seconds=1):
    """The polls that are on the page now come this often, for a test that waits for one."""
    page.evaluate(_HURRY, seconds)


def slow_down(page, latency_ms):
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    unlimited = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
    session.send("Network.emulateNetworkConditions", {"latency": latency_ms, **unlimited})


def card(page, key):
    return page.locator(f'[data-card="{key}"]')


def plot(page, key, expression="plot.data"):
    return card(page, key).locator(".js-plotly-plot").evaluate(f"plot => {expression}")


def until(page, key, condition, timeout=None):
    """Wait until a JavaScript condition on the card's `plot` holds."""
    selector = f'[data-card="{key}"] .js-plotly-plot'
    page.wait_for_function(
        f"s => {{ const plot = document.querySelector(s); return plot?.data && {condition} }}",
        arg=selector,
        timeout=timeout,
        polling=_POLL_MS,
    )


def reach(element):
    """Clicks it, after opening the menu that it is in."""
    element.wait_for(state="attached")
    closed = element.locator("xpath=ancestor::details[contains(@class, 'menu')][not(@open)]")
    if closed.count():
        closed.locator("> summary").click()
    element.click()


def press(page, name):
    shown = page.get_by_role("button", name=name, exact=True)
    reach(shown.or_(page.locator(".menu").get_by_label(name, exact=True)))


def choose(page, label, option):
    shown = page.get_by_role("textbox", name=label, exact=True)
    in_menu = page.locator(".menu input").and_(page.get_by_label(label, exact=True))
    reach(shown.or_(in_menu))
    page.get_by_role("option", name=option).click()


def download(page, key, kind):
    return saved(page, key, kind).path().read_bytes()


def saved(page, key, kind):
    page.wait_for_timeout(100)  # Chromium drops any past ten a second
    with page.expect_download() as started:
        reach(card(page, key).get_by_text(kind, exact=True))
    return started.value


def svg_text(page, key):
    parts = ElementTree.fromstring(download(page, key, "SVG")).itertext()
    return " ".join(" ".join(parts).split())


def rows_of(page, key):
    return list(csv.DictReader(io.StringIO(download(page, key, "CSV").decode())))


def upload(page, label, *paths):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=label).click()
    chooser.value.set_files(list(paths))


def from_menu(page, menu, item):
    page.locator(".menu > summary:visible", has_text=menu).click()
    page.locator(".menu[open] strong").get_by_text(item, exact=True).click()


@contextmanager
def signed_in(browser, url, name, link, allowed=()):
    with watched_page(browser, url, allowed) as page:
        page.goto(link)
        sign_in(page, name)
        yield page


def sign_in(page, name):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("#me")).to_contain_text(name)


def write(page, button, submit, **fields):
    press(page, button)
    form = page.get_by_role("dialog")
    for name, text in fields.items():
        form.locator(f"[name={name}]").fill(text)
    if submit:
        form.get_by_role("button", name=submit, exact=True).click()
    return form
