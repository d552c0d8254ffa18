"""PDF reading with Poppler, which is independent of the PDF writer."""

import shutil
import subprocess

import pytest

from support import faces


def _run_poppler(tool, *arguments):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}, from Poppler")
    return subprocess.run([tool, *map(str, arguments)], capture_output=True, check=True).stdout.decode()


def extract_page_texts(path):
    return _run_poppler("pdftotext", "-layout", path, "-").split("\f")[:-1]


def render_page(path, page_number):
    _run_poppler("pdftoppm", "-png", "-r", 60, "-f", page_number, "-singlefile", path, path.with_suffix(""))
    return faces.read_rgb_image(path.with_suffix(".png"))
