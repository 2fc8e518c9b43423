"""`nox` installs what the tests need, lints, and runs every test."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import nox

nox.options.sessions = ["lint", "tests", "install"]
nox.options.reuse_existing_virtualenvs = True

ROOT = Path(__file__).resolve().parent
TOOLS = ROOT / ".nox" / "tools"
IN_CI = bool(os.environ.get("CI"))

# The Vulkan loader, lavapipe, llvmpipe's OpenGL, and the compiler that runs MSL on a CPU.
DEBIAN_PACKAGES = ["libvulkan1", "mesa-vulkan-drivers", "libegl1", "libegl-mesa0", "libgl1-mesa-dri", "clang"]
# An older clang makes too little use of fast math to show what that breaks.
DEBIAN_PACKAGES += ["clang-19"]
NEW_MESA = "mesa-lavapipe=26"
NAGA_VERSION = "30.0.1"
NAGA_VERSION_IN_WGPU = "29.0.4"
PYOBJC_METAL = "pyobjc-framework-Metal==13.1"
PROJECT = ["--editable", ".[testing,dask,metal]"]
# Libraries that the tests hand data to, and those that examples/language_model.py loads its model with.
ARRAY_USERS = ["scikit-learn", "scipy", "einops", "pygfx", "huggingface_hub", "safetensors", "tokenizers>=1"]
TEST_TOOLS = ["pytest-timeout", "pytest-xdist", "ipykernel", "docstring-parser"]
LINTERS = ["ruff~=0.17.8", "mypy~=2.5.0", "import-linter~=2.18"]


@nox.session
def lint(session):
    """ruff, strict mypy and import-linter."""
    session.install(*PROJECT, *LINTERS)
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("lint-imports")


@nox.session
def tests(session):
    """All tests with Mesa 26 posing as a Mac, then the device tests on the system's drivers.

    With arguments, it runs pytest once with those, on the system's drivers.
    """
    install_debian_packages(session)
    session.env["PYTHONDONTWRITEBYTECODE"] = ""  # Each process that a test starts would compile the package.
    session.env["METALWGSL_NAGA"] = install_naga(session, NAGA_VERSION)
    if sys.platform == "linux":
        session.env["METALWGSL_TEST_NAGA_29"] = install_naga(session, NAGA_VERSION_IN_WGPU)
    session.install(*PROJECT, *ARRAY_USERS, *TEST_TOOLS)
    install_pyobjc_metadata(session)
    pytest = ["pytest", "-q", "--numprocesses", "auto", "--maxprocesses", "8", "--dist", "loadfile"]
    if not install_actionlint(session):
        pytest += ["--ignore", "tests/test_workflows.py"]
    if session.posargs or sys.platform != "linux":
        session.run(*pytest, *session.posargs)
        return
    mac = {"METALWGSL_TEST_MAC": "m1", "METALWGSL_TEST_TARGETS": "native"}
    if driver := install_new_mesa(session):
        mac["VK_DRIVER_FILES"] = str(driver)
    session.run(*pytest, env=mac)
    # These tests bring their own device, so a second run would add nothing.
    pytest += ["--ignore", "tests/backends/metal", "--ignore", "tests/mac"]
    session.run(*pytest, "-m", "device", "-k", "not (any_driver and native)")


@nox.session(reuse_venv=False)
def install(session):
    """The wheel, the sdist and a git URL each give a working copy, outside the checkout."""
    session.install("build")
    with tempfile.TemporaryDirectory() as folder:
        session.run("python", "-m", "build", "--outdir", folder, silent=True)
        (wheel,), (sdist,) = Path(folder).glob("*.whl"), Path(folder).glob("*.tar.gz")
        sources = [wheel, sdist] + ([f"git+{ROOT.as_uri()}"] if (ROOT / ".git").exists() else [])
        check = shutil.copy(ROOT / "tests" / "installed_copy.py", folder)
        with session.chdir(folder):
            for source in sources:
                session.install("--no-cache-dir" if source != wheel else "--quiet", str(source))
                session.run("python", check)
                session.run("python", "-m", "pip", "uninstall", "--yes", "metalwgsl", silent=True)


@nox.session
def reference(session):
    """Build docs/reference.md and its pages from the docstrings."""
    session.install(*PROJECT, "docstring-parser")
    session.run("python", "tools/reference.py")


def install_debian_packages(session):
    if sys.platform != "linux":
        return
    if not shutil.which("dpkg-query"):
        session.warn(f"The tests need your distribution's equivalents of: {' '.join(DEBIAN_PACKAGES)}")
        return
    missing = [package for package in DEBIAN_PACKAGES if not is_installed(package)]
    if not missing:
        return
    commands = [["apt-get", "update"], ["apt-get", "install", "--yes", "--no-install-recommends", *missing]]
    sudo = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
    if sudo and not (
        shutil.which("sudo") and subprocess.run([*sudo, "true"], capture_output=True).returncode == 0
    ):
        line = " && ".join(shlex.join(["sudo", *command]) for command in commands)
        session.error(f"The tests need system packages. Run this, and then nox again:\n    {line}")
    for command in commands:
        session.run(*sudo, *command, external=True, silent=True, env={"DEBIAN_FRONTEND": "noninteractive"})


def is_installed(package):
    status = subprocess.run(["dpkg-query", "--show", "--showformat=${Status}", package], capture_output=True)
    return b"ok installed" in status.stdout


def install_naga(session, version):
    """That version of naga, built with cargo unless it is already here."""
    built = TOOLS / "naga" / version / "bin" / "naga"
    for naga in (shutil.which("naga"), shutil.which(built)):
        if (
            naga
            and subprocess.run([naga, "--version"], capture_output=True, text=True).stdout.strip() == version
        ):
            return naga
    command = ["cargo", "install", "naga-cli", "--locked", "--version", version]
    if not shutil.which("cargo"):
        session.error(
            f"The tests need naga. Install Rust, and then run nox again or:\n    {shlex.join(command)}"
        )
    # A debug build takes a third of the time, and is quick enough for small kernels.
    # The two versions share most of their dependencies, and so a build folder.
    places = ["--root", str(built.parent.parent), "--target-dir", str(TOOLS / "cargo")]
    session.run(*command, "--debug", *places, external=True, silent=True)
    return shutil.which(built)


def install_pyobjc_metadata(session):
    """Off macOS the wheel cannot be imported, but its list of Metal's selectors can be read."""
    target = Path(session.virtualenv.location, "pyobjc-metal")
    if sys.platform != "darwin" and not target.exists():
        foreign = ["--no-deps", "--only-binary", ":all:", "--platform", "macosx_11_0_universal2"]
        session.run("python", "-m", "pip", "install", *foreign, "--target", target, PYOBJC_METAL, silent=True)


def install_actionlint(session):
    """Whether it is there."""
    if shutil.which("actionlint"):
        return True
    program = from_conda_forge(session, "actionlint", "bin/actionlint", "check the GitHub workflow")
    return bool(program and shutil.copy(program, session.bin))


def install_new_mesa(session):
    """The driver file of Mesa 26's lavapipe, which has no loop cap and other features than Debian's."""
    return from_conda_forge(session, NEW_MESA, "share/vulkan/icd.d/lvp_icd.*.json", "test on Mesa 26")


def from_conda_forge(session, package, pattern, purpose):
    """The package's file that matches `pattern`. With no micromamba that is None, or in CI an error."""
    prefix = TOOLS / package.partition("=")[0]
    command = ["micromamba", "create", "--yes", "--prefix", str(prefix), "--channel", "conda-forge", package]
    if not any(prefix.glob(pattern)):
        if not shutil.which("micromamba"):
            message = f"To {purpose} too, install micromamba and run:\n    {shlex.join(command)}"
            (session.error if IN_CI else session.warn)(message)
            return None
        session.run(*command, external=True, silent=True)
    return next(prefix.glob(pattern))
