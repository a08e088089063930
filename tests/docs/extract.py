#!/usr/bin/env python3
"""Turns the C++ blocks of Markdown pages into one file of tests: extract.py SOURCE PAGE ...

Each page gets a namespace. A block that starts with an #include, a class, `main` or a test goes
there, in the page's order. Any other block is statements. Those are compiled but not run: each sees
the names of the blocks before it and of context.h, and may declare them again.

Each `int main()` becomes a test. It must return nothing, and print to std::cout exactly the next
block that is marked `text` or not at all. There, `...` stands for digits that vary by processor.

Errors point at the page's own lines. But a program in a single block counts as PAGE/main.cpp, from
line 1, so that Weft's messages give the lines that a reader who saves it will see.
"""

import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

FENCED = re.compile(r"^( *)```(\S*)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
FILE_SCOPE = re.compile(r"(\s*//.*\n)*\s*(#include|class |struct |int main\(|TEST\()")
INCLUDE = re.compile(r"^#include .*$", re.MULTILINE)
MAIN = re.compile(r"^int main\(\)", re.MULTILINE)


@dataclass
class Block:
    page: Path
    line: int
    language: str
    text: str

    @property
    def is_cpp(self) -> bool:
        return self.language in ("cpp", "c++")


def blocks_of(page: Path) -> list[Block]:
    text = page.read_text(encoding="utf-8")
    return [
        Block(page, text.count("\n", 0, match.start(3)) + 1, match[2], match[3])
        for match in FENCED.finditer(text)
    ]


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def located(code: str, file: Path, line: int) -> str:
    return f"#line {line} {quoted(str(file))}\n{code}"


def output_of(program: Block, later: list[Block]) -> Block:
    for block in later:
        if block.is_cpp:
            break
        if block.language in ("text", ""):
            return block
    sys.exit(f"{program.page}:{program.line}: no block with its output follows this program")


def program_with_test(program: Block, output: Block, suite: str, name: str) -> str:
    code = MAIN.sub(f"void {name}()", INCLUDE.sub("", program.text))
    if INCLUDE.search(program.text):
        code = located(code, program.page / "main.cpp", 1)
    else:
        code = located(code, program.page, program.line)
    check = f"EXPECT_TRUE(docs::prints({name}, {quoted(output.text)}));"
    return code + located(f"TEST({suite}, {name}) {{ {check} }}\n", output.page, output.line)


def source_of(page: Path) -> str:
    """The page's code without its includes, which cannot stand in a namespace."""
    suite = re.sub(r"\W", "_", page.stem)
    blocks = blocks_of(page)
    definitions: list[str] = []
    statements: list[str] = []
    programs = 0
    for index, block in enumerate(blocks):
        if not block.is_cpp:
            continue
        if MAIN.search(block.text):
            programs += 1
            output = output_of(block, blocks[index + 1 :])
            definitions.append(program_with_test(block, output, suite, f"Program{programs}"))
        elif FILE_SCOPE.match(block.text):
            definitions.append(located(INCLUDE.sub("", block.text), page, block.line))
        else:
            statements.append(located(block.text, page, block.line))

    # Only a page with includes of its own has to say `using namespace weft` itself.
    stands_alone = bool(includes_of(page))
    using = "" if stands_alone else "using namespace weft;\n"
    nested = "".join("{\n" + code for code in statements) + "}" * len(statements)
    return (
        f"namespace page_{suite} {{\n{using}{''.join(definitions)}}}\n"
        f"namespace context {{\ninline void statements_of_{suite}() {{\n"
        f"using namespace page_{suite};\n{nested}\n}}\n}}\n"
    )


def includes_of(page: Path) -> set[str]:
    code = "".join(block.text for block in blocks_of(page) if block.is_cpp)
    return set(INCLUDE.findall(code))


def main() -> None:
    source, *pages = map(Path, sys.argv[1:])
    includes = {'#include "context.h"', '#include "output.h"'}.union(*map(includes_of, pages))
    parts = [*sorted(includes), *map(source_of, pages)]
    source.write_text("\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    main()
