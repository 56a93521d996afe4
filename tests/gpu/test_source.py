"""Lines and instructions inside kernels."""
import csv
import functools
import re
import shutil
import sys
import time
import unittest

from harness import PROGRAMS, WORK, Recording, kernlane, line_of, needs, report, run

RULES = {"uncoalesced-access", "bank-conflicts", "divergence", "atomic-contention", "double-precision", "register-spills"}
FIVE = {"uncoalesced": "uncoalesced-access", "bank_conflicts": "bank-conflicts", "divergent": "divergence",
        "contended_atomic": "atomic-contention", "accidental_double": "double-precision"}


@functools.cache
def sampled(name, *command):
    began = time.monotonic()
    recording = Recording(name, *command, options=["--source-lines"])
    recording.seconds = time.monotonic() - began
    return recording


def stem(kernel):
    return re.sub(r"^void |[<(].*", "", kernel)


def faults(recording):
    return [row for row in recording.report("findings") if row["rule"] in RULES]


class Faults(unittest.TestCase):
    def check_five(self, recording):
        self.assertEqual({stem(row["subject"]): row["rule"] for row in faults(recording)}, FIVE)
        source = (PROGRAMS / "kernel_faults.cu").read_text().splitlines()
        for row in faults(recording):
            self.assertIn("// SLOW", source[row["line"] - 1])

    def test_each_has_its_rule_and_its_line(self):
        self.check_five(sampled("five", "./kernel_faults"))
        self.assertEqual(sampled("five", "./kernel_faults").info()["warnings"], [])
        self.assertLessEqual({stem(row["subject"]) for row in faults(sampled("five-fixed", "./kernel_faults", "fixed"))}, {"contended_atomic"})

    def test_ptx_that_the_driver_compiles(self):
        run("nvcc", "-O2", "-lineinfo", "-gencode", "arch=compute_75,code=compute_75", PROGRAMS / "kernel_faults.cu", "-o", "from_ptx")
        self.check_five(sampled("ptx", "./from_ptx"))

    def test_other_shapes(self):
        for program in ("kernel_shapes", "kernel_uses"):
            with self.subTest(program):
                source = (PROGRAMS / f"{program}.cu").read_text()
                found = faults(sampled(program, f"./{program}"))
                self.assertEqual({(row["rule"], stem(row["subject"])) for row in found}, set(re.findall(r"// (\S+) in (\w+)$", source, re.M)))
                for row in found:
                    self.assertIn(f"// {row['rule']} in {stem(row['subject'])}", source.splitlines()[row["line"] - 1])
        for program in ("kernel_shapes", "kernel_uses"):
            self.assertEqual(faults(sampled(f"{program}-fixed", f"./{program}", "fixed")), [])

    @needs("triton")
    def test_triton_has_its_python_line(self):
        found, = faults(sampled("triton-lines", sys.executable, PROGRAMS / "slow_kernels.py", "triton"))
        self.assertEqual((found["rule"], found["line"]), ("uncoalesced-access", line_of("slow_kernels.py", "# strided")))

    @needs("cupy")
    def test_without_lines_there_are_instructions_and_the_flag(self):
        recording = sampled("cupy-lines", sys.executable, PROGRAMS / "slow_kernels.py", "cupy")
        self.assertIn("-lineinfo", recording.process.stderr)
        self.assertRegex(faults(recording)[0]["detail"], r"at offset \w+ \(RED")

    @needs("torch")
    def test_a_librarys_kernel_has_its_callers_line_and_advice(self):
        found, = faults(sampled("torch-lines", sys.executable, PROGRAMS / "slow_kernels.py", "torch"))
        self.assertEqual(found["line"], line_of("slow_kernels.py", "# transposed"))
        self.assertIn("contiguous", found["advice"])

    def test_one_kernel_is_analysed_for_an_earlier_trace(self):
        earlier = Recording("earlier", "./kernel_faults")
        done = kernlane("analyse", "-f", "-o", "analysed.klane", "--kernels", "uncoalesced", "--trace", earlier.file, "./kernel_faults")
        self.assertIn("It is bound by memory", done.stdout)
        self.assertEqual(report("gpu-trace", WORK / "analysed.klane"), earlier.report("gpu-trace"))
        self.assertEqual({stem(row["name"]) for row in report("source", WORK / "analysed.klane")}, {"uncoalesced"})


@unittest.skipUnless(shutil.which("ncu"), "Nsight Compute is not installed")
class BesideNsightCompute(unittest.TestCase):
    STALLS = {"long_sb": "long_scoreboard", "short_sb": "short_scoreboard", "mio": "mio_throttle", "lg": "lg_throttle"}

    def test_the_hottest_lines_agree_in_half_the_time(self):
        ours = sampled("five", "./kernel_faults")
        began = time.monotonic()
        run("ncu", "--set", "full", "--clock-control", "none", "--launch-count", 5, "--import-source", "yes", "-f", "-o", "five", "./kernel_faults")
        print(f"\nours {ours.seconds:.1f} s for 250 launches, theirs {time.monotonic() - began:.1f} s for 5")
        self.assertLess(ours.seconds, (time.monotonic() - began) / 2)
        theirs, path, kernel, titles = {}, "", "", []
        for row in csv.reader(run("ncu", "--import", "five.ncu-rep", "--page", "source", "--csv", "--print-source", "cuda,sass").stdout.splitlines()):
            if row[0] == "File Path":
                path = row[1]
            elif row[0] == "Function Name":
                kernel = stem(row[1])
            elif row[0] == "Line No":
                titles = row
            elif row[0] and path.endswith("kernel_faults.cu"):
                stalls = {self.STALLS.get(title[6:], title[6:]): int(count) for title, count in zip(titles, row)
                          if re.fullmatch(r"stall_\w+", title)}
                theirs.setdefault(kernel, {})[int(row[0])] = (int(row[4]), stalls)
        for kernel, lines in theirs.items():
            hottest = next(row for row in ours.report("source") if stem(row["name"]) == kernel)
            samples, stalls = lines[hottest["line"]]
            their_line = max(lines, key=lambda line: lines[line][0])
            print(kernel, hottest["line"], hottest["stall"], their_line, sorted(stalls.items(), key=lambda stall: -stall[1])[:2])
            # Two lines of one kernel are as hot as each other, and two stalls of another are within a fifth.
            self.assertGreater(samples, 0.9 * lines[their_line][0])
            self.assertGreater(stalls[hottest["stall"]], 0.75 * max(stalls.values()))
        self.assertEqual(theirs.keys(), FIVE.keys())
