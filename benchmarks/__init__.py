"""Which cells exist, and which profile runs each. The workloads come from the commit measured."""

JAX = ["jax-eager", "jax-jit"]
NABLA = ["nabla-eager", "nabla-eager-graph", "nabla-compile"]
JAX_GPU, NABLA_GPU = ["jax-eager-gpu", "jax-jit-gpu"], ["nabla-compile-gpu"]
TORCH, NABLA25 = ["torch-eager", "torch-compile"], ["nabla25-eager", "nabla25-jit"]
EVERY_MODE = ["numpy", *JAX, *NABLA, *TORCH, *JAX_GPU, *NABLA_GPU]
# A GPU would otherwise multiply float32 matrices in TF32, which the references do not allow for.
FULL_PRECISION = {"JAX_DEFAULT_MATMUL_PRECISION": "highest"}
