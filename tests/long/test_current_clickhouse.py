"""The fleet's SQL and rows on a current ClickHouse."""

import json
import tempfile
from pathlib import Path

import pytest

from live.conftest import bindir, current, shell  # noqa: F401
from live.support.clickhouse import Fleet
from live.support.fleet import SELECTIONS, RecordedHosts, assert_same_exports, assert_same_json
from live.support.shell import Shell
from live.test_fleet_delivery import (  # noqa: F401
    test_a_clock_that_is_set_back_and_a_session_across_midnight,
    test_minutes_that_were_merged_into_an_hour_are_replaced, test_retention,
    test_whole_recordings_that_were_pruned_are_counted)
from live.test_fleet_reports import (  # noqa: F401
    test_a_canary_against_the_rest, test_a_span_has_the_same_windows, test_the_manuals_own_sql, test_the_page)

from .current_clickhouse import current_server

pytestmark = pytest.mark.root


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with current_server(tmp_path_factory.mktemp("chdb")) as engine:
        engine.run("SET output_format_json_quote_64bit_integers = 0")
        engine.sql = lambda statement: json.loads(engine.run(statement, "JSONCompact"))["data"]
        assert engine.run("SELECT version()").startswith(b"26.")
        yield engine


@pytest.fixture
def fleet(server):
    return Fleet([server])


@pytest.fixture(scope="module")
def pushed(bindir, public_folder, workloads, server):  # noqa: F811
    hosts = RecordedHosts(Shell(bindir, Path(tempfile.mkdtemp(dir=public_folder))), workloads)
    hosts.fleet = Fleet([server])
    hosts.selector = hosts.fleet.selector
    hosts.push(hosts.fleet)
    server.run(f"SYSTEM STOP MERGES {hosts.fleet.database}.minutes")
    server.run("INSERT INTO {0}.minutes SELECT * FROM {0}.minutes".format(hosts.fleet.database))  # A repeat.
    return hosts


@pytest.mark.parametrize("selection", SELECTIONS)
def test_a_report_equals_that_of_the_sessions(shell, pushed, selection):  # noqa: F811
    assert_same_json(shell, pushed.selector, pushed.local, *selection.split())


def test_every_export_equals_that_of_the_sessions(shell, pushed):  # noqa: F811
    assert_same_exports(shell, pushed.selector, pushed.local)
