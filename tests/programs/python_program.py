"""usage: python_program.py split|fork|spawn|sleep|crowd, or launch CUPTI_DOUBLE"""
import ctypes
import multiprocessing
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor


def burn(seconds):
    until = time.process_time() + seconds
    while time.process_time() < until:
        sum(i * i for i in range(300))


def sixty():
    burn(0.06)


class Größe:
    def __call__(self):
        list(map(burn, [0.03]))


def ten():
    burn(0.01)


def split():
    for _ in range(10):
        sixty()
        Größe()()
        ten()


def doze():
    time.sleep(0.3)


def crowd():
    """Several processes, each with two threads that take turns at its own interpreter lock."""
    for _ in range(2):
        os.fork()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(burn, [0.3, 0.3]))


def launch():
    double = ctypes.CDLL(sys.argv[2], ctypes.RTLD_GLOBAL)
    ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).InitializeInjection()
    for _ in range(100):
        double.cudaLaunchByName(b"tick")  # once
        [double.cudaLaunchByName(b"tick") for _ in range(3)]  # thrice


if __name__ == "__main__":
    if sys.argv[1] in ("fork", "spawn"):
        worker = multiprocessing.get_context(sys.argv[1]).Process(target=split)
        worker.start()
        worker.join()
    else:
        {"split": split, "sleep": doze, "crowd": crowd, "launch": launch}[sys.argv[1]]()
