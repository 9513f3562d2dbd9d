"""`phasebench site`: build the site, and serve it on request."""

from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..project.layout import Project
from ..report.reporter import TerminalReporter
from ..report.terminal import say
from ..session.options import Config

LOOPBACK, USUAL_PORT = "127.0.0.1", 8000


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass

    def handle(self) -> None:
        # A reader who moves on before a file has arrived is no error.
        with suppress(ConnectionError):
            super().handle()


def build_and_announce(project: Project, reporter: TerminalReporter) -> None:
    # Only now, because its libraries are slow to import and `run --here` needs none of them.
    from ..report.site.build import build_site

    build_site(project, reporter)
    say(f"The site is in {project.html}. `phasebench site --serve` shows it.")


def _listen(folder: Path, port: int | None) -> ThreadingHTTPServer:
    handler = partial(QuietHandler, directory=str(folder))
    for candidate in [USUAL_PORT, 0] if port is None else [port]:
        with suppress(OSError, OverflowError):
            return ThreadingHTTPServer((LOOPBACK, candidate), handler)
    raise UserError(f"Cannot listen on port {port}. Give --port a free one, from 1024 to 65535.")


def main(*, serve: bool = False, port: int | None = None, config: Config = None) -> int:
    """Build the site.

    Args:
        serve: Then serve it, on loopback only.
        port: The port for --serve. The default is 8000, if that is free.
    """
    if port is not None and not serve:
        raise UserError("--port needs --serve.")
    project = Project.find(Path.cwd(), config=config)
    # Before building, so that a port in use costs no time.
    server = _listen(project.html, port) if serve else None
    build_and_announce(project, TerminalReporter())
    if server:
        say(f"Serving http://{LOOPBACK}:{server.server_port}/ until Ctrl-C.")
        with server, suppress(KeyboardInterrupt):
            server.serve_forever()
    return 0
