"""Ordinary programs, recorded to their end."""
import os
import sys
import unittest
from pathlib import Path

from harness import BIN, PROGRAMS, WORK, Recording, needs, planted, run


class Planted(unittest.TestCase):
    def test_the_file_is_where_it_was_started_and_whole(self):
        self.assertEqual(planted().process.returncode, 0, planted().process.stderr)
        self.assertEqual(planted().process.stdout, "cudaSuccess\n")
        self.assertTrue((WORK / "relative.klane").exists())
        self.assertEqual((planted().info()["complete"], planted().info()["warnings"]), (True, []))

    def test_counts(self):
        self.assertEqual([planted().calls(kind) for kind in ("kernel", "memcpy", "memset")], [2200, 240, 4])

    def test_threads(self):
        kernels = {row["thread"]: row["kernels"] for row in planted().report("threads")}
        self.assertEqual(kernels, {"main": 40, "loader": 40, "solver": 120, "churner": 2000})

    def test_ranges_include_the_one_before_cuda(self):
        ranges = {row["name"]: row["calls"] for row in planted().report("ranges")}
        self.assertEqual(ranges, {"before any CUDA call": 1, "batch": 40, "prepare": 40, "solve": 40, "churn": 40, "graph": 1})

    def test_occupancy(self):
        if "9.0" not in run("nvidia-smi", "--query-gpu=compute_cap", "--format=csv").stdout:
            self.skipTest("the known answers are for compute capability 9.0")
        rows = planted().report("occupancy")
        for name, wanted in {"half_empty_warps": (0.5, "blocks"), "shared_hog": (0.125, "shared_memory"),
                             "one_block": (1, "warps"), "saxpy<256>": (1, "warps")}.items():
            self.assertEqual([(row["theoretical"], row["limiter"]) for row in rows if name in row["name"]], [wanted])

    def test_with_our_own_cupti_and_any_others(self):
        """KERNLANE_OTHER_CUPTIS has their paths, with spaces between."""
        for library in [str(BIN.parent / "lib/kernlane/libcupti.so"), *os.environ.get("KERNLANE_OTHER_CUPTIS", "").split()]:
            with self.subTest(library):
                other = Recording("other-cupti", "./planted", KERNLANE_CUPTI=library)
                self.assertEqual([other.calls(kind) for kind in ("kernel", "memcpy", "memset")], [2200, 240, 4])
                self.assertEqual((other.calls("api"), other.info()["warnings"]), (planted().calls("api"), []))
                windows = Recording("other-windows", "./corners", "cycles", options=["--capture-profiler-api"], KERNLANE_CUPTI=library)
                self.assertEqual((windows.calls("kernel"), windows.calls("api", "cudaGraphLaunch")), (60, 20))
                print(Path(library).name, end=" ... ")


class OtherPrograms(unittest.TestCase):
    def test_driver_api_behind_a_shell(self):
        recording = Recording("driver", "sh", "-c", "./driver_api; true")
        self.assertEqual((recording.calls("kernel", "fill"), recording.calls("api", "cuLaunchKernel")), (25, 25))
        self.assertEqual({row["thread"] for row in recording.report("gpu-trace")}, {"driver"})

    def test_launches_after_long_idles_are_all_kept(self):
        recording = Recording("idles", "./corners", "idles")
        self.assertEqual((recording.calls("kernel"), recording.info()["warnings"]), (200, []))
        self.assertTrue(all(-1e5 < row["latency_ns"] < 1e8 for row in recording.report("gpu-trace")))

    def test_every_round_of_a_while_node_appears(self):
        recording = Recording("while", "./corners", "while")
        self.assertEqual((recording.process.stdout, recording.calls("kernel", "count_down")), ("cudaSuccess\n", 10))

    def test_pools_batches_and_green_contexts(self):
        recording = Recording("newer", "./corners", "newer")
        self.assertEqual((recording.process.stdout, recording.calls("kernel", "spin")), ("cudaSuccess\n", 50))
        self.assertGreaterEqual(next(row["max"] for row in recording.report("counters") if "pools" in row["name"]), 100)
        self.assertEqual(sum(row["bytes"] for row in recording.report("gpu-trace") if row["kind"] == "memcpy"), 8 * 4096)
        self.assertNotIn("small-grid", {row["rule"] for row in recording.report("findings")})

    @needs("torch")
    def test_pytorch_training(self):
        recording = Recording("train", sys.executable, PROGRAMS / "train.py", "20")
        self.assertEqual(recording.process.returncode, 0, recording.process.stderr)
        self.assertGreater(recording.calls("kernel"), 5000)
        self.assertEqual(sum(row["kernels"] > 0 for row in recording.report("threads")), 2)
        self.assertNotIn("", {row["thread"] for row in recording.report("gpu-trace")})
        ranges = {row["name"]: row for row in recording.report("ranges")}
        self.assertEqual(ranges["backward"]["calls"], 25)
        self.assertGreater(ranges["backward"]["gpu_ns"], ranges["forward"]["gpu_ns"])

    def test_the_window_launches_a_program(self):
        if not (BIN / "kernlane-gui").exists():
            self.skipTest("this is the headless bundle")
        done = run(BIN / "kernlane-gui", "--screenshot", "window.png", "--", "./planted", QT_QPA_PLATFORM="offscreen",
                   XDG_DATA_HOME=str(WORK / "data"), XDG_CONFIG_HOME=str(WORK / "config"))
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertGreater((WORK / "window.png").stat().st_size, 40_000)
        newest = max((WORK / "data").rglob("planted-*.klane"))
        self.assertIn("shared_hog", run(BIN / "kernlane", "report", "summary", newest).stdout)


class CaptureWindows(unittest.TestCase):
    def test_between_the_profilers_start_and_stop(self):
        recording = Recording("window-api", "./faults", "profiler-api", options=["--capture-profiler-api"])
        self.assertEqual(recording.calls("kernel"), 10)

    def test_within_a_named_range(self):
        recording = Recording("window-range", "./faults", "profiler-api", options=["--capture-range", "run"])
        self.assertEqual(recording.calls("kernel"), 30)

    def test_twenty_windows_over_a_live_graph(self):
        recording = Recording("window-cycles", "./corners", "cycles", options=["--capture-profiler-api"])
        self.assertEqual(recording.process.stdout, "cudaSuccess\n")
        kernels = [row for row in recording.report("gpu-trace") if row["kind"] == "kernel"]
        self.assertEqual(len(kernels), 60)
        self.assertEqual(len({row["correlation_id"] for row in kernels if row["thread"]}), 20)

    def test_windows_keep_the_calls_of_a_thread_that_they_interrupt(self):
        for options in [["--capture-profiler-api"], ["--capture-range", "window"]]:
            recording = Recording("window-beside", "./corners", "beside", options=options)
            self.assertGreater(recording.calls("kernel"), 200)
            self.assertAlmostEqual(recording.calls("api", "cudaLaunchKernel"), recording.calls("kernel"), delta=40)

    def test_the_program_outlives_a_duration(self):
        recording = Recording("window-time", "./storm", "600000", options=["--delay", "1500ms", "--duration", "300ms"])
        self.assertIn("ns_per_launch", recording.process.stdout)
        self.assertTrue(1000 < recording.calls("kernel") < 300000, recording.calls("kernel"))
