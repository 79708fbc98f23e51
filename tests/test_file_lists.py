"""A test that no local.mk lists is never built, and a header that none lists is missing from the tarball."""

from pathlib import Path

TOP = Path(__file__).parents[1]


def test_every_source_file_is_listed():
    folders = [TOP / name for name in ("daemon", "doc", "libop", "module", "pp", "tests")]
    files = [file for folder in folders for file in folder.rglob("*")]
    lists = [TOP / "Makefile.am", *(file for file in files if file.name == "local.mk")]
    listed = {word for file in lists for word in file.read_text().split()}
    sources = {str(file.relative_to(TOP)) for file in files
               if file.suffix in (".c", ".cpp", ".h", ".md", ".mk", ".py") and file.name != "opkin.mod.c"}
    assert sorted(sources - listed) == []
