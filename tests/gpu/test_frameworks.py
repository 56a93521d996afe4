"""Python frameworks, other profilers, and the commands."""
import sys
import unittest

from harness import BIN, PROGRAMS, Recording, kernlane, needs, run


class Frameworks(unittest.TestCase):
    def check(self, name, kernel=""):
        recording = Recording(name, sys.executable, PROGRAMS / "frameworks.py", name)
        self.assertEqual(recording.process.returncode, 0, recording.process.stderr)
        self.assertGreaterEqual(recording.calls("kernel", kernel), 20)
        self.assertEqual(recording.info()["warnings"], [])

    @needs("torch")
    def test_pytorch(self):
        self.check("torch", "add")

    @needs("jax")
    def test_jax(self):
        self.check("jax", "fusion")

    @needs("cupy")
    def test_cupy(self):
        self.check("cupy", "cupy_add")

    @needs("triton")
    def test_triton(self):
        self.check("triton", "add_one")

    @needs("numba")
    def test_numba(self):
        self.check("numba", "add_one")

    @needs("torch")
    def test_torch_profiler_is_explained(self):
        recording = Recording("kineto", sys.executable, PROGRAMS / "train.py", "10", "kineto.json")
        self.assertEqual(recording.process.returncode, 0, recording.process.stderr)
        self.assertIn("torch.profiler", " ".join(recording.info()["warnings"]), recording.process.stderr)


class Commands(unittest.TestCase):
    def test_nvprof_prints_its_table(self):
        done = run(BIN / "nvprof", "./planted")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stderr, r"Type  Time\(%\) +Time +Calls +Avg +Min +Max  Name\n GPU activities:")
        self.assertRegex(done.stderr, r" 40 .* shared_hog\(")

    def test_the_doctor_finds_the_gpu(self):
        self.assertRegex(kernlane("doctor").stdout, r"CUDA tracing +yes")
