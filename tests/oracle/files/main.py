"""Checks safetensors, npy and npz files against the Python packages, on random arrays."""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
import zipfile
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import safetensors
import safetensors.torch
import torch

# The dtype that Weft gives each of NumPy's and PyTorch's: by their name, and by Weft's.
HELD_AS = {
    "float16": ("float16", "f16"),
    "bfloat16": ("bfloat16", "bf16"),
    "float32": ("float32", "f32"),
    "float64": ("float64", "f64"),
    "bool": ("bool", "boolean"),
    "uint8": ("uint8", "u8"),
    **dict.fromkeys(["int8", "int16", "uint16", "int32"], ("int32", "i32")),
    **dict.fromkeys(["uint32", "int64", "uint64"], ("int64", "i64")),
}
SHAPES = [(), (0,), (7,), (3, 0, 2), (4, 5), (2, 3, 4), (3, 1, 2, 5)]
TEXTS = ["", "h.0.attn.c_attn.weight", "größe €😀", 'a "b" \\ \n\t\x01', "dtype", "shape"]
UNREADABLE = [
    np.ones(2, np.complex64),
    np.array(["text"]),
    np.array([{}], object),
    np.zeros(2, [("a", "f4"), ("é€", "i4")]),
    np.array(["2024-01-01"], "datetime64[D]"),
    np.array([2**63], np.uint64),
]


def random_array(random, dtype, shape):
    """Random bits, so that NaNs, infinities and subnormal numbers occur too."""
    count = int(np.prod(shape))
    if dtype == "bool":
        return (random.random(count) < 0.5).reshape(shape)
    flat = np.frombuffer(random.bytes(count * np.dtype(dtype).itemsize), dtype).copy()
    return (flat >> np.uint64(1) if dtype == "uint64" else flat).reshape(shape)


def random_tensor(random, dtype, shape):
    bits = random_array(random, "int16" if dtype == "bfloat16" else dtype, shape)
    return torch.from_numpy(bits).view(getattr(torch, dtype))


def check_description(line, dtype, values):
    name, *words = line.split()
    assert name == HELD_AS[dtype][1], f"Weft says: {line[:200]}"
    seen = [float.fromhex(word) if "float" in dtype else int(word) for word in words]
    np.testing.assert_equal(seen, values)


def check_npy(array, path, lines):
    check_description(lines[0], array.dtype.name, array.ravel().tolist())
    copy, expected = np.load(path), array.astype(HELD_AS[array.dtype.name][0])
    assert (copy.dtype, copy.shape) == (expected.dtype, expected.shape), "dtype or shape differs"
    assert copy.tobytes() == expected.tobytes(), "the bytes differ"


def check_safetensors(tensors, metadata, path, lines):
    with safetensors.safe_open(path, "pt") as file:
        assert (file.metadata() or {}) == metadata, "the metadata differs"
        assert set(file.keys()) == set(tensors), "the names differ"
        for name, line in zip(sorted(tensors), lines, strict=True):
            dtype = str(tensors[name].dtype).removeprefix("torch.")
            check_description(line, dtype, tensors[name].flatten().tolist())
            copy = file.get_tensor(name)
            expected = tensors[name].to(getattr(torch, HELD_AS[dtype][0]))
            assert (copy.dtype, copy.shape) == (expected.dtype, expected.shape), f"{name} differs"
            assert bytes_of(copy) == bytes_of(expected), f"the bytes of {name} differ"


def bytes_of(tensor):
    return tensor.flatten().view(torch.uint8).tolist() if tensor.numel() else []


def check_refused(path, lines):
    assert lines[0].startswith("error: load_npy: ") and not path.exists(), "it was not refused"


def write_npy(random, folder):
    dtypes = [dtype for dtype in HELD_AS if dtype != "bfloat16"]
    forms = itertools.product(dtypes, SHAPES, "<>", "CF", (1, 2, 3))
    for number, (dtype, shape, byte_order, order, version) in enumerate(forms):
        array = random_array(random, dtype, shape)
        array = array.astype(array.dtype.newbyteorder(byte_order), order=order)
        with (folder / f"{number}.npy").open("wb") as file:
            np.lib.format.write_array(file, array, (version, 0))
        yield f"{number}.npy", partial(check_npy, array)
    for number, array in enumerate(UNREADABLE):
        with (folder / f"unreadable{number}.npy").open("wb") as file:
            np.lib.format.write_array(file, array, (3, 0))
        yield f"unreadable{number}.npy", check_refused


