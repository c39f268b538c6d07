"""The manual's pages, and the blocks of code in them."""

import re
from pathlib import Path

from conftest import SOURCE

PAGES = sorted([*SOURCE.glob("*.md"), *SOURCE.glob("docs/**/*.md")])
FRAMES = Path(__file__).parent / "frames"
#: In a frame, `@@ PAGE: WORDS` stands for the block of that page which has those words.
PLACE = re.compile(r"^( *)@@ (\S+): (.*)$", re.MULTILINE)


def blocks(page, language=r"\w+"):
    return re.findall(rf"^```{language}\n(.*?)^```", (SOURCE / page).read_text(), re.S | re.M)


def block(page, words):
    (found,) = (text for text in blocks(page) if words in text)
    return found


def filled(frame):
    def place(match):
        indent, page, words = match.groups()
        return "".join(indent + line for line in block(page, words).splitlines(keepends=True))

    return PLACE.sub(place, (FRAMES / f"{frame}.in").read_text())
