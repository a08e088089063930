"""Times the llama sample: bf16 tokens beside llama.cpp, and f32 LoRA steps beside PyTorch.

usage: llama.py SAMPLE MODEL_FOLDER
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import gguf
import peft
import torch
import transformers

ROUNDS, TOKENS, STEPS = 3, 60, 4


def write_gguf(folder: Path, path: Path) -> None:
    """The published weights in bf16. Their rows stay in order, which changes no timing."""
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    config = model.config
    out = gguf.GGUFWriter(path, "llama")
    out.add_block_count(config.num_hidden_layers)
    out.add_context_length(config.max_position_embeddings)
    out.add_embedding_length(config.hidden_size)
    out.add_feed_forward_length(config.intermediate_size)
    out.add_head_count(config.num_attention_heads)
    out.add_head_count_kv(config.num_key_value_heads)
    out.add_layer_norm_rms_eps(config.rms_norm_eps)
    out.add_tokenizer_model("none")
    out.add_vocab_size(config.vocab_size)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in model.named_parameters():
        values = weight.detach().numpy()
        kind = gguf.GGMLQuantizationType["BF16" if values.ndim > 1 else "F32"]
        out.add_tensor(
            names.get_name(name, [".weight"]), gguf.quantize(values, kind), raw_dtype=kind
        )
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def run(*command: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [str(word) for word in command], check=True, capture_output=True, text=True
    )


def llama_cpp_token(model: Path) -> float:
    threads = len(os.sched_getaffinity(0))
    report = run("llama-bench", "-m", model, "-p", 0, "-n", TOKENS, "-t", threads, "-o", "json")
    return float(statistics.median(json.loads(report.stdout)[0]["samples_ns"])) / TOKENS / 1e9


def weft_token(sample: str, folder: Path) -> float:
    report = run(sample, "--model", folder, "--dtype", "bf16", "--length", TOKENS).stderr
    return 1 / float(re.findall(r"(\S+) tokens a second", report)[0])


def seconds_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def weft_step(sample: str, folder: Path) -> float:
    def tune(steps: int) -> float:
        flags = ["--data", __file__, "--steps", steps, "--length", 0]
        return seconds_of(lambda: run(sample, "--model", folder, *flags))

    return (tune(1 + 2 * STEPS) - tune(1)) / (2 * STEPS)


def torch_step(folder: Path) -> float:
    base = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    lora = peft.LoraConfig(r=8, lora_alpha=16, target_modules=["q_proj", "v_proj"])
    model = peft.get_peft_model(base, lora)
    adam = torch.optim.Adam([w for w in model.parameters() if w.requires_grad], fused=True)
    tokens = torch.randint(base.config.vocab_size, (2, 128))

    def step() -> None:
        adam.zero_grad()
        model(tokens, labels=tokens, use_cache=False).loss.backward()
        adam.step()

    step()
    return statistics.median(seconds_of(step) for _ in range(STEPS))


def compare(what: str, peer: Callable[[], float], weft: Callable[[], float]) -> None:
    pairs = [(peer(), weft()) for _ in range(ROUNDS)]
    theirs, ours = (1e3 * statistics.median(times) for times in zip(*pairs, strict=True))
    ratios = sorted(a / b for a, b in pairs)
    spread = f"{statistics.median(ratios):.2f}x ({ratios[0]:.2f} to {ratios[-1]:.2f})"
    print(f"{what}: {ours:.1f} ms against {theirs:.1f} ms, faster by {spread}", flush=True)


def main() -> None:
    sample, folder = sys.argv[1], Path(sys.argv[2])
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as work:
        model = Path(work) / "model.gguf"
        write_gguf(folder, model)
        compare("A token", lambda: llama_cpp_token(model), lambda: weft_token(sample, folder))
    compare("A LoRA step", lambda: torch_step(folder), lambda: weft_step(sample, folder))


if __name__ == "__main__":
    main()
