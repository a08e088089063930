"""Compares the llama sample's tokens, logits and texts with the transformers library's."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
import transformers
from huggingface_hub import snapshot_download
from safetensors.torch import load_file

sys.path.insert(0, str(Path(__file__).parent.parent))
from gpt2.main import AWKWARD, LIMIT, PROMPT, check

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = ["config.json", "tokenizer*.json", "vocab.json", "merges.txt", "model.safetensors"]


def load(folder):
    return transformers.LlamaForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()


def compare(folder, build, work):
    sources = sorted(Path(__file__).parents[3].glob("docs/*.md"))
    text = AWKWARD + "<|im_start|>".join(path.read_text() for path in sources) + AWKWARD
    (work / "text").write_bytes(text.encode())
    program = build / "tests/weft_oracle_llama"
    subprocess.run([program, folder, PROMPT, work / "text", work / "out"], check=True)
    ours = load_file(work / "out")

    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"))
    tokens = torch.tensor([tokenizer.encode(PROMPT)])
    long_tokens = tokenizer.encode(text)
    same = ours["long_tokens"][0].tolist() == long_tokens and ours["tokens"].equal(tokens)
    yield check("tokens", f"{len(long_tokens)} compared", same)

    logits = load(folder)(tokens).logits
    worst = (ours["logits"] - logits).abs().max()
    yield check(f"logits of {tokens.numel()} tokens", f"differ by {worst:.1e}", worst < LIMIT)
    cached = {int(name[7:]): value for name, value in ours.items() if name.startswith("cached.")}
    worst = torch.stack([row - logits[0, at] for at, row in cached.items()]).abs().max()
    yield check(f"{len(cached)} logit rows from the cache", f"differ by {worst:.1e}", worst < LIMIT)

    tuned = work / "tuned"
    tuned.mkdir()
    shutil.copy(folder / "config.json", tuned)
    tuning = ["--data", work / "text", "--steps", "10", "--context", "32"]
    texts = []
    for weights, flags in [(folder, []), (tuned, [*tuning, "--save", tuned / "model.safetensors"])]:
        command = [build / "samples/llama", "--model", folder, "--prompt", PROMPT, "--length", "50"]
        printed = subprocess.run([*command, *flags], check=True, capture_output=True, text=True)
        written = load(weights).generate(tokens, max_new_tokens=50, do_sample=False)[0]
        texts.append(tokenizer.decode(written, skip_special_tokens=True))
        what = f"{'fine-tuned' if flags else 'published'} weights"
        yield check(what, "continue the prompt alike", printed.stdout.endswith(texts[-1] + "\n"))
    yield check("fine-tuning", "changes the text", texts[0] != texts[1])


def main():
    parser = argparse.ArgumentParser(prog="./dev oracle llama", description=__doc__)
    parser.add_argument("--model", type=Path, help=f"default: download {MODEL}")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_args()
    folder = args.model or Path(snapshot_download(MODEL, allow_patterns=FILES))
    print(f"transformers {transformers.__version__}, PyTorch {torch.__version__}")
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as work, torch.no_grad():
        return 0 if all(list(compare(folder, args.build, Path(work)))) else 1


if __name__ == "__main__":
    sys.exit(main())
