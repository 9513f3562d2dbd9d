"""Results that may be compared over time. To asv, a series is a machine."""

import json
import platform
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from hashlib import sha256

from ..model import machine


def _slug(text: str) -> str:
    text = re.sub(r"\((r|tm)\)|\b(cpu|processor|model)\b", "", text.lower())
    return "-".join(re.findall(r"[a-z0-9.]+", text))[:40].strip("-.")


@dataclass(frozen=True)
class Series:
    cpu: str
    gpu: str
    threads: int
    python: str
    flags: str

    @classmethod
    def of_this_machine(cls, threads: int, python: str, flags: Mapping[str, str]) -> "Series":
        listed = "; ".join(f"{name}={value}" for name, value in flags.items())
        return cls(machine.cpu_model(), machine.gpu_model(), threads, python, listed)

    @property
    def name(self) -> str:
        digest = sha256(json.dumps(asdict(self)).encode()).hexdigest()[:6]
        parts = (_slug(self.cpu), _slug(self.gpu), f"{self.threads}t", f"py{self.python}", digest)
        return "-".join(filter(None, parts))

    def machine(self) -> dict[str, str]:
        """asv splits history on every field, so there is no hostname, kernel or memory size."""
        fields = {
            "machine": self.name,
            "os": platform.system(),
            "arch": platform.machine(),
            "cpu": self.cpu,
            "num_cpu": str(self.threads),
            "gpu": self.gpu or "none",
            "flags": self.flags or "none",
        }
        # asv's pages do not escape these.
        return {key: re.sub(r"[<>&\"']", "_", value) for key, value in fields.items()}
