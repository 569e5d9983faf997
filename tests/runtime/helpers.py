import subprocess
import sys

import pytest

from leakguard import LeakageError


def raised_codes(action):
    with pytest.raises(LeakageError) as raised:
        action()
    return {finding.code for finding in raised.value.findings}


def run_module(folder, *words):
    command = [sys.executable, "-m", *words]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)
