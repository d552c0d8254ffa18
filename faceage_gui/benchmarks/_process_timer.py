"""Run a program, then append a line to its stdout: exit status, elapsed seconds and peak RSS in bytes.

A child's peak RSS starts from its parent's, so this parent imports almost nothing.
"""

import os
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    sys.stdout.write(f"\n{os.waitstatus_to_exitcode(status)} {time.perf_counter() - start} {peak_bytes}")
