"""The tests of the HTML page and the SVG, in Firefox."""

import pytest

from live.conftest import basic, bindir, copy_recording, recorder, shared_recordings, shell  # noqa: F401
from live.support.browser import start_firefox
from live.test_exports import simple, test_a_flame_graph_zooms_and_searches  # noqa: F401
from live.test_flame_svg import *  # noqa: F401, F403
from live.test_html_page import *  # noqa: F401, F403
from live.test_output_safety import odd, record_odd_names, test_a_flame_graph_keeps_odd_names  # noqa: F401
from live.test_page_timeline import *  # noqa: F401, F403
from live.test_page_views import *  # noqa: F401, F403


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with start_firefox(tmp_path_factory.mktemp("firefox")) as browser:
        yield browser
