"""Installs FaceAge into .venv with Python 3.14, if necessary, and runs a command in it. Starts on Python 3.8 or later.

python3 packaging/bootstrap.py run [ARGS]     faceage ARGS
python3 packaging/bootstrap.py test [ARGS]    lint, types, import rules and pytest ARGS
python3 packaging/bootstrap.py standalone     build dist/FaceAge, which runs without Python
python3 packaging/bootstrap.py lock [ARGS]    regenerate constraints.txt; --upgrade selects the latest releases
"""

# Annotations that Python 3.8 cannot evaluate are quoted.
import ast
import hashlib
import importlib.util
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

ROOT = Path(__file__).resolve().parents[1]
CONSTRAINTS_PATH = ROOT / "constraints.txt"
UV_DIRECTORY = ROOT / ".bootstrap"
VENV_DIRECTORY = ROOT / ".venv"
SCRIPTS_DIRECTORY = VENV_DIRECTORY / ("Scripts" if os.name == "nt" else "bin")
VENV_PYTHON = SCRIPTS_DIRECTORY / ("python.exe" if os.name == "nt" else "python")
STATE_PATH = VENV_DIRECTORY / "faceage-state.json"
PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()
INSTALL_INPUTS = ("pyproject.toml", "constraints.txt", "packaging/build_hook.py")

WINDOW_PACKAGES = (
    *("libgl1", "libegl1", "libgl1-mesa-dri", "libglib2.0-0", "libdbus-1-3", "libfontconfig1"),
    *("libxcb-cursor0", "libxcb-icccm4", "libxcb-image0", "libxcb-keysyms1", "libxcb-render-util0", "libxcb-shape0"),
    *("libxcb-randr0", "libxkbcommon-x11-0"),
)
# For names in any script, in the window and in reports.
FONT_PACKAGES = ("fonts-dejavu-core", "fonts-noto-core", "fonts-noto-cjk", "fonts-noto-color-emoji")

PIP_OPTIONS_BY_UV_VARIABLE = {
    "UV_DEFAULT_INDEX": "index-url",
    "UV_INSECURE_HOST": "trusted-host",
    "SSL_CERT_FILE": "cert",
    "SSL_CLIENT_CERT": "client-cert",
    "HTTP_PROXY": "proxy",
    "HTTPS_PROXY": "proxy",
}


def log_message(message: str) -> None:
    """Writes to stderr: stdout is reserved for the command that runs after the installation."""
    print(message, file=sys.stderr, flush=True)


def run_step(*command: object) -> bool:
    """Runs `command` in ROOT with its stdout redirected to stderr. Returns whether its exit code is 0."""
    return subprocess.call([str(argument) for argument in command], stdout=sys.stderr, cwd=ROOT) == 0


def capture_output(*command: object) -> "str | None":
    """Returns the stdout of `command`, run in ROOT, or None if it cannot start or its exit code is not 0."""
    try:
        output = subprocess.check_output([str(argument) for argument in command], stderr=subprocess.DEVNULL, cwd=ROOT)
    except (OSError, subprocess.CalledProcessError):
        return None
    return os.fsdecode(output).strip()


def find_missing_packages(required_packages: "Sequence[str]") -> "list[str]":
    """Returns the Debian packages that are neither installed nor provided, as libglib2.0-0t64 provides libglib2.0-0."""
    if sys.platform != "linux" or not (shutil.which("dpkg-query") and shutil.which("apt-get")):
        return []
    output = capture_output("dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Provides}\n") or ""
    lines = output.replace(",", " ").splitlines()
    installed_packages = {name for line in lines if line.startswith("installed ") for name in line.split()}
    return [name for name in required_packages if name not in installed_packages]


def install_system_packages(required_packages: "Sequence[str]") -> None:
    """A failure is not fatal: most commands need none of `required_packages`."""
    missing_packages = find_missing_packages(required_packages)
    if not missing_packages:
        return
    if os.geteuid() == 0:
        os.environ["DEBIAN_FRONTEND"] = "noninteractive"
        run_step("apt-get", "update", "-qq")
        if run_step("apt-get", "install", "-qq", "--yes", "--no-install-recommends", *missing_packages):
            return
    log_message(f"System packages are missing. Install them with:\nsudo apt-get install {' '.join(missing_packages)}")


def has_module(name: str) -> bool:
    importlib.invalidate_caches()
    return importlib.util.find_spec(name) is not None


def provision_pip(temporary_directory: Path) -> "list[object]":
    """Returns a command that runs pip. If this interpreter has none, installs it into `temporary_directory`."""
    if has_module("pip"):
        return [sys.executable, "-m", "pip"]
    if not has_module("ensurepip"):  # Debian packages it separately
        install_system_packages(["python3-venv"])
    if capture_output(sys.executable, "-m", "venv", temporary_directory) is None:
        sys.exit(f"{sys.executable} has neither pip nor ensurepip. Install one of them, then run this command again.")
    return [temporary_directory / VENV_PYTHON.relative_to(VENV_DIRECTORY), "-m", "pip"]


