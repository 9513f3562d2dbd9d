"""The questions that the suite's workloads answer. No worker imports this package."""

from phasebench.report.findings import Family

from . import eigh, loops, mlp, stacking

# In the order of the page.
FAMILIES = {
    "mlp.DeepMLP": Family(
        "Training a deep MLP",
        "What trains a small, deep MLP fastest?",
        (),
        mlp.findings,
        mlp.answer,
        "A call is one step of gradient descent on 17,793 parameters.",
    ),
    "mlp.WideMLP": Family(
        "Training a wide MLP",
        "What trains a wide MLP fastest?",
        (),
        mlp.findings,
        mlp.answer,
        "A call is one step of AdamW on 8.9 million parameters.",
    ),
    "eigh.Eigh": Family(
        "Eigendecomposition",
        "From what size does JAX's eigh win?",
        ("n", "dtype", "data"),
        eigh.findings,
        eigh.answer,
        "The matrix has n rows. With the data “device” it is on the backend's device already, and "
        "with “host” each call sends it there and fetches the result.",
    ),
    "stacking.Stack": Family(
        "Stacking vectors",
        "What does stacking many vectors cost?",
        ("count", "strategy"),
        stacking.findings,
        stacking.answer,
        "The count is the number of vectors, each of 1,024 numbers. The strategy “device” stacks "
        "them with the framework, and “host” stacks them with NumPy and then sends the result. "
        "“chunked” stacks 50 at a time, and “concatenate” joins them into one row.",
    ),
    "loops.Mandelbrot": Family(
        "Loops: Mandelbrot",
        "What does unrolling a loop cost?",
        ("grid", "iterations", "style"),
        loops.findings,
        loops.answer,
        "The grid is the picture's size. The style “rolled” is the framework's own loop, such as "
        "fori_loop. “unrolled” is a Python loop that is traced in full, and “partial” unrolls ten "
        "iterations at a time.",
    ),
    "loops.Recurrence": Family(
        "Loops: a recurrence",
        "What runs a loop that writes a buffer fastest?",
        ("steps", "style"),
        terms="Each step writes one number into a buffer, with JAX's fori_loop or its scan. NumPy "
        "has one plain loop, which is listed as fori_loop.",
    ),
    "startup.Framework": Family("Starting a framework"),
}
