#!/usr/bin/env python3
"""Turns the C++ blocks of a Markdown page into one source file: extract.py PAGE SOURCE

A block that starts with an #include, a class, `main` or a test goes to file scope, in the page's
order. Any other block is statements. Those are compiled but not run: each sees the names of the
blocks before it and of context.h, and may declare them again. Errors point at the page's own lines.
"""

import json
import re
import sys
from pathlib import Path

BLOCK = re.compile(r"^( *)```(?:cpp|c\+\+)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
FILE_SCOPE = re.compile(r"(\s*//.*\n)*\s*(#include|class |struct |int main\(|TEST\()")


def source_of(page):
    text = page.read_text(encoding="utf-8")
    definitions, statements = [], []
    for block in BLOCK.finditer(text):
        line = text.count("\n", 0, block.start(2)) + 1
        code = f"#line {line} {json.dumps(str(page), ensure_ascii=False)}\n{block[2]}"
        (definitions if FILE_SCOPE.match(block[2]) else statements).append(code)
    # A page that starts with its own includes must get by with them.
    context = '#include "context.h"\n'
    stands_alone = definitions and "#include" in definitions[0]
    source = ("" if stands_alone else context) + "".join(definitions)
    if statements:
        source += context + "namespace context {\ninline void statements() {\n"
        source += "".join("{\n" + code for code in statements) + "}" * len(statements) + "\n}}\n"
    return source


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(source_of(Path(sys.argv[1])), encoding="utf-8")