def parse_locations(option_value: str) -> "list[str]":
    """Splits a list of URLs and paths. Omits local ones that do not exist, which pip skips and uv rejects."""
    from urllib.request import url2pathname  # slow to import, and needed only for an installation

    locations = []
    for location in option_value.split():
        path = url2pathname(urlsplit(location).path) if location.startswith("file:") else location
        if "://" in path or (ROOT / Path(path).expanduser()).exists():
            locations.append(location)
    return locations


def translate_pip_config(config_listing: str) -> "dict[str, str]":
    """Returns uv's environment variables for the index, proxy and TLS options in the output of `pip config list`."""
    entries = dict(line.split("=", 1) for line in config_listing.splitlines() if "=" in line)
    options = {
        key[len(section) :]: ast.literal_eval(value)
        for section in ("global.", "install.", ":env:.")  # in order of increasing precedence
        for key, value in entries.items()
        if key.startswith(section)
    }
    variables = {name: options.get(option, "") for name, option in PIP_OPTIONS_BY_UV_VARIABLE.items()}
    variables["UV_SYSTEM_CERTS"] = "1"
    variables["UV_FIND_LINKS"] = ",".join(parse_locations(options.get("find-links", "")))
    # uv takes all wheels of a version from the first index that lists it, so a partial extra index must come after
    # the main one. That order can be specified only if index-url is set; otherwise the default index has every package.
    extra_indexes = parse_locations(options.get("extra-index-url", ""))
    if extra_indexes and options.get("index-url"):
        variables["UV_INDEX"] = " ".join([options["index-url"], *extra_indexes])
        variables["UV_INDEX_STRATEGY"] = "unsafe-first-match"
    return {name: value for name, value in variables.items() if value}


def provision_uv() -> Path:
    """Installs the pinned uv into UV_DIRECTORY, exports pip's configuration to it, and returns its path."""
    (requirement,) = (line for line in CONSTRAINTS_PATH.read_text().splitlines() if line.startswith("uv=="))
    uv_path = UV_DIRECTORY / "bin" / ("uv.exe" if os.name == "nt" else "uv")
    with TemporaryDirectory() as temporary_directory:
        pip_command = provision_pip(Path(temporary_directory))
        if (capture_output(uv_path, "--version") or "").split()[:2] != requirement.split("=="):
            os.environ.update(PIP_REQUIRE_VIRTUALENV="0", PIP_USER="0", PIP_ROOT_USER_ACTION="ignore")
            options = ["--quiet", "--disable-pip-version-check", "--only-binary=:all:", "--upgrade"]
            if not run_step(*pip_command, "install", *options, "--target", UV_DIRECTORY, requirement):
                sys.exit(f"Could not install {requirement} into {UV_DIRECTORY}; see pip's error above.")
        config_listing = capture_output(*pip_command, "config", "list") or ""
    for name, value in translate_pip_config(config_listing).items():
        os.environ.setdefault(name, value)
    return uv_path


def get_python_version(interpreter: object) -> "str | None":
    """Returns "major.minor", with the suffix "t" for a free-threaded build, or None if `interpreter` does not run."""
    source = "import sys; print('%d.%d' % sys.version_info[:2] + 't' * ('t' in getattr(sys, 'abiflags', '')))"
    return capture_output(interpreter, "-I", "-S", "-c", source)


def provision_python(uv_path: Path) -> str:
    """Returns the path of an interpreter of PYTHON_VERSION: this one, an installed one, or one that uv downloads."""
    if sys.prefix == sys.base_prefix and get_python_version(sys.executable) == PYTHON_VERSION:
        return sys.executable
    request = f"cpython@{PYTHON_VERSION}+gil"
    find_command = [uv_path, "python", "find", "--system", "--no-project", request]
    interpreter = capture_output(*find_command)
    if not interpreter:
        capture_output(uv_path, "python", "install", "--no-bin", "--no-registry", request)
        interpreter = capture_output(*find_command)
    if not interpreter:
        sys.exit(
            f"FaceAge needs Python {PYTHON_VERSION}, which is not on PATH and could not be downloaded: install it from "
            f"python.org or your package manager, then run `python{PYTHON_VERSION} packaging/bootstrap.py` as before."
        )
    return interpreter


def read_state() -> dict:
    """Returns the `root`, input `digest` and `extras` of the last installation, or {} if none is recorded."""
    try:
        return json.loads(STATE_PATH.read_text())
    except (OSError, ValueError):
        return {}


