"""Tests of the samples and scripts as a user runs them: scripts_test.py SAMPLES_FOLDER [TEST]"""

import gzip
import os
import pty
import random
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SAMPLES = Path(sys.argv.pop(1)).resolve()


def run(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)


class InFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write_images(self, count=70):
        """A data set in which label k is a bright row 2k."""
        generator = random.Random(0)
        for split in ("train", "t10k"):
            labels = bytes(generator.randrange(10) for _ in range(count))
            pixels = bytes(255 * (at // 28 == 2 * k) for k in labels for at in range(784))
            images = gzip.compress(struct.pack(">4I", 0x803, count, 28, 28) + pixels)
            (self.folder / f"{split}-images-idx3-ubyte.gz").write_bytes(images)
            header = struct.pack(">2I", 0x801, count)
            (self.folder / f"{split}-labels-idx1-ubyte").write_bytes(header + labels)

    def assert_fails(self, result, text):
        self.assertNotEqual(result.returncode, 0)
        self.assertIn(text, result.stderr)


class Mlp(InFolder):
    def command(self):
        self.write_images()
        return [SAMPLES / "mlp", "--data", self.folder, "--epochs", "4", "--batch-size", "16"]

    def test_learns_and_prints_plain_lines_in_a_pipe(self):
        result = run(*self.command())
        self.assertRegex(result.stdout, r"^(epoch \d/4  loss .*\n){4}test accuracy: 1.0000\n$")

    def test_draws_a_bar_on_a_terminal(self):
        reader, terminal = pty.openpty()
        subprocess.run(self.command(), stdout=terminal, check=True)
        self.assertIn(b"\repoch 1/4 [######....", os.read(reader, 1 << 16))
        os.close(reader)
        os.close(terminal)

    def test_explains_itself_and_bad_input(self):
        self.assertIn("--epochs", run(SAMPLES / "mlp", "--help").stdout)
        self.assert_fails(run(SAMPLES / "mlp", "--epochs", "0"), "at least 1")
        self.assert_fails(run(SAMPLES / "mlp", "--data", self.folder), "train-images-idx3-ubyte")


class Scripts(InFolder):
    def test_a_download_with_the_wrong_checksum_is_not_kept(self):
        self.write_images()
        script = ROOT / "scripts/fetch_fashion_mnist.sh"
        self.assert_fails(run(script, self.folder / "out", self.folder.as_uri()), "checksum")
        self.assertEqual(list((self.folder / "out").iterdir()), [])

    def test_the_include_check_finds_each_kind_of_fault(self):
        (self.folder / "runtime").mkdir()
        (self.folder / "weft.h").write_text("#include <weft/runtime/a.h>\n")
        (self.folder / "runtime/a.h").write_text("#include <weft/ops/b.h>\n#include <Eigen/Core>\n")
        result = run(sys.executable, ROOT / "scripts/check_includes.py", self.folder)
        for text in ("runtime/ may not include weft/ops/b.h", "public header", "only runtime/cpu/"):
            self.assert_fails(result, text)


if __name__ == "__main__":
    unittest.main()
