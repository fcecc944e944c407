"""Checks that docs/reference.md lists exactly the names in Weft's public namespaces.

usage: check_reference.py CLANG [FLAG...]

A table lists names if its first heading names namespaces, as in "in `weft` and `weft::te`". Each
name in its first column is then in all of those. Operators and members are not checked.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
REFERENCE = ROOT / "docs" / "reference.md"

# Enough of MPI to parse <weft/tune_mpi.hpp>.
MPI_HEADER = """
using MPI_Comm = int;
extern int MPI_COMM_WORLD, MPI_INT, MPI_CHAR;
int MPI_Comm_rank(...), MPI_Comm_size(...), MPI_Allgather(...), MPI_Allgatherv(...);
"""

# A line of clang's dump: the branches of the tree, the kind, and what follows the source range.
# A name that a macro has pasted together is in the "scratch space".
DECLARATION = re.compile(
    r"([|` -]*)(\w+)Decl 0x\w+ (parent )?[^<]*<.*?> (?:<scratch space>)?\S+:\d+ (.*)"
)
FLAGS = re.compile(r"^((implicit|used|referenced|constexpr|consteval|class|struct|union) )*")
NAMED_KINDS = {
    "CXXRecord",
    "ClassTemplate",
    "Concept",
    "Enum",
    "Function",
    "FunctionTemplate",
    "NamespaceAlias",
    "TypeAlias",
    "TypeAliasTemplate",
    "Typedef",
    "UsingShadow",
    "Var",
    "VarTemplate",
}


def names_in_dump(lines: Iterable[str]) -> Iterator[str]:
    # The namespaces around the line, outermost first. An inline one is "".
    scopes: list[str] = []
    for line in lines:
        if "Decl 0x" not in line or not (match := DECLARATION.match(line)):
            continue
        branches, kind, is_out_of_line, rest = match.groups()
        depth = len(branches) // 2
        if depth > len(scopes):
            continue
        del scopes[depth:]
        words = FLAGS.sub("", rest).split()
        if kind == "Namespace":
            if words and words[0] != "detail" and (scopes or words[0] == "weft"):
                scopes.append("" if "inline" in words else words[0])
        elif scopes and kind in NAMED_KINDS and not is_out_of_line:
            name = words[2].strip("'") if kind == "UsingShadow" else words[0]
            if name.isidentifier():
                yield "::".join([*filter(None, scopes), name])


def declared_names(compiler: list[str]) -> set[str]:
    with tempfile.TemporaryDirectory() as directory:
        (Path(directory) / "mpi.h").write_text(MPI_HEADER)
        source = Path(directory) / "all.cpp"
        headers = sorted((ROOT / "include" / "weft").glob("*.hpp"))
        source.write_text("".join(f"#include <weft/{header.name}>\n" for header in headers))
        command = [compiler[0], f"-I{directory}", f"-I{ROOT / 'include'}", *compiler[1:]]
        command += ["-std=c++20", "-fsyntax-only", "-fno-color-diagnostics", "-w", str(source)]
        command += ["-Xclang", "-ast-dump", "-Xclang", "-ast-dump-filter=weft"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as clang:
            assert clang.stdout is not None
            names = set(names_in_dump(clang.stdout))
    if clang.returncode != 0:
        sys.exit(f"{compiler[0]} could not dump the headers; this check needs clang")
    return names


def listed_names(text: str) -> set[str]:
    names: set[str] = set()
    for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        heading, *cells = (row.split("|")[1] for row in table.splitlines())
        for namespace in re.findall(r"`(weft(?:::\w+)*)`", heading):
            for cell in cells:
                names.update(f"{namespace}::{name}" for name in re.findall(r"`(\w+)[^`]*`", cell))
    return names


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    declared = declared_names(sys.argv[1:])
    listed = listed_names(REFERENCE.read_text(encoding="utf-8"))
    for name in sorted(declared - listed):
        print(f"{name} is public, and not in docs/reference.md; list it, or move it to detail")
    for name in sorted(listed - declared):
        print(f"{name} is in docs/reference.md, and no entry header declares it")
    return 0 if declared == listed else 1


if __name__ == "__main__":
    sys.exit(main())