def install_project(extra: str = "") -> None:
    """Creates or updates VENV_DIRECTORY with the optional dependencies `extra`. Does nothing if it is up to date."""
    digest = hashlib.sha256(b"".join((ROOT / name).read_bytes() for name in INSTALL_INPUTS)).hexdigest()
    state = read_state()
    # The scripts of a virtual environment contain absolute paths, so a moved or copied one is invalid.
    is_venv_valid = state.get("root", str(ROOT)) == str(ROOT) and get_python_version(VENV_PYTHON) == PYTHON_VERSION
    installed_extras = state["extras"] if is_venv_valid and state.get("digest") == digest else []
    if extra in installed_extras and (ROOT / "resources/networks/NOTICE").is_file():
        return
    log_message(f"Installing FaceAge into {VENV_DIRECTORY}. Later runs skip this step.")
    uv_path = provision_uv()
    if not is_venv_valid:
        options = ["--quiet", "--no-project", "--clear", "--force", "--python", provision_python(uv_path)]
        if not run_step(uv_path, "venv", *options, VENV_DIRECTORY):
            sys.exit(f"Could not create {VENV_DIRECTORY}; see uv's error above.")
    STATE_PATH.write_text(json.dumps({"root": str(ROOT)}))  # an interrupted installation is repeated
    # Paths are relative because uv splits the value of --constraints at spaces.
    options = ["--constraints", CONSTRAINTS_PATH.name, "--build-constraints", CONSTRAINTS_PATH.name]
    options += ["--python", str(VENV_PYTHON), "--compile-bytecode", "--reinstall-package", "faceage-gui"]
    if not run_step(uv_path, "pip", "install", *options, "pip", "--editable", f".[{extra}]" if extra else "."):
        sys.exit("Could not install FaceAge; see uv's error above.")
    run_step(VENV_PYTHON, "-m", "compileall", "-q", "faceage_gui")  # uv compiles only site-packages
    extras = sorted({"", extra, *installed_extras})
    STATE_PATH.write_text(json.dumps({"root": str(ROOT), "digest": digest, "extras": extras}))


def run_application(arguments: "list[str]") -> int:
    command = [str(SCRIPTS_DIRECTORY / "faceage"), *arguments]
    if os.name != "nt":
        os.execv(command[0], command)  # so that signals are delivered to FaceAge
    return subprocess.call(command)


def run_checks(arguments: "list[str]") -> int:
    """Runs every check, also after one has failed. `arguments` are passed to pytest."""
    python = str(VENV_PYTHON)
    checks = {
        "ruff check": [python, "-m", "ruff", "check"],
        "ruff format": [python, "-m", "ruff", "format", "--check"],
        "import-linter": [str(SCRIPTS_DIRECTORY / "lint-imports"), "--no-logo"],
        "mypy": [python, "-m", "mypy"],
        "pytest": [python, "-m", "pytest", "--numprocesses=2", "--dist=loadfile", *arguments],
    }
    failed_checks = []
    for name, command in checks.items():
        log_message(f"== {name}")
        if subprocess.call(command, cwd=ROOT):
            failed_checks.append(name)
    if failed_checks:
        log_message(f"Failed: {', '.join(failed_checks)}")
    return 1 if failed_checks else 0


def build_standalone(arguments: "list[str]") -> int:
    command = [str(VENV_PYTHON), "-m", "PyInstaller", "--noconfirm", *arguments, "packaging/faceage.spec"]
    return subprocess.call(command, cwd=ROOT)


def lock_dependencies(arguments: "list[str]") -> int:
    """Rewrites CONSTRAINTS_PATH for all platforms. `arguments` are passed to `uv pip compile`."""
    uv_path = provision_uv()
    inputs = ["pyproject.toml", "--extra=dev", "--extra=standalone", "--group=bootstrap"]
    options = ["--quiet", "--universal", "--no-header", "--no-annotate", "--python", provision_python(uv_path)]
    if not run_step(uv_path, "pip", "compile", *inputs, *options, "--output-file", CONSTRAINTS_PATH.name, *arguments):
        return 1
    # A constraint installs nothing, so it needs its marker only if the package has different versions by platform.
    lines = CONSTRAINTS_PATH.read_text().splitlines()
    names = [line.split("==")[0] for line in lines]
    pins = [line if names.count(name) > 1 else line.split(" ;")[0] for name, line in zip(names, lines)]
    CONSTRAINTS_PATH.write_text("".join(f"{pin}\n" for pin in pins))
    return 0


def main(arguments: "list[str]") -> int:
    commands = {
        "run": (run_application, "", ()),
        "test": (run_checks, "dev", ("xvfb", "poppler-utils")),
        "standalone": (build_standalone, "standalone", ("binutils",)),
    }
    if arguments[:1] == ["lock"]:
        return lock_dependencies(arguments[1:])
    if not arguments or arguments[0] not in commands:
        log_message(__doc__ or "")
        return 0 if arguments in (["--help"], ["-h"]) else 2
    run_command, extra, system_packages = commands[arguments[0]]
    install_system_packages([*WINDOW_PACKAGES, *FONT_PACKAGES, *system_packages])
    original_environment = dict(os.environ)
    install_project(extra)
    # The installer's variables may contain index credentials, which the command does not need.
    os.environ.clear()
    os.environ.update(original_environment)
    return run_command(arguments[1:])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
