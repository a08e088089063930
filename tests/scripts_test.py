"""Tests of the samples and scripts as a user runs them: scripts_test.py SAMPLES_FOLDER [TEST]"""

import gzip
import json
import os
import pty
import random
import re
import signal
import struct
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from xml.etree import ElementTree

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
    def command(self, images=70):
        self.write_images(images)
        return [SAMPLES / "mlp", "--data", self.folder, "--epochs", "4", "--batch-size", "16"]

    def test_learns_and_prints_plain_lines_in_a_pipe(self):
        result = run(*self.command(images=700))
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
        hidden = ["env", "CUDA_VISIBLE_DEVICES=", SAMPLES / "regression", "--device", "cuda"]
        self.assertRegex(run(*hidden).stderr, "no GPU can be used|built without CUDA")
        self.assert_fails(run(SAMPLES / "mlp", "--data", self.folder), "train-images-idx3-ubyte")


class Resuming(InFolder):
    def setUp(self):
        super().setUp()
        self.write_images()

    def command(self, name, *flags):
        files = ["--checkpoint", self.folder / name, "--plot", self.folder / f"{name}.svg"]
        return [SAMPLES / "mlp", "--data", self.folder, "--threads", "1", *files, *flags]

    def train(self, name, *flags):
        """The lines that it prints, without the times."""
        result = run(*self.command(name, *flags))
        self.assertEqual(result.returncode, 0, result.stderr)
        return re.sub(r"  [\d.]+ s", "", result.stdout).splitlines()

    def assert_same_files(self, name, other):
        for suffix in ("", ".svg"):
            files = [(self.folder / (stem + suffix)).read_bytes() for stem in (name, other)]
            self.assertTrue(files[0] == files[1], f"{name}{suffix} differs")

    def saved_steps(self, name):
        data = (self.folder / name).read_bytes()
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        return int(header["__metadata__"]["losses"].split()[0])

    def test_more_epochs_give_what_an_unbroken_run_gives(self):
        whole = self.train("whole", "--epochs", 4, "--batch-size", 16)
        self.train("parts", "--epochs", 2, "--batch-size", 16)
        rest = self.train("parts", "--epochs", 4, "--batch-size", 16, "--resume")
        self.assertEqual(rest, ["resumed after step 10/20", *whole[2:]])
        self.assert_same_files("whole", "parts")
        curve = ElementTree.parse(self.folder / "parts.svg").find("{*}polyline")
        self.assertEqual(len(curve.get("points").split()), 20)

    def stop(self, name, number, *flags):
        """Sends the signal soon after the first line of a run that would never end."""
        command = map(str, self.command(name, "--epochs", 10**6, *flags))
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(list(command), **pipes) as process:
            self.addCleanup(process.kill)
            while process.stdout.readline().startswith("resumed"):
                pass
            time.sleep(0.02)
            process.send_signal(number)
            message = process.communicate(timeout=60)[1]
        self.assertEqual(process.returncode, 128 + number, message)
        self.assertIn(f"stopped after step {self.saved_steps(name)}/", message)

    def test_a_signal_saves_in_the_middle_of_an_epoch(self):
        self.stop("parts", signal.SIGINT, "--batch-size", 1)
        self.stop("parts", signal.SIGTERM, "--batch-size", 1, "--resume")
        while self.saved_steps("parts") % 70 == 0:
            self.stop("parts", signal.SIGINT, "--batch-size", 1, "--resume")
        flags = ["--batch-size", 1, "--epochs", self.saved_steps("parts") // 70 + 1]
        rest = self.train("parts", *flags, "--resume")
        self.assertEqual(rest[1:], self.train("whole", *flags)[-2:])
        self.assert_same_files("whole", "parts")

    def test_a_checkpoint_survives_every_other_run(self):
        self.train("run", "--epochs", 2)
        saved = (self.folder / "run").read_bytes()
        for flags, text in [
            ([], "exists: add --resume"),
            (["--resume", "--seed", 2], "--seed was '1' and is '2'"),
            (["--resume", "--batch-size", 8], "--batch-size was '128' and is '8'"),
            (["--resume", "--learning-rate", 1], "--learning-rate was '0.001' and is '1'"),
            (["--resume", "--epochs", 1], "holds 2 steps, more than the 1"),
        ]:
            self.assert_fails(run(*self.command("run", *flags)), text)
        self.train("run", "--resume", "--epochs", 2, "--learning-rate", "1e-3")
        self.write_images(71)
        self.assert_fails(run(*self.command("run", "--resume")), "training data has changed")
        self.assertTrue((self.folder / "run").read_bytes() == saved)

    def test_bad_paths_show_before_training(self):
        mlp = [SAMPLES / "mlp", "--data", self.folder]
        for command, text in [
            (self.command("absent/run"), "--checkpoint: cannot write in"),
            (self.command("run", "--resume"), "No such file"),
            ([*mlp, "--resume"], "--resume needs --checkpoint"),
            ([*mlp, "--plot", self.folder], "not a regular file"),
            ([*mlp, "--plot", self.folder / "a", "--checkpoint", self.folder / "a"], "same file"),
        ]:
            result = run(*command)
            self.assert_fails(result, text)
            self.assertEqual(result.stdout, "")

    def test_no_output_replaces_a_file_of_the_data_set(self):
        labels = self.folder / "t10k-labels-idx1-ubyte"
        before = labels.read_bytes()
        for sample in ("mlp", "cnn"):
            result = run(SAMPLES / sample, "--data", self.folder, "--plot", labels)
            self.assert_fails(result, "--data reads the same file")
        self.assertEqual(labels.read_bytes(), before)

    def test_a_run_that_diverges_saves_no_ruined_weights(self):
        result = run(*self.command("run", "--learning-rate", 1e30, "--batch-size", 16))
        self.assert_fails(result, "the learning rate may be too high")
        self.assertFalse((self.folder / "run").exists())

    def test_the_users_text_stays_text_in_the_plot(self):
        self.folder /= os.fsdecode(b'<b>&"\xc3\xa9\x01\xff')
        self.folder.mkdir()
        self.write_images()
        self.train("run", "--epochs", 1)
        texts = "".join(ElementTree.parse(self.folder / "run.svg").getroot().itertext())
        self.assertIn('<b>&"\xe9\ufffd\ufffd', texts)


class Regression(InFolder):
    def errors(self, *flags):
        """The held-out errors of predicting the mean and of the model."""
        result = run(SAMPLES / "regression", "--threads", 1, *flags)
        self.assertEqual(result.returncode, 0, result.stderr)
        return [float(line.split()[-1]) for line in result.stdout.splitlines()[-2:]]

    def write_table(self):
        """As a German spreadsheet saves it. The price follows from a time that f32 cannot hold."""
        lines = ["Wohnungen", "", "Ort;Preis;Zeit;Fläche;Etage"]
        for row in range(100):
            price, area = 3 * row + 2 * (row % 7) + 0.5, row % 7 + 0.25
            lines.append(f"Köln;{price};{1_700_000_000 + row};{area};0.1".replace(".", ","))
        (self.folder / "table.csv").write_bytes("\r\n".join(lines).encode("cp1252"))
        return ["--data", self.folder / "table.csv"]

    def test_comes_near_the_noise_of_the_generated_data(self):
        baseline, error = self.errors()
        self.assertGreater(baseline, 4)
        self.assertTrue(0.9 < error < 1.3, error)

    def test_predicts_the_chosen_column_of_a_file(self):
        flags = ["--target", "Preis", "--ignore-columns", "Ort", "--steps", 500]
        baseline, error = self.errors(*self.write_table(), *flags)
        self.assertGreater(baseline, 50)
        self.assertLess(error, baseline / 20)

    def test_resumes_between_reports(self):
        for name, *flags in [("whole", 90), ("parts", 40), ("parts", 90, "--resume")]:
            self.errors("--checkpoint", self.folder / name, "--steps", *flags)
        whole, parts = [(self.folder / name).read_bytes() for name in ("whole", "parts")]
        self.assertTrue(whole == parts)

    def test_no_output_replaces_the_data_or_another_output(self):
        command = [SAMPLES / "regression", *self.write_table(), "--ignore-columns", "Ort"]
        table = self.folder / "table.csv"
        before = table.read_bytes()
        (self.folder / "soft").symlink_to("table.csv")
        (self.folder / "hard").hardlink_to(table)
        (self.folder / "here").symlink_to(".")
        for name in ("table.csv", "soft", "hard", "here/table.csv"):
            for flag in ("--plot", "--checkpoint"):
                self.assert_fails(run(*command, flag, self.folder / name), "would overwrite")
        self.assertEqual(table.read_bytes(), before)
        (self.folder / "ahead").symlink_to("here/run")
        outputs = ["--checkpoint", self.folder / "run", "--plot", self.folder / "ahead"]
        self.assert_fails(run(*command, *outputs), "--checkpoint and --plot name the same file")

    def test_prints_what_the_reader_guessed(self):
        table = self.folder / "table.csv"
        table.write_text("id,x,y\n" + "a,1,2\n" * 5 + "Total,5,10\n")
        result = run(SAMPLES / "regression", "--data", table, "--ignore-columns=id", "--steps=1")
        self.assertEqual(result.returncode, 0)
        self.assertIn("note: line 7: a row labelled 'Total'", result.stderr)

    def test_explains_bad_input(self):
        command = [SAMPLES / "regression", *self.write_table()]
        self.assert_fails(run(*command), "line 4, column 1 ('Ort'): 'Köln' is not a number")
        command += ["--ignore-columns", "Ort"]
        self.assert_fails(run(*command, "--target", "Miete"), "they are 'Preis', 'Zeit', 'Fläche'")
        self.assert_fails(run(*command, "--decimal", "."), "not a number with the decimal mark")
        self.assert_fails(run(*command, "--missing", "zero"), "'zero' is not a number")
        (self.folder / "table.csv").write_text("Ort,a,b\nx,1,2\n")
        self.assert_fails(run(*command), "at least 5 rows")


class Scripts(InFolder):
    def test_a_download_with_the_wrong_checksum_is_not_kept(self):
        self.write_images()
        script = ROOT / "scripts/fetch_fashion_mnist.sh"
        self.assert_fails(run(script, self.folder / "out", self.folder.as_uri()), "checksum")
        self.assertEqual(list((self.folder / "out").iterdir()), [])

    def test_a_build_prints_one_line_and_its_log_only_if_it_fails(self):
        project = "cmake_minimum_required(VERSION 3.25)\nproject(a CXX)\nadd_executable(a a.cpp)\n"
        (self.folder / "CMakeLists.txt").write_text(project)
        (self.folder / "a.cpp").write_text("int main() {}\n")
        run("cmake", "-S", self.folder, "-B", self.folder / "build", "-G", "Ninja")
        script = 'set -euo pipefail; source "$0"; build_folder "$1" a'
        build = ["bash", "-c", script, ROOT / "scripts/environment.sh", self.folder / "build"]
        result = run(*build)
        self.assertRegex(result.stdout + result.stderr, r"\A==> Building a \(\d+ s\)\n\Z")
        self.assertEqual(run(*build).stderr, "")
        (self.folder / "a.cpp").write_text("#error the cause\n")
        self.assert_fails(run(*build), "error: #error the cause")

    def test_the_include_check_finds_each_kind_of_fault(self):
        (self.folder / "runtime").mkdir()
        (self.folder / "weft.h").write_text("#include <weft/runtime/a.h>\n")
        (self.folder / "runtime/a.h").write_text("#include <weft/ops/b.h>\n#include <Eigen/Core>\n")
        result = run(sys.executable, ROOT / "scripts/check_includes.py", self.folder)
        for text in ("runtime/ may not include weft/ops/b.h", "public header", "only runtime/cpu/"):
            self.assert_fails(result, text)

    def test_the_include_check_follows_the_arrows_between_subfolders(self):
        (self.folder / "weft.h").write_text("#include <weft/runtime/device.h>\n")
        check = [sys.executable, ROOT / "scripts/check_includes.py", self.folder]
        source = self.folder / "runtime/lower/a.cpp"
        source.parent.mkdir(parents=True)
        allowed = ("runtime/ranks/b.h", "runtime/ir/b.h", "graph/b.h", "runtime/device.h")
        source.write_text("".join(f"#include <weft/{name}>\n" for name in allowed))
        self.assertEqual(run(*check).returncode, 0)
        for name in ("runtime/cpu/b.h", "runtime/passes/b.h", "runtime/execution/b.h"):
            source.write_text(f"#include <weft/{name}>\n")
            self.assert_fails(run(*check), f"runtime/lower/ may not include weft/{name}")


if __name__ == "__main__":
    unittest.main()
