"""A step as the page of changes shows it."""

from bisect import bisect
from dataclasses import dataclass
from hashlib import sha256

from ...analysis.steps import Standing, Step
from ...analysis.verdict import Why
from ...project.blocks import cell_name
from ...project.git import Commit
from ...project.history import History
from ..findings.model import Chart, Curve
from ..steps import evidence, pin_changes, size
from ..why import details

POINTS_EACH_SIDE = 12


@dataclass
class StepCard:
    cell: str
    name: str  # asv's
    name_on_site: str
    phase: str
    what: str
    anchor: str
    confirmed_at: int
    hashes: str
    size: str
    standing: Standing
    evidence: str
    why: Why | None
    details: list[str]
    pins: str
    before: str
    after: str
    commit: Commit
    position: int
    skipped: int  # commits between the two that have no figure
    chart: Chart

    @classmethod
    def of(cls, step: Step, history: History, machine: str) -> "StepCard":
        track, (start, end) = step.track, step.span
        subject = track.subject
        lines = {track.lines.get(position) for position in step.span}
        usable = (p for p in track.values if p not in track.disturbed or p in step.span)
        positions = [position for position in usable if track.lines.get(position) in lines]
        turn = bisect(positions, start)
        shown = positions[max(0, turn - POINTS_EACH_SIDE) : turn + POINTS_EACH_SIDE]
        labels = [history.label(history.commits[position]) for position in shown]
        before, after = (history.label(history.commits[position]) for position in step.span)
        values = [track.values[position] for position in shown]
        curve = Curve(subject.backend, subject.backend, list(range(len(shown))), values)
        is_confirmed = step.standing is Standing.CONFIRMED
        about = {"text": f"the step at {after}, {step.standing}", "unsure": not is_confirmed}
        marks = [{"x": at, "y": values[at], **about} for at, p in enumerate(shown) if p == end]
        hashes = " ".join(history.commits[position].hash for position in step.span)
        identity = repr((machine, subject.name, track.version, hashes))
        return cls(
            cell=subject.cell,
            name=subject.name,
            name_on_site=cell_name(subject, track.version),
            phase=subject.phase,
            what=subject.phase.replace("_", " ") + (" time" if subject.unit == "seconds" else ""),
            anchor=f"step-{sha256(identity.encode()).hexdigest()[:12]}",
            confirmed_at=(step.judgement or {}).get("measured_at", 0) // 1000,
            hashes=hashes,
            size=size(step),
            standing=step.standing,
            evidence=evidence(step),
            why=step.why,
            details=details(step.why, subject.unit) if step.why else [],
            pins=pin_changes(step),
            before=before,
            after=after,
            commit=history.commits[end],
            position=end,
            skipped=end - start - 1,
            chart=Chart("The separate runs", "", subject.unit, [curve], "step", labels, marks),
        )