def write_npz(random, folder):
    dtypes = [dtype for dtype in HELD_AS if dtype != "bfloat16"]
    # With a limit of 0, small archives get the zip64 records of those above 2 GiB.
    forms = itertools.product(SHAPES, (np.savez, np.savez_compressed), (zipfile.ZIP64_LIMIT, 0))
    for number, (shape, save, limit) in enumerate(forms):
        arrays = {f"größe/{dtype}": random_array(random, dtype, shape) for dtype in dtypes}
        tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
        order = "CF"[random.integers(2)]
        with mock.patch.object(zipfile, "ZIP64_LIMIT", limit):
            save(folder / f"{number}.npz", **{k: v.copy(order) for k, v in arrays.items()})
        yield f"{number}.npz", partial(check_safetensors, tensors, {})


def write_shards(random, folder):
    (folder / "shards").mkdir()
    tensors = {dtype: random_tensor(random, dtype, (4, 5)) for dtype in HELD_AS}
    weight_map = {name: f"shards/{at % 3}.safetensors" for at, name in enumerate(tensors)}
    for shard in set(weight_map.values()):
        part = {name: tensors[name] for name in tensors if weight_map[name] == shard}
        safetensors.torch.save_file(part, folder / shard, {"format": "pt"})
    index = {"metadata": {"total_size": 0}, "weight_map": weight_map}
    (folder / "index.json").write_text(json.dumps(index, indent=2))
    yield "index.json", partial(check_safetensors, tensors, {"format": "pt"})


def check_conversion(tensors, original, _path, lines):
    assert "torch.save" in lines[0], f"Weft says: {lines[0]}"
    subprocess.run([sys.executable, "-c", lines[1]], check=True)
    converted = safetensors.torch.load_file(f"{original}.safetensors")
    torch.testing.assert_close(converted, tensors, rtol=0, atol=0)


def write_pickles(folder):
    weight = torch.rand(2, 3)
    tensors = {"a": weight, "tied": weight, "transposed": weight.T}
    for name, is_zip in [("it's größe.pt", True), ("old.pt", False)]:
        torch.save(tensors, folder / name, _use_new_zipfile_serialization=is_zip)
        yield name, partial(check_conversion, tensors, folder / name)


def write_safetensors(random, folder, count):
    def pick(choices):
        return choices[random.integers(len(choices))]

    for number in range(count):
        tensors = {
            pick(TEXTS) + pick(TEXTS): random_tensor(random, pick(list(HELD_AS)), pick(SHAPES))
            for _ in range(random.integers(10))
        }
        metadata = {pick(TEXTS): pick(TEXTS) for _ in range(random.integers(3))}
        safetensors.torch.save_file(tensors, folder / f"{number}.safetensors", metadata or None)
        yield f"{number}.safetensors", partial(check_safetensors, tensors, metadata)


def main():
    parser = argparse.ArgumentParser(prog="./dev oracle files", description=__doc__)
    parser.add_argument("--cases", type=int, default=200, help="safetensors files (default: 200)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_args()

    print(f"NumPy {np.__version__}, safetensors {safetensors.__version__}")
    random = np.random.default_rng(args.seed)
    failed = 0
    with tempfile.TemporaryDirectory() as theirs, tempfile.TemporaryDirectory() as ours:
        checks = dict(write_npy(random, Path(theirs)))
        npy_files = len(checks)
        checks.update(write_safetensors(random, Path(theirs), args.cases))
        checks.update(write_npz(random, Path(theirs)))
        checks.update(write_shards(random, Path(theirs)))
        checks.update(write_pickles(Path(theirs)))
        subprocess.run([args.build / "tests/weft_oracle_files", theirs, ours], check=True)
        for name, check in checks.items():
            report = (Path(ours) / f"{name}.txt").read_text()
            try:
                check(Path(ours) / name, report.splitlines())
            except (AssertionError, OSError, ValueError, safetensors.SafetensorError) as error:
                failed += 1
                print(f"{name}: {error}", report[:200], sep="\n  ")
    others = len(checks) - npy_files - args.cases
    print(f"{npy_files} npy, {args.cases} safetensors, and {others} npz, sharded or pickled files")
    print(f"{len(checks) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
