#!/usr/bin/env python3
"""Development commands. The first one builds an environment with real QGIS in .env/.

demo         run the three main jobs through QGIS Processing
test [ARGS]  run the tests; ARGS go to pytest
qgis         open the desktop with the plugin loaded
run CMD...   run a command in the environment, with the plugin enabled
lint         ruff, mypy and the Qt 6 check
bench [ARGS] time volcprob beside its peers; try --help
zip [FILE]   write dist/volcprob.zip from the files that git tracks
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
HOME = ROOT / ".env"
PREFIX, PLUGINS, PROFILES = HOME / "conda", HOME / "plugins", HOME / "qgis"

INSTALL = """
import asyncio, sys, rattler
async def main(prefix, *specs):
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())
asyncio.run(main(*sys.argv[1:]))
"""
ACTIVATE = (
    'for s in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do . "$s" >/dev/null; done; exec "$@"'
)
QT6_CHECK = "flake8 --select QGS103,QGS104,QGS4 ui processing_algs"


def build() -> None:
    """Install what environment.yml lists, unless that is what is already there."""
    wanted, stamp = (ROOT / "environment.yml").read_text(), HOME / "installed.yml"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("Building the environment in .env/ (about 4 GB, once)", file=sys.stderr)
    lines = (line.split("#")[0].strip() for line in wanted.split("dependencies:")[1].splitlines())
    specs = [line[2:] for line in lines if line.startswith("- ")]
    solver = HOME / "solver"
    pip = [sys.executable, "-m", "pip", "install", "-q", "--upgrade", "--target", str(solver)]
    subprocess.run([*pip, "py-rattler>=0.28,<0.31"], check=True)
    install = [sys.executable, "-c", INSTALL, str(PREFIX), *specs]
    subprocess.run(install, env={**os.environ, "PYTHONPATH": str(solver)}, check=True)
    # QGIS, Python and mypy all need the checkout under the package's name.
    PLUGINS.mkdir(exist_ok=True)
    (PLUGINS / "volcprob").unlink(missing_ok=True)
    (PLUGINS / "volcprob").symlink_to("../..")
    settings = PROFILES / "profiles/default/QGIS"
    settings.mkdir(parents=True, exist_ok=True)
    shutil.copy(ROOT / "tests/desktop/QGIS3.ini", settings)
    stamp.write_text(wanted)


def run(*command: str, screen: bool = False) -> int:
    build()
    env = {
        **os.environ,
        "CONDA_PREFIX": str(PREFIX),
        "PATH": f"{PREFIX / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(PLUGINS),
        "PYTHONNOUSERSITE": "1",
        "MYPYPATH": str(PLUGINS),
        "QGIS_PLUGINPATH": str(PLUGINS),
        "QGIS_CUSTOM_CONFIG_PATH": str(PROFILES),
    }
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # users have bytecode, and start-up is timed
    if not screen:
        env.setdefault("QT_QPA_PLATFORM", "offscreen")
    return subprocess.run(["bash", "-c", ACTIVATE, "dev.py", *command], env=env).returncode


def pip(*args: str) -> int:
    return run("python", "-m", "pip", "install", "-q", "--root-user-action=ignore", *args)


def lint() -> int:
    checks = ("ruff check .", "ruff format --check .", "mypy -p volcprob", QT6_CHECK)
    return pip("flake8-qgis>=2") or max(run(*check.split()) for check in checks)


def bench(*args: str) -> int:
    return pip("-r", "benchmarks/requirements.txt") or run("python", "benchmarks/speed.py", *args)


def archive(name: str = "dist/volcprob.zip") -> int:
    Path(name).parent.mkdir(exist_ok=True)
    who = ["-c", "user.name=dev.py", "-c", "user.email="]  # for a throwaway commit of any edits
    edited = subprocess.check_output(["git", *who, "stash", "create"], text=True).strip()
    subprocess.run(
        ["git", "archive", "--prefix=volcprob/", "-o", name, edited or "HEAD"], check=True
    )
    print(Path(name).absolute())
    return 0


def main(name: str = "", *args: str) -> int:
    if name == "run":
        return run(*args)
    os.chdir(ROOT)
    match name:
        case "demo":
            return run("python", "-m", "volcprob.processing_algs.demo", *args or ["demo-output"])
        case "test":
            return run("python", "-m", "pytest", *args or ["-n", "2", "--dist", "loadgroup"])
        case "qgis":
            return run("qgis", "--profiles-path", str(PROFILES), *args, screen=True)
        case "lint":
            return lint()
        case "bench":
            return bench(*args)
        case "zip":
            return archive(*args)
    print(__doc__)
    return 2


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
