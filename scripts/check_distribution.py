"""Build the archives, then install and run bayesdial as a user would, away from the checkout.

The archives hold the work tree, and stay in dist/. The `git+file://` install holds the last commit.
"""

import hashlib
import os
import subprocess
import sys
import tarfile
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
REFERENCE = Path(os.environ.get("BAYESDIAL_REFERENCE", ROOT.parent / "shared"))
UNSET = ("PYTHONPATH", "VIRTUAL_ENV", "PYTHONDONTWRITEBYTECODE")
CLEAN = {name: value for name, value in os.environ.items() if name not in UNSET}
NEEDING_AN_EXTRA = [
    ("mesh", "example-meshes -o meshes"),
    ("mesh", "morphology spine.off"),
    ("dask", "fit data.csv --scheduler 127.0.0.1:1"),
]


def require(condition: object, failure: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {failure}")


def run(folder: Path, *command: str | Path, status: int = 0) -> str:
    print("$", Path(command[0]).name, *command[1:], flush=True)
    done = subprocess.run(command, cwd=folder, env=CLEAN, capture_output=True, text=True)
    require(done.returncode == status, f"exit status {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout + done.stderr


def build(scratch: Path) -> tuple[Path, Path]:
    """The wheel is built from the source archive, so that is tested too."""
    run(ROOT, sys.executable, "-m", "build", "--outdir", scratch / "dist")
    (ROOT / "dist").mkdir(exist_ok=True)
    (wheel,), (source,) = (list(scratch.glob(f"dist/*{suffix}")) for suffix in (".whl", ".tar.gz"))
    for archive in (wheel, source):
        (ROOT / "dist" / archive.name).write_bytes(archive.read_bytes())
    return wheel, source


def check_contents(wheel: Path, source: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    tracked = run(ROOT / "src", "git", "ls-files").splitlines()
    absent = [name for name in tracked if name not in files]
    require(tracked and not absent, f"the wheel lacks {absent}")
    print(f"The wheel holds all {len(tracked)} files of the package, its templates and data among them.")

    if not REFERENCE.is_dir():
        print("There is no reference folder to compare the archives with.")
        return
    with tarfile.open(source) as archive:
        files |= {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}
    # The files in `cases` hold invented values, and are there to be copied into the tests.
    guarded = [path for path in REFERENCE.rglob("*") if path.is_file() and path.parent != REFERENCE / "cases"]
    theirs = {hashlib.sha256(path.read_bytes()).digest() for path in guarded}
    copies = [name for name, data in files.items() if data and hashlib.sha256(data).digest() in theirs]
    require(not copies, f"the archives hold files of the reference folder: {copies}")
    print(f"Neither archive holds any of the reference folder's {len(theirs)} guarded files.")


def install_and_run_demo(folder: Path, requirement: str | Path) -> Path:
    """Return the `bayesdial` command of a new environment."""
    venv.create(folder / "env", with_pip=True)
    run(folder, folder / "env/bin/pip", "install", "--no-compile", requirement)
    command = folder / "env/bin/bayesdial"
    run(folder, command, "demo", "--report", "demo.html")
    require("<svg" in (folder / "demo.html").read_text(encoding="utf-8"), "the demo's report has no figure")
    return command


def check_without_extras(folder: Path, command: Path) -> None:
    run(folder, command, "reproduce", "directional", "--quick", "-o", "results")
    require((folder / "results/index.html").is_file(), "the reproduction wrote no page")
    run(folder, command, "simulate", "-n", "20", "-o", "data.csv")
    (folder / "spine.off").write_text("OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n", encoding="utf-8")
    for extra, arguments in NEEDING_AN_EXTRA:
        message = run(folder, command, *arguments.split(), status=2)
        require(f'pip install ".[{extra}]"' in message, f"no install command in: {message}")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        wheel, source = build(scratch)
        check_contents(wheel, source)
        check_without_extras(scratch / "wheel", install_and_run_demo(scratch / "wheel", wheel))
        install_and_run_demo(scratch / "git", f"git+{ROOT.as_uri()}")
    print("The distribution works.")


if __name__ == "__main__":
    main()
