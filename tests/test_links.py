"""The manual's links, and the pages that the sources name, lead somewhere."""

import re
from pathlib import Path

TOP = Path(__file__).resolve().parents[1]
PAGES = [TOP / "README.md", TOP / "CHANGELOG.md", *sorted((TOP / "doc").rglob("*.md"))]


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def links_of(page):
    """The file and the anchor of each link that stays within the project."""
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_to_a_file_and_to_one_heading():
    broken = [(page.name, file.name, anchor) for page in PAGES for file, anchor in links_of(page)
              if not file.is_file() or (anchor and anchors_of(file).count(anchor) != 1)]
    assert broken == []


def test_every_page_is_in_the_table_of_contents():
    listed = {file for file, _ in links_of(TOP / "README.md")}
    assert set(PAGES[1:]) - listed == set()


def test_pages_that_the_sources_name_exist():
    folders = (".ci", "daemon", "debian", "libop", "module", "pp", "scripts", "tests")
    sources = [file for folder in folders for file in (TOP / folder).rglob("*")
               if file.suffix in ("", ".c", ".cpp", ".default", ".h", ".in", ".mk", ".py", ".sh")
               and file.is_file()]
    page_name = re.compile(rb"\bdoc/(?!opkin/)[\w/-]+\.md\b")
    named = {page for file in sources for page in page_name.findall(file.read_bytes())}
    assert named
    assert [page for page in named if not (TOP / page.decode()).is_file()] == []
