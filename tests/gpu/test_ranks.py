"""Jobs of several processes, which share the one GPU."""
import shutil
import unittest

from harness import BIN, PROGRAMS, WORK, Recording, needs, report, run

MPIRUN = "mpirun", "--allow-run-as-root", "--oversubscribe", "-n"


@unittest.skipUnless(shutil.which("mpirun"), "mpirun is not installed")
class Mpi(unittest.TestCase):
    def test_four_ranks_and_a_slow_one(self):
        (WORK / "job").mkdir(exist_ok=True)
        done = run(*MPIRUN, 4, BIN / "kernlane", "record", "-f", "-o", "job/job.klane", "sh", "-c",
                   './planted $((OMPI_COMM_WORLD_RANK == 2 ? 400 : 4))')
        self.assertEqual([(row["rank"], row["straggler"]) for row in report("ranks", WORK / "job")],
                         [(0, False), (1, False), (2, True), (3, False)], done.stderr)

    def test_calls_have_their_bytes_and_the_late_rank_its_function(self):
        built = run("nvcc", "-O2", "-g", "-arch=native", "-ccbin", "mpicxx", PROGRAMS / "mpi/ranks.cu", "-o", "ranks")
        self.assertEqual(built.returncode, 0, built.stderr)
        recording = Recording("ranks", *MPIRUN, 2, "./ranks")
        self.assertEqual(recording.process.returncode, 0, recording.process.stderr)
        self.assertEqual(recording.calls("kernel", "fill"), 2 * 30)
        sums = next(row for row in recording.report("collectives") if row["name"] == "MPI_Allreduce")
        self.assertEqual((sums["calls"], sums["bytes"], sums["last_rank"]), (2 * 30, 2 * 30 * 4096 * 4, 1))
        first = recording.report("findings")[0]
        self.assertEqual((first["rule"], first["rank"]), ("late-rank", 1))
        self.assertIn("prepare_halo", first["function"])


@needs("torchvision")
class Nccl(unittest.TestCase):
    def test_each_step_sums_every_gradient(self):
        parameters_of_resnet50, steps = 25_557_032, 40
        recording = Recording("stalls", "torchrun", "--nproc-per-node", "1", PROGRAMS / "resnet_stalls.py")
        rows = {row["name"]: row for row in recording.report("collectives")}
        self.assertEqual(rows["AllReduce"]["bytes"], steps * parameters_of_resnet50 * 4)
