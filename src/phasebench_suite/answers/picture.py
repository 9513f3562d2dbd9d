"""The Mandelbrot image, drawn from the reference that every result is held against."""

from pathlib import Path

import numpy as np

from phasebench.report.findings.model import Picture

from ..mandelbrot import Mandelbrot

ITERATIONS = 300


def draw_mandelbrot(path: Path) -> None:
    # Here, because only the site needs it.
    from PIL import Image, ImageOps

    workload = Mandelbrot("400x400", ITERATIONS, "rolled")
    counts = workload.reference(workload.inputs().args[0].astype(np.complex128))[0][::-1]
    logs = np.log(counts)
    shades = np.where(counts == ITERATIONS, 0, 40 + 215 * (logs - logs.min()) / np.ptp(logs))
    grey = Image.fromarray(shades.astype(np.uint8))
    ImageOps.colorize(grey, black="#05070f", mid="#1f7fbf", white="#fff3c4").save(path)


MANDELBROT = Picture(
    "mandelbrot.png",
    f"What the loop computes: escape times up to {ITERATIONS} iterations",
    "A patch of the Mandelbrot set's boundary, from the float64 reference",
    draw_mandelbrot,
)
