"""Tests of the larger samples at small sizes: models_test.py SAMPLES_FOLDER [TEST]"""

import json
import math
import random
import re
import struct
import unittest
from xml.etree import ElementTree

from fuzz import onnx_seeds as onnx
from scripts_test import SAMPLES, InFolder, run

TEXT = "the weft goes over and under the warp. " * 100


class Cnn(InFolder):
    def test_learns(self):
        self.write_images(100)
        flags = ["--data", self.folder, "--epochs", 3, "--batch-size", 12]
        self.assertRegex(run(SAMPLES / "cnn", *flags).stdout, r"\ntest accuracy: 1.0000\n$")


class Finetune(InFolder):
    def tune(self, *flags, batch=-1, inputs=(3, 28, -1)):
        """On a model that averages each row of an image, with a gain."""
        graph = onnx.port("x", onnx.FLOAT, batch, *inputs) + onnx.floats("g", 1)
        graph += onnx.node("ReduceMean", "x", "m", axes=[1, 3], keepdims=0)
        graph += onnx.node("Mul", "mg", "f") + onnx.node("Softmax", "f", "y") + onnx.outputs("y")
        (self.folder / "model").write_bytes(onnx.field(7, graph) + onnx.field(8, onnx.field(2, 13)))
        self.write_images(100)
        files = ["--model", self.folder / "model", "--data", self.folder]
        return run(SAMPLES / "finetune", *files, "--save", self.folder / "tuned", *flags)

    def test_learns_with_a_dynamic_or_a_fixed_batch(self):
        for batch in (-1, 1):
            result = self.tune(
                "--features", "f", "--epochs", 30, "--head-learning-rate", 0.1, batch=batch
            )
            self.assertRegex(result.stdout, r"\ntest accuracy: 1.0000\n$")
            self.assertIn(b"new_head.weight", (self.folder / "tuned").read_bytes())
            (self.folder / "tuned").unlink()

    def test_explains_bad_input(self):
        self.assert_fails(self.tune(), "\n  f  ([0..], 28)")
        self.assert_fails(self.tune("--features", "z"), "the model has no value 'z'")
        self.assert_fails(self.tune("--features", "f", batch=8), "a batch that is dynamic or 1")
        self.assert_fails(run(SAMPLES / "finetune", "--data", self.folder), "--model must name")


class Gpt(InFolder):
    def train(self, *flags, text=TEXT):
        (self.folder / "text").write_text(text)
        size = ["--layers", 1, "--width", 32, "--context", 16, "--learning-rate", 0.01]
        return run(SAMPLES / "gpt", "--data", self.folder / "text", *size, *flags)

    def test_learns_a_text_by_heart(self):
        result = self.train("--steps", 300, "--prompt", "the weft", "--temperature", 0)
        self.assertIn(TEXT[:200], result.stdout)
        self.assertRegex(result.stdout, r"\nvalidation loss: 0\.[01]\d+\n$")

    def test_explains_bad_input(self):
        self.assert_fails(self.train(text="too short"), "the text is too short")
        self.assert_fails(self.train("--heads", 5), "5 heads do not divide the width 32")
        self.assert_fails(run(SAMPLES / "gpt", "--data", self.folder), "cannot read")
        self.assert_fails(self.train("--plot", self.folder / "text"), "--data reads the same file")


def write_tokenizer(folder):
    """Returns the size of its vocabulary."""
    letters = [*(chr(byte) for byte in range(0x21, 0x7F)), "Ġ", "th", "the", "Ġthe"]
    vocabulary = {letter: token for token, letter in enumerate(letters)}
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    (folder / "merges.txt").write_text("#version: 0.2\nt h\nth e\nĠ the\n", "utf-8")
    return len(letters)


def write_random_weights(folder, shapes, spread=0.05):
    generator, header, data = random.Random(0), {}, b""
    for name, shape in shapes.items():
        mean = 1 if re.search(r"(ln_.|norm)\.weight", name) else 0
        values = [generator.gauss(mean, spread) for _ in range(math.prod(shape))]
        span = [len(data), len(data) + 4 * len(values)]
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": span}
        data += struct.pack(f"<{len(values)}f", *values)
    text = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)


