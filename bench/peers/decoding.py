"""Times llama.cpp on one token of a model of GPT-2's size.

usage: python -m peers.decoding LLAMA_BIN CACHE [WORKLOAD ...]
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from peers.peers import normal

DECODES = {  # name: (format, sequences, position)
    "gpt2_decode": ("F32", 1, 128),
    "gpt2_decode_bf16": ("BF16", 1, 128),
    "gpt2_decode_four": ("F32", 4, 900),
}
LAYERS, WIDTH, WORDS, CONTEXT = 12, 768, 50257, 1024
TIMED_TOKENS = 32


def write_model(path: Path) -> None:
    import gguf

    shapes: dict[str, tuple[int, ...]] = {"output_norm": (WIDTH,)}
    for layer in range(LAYERS):
        of_block = {
            "attn_norm": (WIDTH,),
            "attn_qkv": (3 * WIDTH, WIDTH),
            "attn_output": (WIDTH, WIDTH),
            "ffn_norm": (WIDTH,),
            "ffn_up": (4 * WIDTH, WIDTH),
            "ffn_down": (WIDTH, 4 * WIDTH),
        }
        shapes |= {f"blk.{layer}.{name}": shape for name, shape in of_block.items()}
    out = gguf.GGUFWriter(path, "gpt2")
    out.add_block_count(LAYERS)
    out.add_context_length(CONTEXT)
    out.add_embedding_length(WIDTH)
    out.add_feed_forward_length(4 * WIDTH)
    out.add_head_count(WIDTH // 64)
    out.add_layer_norm_eps(1e-5)
    out.add_tokenizer_model("none")
    out.add_vocab_size(WORDS)
    out.add_tensor("token_embd.weight", 0.02 * normal(WORDS, WIDTH))
    out.add_tensor("position_embd.weight", 0.02 * normal(CONTEXT, WIDTH))
    for name, shape in shapes.items():
        out.add_tensor(f"{name}.weight", 0.02 * normal(*shape))
        out.add_tensor(f"{name}.bias", 0.02 * normal(shape[0]))
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def output_of(*command: object) -> str:
    return subprocess.run(
        list(map(str, command)), check=True, capture_output=True, text=True
    ).stdout


def model_in(form: str, tools: Path, cache: Path) -> Path:
    source, model = cache / "gpt2-F32.gguf", cache / f"gpt2-{form}.gguf"
    if not source.exists():
        write_model(source)
    if not model.exists():
        output_of(tools / "llama-quantize", "--pure", source, model, form)
    return model


def seconds_per_token(tools: Path, model: Path, sequences: int, position: int) -> float:
    """The timed tokens lie evenly around `position`."""
    common = ("-m", model, "-t", len(os.sched_getaffinity(0)))
    filled = position - TIMED_TOKENS // 2
    if sequences == 1:
        lengths = ("-p", 0, "-n", TIMED_TOKENS, "-d", filled)
        report = json.loads(output_of(tools / "llama-bench", *common, *lengths, "-o", "json"))
        samples = sorted(report[0]["samples_ns"])
        return float(samples[len(samples) // 2]) / 1e9 / TIMED_TOKENS
    sizes = ("-npp", filled, "-ntg", TIMED_TOKENS, "-npl", sequences, "-c", sequences * CONTEXT)
    lines = output_of(tools / "llama-batched-bench", *common, *sizes, "--output-format", "jsonl")
    record = next(line for line in lines.splitlines() if line.startswith("{"))
    return float(json.loads(record)["t_tg"]) / TIMED_TOKENS


def main() -> None:
    tools, cache = Path(sys.argv[1]), Path(sys.argv[2])
    for name in (name for name in sys.argv[3:] or DECODES if name in DECODES):
        form, sequences, position = DECODES[name]
        seconds = seconds_per_token(tools, model_in(form, tools, cache), sequences, position)
        record = {"peer": "llama.cpp", "workload": name, "median_us": round(seconds * 1e6, 1)}
        print(json.dumps(record), flush=True)


if __name__ == "__main__":
    main()
