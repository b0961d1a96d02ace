"""The manual's pages, and their blocks of code and tables."""

import re

from support.paths import ROOT

GUIDES = ROOT / "docs" / "guides"
REFERENCE = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    """Each with its language."""
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"))


def python_blocks(page):
    return [code for language, code in blocks(page) if language == "python"]


def first_table(page, heading):
    """The rows of the first table under a heading, without its header or any backticks."""
    section = re.split(rf"(?m)^#+ {heading}\n", page.read_text(encoding="utf-8"))[1]
    lines = re.search(r"(?m)(^\|.*\n)+", section)[0].splitlines()[2:]
    return [[cell.strip() for cell in line.replace("`", "").split("|")[1:-1]] for line in lines]
