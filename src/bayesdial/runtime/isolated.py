"""Call a library in a process of its own, where its crash cannot end the user's program."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any

# Not `multiprocessing`, which would run the user's script again. Whatever the library prints goes to stderr.
_PROGRAM = """
import os, pickle, sys
answer = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
try:
    result = pickle.load(sys.stdin.buffer)(), None
except Exception as error:
    result = None, str(error)
with answer:
    pickle.dump(result, answer)
"""


def call_isolated(call: Callable[[], Any]) -> Any:
    """Return what a picklable call returns. If it fails or crashes, raise `ChildProcessError`."""
    child = subprocess.run(
        [sys.executable, "-P", "-c", _PROGRAM],
        input=pickle.dumps(call),
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
    )
    if child.returncode:
        raise ChildProcessError(f"its reader crashed with status {child.returncode}")
    result, failure = pickle.loads(child.stdout)
    if failure is not None:
        raise ChildProcessError(failure)
    return result
