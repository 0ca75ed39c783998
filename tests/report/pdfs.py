import shutil
import subprocess

import pytest


def pdf_text(path):
    """The text that lies within the pages."""
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext on the PATH")
    return subprocess.run(["pdftotext", "-raw", path, "-"], capture_output=True, text=True, check=True).stdout
