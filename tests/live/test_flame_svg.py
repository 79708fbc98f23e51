"""The SVG flame graph's roots, search and address, in a real browser."""

import re

import pytest

from .support.browser import Page
from .support.exports import export, flame_boxes, speedscope_profiles
from .support.stacks import through


def shares_found(page):
    return {kind: float(share) for share, kind in re.findall(r"([\d.]+)% by (\w+)", page.text("#status"))}


def box_named(page, name):
    return page.browser.find_element("xpath", f"//*[@class][*[local-name()='text']='{name}']/*[2]")


def test_a_pool_of_threads_is_one_tower(recorder, copy_recording, workloads):
    copy_recording("-g", workloads.build("thread_pool.c"), 15)
    root, *boxes = flame_boxes(export(recorder, "svg"))
    assert [(box.name, box.samples) for box in boxes if box.depth == 1] == [("thread_pool", root.samples)]
    towers = [box.name for box in flame_boxes(export(recorder, "svg", "--group-by=thread")) if box.depth == 1]
    assert sum(name.startswith("pool-") for name in towers) == 16


def test_the_search_counts_what_is_too_narrow_to_draw(recorder, workloads, browser):
    recorder.run("operf", "-g", "--event=cpu-clock", workloads.build("many_stacks.c"), 300)
    (stacks,) = speedscope_profiles(export(recorder, "speedscope")).values()  # By weight.
    share = 100 * sum(count for stack, count in stacks.items() if {"step3", "step4"} & set(stack))
    for options in ([], ["--bottom-up"]):
        page = Page(browser, export(recorder, "svg", "--threshold=5", *options))
        page.press("/", "/step[34]/")
        assert shares_found(page) == {"name": pytest.approx(share / stacks.total(), abs=0.06)}
        assert page.all(".holds")

    page = Page(browser, export(recorder, "svg", "-%", "-i", "step3"))
    page.press("/", "step3")
    assert shares_found(page)["name"] == pytest.approx(
        100 * through(stacks, "step3") / stacks.total(), abs=0.06)


def test_the_search_finds_programs_and_images_or_says_why_not(recorder, copy_recording, workloads, browser):
    copy_recording("-g", workloads.build("renames.c"), 25)
    page = Page(browser, export(recorder, "svg", "--group-by=process"))
    page.press("/", "program:renames")
    assert shares_found(page) == {"program": 100}
    assert page.text(".match text").startswith("hen-")
    page.press("ESCAPE", "/", "libc.so")
    assert shares_found(page) == {"image": pytest.approx(100, abs=5)}
    page.press("ESCAPE", "/", "/(as/")
    assert page.text("#status").startswith("Invalid expression: ")
    page.press("ESCAPE", "/", "no such thing")
    assert page.text("#status") == "Nothing matches"
    page = Page(browser, export(recorder, "svg", "--threshold=50"))
    page.press("/", "as_egg")
    assert page.text("#status") == "Nothing matches (without names below 50%)"


def test_the_address_keeps_zoom_and_search_and_leads_to_deep_matches(recorder, copy_recording, workloads,
                                                                     browser):
    copy_recording("-g", workloads.build("mutual_recursion.c"), 100, 30)
    page = Page(browser, export(recorder, "svg"))
    assert not page.is_in_view(box_named(page, "bottom"))
    page.actions().click(box_named(page, "main")).perform()
    above = len(page.all(".above"))
    page.press("/", "bottom")
    for _ in ("typed", "reloaded"):
        assert page.is_in_view(box_named(page, "bottom"))
        assert shares_found(page)["name"] > 90
        assert len(page.all(".above")) == above > 2
        page.reopen()

    page = Page(browser, export(recorder, "svg"))
    page.actions().click(box_named(page, "main")).perform()
    page.press("/", "/^ping$/", *["ENTER"] * 31)
    assert page.is_in_view(page.one(".current rect")) and page.is_in_view(box_named(page, "bottom"))
    assert page.is_in_view(page.one("input"))
    page.back()
    assert (page.all(".match"), len(page.all(".above"))) == ([], above)
    page.back()
    assert page.all(".above") == []
