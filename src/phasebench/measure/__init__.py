"""Phases, proofs, deadlines, and control of threads and caches.

asv's process only replays samples. They are taken in a worker process (`worker`, `trial`), which
is the one place that imports NumPy or a framework.
"""
