"""A real Chromium that can reach nothing but files and loopback."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import ThreadingHTTPServer
from urllib.parse import urlsplit

from get_browser import find_browser
from playwright.sync_api import sync_playwright

from phasebench.cli.site import QuietHandler


@contextmanager
def chromium():
    path = find_browser()
    assert path, "The site's tests need Chromium. `make test` installs it."
    with sync_playwright() as playwright:
        arguments = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=path, args=arguments)


@contextmanager
def watched_page(browser, **options):
    """It fails on a console error, a dialog, or a request to another host."""
    page, problems = browser.new_page(**options), []
    page.on("console", lambda m: m.type == "error" and problems.append((m.text, m.location)))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    local = ("127.0.0.1", None)
    page.on("request", lambda r: urlsplit(r.url).hostname in local or problems.append(r.url))
    yield page
    page.close()
    assert not problems


@contextmanager
def served(folder):
    """The address of a folder, under a sub-path."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder.parent))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}/{folder.name}/"
    server.shutdown()


def see_every_chart(page):
    """Returns how many there are."""
    charts = page.locator("figure.chart:visible").all()
    for chart in charts:
        chart.scroll_into_view_if_needed()
        chart.locator(".trace path").first.wait_for(state="attached")
    return len(charts)
