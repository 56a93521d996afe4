"""Twenty kernels from one framework. usage: frameworks.py torch|jax|cupy|triton|numba|gemm|compiled|too-large"""
import sys

name = sys.argv[1]
if name == "torch":
    import torch
    x = torch.ones(1 << 20, device="cuda")
    for _ in range(20):
        x += 1
    print(x[0].item())
elif name == "jax":
    import jax
    step = jax.jit(lambda values: values * 2 + 1)
    x = jax.numpy.ones(1 << 20)
    for _ in range(20):
        x = step(x)  # jitted
    print(x.block_until_ready()[0])
elif name == "cupy":
    import cupy
    x = cupy.ones(1 << 20)
    for _ in range(20):
        x += 1
    print(x[0])
elif name == "triton":
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def add_one(pointer):
        at = pointer + tl.program_id(0) * 1024 + tl.arange(0, 1024)
        tl.store(at, tl.load(at) + 1)

    x = torch.ones(1 << 20, device="cuda")
    for _ in range(20):
        add_one[(1024,)](x)
    print(x[0].item())
elif name == "numba":
    import numpy
    numpy.row_stack = numpy.vstack  # numba-cuda still asks for a name that NumPy 2.5 dropped
    from numba import cuda

    @cuda.jit
    def add_one(values):
        values[cuda.grid(1)] += 1

    x = cuda.to_device(numpy.ones(1 << 20))
    for _ in range(20):
        add_one[4096, 256](x)
    print(x.copy_to_host()[0])
elif name == "compiled":
    import torch
    step = torch.compile(lambda values: (values * 2 + 1).relu())
    x = torch.ones(1 << 24, device="cuda")
    for _ in range(20):
        x = step(x)
    print(x[0].item())
elif name == "too-large":
    import torch
    kept = torch.empty(1 << 28, device="cuda")
    torch.empty(1 << 40, device="cuda")
elif name == "gemm":  # one cuBLAS product, and one large vector sum
    import torch
    x = torch.ones(8192, 8192, device="cuda")
    print((x @ x + x)[0, 0].item())
