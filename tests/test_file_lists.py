"""A test that no local.mk lists is never built, and a header that none lists is missing from the tarball."""

from pathlib import Path

TOP = Path(__file__).parents[1]
SOURCE_SUFFIXES = (".c", ".cpp", ".css", ".h", ".html", ".js", ".md", ".mk", ".py")


def test_every_source_file_is_listed():
    folders = [TOP / name for name in ("daemon", "doc", "libop", "module", "pp", "tests")]
    files = [file for folder in folders for file in folder.rglob("*")]
    lists = [TOP / "Makefile.am", *(file for file in files if file.suffix == ".mk")]
    listed = {word for file in lists for word in file.read_text().split()}
    sources = {str(file.relative_to(TOP)) for file in files
               if file.suffix in SOURCE_SUFFIXES and file.name != "opkin.mod.c"}
    assert sorted(sources - listed) == []
