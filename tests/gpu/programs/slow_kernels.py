"""Slow kernels that are compiled as the program runs, or are a library's. usage: slow_kernels.py triton|cupy|torch"""
import sys

SIDE = 8192
if sys.argv[1] == "triton":
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def column_of(source, target, side):
        rows = tl.program_id(0) * 1024 + tl.arange(0, 1024)
        values = tl.load(source + rows * side + tl.program_id(1))  # strided
        tl.store(target + tl.program_id(1) * side + rows, values * 2)

    x, y = torch.ones(2, SIDE, SIDE, device="cuda")
    for _ in range(30):
        column_of[(SIDE // 1024, SIDE)](x, y, SIDE)
    print(y[0, 0].item())
elif sys.argv[1] == "cupy":
    import cupy
    total = cupy.RawKernel('extern "C" __global__ void total(float* sum) { atomicAdd(sum, threadIdx.x); }', "total")
    y = cupy.zeros(1, cupy.float32)
    for _ in range(30):
        total((2048,), (256,), (y,))
    print(y[0])
elif sys.argv[1] == "torch":
    import torch
    x = torch.ones(SIDE, SIDE, device="cuda")
    small = torch.ones(2048, 2048, device="cuda", dtype=torch.half)
    for _ in range(30):
        y = x.t() + x  # transposed
        small @ small
    print(y[0, 0].item())
