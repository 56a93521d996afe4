"""Runs train.py's steps whenever it is asked, and answers with their median time.
usage: train_in_turns.py SOCKET [profiler [shapes]], where the latter has stacks too."""
import os
import socket
import statistics
import sys

address, *profiler = sys.argv[1:]
sys.argv[1:] = ["1"]
import train

with train.torch.cuda.profiler.profile():
    train.step()
if profiler:
    kineto = train.torch.profiler.profile(record_shapes="shapes" in profiler, with_stack="shapes" in profiler)
    kineto.start()
with socket.socket(socket.AF_UNIX) as link:
    link.connect(address)
    while link.recv(1):
        link.sendall(str(1e3 * statistics.median(train.step() for _ in range(3))).encode())
if profiler:
    os._exit(0)  # or it would take a minute to put its trace together
