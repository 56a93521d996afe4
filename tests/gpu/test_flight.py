"""Pausing, and saving on a trigger."""
import re
import subprocess
import time
import unittest

from harness import BIN, PROGRAMS, WORK, Recording, kernlane, needs, report


class Flight(unittest.TestCase):
    def test_a_hundred_starts_and_stops_under_load(self):
        recorder = subprocess.Popen([BIN / "kernlane", "record", "-f", "-o", "toggled.klane", "--paused", "./corners", "load"],
                                    cwd=WORK, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.assertEqual(recorder.stdout.readline(), "running\n")
        for command in 100 * ["start", "stop"]:
            self.assertEqual(kernlane("control", command, recorder.pid).returncode, 0)
            time.sleep(0.03)
        self.assertEqual((recorder.communicate(timeout=60)[0], recorder.returncode), ("cudaSuccess\n", 0))
        calls = {row["name"]: row["calls"] for row in report("summary", WORK / "toggled.klane")}
        print(calls, end=" ... ")
        self.assertGreater(min(calls["cudaLaunchKernel"], calls["cudaGraphLaunch"], calls["cudaMemcpyAsync"]), 1000)

    @needs("torchvision")
    def test_a_slow_step_is_saved(self):
        # The recorder looks every 2.5 s, and the program ends sooner than that after its stall.
        recording = Recording("trigger", "sh", "-c", 'torchrun --nproc-per-node 1 "$0"; sleep 4', PROGRAMS / "resnet_stalls.py",
                              options=["--keep-last", "10s", "--save-when-slower", "5"])
        print(recording.process.stderr, end=" ... ")
        causes = [step["cause"] for copy in WORK.glob("trigger.saved/*.klane") for step in report("steps", copy) if step["outlier"]]
        self.assertTrue(any(re.search(r"sleep.*resnet_stalls.py", cause) for cause in causes), causes)
