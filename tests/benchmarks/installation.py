"""Install the committed project in new environments outside the checkout, and run the demo in each.

    python tests/benchmarks/installation.py [wheel] [sdist] [git] [oldest] [read-only]

It needs a package index, and takes some minutes. `oldest` also runs the whole test suite if given --tests.
ccframe-esm is left out: it brings gigabytes, and needs newer packages than the oldest of the rest.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NOBODY = 65534


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout[-5000:]}\n{done.stderr[-5000:]}"
    return done


def install(environment, *requirements, python=sys.executable):
    run(python, "-m", "venv", environment)
    run(environment / "bin/pip", "install", "--no-compile", *requirements)


def check(environment, **options):
    """The demo finds the right fold, and every plugin is there."""
    ccframe = environment / "bin/ccframe"
    demo = run(ccframe, "demo", "--format", "tsv", cwd="/", **options)
    assert "b.47.1.2" in demo.stdout.splitlines()[1], demo.stdout
    listed = run(ccframe, "plugins", cwd="/", **options)
    assert "left out" not in listed.stderr, listed.stderr
    for aligner in ("annealed", "map_align", "tmalign", "ext-tmalign", "gapless"):
        assert aligner in listed.stdout, listed.stdout


def floors(projects):
    """Every declared lower bound, as a pin."""
    for folder in projects:
        project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        extras = project.get("optional-dependencies", {})
        for requirement in [*project["dependencies"], *extras.get("dask", ()), *extras.get("pandas", ())]:
            if not requirement.startswith("ccframe"):
                yield re.sub(r">=([^,]+).*", r"==\1", requirement)


def check_read_only(environment):
    """As a user who can write neither to the install nor to a home folder. Root can, so it becomes nobody."""
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    run("chmod", "-R", "a+rX,a-w", environment)
    try:
        check(environment, env={"HOME": "/nonexistent", "PATH": "/usr/bin:/bin"}, **user)
        assert not list(environment.rglob("*.nbi")), "the install was written to"
    finally:
        run("chmod", "-R", "u+w", environment)


def main(scratch, ways, tests, python):
    clone, dist = scratch / "clone", scratch / "dist"
    run("git", "clone", ROOT, clone)
    shutil.rmtree(clone / "plugins/ccframe-esm")
    projects = [clone, *sorted(path.parent for path in clone.glob("plugins/*/pyproject.toml"))]
    for project in projects:
        run(sys.executable, "-m", "build", "--outdir", dist, project)
    url = f"git+{clone.as_uri()}"
    wheels = sorted(dist.glob("*.whl"))
    requirements = {
        "wheel": wheels,
        "sdist": sorted(dist.glob("*.tar.gz")),
        "git": [url, *(f"{url}#subdirectory={plugin.relative_to(clone)}" for plugin in projects[1:])],
        "oldest": [*wheels, *floors(projects)],
        "read-only": wheels,
    }
    for way in ways:
        environment = scratch / way
        install(environment, *requirements[way], python=python)
        (check_read_only if way == "read-only" else check)(environment)
        print(f"{way}: the demo runs, and the plugins load", flush=True)
        if way == "oldest" and tests:
            run(environment / "bin/pip", "install", "--no-compile", f"{clone}[dev]", *floors(projects))
            options = "-q", "--tb=short", "--ignore=tests/docs"  # whose pages use ccframe-esm
            subprocess.run([environment / "bin/python", "-m", "pytest", *options], cwd=clone, check=True)
        shutil.rmtree(environment)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ways", nargs="*", default=["wheel", "sdist", "git", "oldest", "read-only"])
    parser.add_argument("--tests", action="store_true")
    parser.add_argument("--python", default=sys.executable, help="for read-only, one that all users can run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)
        main(Path(scratch), arguments.ways, arguments.tests, arguments.python)
