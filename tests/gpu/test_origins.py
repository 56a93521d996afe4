"""From GPU work and tensors to the user's lines and PyTorch's operators."""
import json
import re
import sys
import unittest

from harness import PROGRAMS, WORK, Recording, line_of, needs, planted, printed, report, run


def python(name, program, *arguments, options=()):
    return Recording(name, sys.executable, PROGRAMS / program, *arguments, options=options)


class Lines(unittest.TestCase):
    def test_each_kernel_has_its_launch(self):
        source = (PROGRAMS / "planted.cu").read_text().splitlines()
        rows = planted().report("origins")
        self.assertEqual({row["file"].split("/")[-1] for row in rows}, {"planted.cu"})
        for row in rows:
            call = "cudaMem" if row["name"].startswith("Mem") else row["name"].split("(")[0].removeprefix("void ") + "<<<"
            self.assertRegex(source[row["line"] - 1], re.escape(call) + "|cudaGraphLaunch")

    @needs("transformers")
    def test_a_librarys_work_goes_to_the_users_line(self):
        rows = python("generate-origins", "generate.py").report("origins")
        self.assertGreaterEqual(sum(row["share"] for row in rows if row["file"].endswith("programs/generate.py")), 0.99)

    def check_first(self, name, text):
        first = python(f"{name}-origins", "frameworks.py", name).report("origins")[0]
        self.assertEqual((first["file"], first["line"]), (str(PROGRAMS / "frameworks.py"), line_of("frameworks.py", text)))

    @needs("jax")
    def test_jax(self):
        self.check_first("jax", "# jitted")

    @needs("triton")
    def test_torch_compile(self):
        self.check_first("compiled", "torch.compile")


@needs("torch")
class Tensors(unittest.TestCase):
    def test_running_out_names_what_was_live(self):
        rows = python("too-large", "frameworks.py", "too-large").report("tensors")
        self.assertEqual([(row["moment"], row["bytes"], row["line"]) for row in rows[1:]],
                         [("out of memory", 1 << 30, line_of("frameworks.py", "1 << 28")),
                          ("refused", 1 << 42, line_of("frameworks.py", "1 << 40"))])


@needs("torch")
class Operators(unittest.TestCase):
    def test_they_agree_with_pytorchs_own_profiler(self):
        steps = 20
        theirs = json.loads(re.search(r"gpu_us (.*)", run(sys.executable, PROGRAMS / "train.py", steps, "theirs.json").stdout)[1])
        recording = python("operators", "train.py", steps, options=["--operators=shapes"])
        self.assertEqual([recording.report("memory")[0]["tensor_peak_bytes"]], printed(recording.process, "peak_tensor_bytes"))
        timed = ["--from", f"{recording.report('steps')[-steps]['start_ns']}ns"]
        ours = {row["name"]: row["own_gpu_ns"] / 1e3 for row in recording.report("operators", *timed)}
        # A copy from pageable memory goes at the host's speed, which differs by a quarter from run to run.
        for times, rows in ((ours, recording.report("summary", *timed)), (theirs, report("summary", WORK / "theirs.json"))):
            times["aten::copy_"] -= sum(row["total_ns"] for row in rows if row["name"] == "Memcpy HtoD") / 1e3
        largest = sorted(theirs, key=theirs.get)[-10:]
        print("", *(f"{name} {ours[name]:.0f} {theirs[name]:.0f}" for name in largest), sep="\n")
        for name in largest:
            self.assertAlmostEqual(ours[name], theirs[name], delta=0.03 * theirs[name], msg=name)
        shapes = [{(row["name"], row["inputs"]) for row in rows if row["name"] in largest}
                  for rows in (recording.report("shapes", *timed), report("shapes", WORK / "theirs.json"))]
        self.assertEqual(*shapes)
