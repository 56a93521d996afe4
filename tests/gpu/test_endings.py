"""Programs that end badly."""
import unittest

from harness import BIN, Recording


class Endings(unittest.TestCase):
    def check_storm(self, ending, status, **environment):
        recording = Recording(f"storm-{ending}", "./storm", "20000", "1", ending, **environment)
        self.assertEqual(recording.process.returncode, status)
        launches = [row for row in recording.report("summary") if row["kind"] == "api" and "Launch" in row["name"]]
        self.assertEqual(sum(row["calls"] for row in launches), 20001, launches)
        kernels = recording.report("gpu-trace")
        named = sum("tick" in row["name"] for row in kernels)
        print(f"{named} kernels by name, {sum(row['state'] == 'finished' for row in kernels)} with times", end=" ... ", flush=True)
        self.assertGreaterEqual(named, 0.999 * 20001)
        self.assertNotIn("unfinished", {row["state"] for row in kernels})

    def test_kill(self):
        self.check_storm("kill", 137)

    def test_abort(self):
        self.check_storm("abort", 134)

    def test_exit_without_handlers(self):
        self.check_storm("_exit", 0)

    def test_kill_with_our_own_cupti(self):
        self.check_storm("kill", 137, KERNLANE_CUPTI=str(BIN.parent / "lib/kernlane/libcupti.so"))

    def test_a_device_reset(self):
        self.check_storm("reset", 0)

    def test_a_cuda_fault(self):
        recording = Recording("storm-fault", "./storm", "1000", "1", "fault")
        self.assertGreaterEqual(recording.calls("kernel", "tick"), 1001)
        self.assertIn("failed-calls", {row["rule"] for row in recording.report("findings")})

    def test_a_hang_is_named(self):
        recording = Recording("storm-hang", "./storm", "1000", "1", "hang", options=["--timeout", "3s"])
        self.assertIn("timed out", recording.info()["ending"])
        unfinished = [row for row in recording.report("gpu-trace") if row["state"] == "unfinished"]
        self.assertEqual([row["name"].split("(")[0] for row in unfinished], ["never_ends"])
        self.assertGreater(unfinished[0]["duration_ns"], 1e9)

    def test_a_million_launches_drop_nothing(self):
        recording = Recording("storm-million", "./storm", "1000000", "4")
        self.assertEqual((recording.calls("kernel"), recording.info()["warnings"]), (1000001, []))
        print(f"{recording.file.stat().st_size / 1e6:.1f} MB", end=" ... ", flush=True)
        self.assertLessEqual(recording.file.stat().st_size, 16e6)
