import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("tensorflow_recommenders"), reason="TensorFlow Recommenders is not installed")
def test_the_tests_marked_tfrs_pass_in_a_process_that_has_not_used_tf_keras():
    command = [sys.executable, "-m", "pytest", "-q", "-m", "tfrs", "tests/test_evaluation.py", "tests/training"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[1])
    assert result.returncode == 0, result.stdout[-3000:]