class Llama(InFolder):
    def setUp(self):
        """A model of two layers with random weights, in the published files' form."""
        super().setUp()
        size = write_tokenizer(self.folder)
        words = {"added_tokens": [], "pre_tokenizer": {"type": "ByteLevel"}}
        (self.folder / "tokenizer.json").write_text(json.dumps(words))
        self.config = {"num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 2}
        self.config |= {"hidden_size": 64, "intermediate_size": 32, "vocab_size": size}
        self.config |= {"max_position_embeddings": 48}
        (self.folder / "text").write_text(TEXT)
        layer = {"input_layernorm": [64], "post_attention_layernorm": [64]}
        layer |= {f"self_attn.{name}_proj": [64 if name in "qo" else 32, 64] for name in "qkvo"}
        layer |= {"mlp.gate_proj": [32, 64], "mlp.up_proj": [32, 64], "mlp.down_proj": [64, 32]}
        shapes = {f"model.layers.{i}.{name}": layer[name] for name in layer for i in (0, 1)}
        shapes |= {"model.embed_tokens": [size, 64], "model.norm": [64], "lm_head": [size, 64]}
        write_random_weights(self.folder, {f"{n}.weight": s for n, s in shapes.items()}, 0.2)

    def sample(self, *flags, **settings):
        (self.folder / "config.json").write_text(json.dumps(self.config | settings))
        start = ["--prompt", "the weft", "--length", 30]
        return run(SAMPLES / "llama", "--model", self.folder, *start, *flags)

    def test_merged_weights_continue_the_text_from_the_cache(self):
        self.assertNotIn(TEXT[:24], self.sample().stdout)
        flags = ["--data", self.folder / "text", "--steps", 300, "--context", 40, "--rank", 16]
        tuned = self.sample(*flags, "--learning-rate", 0.003, "--save", self.folder / "tuned")
        self.assertIn(TEXT[:24], tuned.stdout)
        (self.folder / "tuned").replace(self.folder / "model.safetensors")
        self.assertIn(TEXT[:24], self.sample("--dtype", "bf16").stdout)

    def test_explains_bad_input(self):
        self.assert_fails(run(SAMPLES / "llama"), "--model must name a folder")
        self.assert_fails(self.sample(hidden_act="gelu"), 'hidden_act is "gelu"')
        self.assert_fails(self.sample(num_hidden_layers=3), "missing 'model.layers.2.")
        self.assert_fails(self.sample(max_position_embeddings=32), "the prompt has 6 tokens")
        self.assert_fails(self.sample("--top-p", 2), "top_p 2 is not in (0, 1]")


class GaussianProcess(InFolder):
    def fit(self, *flags):
        return run(SAMPLES / "gaussian_process", "--picture", self.folder / "fit.svg", *flags)

    def test_finds_the_noise_and_draws_a_band(self):
        printed = self.fit("--points", 60).stdout
        self.assertRegex(printed, r"^converged")
        self.assertAlmostEqual(float(re.search(r"noise: (\S+)", printed)[1]), 0.2, delta=0.06)
        picture = ElementTree.parse(self.folder / "fit.svg")
        self.assertEqual(len(picture.findall("{*}circle")), 60)
        self.assertEqual(len(picture.findall("{*}polygon")), 1)

    def test_explains_bad_input(self):
        for text, cause in [("x,y\n1,2\n1,3\n", "must vary"), ("1,2,3\n4,5,6\n", "3 columns")]:
            (self.folder / "points.csv").write_text(text)
            self.assert_fails(self.fit("--data", self.folder / "points.csv"), cause)
        self.assert_fails(self.fit("--points", 10**9), "are more than 10000")


class Gpt2(InFolder):
    def setUp(self):
        """A model of one layer with random weights, in the published files' form."""
        super().setUp()
        size = write_tokenizer(self.folder)
        config = {"n_layer": 1, "n_head": 2, "n_embd": 32, "n_positions": 48}
        (self.folder / "config.json").write_text(json.dumps(config | {"vocab_size": size}))
        (self.folder / "text").write_text(TEXT)
        self.shapes = {"wte.weight": [size, 32], "wpe.weight": [48, 32]}
        layers = {"ln_f": [32], "h.0.ln_1": [32], "h.0.ln_2": [32], "h.0.attn.c_attn": [32, 96]}
        layers |= {"h.0.attn.c_proj": [32, 32], "h.0.mlp.c_fc": [32, 128]}
        for name, shape in (layers | {"h.0.mlp.c_proj": [128, 32]}).items():
            self.shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}
        self.write_weights()

    def write_weights(self):
        write_random_weights(self.folder, self.shapes)

    def sample(self, *flags, length=30):
        start = ["--prompt", "the weft", "--length", length]
        return run(SAMPLES / "gpt2", "--model", self.folder, *start, *flags)

    def tune(self, *flags):
        settings = ["--batch-size", 4, "--context", 40, "--learning-rate", 0.005]
        return self.sample("--data", self.folder / "text", *settings, *flags)

    def test_fine_tuned_weights_continue_the_text_from_the_cache(self):
        self.assertNotIn(TEXT[:30], self.sample().stdout)
        self.assertIn(TEXT[:30], self.tune("--steps", 200, "--save", self.folder / "tuned").stdout)
        (self.folder / "tuned").replace(self.folder / "model.safetensors")
        self.assertIn(TEXT[:30], self.sample().stdout)

    def test_a_resumed_run_with_dropout_is_bit_identical(self):
        self.tune("--steps", 4, "--checkpoint", self.folder / "run")
        self.tune(
            "--steps",
            9,
            "--checkpoint",
            self.folder / "run",
            "--resume",
            "--save",
            self.folder / "a",
        )
        self.tune("--steps", 9, "--save", self.folder / "b")
        self.assertEqual((self.folder / "a").read_bytes(), (self.folder / "b").read_bytes())

    def test_no_output_replaces_the_model_the_text_or_another_output(self):
        for name, flag in [("model.safetensors", "--model"), ("text", "--data")]:
            self.assert_fails(self.tune("--save", self.folder / name), f"{flag} reads the same")
        self.assert_fails(self.tune("--plot", self.folder / "vocab.json"), "--model reads the same")
        outputs = ["--save", self.folder / "run", "--checkpoint", self.folder / "run"]
        self.assert_fails(self.tune(*outputs), "--save and --checkpoint name the same file")

    def test_explains_bad_input(self):
        self.assert_fails(run(SAMPLES / "gpt2"), "--model must name a folder")
        self.assert_fails(self.sample(length=44), "the prompt has 6 tokens")
        self.assert_fails(self.sample("--checkpoint", self.folder / "run"), "needs --data")
        del self.shapes["ln_f.bias"]
        self.write_weights()
        self.assert_fails(self.sample(), "missing 'ln_f.bias'")
        (self.folder / "config.json").write_text("{}")
        self.assert_fails(self.sample(), "no GPT-2 configuration in")


