"""Programs in several styles, with one fault each and no annotations. usage: styles.py NAME [fixed]"""
import multiprocessing
import sys
import time
from concurrent.futures import ThreadPoolExecutor

FIXED = len(sys.argv) > 2


def timed(step, items, finish):
    items = iter(items)
    for _ in range(5):
        step(next(items))
    finish()
    begin = time.perf_counter_ns()
    for item in items:
        step(item)
    finish()
    print("run_ns", time.perf_counter_ns() - begin)


def featurise(seed):
    return 0 if FIXED else sum(i * seed % 7 for i in range(400_000))


def fetch(item):
    time.sleep(0 if FIXED else 0.03)
    return item


def multiplying(items):
    import torch
    matrix = torch.randn(4096, 4096, device="cuda")
    timed(lambda _: (matrix @ matrix).sum().item(), items(), torch.cuda.synchronize)


def pool():
    with multiprocessing.get_context("spawn").Pool(2) as workers:
        multiplying(lambda: (result.get() for result in ahead(lambda seed: workers.apply_async(featurise, (seed,)))))


def downloads():
    with ThreadPoolExecutor(2) as workers:
        multiplying(lambda: (result.result() for result in ahead(lambda item: workers.submit(fetch, item))))


def ahead(submit):
    waiting = [submit(item) for item in range(4)]
    for item in range(100):
        waiting.append(submit(item))
        yield waiting.pop(0)


def jitted():
    import jax
    import numpy
    matrix = jax.numpy.ones((8192, 8192))
    layer = jax.jit(lambda weights, shift: ((weights + shift) @ weights).mean())
    random = numpy.random.default_rng(0)
    timed(lambda _: float(layer(matrix, 0.0 if FIXED else float(random.standard_normal(1_000_000)[0]))), range(100), lambda: None)


def simulate(pipe, rounds):
    import numpy
    while (state := pipe.recv()) is not None:
        for _ in range(rounds):
            state = numpy.tanh(state * 1.01 + 0.1)
        pipe.send(state)


def environments():
    """A policy acts in four simulations, of which one is slow."""
    pipes = [multiprocessing.Pipe() for _ in range(4)]
    for number, (_, far) in enumerate(pipes):
        multiprocessing.Process(target=simulate, args=(far, 4000 if number == 2 and not FIXED else 400)).start()
    import jax
    import numpy
    policy, states = jax.jit(lambda seen: jax.nn.relu(seen) / 2), numpy.zeros((4, 256), numpy.float32)

    def step(_):
        for (near, _), action in zip(pipes, numpy.asarray(policy(states))):
            near.send(action)
        states[:] = [near.recv() for near, _ in pipes]

    timed(step, range(100), lambda: None)
    for near, _ in pipes:
        near.send(None)


def serving():
    """An event loop hands each request to a thread that parses it."""
    import asyncio
    import json
    import torch
    matrix = torch.randn(4096, 4096, device="cuda")
    request = json.dumps([] if FIXED else [{"id": i, "text": "x" * 20} for i in range(30_000)])

    async def handle():
        await asyncio.to_thread(json.loads, request)
        return (matrix @ matrix).sum().item()

    loop = asyncio.new_event_loop()
    timed(lambda _: loop.run_until_complete(handle()), range(100), torch.cuda.synchronize)


def recurrent():
    """A cell that is written out by hand, and unrolled over 50 positions."""
    import torch
    weights, state = torch.randn(256, 256, device="cuda") / 16, torch.zeros(32, 256, device="cuda")

    def unroll():
        for _ in range(50):
            state.copy_(torch.tanh(state @ weights + 0.1) * torch.sigmoid(state))

    unroll()
    graph = torch.cuda.CUDAGraph()
    if FIXED:
        with torch.cuda.graph(graph):
            unroll()
    timed(lambda _: (graph.replay() if FIXED else unroll(), state.sum().item()), range(300), torch.cuda.synchronize)


if __name__ == "__main__":
    {"pool": pool, "downloads": downloads, "jitted": jitted, "environments": environments, "serving": serving,
     "recurrent": recurrent}[sys.argv[1]]()
