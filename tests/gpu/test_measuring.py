"""CPU samples, hardware counters and the optional readings."""
import re
import sys
import unittest

from harness import PROGRAMS, Recording, kernlane, needs, planted


class CpuSamples(unittest.TestCase):
    def test_the_loaders_hotspot_is_named(self):
        for method in ["perf", "timer"]:
            recording = Recording(f"sampled-{method}", "./planted", options=["--cpu-sampling", "--cpu-sampling-method", method])
            if recording.process.returncode == 125 and method == "perf":
                continue
            self.assertIn("generate_samples", recording.report("hotspots", "--thread", "loader")[0]["name"])
            self.assertIn("generate_samples", recording.report("findings")[0]["title"])


class Counters(unittest.TestCase):
    def setUp(self):
        line = next(line for line in kernlane("doctor").stdout.splitlines() if line.startswith("Counters"))
        if line.split()[1] == "no":
            self.skipTest(line)

    def test_operation_counts_and_achieved_occupancy(self):
        recording = Recording("metrics", "./planted", options=["--metrics", "all"])
        self.assertEqual((recording.process.returncode, recording.info()["warnings"]), (0, []))
        rows = recording.report("metrics")
        for name, (operations, occupancy) in {"half_empty_warps": (4194304000, 0.477), "shared_hog": (2097152000, 0.124),
                                              "one_block": (51200000, 0.125), "saxpy<256>": (536870912, 0.816)}.items():
            values = {row["metric"]: row["value"] for row in rows if name in row["name"]}
            print(f"{name} {values['achieved_occupancy']:.3f}", end=" ... ")
            self.assertEqual(values["flop_count_sp"], operations)
            if re.search("H[12]00", kernlane("report", recording.file).stdout):
                # The figures are Nsight Compute's, which empties the caches. saxpy takes 13 µs, and finds part of its input there.
                self.assertAlmostEqual(values["achieved_occupancy"], occupancy, delta=0.1 if "saxpy" in name else 0.05)

    def test_samples_over_time_follow_the_load(self):
        recording = Recording("phases", "./corners", "phases", options=["--gpu-sampling", "--timeout", "20s"])
        self.assertEqual((recording.process.returncode, recording.info()["warnings"]), (0, []))

        def means(first, last):
            rows = recording.report("counters", "--from", f"{first['start_ns']}ns", "--to", f"{last['start_ns']}ns")
            return [next(row["mean"] for row in rows if row["name"].startswith(name)) for name in ["SM", "DRAM"]]

        kernels = recording.report("gpu-trace")
        active, throughput = means(kernels[10], kernels[190])
        moved = 180 * (2 << 30) / (kernels[190]["start_ns"] - kernels[10]["start_ns"])
        print(f"{throughput:.0f} GB/s sampled, {moved:.0f} moved", end=" ... ")
        self.assertGreater(active, 90)
        self.assertAlmostEqual(throughput / moved, 1, delta=0.05)
        self.assertLess(max(means(kernels[210], kernels[390])), 5)

    def test_sampling_outlives_a_reset_and_a_kill(self):
        for ending, status in {"reset": 0, "kill": 137}.items():
            recording = Recording(f"sampled-{ending}", "./storm", 50000, 1, ending, options=["--gpu-sampling", "--timeout", "20s"])
            self.assertEqual(recording.process.returncode, status, recording.process.stderr)
            self.assertGreater(recording.report("counters")[0]["samples"], 100)

    @needs("torch")
    def test_a_gemm_is_bound_by_compute_and_a_sum_by_memory(self):
        rows = Recording("gemm", sys.executable, PROGRAMS / "frameworks.py", "gemm", options=["--metrics", "all"]).report("roofline")
        self.assertEqual({row["bound"] for row in rows if "gemm" in row["name"]}, {"compute"})
        self.assertEqual({row["bound"] for row in rows if "add" in row["name"]}, {"memory"})


class Readings(unittest.TestCase):
    def test_memory_has_its_peak_and_its_leak(self):
        row = Recording("memory", "./faults", "steady").report("memory")[0]
        self.assertEqual((row["peak_bytes"], row["unfreed_bytes"]), (16 << 20, 16 << 20))
        self.assertEqual(planted().report("memory")[0]["frees"], 40)

    def test_power_and_clocks(self):
        recording = Recording("power", "./faults", "gpu-bound", options=["--power"])
        self.assertIn("Power (W)", {row["name"] for row in recording.report("counters")}, recording.process.stderr)

    def test_migrations(self):
        self.assertGreater(Recording("unified", "./faults", "page-fault-storm", options=["--unified-memory"]).calls("migration"), 20)

    def test_a_graphs_kernels_count_towards_their_range(self):
        self.assertEqual(next(row["gpu_operations"] for row in planted().report("ranges") if row["name"] == "graph"), 41)  # and one memset
        replayed_later = Recording("captured", "./faults", "tiny-launches", "fixed").report("ranges")
        self.assertEqual(next(row["gpu_operations"] for row in replayed_later if row["name"] == "captured"), 200 * 200)
