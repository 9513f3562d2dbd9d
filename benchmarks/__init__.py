"""Which cells exist, and which profile runs each. The workloads come from the commit measured."""

JAX = ["jax-eager", "jax-jit"]
NABLA = ["nabla-eager", "nabla-eager-graph", "nabla-compile"]
JAX_GPU, NABLA_GPU = ["jax-eager-gpu", "jax-jit-gpu"], ["nabla-compile-gpu"]
EVERY_MODE = ["numpy", *JAX, *NABLA, *JAX_GPU, *NABLA_GPU]
