"""What `make bench` runs: python -m tests.benchmarks NAME... [-- ARGUMENT...]"""

import ast
import runpy
import sys
from itertools import takewhile
from pathlib import Path

from ccframe import CcframeError

sources = {path.stem: path.read_text() for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))}
scripts = {name: source for name, source in sources.items() if "__main__" in source}
names = list(takewhile("--".__ne__, sys.argv[1:]))
arguments = sys.argv[len(names) + 2 :]
if not names or set(names) - scripts.keys():
    for name, source in scripts.items():
        print(f"{name:15}{ast.get_docstring(ast.parse(source)).splitlines()[0]}")
    sys.exit(None if names == ["list"] else "Choose from these benchmarks.")
for name in names:
    sys.argv = [name, *arguments]
    try:
        runpy.run_module(f"tests.benchmarks.{name}", run_name="__main__", alter_sys=True)
    except (FileNotFoundError, ModuleNotFoundError, CcframeError) as error:
        sys.exit(f"{name}: {error}\nSee docs/benchmarks.md#data for what it needs, and where that goes.")
