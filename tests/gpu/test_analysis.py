"""Findings and predictions against what really happens."""
import json
import sys
import unittest

from harness import PROGRAMS, Recording, kernlane, needs, planted


def run_time(recording):
    return next(row["total_ns"] for row in recording.report("ranges") if row["name"] == "run")


class Findings(unittest.TestCase):
    def first(self, recording):
        finding = recording.report("findings")[0]
        return finding["rule"], finding["thread"], finding["subject"]

    def test_the_loader_comes_first(self):
        self.assertEqual(self.first(planted()), ("cpu-bound-thread", "loader", "prepare"))

    def test_a_sleeping_loader_is_blocked(self):
        self.assertEqual(self.first(Recording("sleeping", "./planted", "40", "sleep")), ("blocked-thread", "loader", "prepare"))

    def test_a_gpu_bound_program_has_nothing_to_gain(self):
        recording = Recording("gpu-bound", "./faults", "gpu-bound")
        self.assertEqual([row for row in recording.report("findings") if row["saving_ns"] > 0.02 * recording.info()["duration_ns"]], [])


class Predictions(unittest.TestCase):
    def test_most_are_within_a_tenth_of_the_fixed_program(self):
        close = 0
        print()
        for rule in ["cpu-bound-thread", "blocked-thread", "device-sync-in-loop", "allocation-in-loop", "pageable-copy", "tiny-copies",
                     "tiny-launches", "partial-warps", "small-grid", "default-stream-serialisation", "page-fault-storm"]:
            options = ["--unified-memory"] if rule == "page-fault-storm" else []
            faulty = Recording(rule, "./faults", rule, options=options)
            fixed = run_time(Recording(f"{rule}-fixed", "./faults", rule, "fixed", options=options))
            predicted = run_time(faulty) - max((row["saving_ns"] for row in faulty.report("findings") if row["rule"] == rule), default=0)
            print(f"| `{rule}` | {run_time(faulty) / 1e6:.0f} | {predicted / 1e6:.0f} | {fixed / 1e6:.0f} | {100 * (predicted / fixed - 1):+.0f} % |")
            close += abs(predicted - fixed) <= 0.1 * fixed
        self.assertGreaterEqual(close, 5)


class Comparison(unittest.TestCase):
    def real_changes(self, before, after):
        rows = json.loads(kernlane("diff", before.file, after.file, "--format", "json").stdout)
        return [(row["name"].split("(")[0], row["verdict"]) for row in rows if row["real"]]

    def test_two_runs_raise_no_alarm(self):
        for program in [("./faults", "steady"), ("./planted",)]:
            self.assertEqual(self.real_changes(Recording("once", *program), Recording("twice", *program)), [])

    def test_a_tenth_slower_is_found(self):
        changes = self.real_changes(Recording("before", "./faults", "steady"), Recording("after", "./faults", "steady", "slower"))
        self.assertEqual(changes, [("relax", "slower")])

    @needs("torch")
    def test_acting_on_a_pytorch_models_first_finding_shows_as_a_gain(self):
        before = Recording("images", sys.executable, PROGRAMS / "images.py")
        first = before.report("findings")[0]
        self.assertEqual((first["rule"], first["subject"]), ("cpu-bound-thread", "normalise"))
        after = Recording("images-mended", sys.executable, PROGRAMS / "images.py", "mended")
        self.assertIn(("step", "faster"), self.real_changes(before, after))
