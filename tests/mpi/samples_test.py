"""Tests of the samples under mpirun: samples_test.py SAMPLES_FOLDER MPIRUN [TEST]"""

import json
import os
import re
import signal
import struct
import subprocess
import sys
import time
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from scripts_test import ROOT, SAMPLES, InFolder, run  # noqa: E402

MPIRUN = sys.argv.pop(1)


def on(ranks, sample, *flags):
    launcher = [MPIRUN, "-n", ranks] if ranks > 1 else []
    return list(map(str, [*launcher, SAMPLES / sample, *flags]))


def losses(result):
    return [float(loss) for loss in re.findall(r"  loss (\S+)", result.stdout)]


class OnSeveralRanks(InFolder):
    def setUp(self):
        super().setUp()
        self.write_images(65)
        (self.folder / "text").write_text("the weft goes over and under the warp. " * 100)
        # The last batch has one image, so all ranks but the first get none.
        self.images = ["--data", self.folder, "--batch-size", 16]
        self.saved = [*self.images, "--checkpoint", self.folder / "run"]

    def train(self, *arguments):
        result = run(*on(*arguments))
        self.assertEqual(result.returncode, 0, result.stderr)
        return result

    def assert_same_losses(self, actual, expected):
        self.assertEqual(len(actual), len(expected))
        for ours, theirs in zip(actual, expected, strict=True):
            self.assertAlmostEqual(ours / theirs, 1, delta=2e-3)

    def read_checkpoint(self):
        """The number of steps, and the first layer's weights."""
        data = (self.folder / "run").read_bytes()
        start = 8 + int.from_bytes(data[:8], "little")
        header = json.loads(data[8:start])
        first, end = header["fc1.weight"]["data_offsets"]
        weights = struct.unpack(f"<{(end - first) // 4}f", data[start + first : start + end])
        return int(header["__metadata__"]["losses"].split()[0]), weights

    def test_each_model_prints_once_what_one_process_prints(self):
        small = ["--layers", 1, "--width", 32, "--context", 16, "--batch-size", 5, "--length", 0]
        for sample, flags in [
            ("mlp", [*self.images, "--epochs", 2]),
            ("cnn", [*self.images, "--epochs", 1]),
            ("gpt", ["--data", self.folder / "text", "--steps", 20, *small]),
        ]:
            alone, together = self.train(1, sample, *flags), self.train(2, sample, *flags)
            self.assert_same_losses(losses(together), losses(alone))
            self.assertEqual(len(together.stdout.splitlines()), len(alone.stdout.splitlines()))

    def test_a_checkpoint_resumes_on_another_number_of_ranks(self):
        whole = losses(self.train(1, "mlp", *self.images, "--epochs", 3))
        parts = losses(self.train(2, "mlp", *self.saved, "--epochs", 1))
        parts += losses(self.train(3, "mlp", *self.saved, "--epochs", 2, "--resume"))
        parts += losses(self.train(1, "mlp", *self.saved, "--epochs", 3, "--resume"))
        self.assert_same_losses(parts, whole)

    def stop(self, number, chosen):
        """Signals some ranks of a run that would never end, once it has saved."""
        resumed = ["--resume"] if (self.folder / "run").exists() else []
        command = on(2, "mlp", *self.saved, "--epochs", 10**6, *resumed)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, **pipes) as job:
            self.addCleanup(job.terminate)
            while job.stdout.readline().startswith("resumed"):
                pass
            time.sleep(0.05)
            lists = Path(f"/proc/{job.pid}/task").glob("*/children")
            ranks = sorted(int(pid) for file in lists for pid in file.read_text().split())
            self.assertEqual(len(ranks), 2)
            for rank in chosen:
                os.kill(ranks[rank], number)
            message = job.communicate(timeout=120)[1]
        self.assertNotEqual(job.returncode, 0)
        return message

    def test_a_killed_rank_ends_the_job_with_the_last_checkpoint_whole(self):
        for victim in (0, 1):
            self.stop(signal.SIGKILL, [victim])
            steps, weights = self.read_checkpoint()
            self.assertTrue(steps > 0 and all(abs(weight) < 10 for weight in weights))
        resumed = self.train(3, "mlp", *self.saved, "--epochs", steps // 5 + 1, "--resume")
        self.assertIn(f"resumed after step {steps}/", resumed.stdout)

    def test_a_signal_saves_first(self):
        message = self.stop(signal.SIGTERM, [0, 1])
        self.assertIn(f"stopped after step {self.read_checkpoint()[0]}/", message)
        self.assertIn("rank 1 has ended", self.stop(signal.SIGTERM, [1]))
        self.read_checkpoint()

    def test_ctrl_c_under_the_launcher_saves_first(self):
        command = [ROOT / "scripts/run_ranks.sh", *on(2, "mlp", *self.saved, "--epochs", 10**6)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, start_new_session=True, **pipes) as job:
            self.addCleanup(job.terminate)
            job.stdout.readline()
            os.killpg(job.pid, signal.SIGINT)  # As a terminal does.
            message = job.communicate(timeout=120)[1]
        self.assertEqual(job.returncode, 130)
        self.assertIn(f"stopped after step {self.read_checkpoint()[0]}/", message)

    def test_other_samples_refuse(self):
        self.assert_fails(run(*on(2, "regression")), "runs on one rank only")


if __name__ == "__main__":
    unittest.main()
