import subprocess
import sys

import ccframe

WITHOUT_UNIX = """
import runpy, sys
sys.modules.update(dict.fromkeys(["fcntl", "resource", "pwd", "grp", "termios", "pty", "tty"]))
runpy.run_module("ccframe", run_name="__main__")
"""


def test_the_package_runs_as_a_module_without_those_that_only_unix_has():
    run = subprocess.run([sys.executable, "-c", WITHOUT_UNIX, "--version"], capture_output=True, text=True)
    assert ccframe.__version__ in run.stdout, run.stderr
