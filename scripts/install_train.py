"""Installs simulwait with its extra [train] into the Python that runs this file.

fairseq needs omegaconf 2.0.6, and one line of that release's metadata is invalid, so today's pip
and uv refuse it. This installs the official omegaconf with that line corrected, and then all the
rest as usual. Your pip or uv stays as it is, and so does a torch that you already have.
"""

import argparse
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory

CHECKOUT = Path(__file__).resolve().parents[1]
OMEGACONF = "omegaconf==2.0.6"
# With this, uv does not read the release's own metadata.
UV_SETTINGS = '[[tool.uv.dependency-metadata]]\nname = "omegaconf"\nversion = "2.0.6"\n'


def run(*command: str | Path, cwd: Path | None = None) -> None:
    if status := subprocess.run(command, cwd=cwd).returncode:
        sys.exit(status)


def corrected_wheel(install: list[str], work: Path, by_uv: bool) -> None:
    """Leaves the wheel in ``work``. An older pip, which is installed only there, fetches it."""
    tools, unpacked = work / "tools", work / "unpacked"
    (work / "pyproject.toml").write_text(UV_SETTINGS)
    run(*install, "--quiet", "--target", tools, "wheel", "pip<24.1", cwd=work)
    old_pip = [
        sys.executable,
        "-m",
        "pip",
        "--disable-pip-version-check",
        "install",
        "--no-compile",
    ]
    fetch = install if by_uv else old_pip
    run(*fetch, "-qq", "--no-deps", "--target", unpacked, OMEGACONF, cwd=tools)
    info = unpacked / "omegaconf-2.0.6.dist-info"
    metadata = info / "METADATA"
    metadata.write_bytes(metadata.read_bytes().replace(b"PyYAML (>=5.1.*)", b"PyYAML (>=5.1)"))
    for leftover in unpacked / ".lock", info / "INSTALLER", info / "REQUESTED":
        leftover.unlink(missing_ok=True)
    run(sys.executable, "-m", "wheel", "pack", unpacked, "--dest-dir", work, cwd=tools)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other arguments go to the installer.", allow_abbrev=False
    )
    parser.add_argument("--uv", action="store_true", help="install with uv, and not with pip")
    parser.add_argument("--extras", default="", help="more extras, such as speech,dev")
    parser.add_argument("--editable", action="store_true", help="install the checkout in place")
    args, others = parser.parse_known_args()
    install = [sys.executable, "-m", "pip", "--disable-pip-version-check", "install"]
    if args.uv:
        install = ["uv", "pip", "install", "--python", sys.executable]
    with TemporaryDirectory() as work:
        corrected_wheel(install, Path(work), args.uv)
        only_this = "--quiet", "--no-deps", "--force-reinstall", "--no-index", "--find-links", work
        run(*install, *only_this, OMEGACONF)
    # fairseq needs torchaudio, which could otherwise replace the torch that is here.
    torch = [f"torch=={found.version}" for found in distributions(name="torch")][:1]
    extras = ",".join(filter(None, ["train", args.extras]))
    run(*install, *torch, *others, *["--editable"] * args.editable, f"{CHECKOUT}[{extras}]")


if __name__ == "__main__":
    main()
