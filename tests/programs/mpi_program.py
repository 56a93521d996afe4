"""Rank 2 is slow in load_batch, before each all-reduce and each pickled message."""
import time
from array import array

from mpi4py import MPI


def load_batch(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        sum(range(2000))


world = MPI.COMM_WORLD
own, total = array("d", [1.0] * 64), array("d", [0.0] * 64)
for step in range(12):
    load_batch(0.05 if world.rank == 2 else 0.002)
    world.Allreduce(own, total)
    assert world.sendrecv(step, (world.rank + 1) % world.size) == step
