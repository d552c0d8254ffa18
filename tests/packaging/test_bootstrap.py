import ast
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stub executables are shell scripts")


def write_script(path, source):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{source}\n")
    path.chmod(0o755)
    return path


def load_bootstrap(checkout):
    """Imports the script from `checkout`, with a `run_step` that appends each command to `commands`."""
    spec = importlib.util.spec_from_file_location("bootstrap", checkout / "packaging/bootstrap.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.commands = []

    def record_step(*command):
        module.commands.append(command)
        if command[:2] == ("uv", "venv"):
            shutil.rmtree(module.VENV_DIRECTORY, ignore_errors=True)
            write_script(module.VENV_PYTHON, f"echo {module.PYTHON_VERSION}")
        return True

    module.run_step = record_step
    return module


def install_project(bootstrap, extra=""):
    """Returns the uv subcommands that the installation ran."""
    bootstrap.commands.clear()
    bootstrap.provision_uv = lambda: "uv"
    bootstrap.provision_python = lambda uv_path: sys.executable
    bootstrap.install_project(extra)
    return [command[1] for command in bootstrap.commands if command[0] == "uv"]


@pytest.fixture
def bootstrap(tmp_path):
    checkout = tmp_path / "checkout"
    shutil.copytree(ROOT / "packaging", checkout / "packaging", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "constraints.txt", ".python-version"):
        shutil.copy(ROOT / name, checkout)
    (checkout / "resources/networks").mkdir(parents=True)
    (checkout / "resources/networks/NOTICE").touch()
    return load_bootstrap(checkout)


def test_script_has_python_3_8_syntax():
    assert ast.parse((ROOT / "packaging/bootstrap.py").read_text(), feature_version=(3, 8)).body


def test_each_extra_is_installed_once_with_constraints(bootstrap):
    assert install_project(bootstrap) == ["venv", "pip"]
    assert install_project(bootstrap) == []
    assert install_project(bootstrap, "dev") == ["pip"]
    command_line = " ".join(bootstrap.commands[0])
    assert "--constraints constraints.txt --build-constraints constraints.txt" in command_line
    assert command_line.endswith("--editable .[dev]")
    assert install_project(bootstrap, "dev") == install_project(bootstrap) == []


@pytest.mark.parametrize("name", ["pyproject.toml", "constraints.txt", "packaging/build_hook.py"])
def test_changed_input_updates_every_extra(bootstrap, name):
    install_project(bootstrap, "dev")
    (bootstrap.ROOT / name).write_text("changed")
    assert install_project(bootstrap) == ["pip"]
    assert install_project(bootstrap, "dev") == ["pip"]


def test_missing_networks_are_downloaded_again(bootstrap):
    install_project(bootstrap)
    shutil.rmtree(bootstrap.ROOT / "resources/networks")
    assert install_project(bootstrap) == ["pip"]


def test_venv_of_another_python_version_is_recreated(bootstrap):
    install_project(bootstrap)
    write_script(bootstrap.VENV_PYTHON, "echo 3.11")
    assert install_project(bootstrap) == ["venv", "pip"]


def test_venv_with_dangling_interpreter_link_is_recreated(bootstrap, tmp_path):
    install_project(bootstrap)
    bootstrap.VENV_PYTHON.unlink()
    bootstrap.VENV_PYTHON.symlink_to(tmp_path / "uninstalled")
    assert install_project(bootstrap) == ["venv", "pip"]


def test_venv_of_moved_checkout_is_recreated(bootstrap, tmp_path):
    install_project(bootstrap)
    assert install_project(load_bootstrap(bootstrap.ROOT.rename(tmp_path / "moved"))) == ["venv", "pip"]


def test_failed_installation_is_retried(bootstrap):
    record_step = bootstrap.run_step
    bootstrap.run_step = lambda *command: record_step(*command) and "install" not in command
    with pytest.raises(SystemExit, match="Could not install"):
        install_project(bootstrap)
    bootstrap.run_step = record_step
    assert install_project(bootstrap) == ["pip"]


def test_python_is_downloaded_if_none_is_installed(bootstrap, tmp_path):
    bootstrap.PYTHON_VERSION = "3.99"
    source = "case $2 in install) touch installed;; find) test -f installed && echo /downloaded/python;; esac"
    assert bootstrap.provision_python(write_script(tmp_path / "uv", source)) == "/downloaded/python"


def test_unavailable_python_is_reported_in_one_line(bootstrap, tmp_path, capfd):
    bootstrap.PYTHON_VERSION = "3.99"
    with pytest.raises(SystemExit, match=r"\AFaceAge needs Python 3\.99, .* install it from .*\Z"):
        bootstrap.provision_python(write_script(tmp_path / "uv", "echo error >&2; exit 2"))
    assert capfd.readouterr() == ("", "")


def test_interpreter_without_pip_or_ensurepip_requests_debian_package(bootstrap, tmp_path, monkeypatch):
    requested_packages = []
    bootstrap.has_module = lambda name: False
    bootstrap.install_system_packages = requested_packages.extend
    monkeypatch.setattr(sys, "executable", str(write_script(tmp_path / "python", "exit 1")))
    with pytest.raises(SystemExit, match="neither pip nor ensurepip"):
        bootstrap.provision_pip(tmp_path / "pip")
    assert requested_packages == ["python3-venv"]


def test_pip_config_is_translated_for_uv(bootstrap, tmp_path):
    entries = {
        ":env:.index-url": "https://mirror.invalid/simple?a=b",
        "global.index-url": "https://overridden.invalid/simple",
        "global.extra-index-url": f"\nhttps://extra.invalid/simple\n{(tmp_path / 'missing').as_uri()}",
        "global.cert": "/certificates.pem",
        "global.find-links": f"{tmp_path} {tmp_path / 'missing'} {tmp_path.as_uri()}",
        "install.proxy": "http://proxy.invalid:3128",
        "download.trusted-host": "ignored.invalid",
    }
    assert bootstrap.translate_pip_config("\n".join(f"{key}={value!r}" for key, value in entries.items())) == {
        "UV_DEFAULT_INDEX": "https://mirror.invalid/simple?a=b",
        "UV_INDEX": "https://mirror.invalid/simple?a=b https://extra.invalid/simple",
        "UV_INDEX_STRATEGY": "unsafe-first-match",
        "UV_FIND_LINKS": f"{tmp_path},{tmp_path.as_uri()}",
        "UV_SYSTEM_CERTS": "1",
        "SSL_CERT_FILE": "/certificates.pem",
        "HTTP_PROXY": "http://proxy.invalid:3128",
        "HTTPS_PROXY": "http://proxy.invalid:3128",
    }


def test_extra_index_does_not_precede_default_index(bootstrap):
    assert bootstrap.translate_pip_config("global.extra-index-url='https://extra.invalid'") == {"UV_SYSTEM_CERTS": "1"}


@pytest.mark.skipif(not shutil.which("apt-get"), reason="needs Debian")
def test_apt_command_is_printed_for_non_root_user(bootstrap, monkeypatch, capsys):
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    bootstrap.install_system_packages(["dpkg", "awk", "libmissing"])
    assert capsys.readouterr().err.endswith("\nsudo apt-get install libmissing\n")
    assert not bootstrap.commands


def test_failed_check_sets_exit_code_and_later_checks_still_run(bootstrap, monkeypatch):
    commands = []
    monkeypatch.setattr(subprocess, "call", lambda command, cwd: commands.append(command) or "mypy" in command)
    assert bootstrap.run_checks([]) == 1
    assert "pytest" in commands[-1]
