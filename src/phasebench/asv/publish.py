"""Has asv build its pages, with a config of its own in a scratch folder."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from ..errors import UserError
from . import internals


def publish(config: dict[str, Any], folder: Path, log: Path) -> None:
    (file := folder / "asv.conf.json").write_text(json.dumps(config))
    asv = [sys.executable, "-P", "-m", internals.__name__, internals.TIED]
    with log.open("w") as stream:
        # In a session of its own, it outlives whatever kills us for long enough to clear up.
        process = subprocess.Popen(
            [*asv, str(folder / "machines.json"), "publish", "--no-pull", "--config", str(file)],
            stdin=subprocess.PIPE,
            stdout=stream,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    # Leaving this block closes the pipe that keeps it alive.
    with process:
        if not process.wait():
            return
    lines = [line.strip(" ·") for line in log.read_text(errors="replace").splitlines()]
    causes = "".join(f"\n  {line[:300]}" for line in list(filter(None, lines))[-4:])
    raise UserError(
        f"The results are safe, but asv could not build its pages:{causes}\n"
        f"The whole log is in {log}."
    )
