import re
from pathlib import Path

import pytest

from docs import make_reference

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("benchmarks/**/*.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_reference_matches_the_declarations():
    stored = {page: page.read_text() for page in make_reference.FOLDER.iterdir()}
    assert stored == make_reference.render(), "run docs/make_reference.py"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert not [p for p in ROOT.glob("docs/**/*.md") if f"({p.relative_to(ROOT)})" not in readme]


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
