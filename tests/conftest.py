"""Keeps the processes that run the tests busy to the end, and spares them work that tests nothing."""

import gc
import os
import signal

import pytest

# As in the command. The collector would keep searching all that numba has compiled.
gc.set_threshold(200_000)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# A background job inherits Ctrl-C ignored, and would pass that on to the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

SCATTERED = "::test_every_built_in_rule_passes_the_checker["


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """A file's tests stay together, but for the checker's, which take longer than any file.

    xdist hands out the groups with the fewest tests last, so these fill the time while the last files finish.
    """
    from xdist.scheduler import LoadFileScheduling

    class Scheduling(LoadFileScheduling):
        def _split_scope(self, nodeid):
            return nodeid if SCATTERED in nodeid else super()._split_scope(nodeid)

    return Scheduling(config, log) if config.getvalue("dist") == "loadfile" else None
