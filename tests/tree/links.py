"""Relative links in all Markdown files lead to a file, and to a heading if they name one.

    links.py SOURCE
"""
import collections
import os
import re
import sys
from pathlib import Path
from urllib.parse import unquote

FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\(<?([^)\s>]+)|^\[[^]]+\]: +(\S+)|\b(?:src|href)=\"([^\"]+)", re.MULTILINE)


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub names headings."""
    seen = collections.Counter()
    for title in re.findall(r"^#+ +(.*?) *$", prose(page), re.MULTILINE):
        title = re.sub(r"\]\([^)]*\)", "", title.lower())
        name = re.sub(r"[^\w -]", "", title).replace(" ", "-")
        yield f"{name}-{seen[name]}" if seen[name] else name
        seen[name] += 1


def links(page):
    for found in LINK.findall(re.sub(r"`[^`\n]*`", "", prose(page))):
        link = "".join(found)
        if not re.match(r"[a-z]+:", link):
            yield link


def faults(page):
    for link in links(page):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if not target.exists():
            yield f"{page}: {link}: there is no such file"
        elif anchor and target.suffix == ".md" and anchor not in anchors(target):
            yield f"{page}: {link}: there is no such heading"


os.chdir(sys.argv[1])
pages = [*Path().glob("*.md")]
for folder in "device docs examples mpi packaging scripts src tests tools".split():
    pages += Path(folder).rglob("*.md")
assert "docs/install.md" in links(Path("README.md"))
sys.exit("\n".join(fault for page in pages for fault in faults(page)) or 0)
