"""Where fuzzing starts: valid files of each format behind a mode byte, and the format's words."""

import gzip
import io
import json
import struct
import zipfile
from pathlib import Path

from onnx_seeds import onnx_files, op_names

RAW, FRAMED = b"\0", b"\1"
WIDTHS = {"F16": 2, "BF16": 2, "F32": 4, "F64": 8, "I8": 1, "I16": 2, "I32": 4, "I64": 8}
WIDTHS |= {"U8": 1, "U16": 2, "U32": 4, "U64": 8, "BOOL": 1}
NPY_TYPES = ["<f2", ">f4", "<f8", "|i1", ">i2", "<i4", "<i8", "|u1", "<u2", ">u4", "<u8", "|b1"]
EDGES = [str(2**power + offset) for power in (31, 32, 56, 63, 64) for offset in (-1, 0)]


def safetensors() -> list[bytes]:
    files = [RAW + (Path(__file__).parent.parent / "io/version1.ckpt").read_bytes()]
    for dtype, width in WIDTHS.items():
        end = 1 + 6 * width
        header = {
            "__metadata__": {"weft.checkpoint_version": "1", "\u00e9": '"\\'},
            "a": {"dtype": "U8", "shape": [], "data_offsets": [0, 1], "x": [{"y": None}, -1.5]},
            "b": {"dtype": dtype, "shape": [2, 3], "data_offsets": [1, end]},
            "c": {"dtype": dtype, "shape": [0, 7], "data_offsets": [end, end]},
        }
        files.append(FRAMED + json.dumps(header).encode() + b"\n" + bytes(range(end)))
    return files


def npy() -> list[bytes]:
    files = []
    for number, descr in enumerate(NPY_TYPES):
        shape, count = [((2, 3), 6), ((), 1), ((2, 0, 5), 0), ((2, 1, 2), 4)][number % 4]
        header = repr({"descr": descr, "fortran_order": number % 3 != 1, "shape": shape}) + "\n"
        rest = header.encode() + bytes(range(count * int(descr[2])))
        files += [FRAMED + rest, RAW + b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + rest]
    return files


def npz() -> list[bytes]:
    arrays = [seed[1:] for seed in npy() if seed.startswith(RAW)]
    files = [mode + array for array in arrays for mode in (b"\1", b"\3")]
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", method) as archive:
            for name, array in zip("ab\u00e9", arrays, strict=False):
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    member.write(array)
        files.append(RAW + packed.getvalue())
    return files


def shards() -> list[bytes]:
    weights = {"a": "one", "b": "./one", "c": "two"}
    index = {"metadata": {"total_size": 24, "x": [None, -1.5]}, "weight_map": weights}
    return [RAW + json.dumps(index, indent=indent).encode() for indent in (None, 2)]


def idx() -> list[bytes]:
    files = []
    for code, width in {8: 1, 9: 1, 11: 2, 12: 4, 13: 4, 14: 8}.items():
        file = struct.pack(">HBBII", 0, code, 2, 2, 3) + bytes(range(6 * width))
        files += [FRAMED + file, RAW + gzip.compress(file, mtime=0)]
    bomb = struct.pack(">HBBI", 0, 9, 1, 3 << 20) + bytes(3 << 20)
    return [*files, RAW + gzip.compress(bomb, mtime=0)]


def csv() -> list[bytes]:
    texts = [
        'a,"b ""c"""\r\n1,2.5e3\r\n-3,"1,234.5"\r\n',
        "sep=;\nTitle\n\n# note\n;x;y\n;1.234,5;NA\n;1 000;\u22122,5\n",
        "0\t1\n0.5\t1'234.5\n",
        " 1  2\n 3  4\n",
        "1|2\r3|4\r\x1a",
        '"a" "b"\n"1" 1.5 TRUE\n"2" 2 FALSE\n',
        "id;x\nUlm;1,5\n;\nTotal;1,5\n",
    ]
    encodings = ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"]
    return [
        mode + text.encode(encoding, "replace")
        for text in texts
        for encoding in encodings
        for mode in (b"\x00", b"\x20")
    ]


def onnx() -> list[bytes]:
    return [RAW + file for file in onnx_files()]


SEEDS = {seeds.__name__: seeds for seeds in (safetensors, shards, npy, npz, idx, csv, onnx)}
WORDS = {
    "onnx": [*op_names(), "axis", "axes", "keepdims", "perm", "value", "location", "offset"],
    "safetensors": [*WIDTHS, *EDGES, '"__metadata__"', "null", "true", "\\u0000", "\\ud800"],
    "npy": [*NPY_TYPES, *EDGES, "True", "False", "'shape'", "L,"],
    "shards": ['"weight_map"', "../", "./", "input", "null", "\\u0000"],
    "npz": [*NPY_TYPES, *EDGES, "PK\1\2", "PK\3\4", "PK\5\6", "PK\6\6", "PK\6\7", "/data.pkl"],
    "idx": ["\0\0\0\0", "\0\0\0\1", "\x7f\x7f\x7f\x7f"],
    "csv": ["sep=", '""', "# ", "#N/A", "e308", "e38", "\u00a0", "\u202f", "\u2019", "\u20ac"],
}
