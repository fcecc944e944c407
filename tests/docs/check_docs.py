"""Compiles every C++ block of README.md and docs/*.md, and checks their relative links.

    check_docs.py UNIT.cpp COMPILER [FLAG...]

Most blocks are fragments, so a page NAME.md that has any has a context, pages/NAME.cpp.in: the code
around them. There, the line

    // BLOCK packed-copies

stands for the next block under the heading that has this anchor. A block with no such line is an
error, and so is a line with no block. Each context goes into a namespace of its own in one unit,
after all the #include lines. The compiler's errors point into the Markdown.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

ROOT = Path(__file__).resolve().parents[2]
CONTEXTS = ROOT / "tests" / "docs" / "pages"

# Any other language is an error, so that a block marked c++, say, is not passed over.
LANGUAGES = ("cpp", "c", "cmake", "json", "sh", "text", "")

FENCE = re.compile(r"\s*(`{3,}|~{3,})\s*([^`]*)")
HEADING = re.compile(r"#{1,6} +(.*)")
MARKER = re.compile(r"\s*// BLOCK (\S+)\s*")
CODE_SPAN = re.compile(r"(`+)(?:(?!\n\n).)+?\1", re.DOTALL)
LINK = re.compile(
    r"""\]\(([^)\s]+)[^)]*\)          # [text](target)
      | ^\[[^]\n]+\]:\ +(\S+)         # [label]: target
      | \b(?:href|src)="([^"]+)"      # HTML
    """,
    re.MULTILINE | re.VERBOSE,
)
URL = re.compile(r"[a-z][a-z0-9+.-]*:")


@dataclass(frozen=True)
class Line:
    path: Path
    number: int
    text: str = ""

    def error(self, message: str) -> str:
        return f"{self.path}:{self.number}: error: {message}"


@dataclass
class Block:
    opening: Line
    fence: str
    language: str
    anchor: str  # Of the heading above it
    lines: list[Line] = field(default_factory=list)


@dataclass
class Page:
    path: Path
    anchors: list[str] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    prose: list[Line] = field(default_factory=list)


def read_lines(path: Path) -> list[Line]:
    texts = path.read_text(encoding="utf-8").splitlines()
    return [Line(path, number, text) for number, text in enumerate(texts, 1)]


def anchor_of(heading: str, taken: list[str]) -> str:
    """The anchor that GitHub gives it."""
    words = re.sub(r"\]\([^)]*\)", "", heading.strip().lower())
    plain = re.sub(r"[^\w\- ]", "", words).replace(" ", "-")
    anchor, repeats = plain, 0
    while anchor in taken:
        repeats += 1
        anchor = f"{plain}-{repeats}"
    return anchor


def read_page(path: Path, errors: list[str]) -> Page:
    page = Page(path)
    block = None
    for line in read_lines(path):
        fence = FENCE.fullmatch(line.text)
        if block and fence and fence[1].startswith(block.fence) and not fence[2]:
            block = None
        elif block:
            block.lines.append(line)
        elif fence:
            anchor = page.anchors[-1] if page.anchors else "top"
            block = Block(line, fence[1], fence[2].strip(), anchor)
            page.blocks.append(block)
            if block.language not in LANGUAGES:
                errors.append(line.error(f"{block.language} is no known language; C++ is cpp"))
        else:
            page.prose.append(line)
            if heading := HEADING.fullmatch(line.text):
                page.anchors.append(anchor_of(heading[1], page.anchors))
    if block:
        errors.append(block.opening.error("this block is never closed"))
    return page


def links(page: Page) -> Iterator[tuple[Line, str]]:
    # `f[i](x)` is no link. A span of code may run over several lines.
    text = "\n".join(line.text for line in page.prose)
    text = CODE_SPAN.sub(lambda span: "\n" * span[0].count("\n"), text)
    for link in LINK.finditer(text):
        yield page.prose[text.count("\n", 0, link.start())], link[1] or link[2] or link[3]


def check_links(page: Page, errors: list[str]) -> None:
    for line, link in links(page):
        if URL.match(link):
            continue
        name, _, anchor = unquote(link).partition("#")
        target = (page.path.parent / name).resolve() if name else page.path
        if not target.is_relative_to(ROOT) or not target.exists():
            errors.append(line.error(f"the project has no file {name}"))
        elif anchor and target.suffix == ".md" and anchor not in read_page(target, []).anchors:
            errors.append(line.error(f"{target.name} has no heading #{anchor}"))


def context_of(page: Page) -> Path:
    return CONTEXTS / f"{page.path.stem}.cpp.in"


def in_context(page: Page, errors: list[str]) -> list[Line]:
    """The page's context, with a block in the place of each marker."""
    context = context_of(page)
    unplaced = [block for block in page.blocks if block.language == "cpp"]
    code: list[Line] = []
    for line in read_lines(context) if context.exists() else []:
        marker = MARKER.fullmatch(line.text)
        if not marker:
            code.append(line)
        elif block := next((block for block in unplaced if block.anchor == marker[1]), None):
            unplaced.remove(block)
            code += block.lines
        else:
            errors.append(line.error(f"{page.path.name} has no block left under #{marker[1]}"))
    for block in unplaced:
        fix = f"add `// BLOCK {block.anchor}` to {context.relative_to(ROOT)}"
        errors.append(block.opening.error(f"this block is compiled nowhere; {fix}"))
    return code


def with_places(lines: list[Line]) -> Iterator[str]:
    expected = None
    for line in lines:
        if (line.path, line.number) != expected:
            yield f'#line {line.number} "{line.path.as_posix()}"'
        yield line.text
        expected = (line.path, line.number + 1)


def unit_of(pages: list[Page], errors: list[str]) -> str:
    head: list[str] = []
    body: list[str] = []
    for page in pages:
        code = in_context(page, errors)
        name = re.sub(r"\W", "_", page.path.stem.lower())
        head += with_places([line for line in code if line.text.startswith("#include")])
        body.append(f"namespace page_{name} {{")
        body += with_places([line for line in code if not line.text.startswith("#include")])
        body.append("}")
    return "\n".join(head + body) + "\n"


def main(arguments: list[str]) -> int:
    if len(arguments) < 2:
        print(__doc__, file=sys.stderr)
        return 2
    unit, *compiler = arguments

    errors: list[str] = []
    paths = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    pages = [read_page(path, errors) for path in paths]
    for page in pages:
        check_links(page, errors)
    for context in sorted(set(CONTEXTS.iterdir()) - {context_of(page) for page in pages}):
        errors.append(Line(context, 1).error("this is the context of no page"))
    Path(unit).write_text(unit_of(pages, errors), encoding="utf-8")
    if errors:
        print("\n".join(errors), file=sys.stderr)
        return 1
    return subprocess.run([*compiler, unit], check=False).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
