"""What runs in the measured process: samples, proofs and validation.

It may import only the standard library, NumPy, threadpoolctl and the framework that is measured.
"""
