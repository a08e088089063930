"""Compares the gpt2 sample's tokens, logits and gradients with the transformers library's."""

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

LIMIT = 1e-3
FILES = ["config.json", "vocab.json", "merges.txt", "model.safetensors"]
# More than 64 tokens, so that attention takes several blocks.
PROMPT = (
    "On a loom the warp is held taut, and the weft is drawn through it, over and under, one row at "
    "a time. A weaver who wants a pattern must plan it before the first pass of the shuttle, "
    "because each row decides what the next one can be. In 1804 Joseph Marie Jacquard put that "
    "plan on punched cards, and the machines that we program today still owe something to the idea."
)
AWKWARD = (
    "It's  two   spaces,\ttabs\r\n\n\n and we'll've I'M 12345.678 ½² naïve Ελληνικά 日本語の文 "
    "हिन्दी 🙂👍🏽 e\u0301\u00a0\u2028 a<|endoftext|>b <|endof !!!?? aaaaaaaaaaaaaaaaa  \n "
)


def check(what, figure, passed):
    print(f"{what}: {figure}{'' if passed else '  FAILED'}")
    return passed


def reference(folder, tokens, dtype):
    """The logits, and the gradients of the next-token loss."""
    model = transformers.GPT2LMHeadModel.from_pretrained(folder).eval().to(dtype)
    logits = model(tokens).logits
    torch.nn.functional.cross_entropy(logits[0, :-1], tokens[0, 1:]).backward()
    return logits.detach(), {name: w.grad for name, w in model.transformer.named_parameters()}


def worst_error(actual, expected):
    return torch.stack(
        [(actual[n] - value).norm() / value.norm() for n, value in expected.items()]
    ).max()


def compare(folder, build, work):
    sources = sorted(Path(__file__).parents[3].glob("docs/*.md"))
    text = AWKWARD + "".join(path.read_text() for path in sources) + AWKWARD
    (work / "text").write_bytes(text.encode())
    program = build / "tests/weft_oracle_gpt2"
    subprocess.run([program, folder, PROMPT, work / "text", work / "out"], check=True)
    ours = load_file(work / "out")

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokens = torch.tensor([tokenizer.encode(PROMPT)])
    logits, singles = reference(folder, tokens, torch.float32)
    # In f32 the library's own gradients are further than the limit from its f64 ones.
    _, doubles = reference(folder, tokens, torch.float64)
    long_tokens = tokenizer.encode(text, verbose=False)
    same = ours["long_tokens"][0].tolist() == long_tokens and ours["tokens"].equal(tokens)
    yield check("tokens", f"{len(long_tokens)} compared", same)

    worst = (ours["logits"] - logits).abs().max()
    yield check(f"logits of {tokens.numel()} tokens", f"differ by {worst:.1e}", worst < LIMIT)
    cached = {int(name[7:]): value for name, value in ours.items() if name.startswith("cached.")}
    worst = torch.stack([row - logits[0, at] for at, row in cached.items()]).abs().max()
    yield check(f"{len(cached)} logit rows from the cache", f"differ by {worst:.1e}", worst < LIMIT)
    gradients = {name: ours[f"gradient.{name}"] for name in doubles}
    worst = worst_error(gradients, doubles)
    yield check(
        f"{len(doubles)} gradients, worst relative L2", f"{worst:.1e} from f64", worst < LIMIT
    )
    print(f"  {worst_error(gradients, singles):.1e} from the library in f32, ", end="")
    print(f"which is {worst_error(singles, doubles):.1e} from itself in f64")

    tuned = work / "tuned"
    tuned.mkdir()
    shutil.copy(folder / "config.json", tuned)
    flags = ["--data", work / "text", "--steps", "3", "--context", "32", "--length", "20"]
    flags += ["--prompt", PROMPT, "--save", tuned / "model.safetensors"]
    command = [build / "samples/gpt2", "--model", folder, *flags]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    model = transformers.GPT2LMHeadModel.from_pretrained(tuned).eval()
    written = model.generate(tokens, max_new_tokens=20, do_sample=False, pad_token_id=0)[0]
    continued = tokenizer.decode(written, skip_special_tokens=True)
    yield check("fine-tuned weights", "continue the prompt alike", continued in printed)


def main():
    parser = argparse.ArgumentParser(prog="./dev oracle gpt2", description=__doc__)
    parser.add_argument("--model", type=Path, help="default: download openai-community/gpt2")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_args()
    folder = args.model or Path(snapshot_download("openai-community/gpt2", allow_patterns=FILES))
    print(f"transformers {transformers.__version__}, PyTorch {torch.__version__}")
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as work:
        return 0 if all(list(compare(folder, args.build, Path(work)))) else 1


if __name__ == "__main__":
    sys.exit(main())