class Others(InFolder):
    def test_the_custom_op_passes_its_own_check(self):
        result = run(SAMPLES / "custom_op")
        self.assertEqual(result.returncode, 0, result.stderr)
        first, last = map(float, re.findall(r"mean squared error.*: (\S+)", result.stdout))
        self.assertLess(last, first / 10)

    def test_pinn_goes_on_with_lbfgs(self):
        def loss_after(iterations):
            flags = ["--steps", 5, "--lbfgs", iterations, "--lbfgs-points", 256]
            result = run(SAMPLES / "pinn", "--picture", self.folder / "u.svg", *flags)
            return float(re.search(r"L-BFGS: loss (\S+)", result.stdout)[1])

        self.assertLess(loss_after(100), loss_after(1) / 2)

    def test_pinn_lowers_its_loss_and_draws_a_picture(self):
        result = run(SAMPLES / "pinn", "--steps", 20, "--picture", self.folder / "u.svg")
        self.assertRegex(result.stdout.splitlines()[-1], r"relative L2 error: \d")
        self.assertTrue(ElementTree.parse(self.folder / "u.svg").getroot().tag.endswith("svg"))
        outputs = ["--picture", self.folder / "u.svg", "--plot", self.folder / "u.svg"]
        self.assert_fails(run(SAMPLES / "pinn", *outputs), "--picture and --plot name the same")

    def test_neural_ode_learns_the_path_and_draws_it(self):
        def error_after(steps):
            flags = ["--steps", steps, "--picture", self.folder / "path.svg"]
            last_line = run(SAMPLES / "neural_ode", *flags).stdout.splitlines()[-1]
            return float(last_line.removeprefix("relative L2 error: "))

        self.assertGreater(error_after(1), 0.9)
        self.assertLess(error_after(200), 0.3)
        curves = ElementTree.parse(self.folder / "path.svg").findall("{*}polyline")
        self.assertEqual([len(curve.get("points").split()) for curve in curves], [201] * 6)
        self.assert_fails(run(SAMPLES / "neural_ode", "--window", 202), "--window cannot exceed")


if __name__ == "__main__":
    unittest.main()
