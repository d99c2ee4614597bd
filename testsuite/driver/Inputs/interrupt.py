"""Usage: interrupt.py SIGNAL FLAG COMMAND...

Sends the signal to the command alone once the file FLAG exists. The command must die of it, and so
must the process whose number is in FLAG.
"""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path


def main() -> None:
    name, flag, *command = sys.argv[1:]
    number = signal.Signals[name]
    with subprocess.Popen(command) as process:
        while not Path(flag).exists():
            if process.poll() is not None:
                sys.exit("the command ended before the tool had started")
            time.sleep(0.01)
        process.send_signal(number)
        if process.wait() != -number:
            sys.exit(f"the command ended with {process.returncode}")
    tool = int(Path(flag).read_text(encoding="utf-8"))
    Path(flag).unlink()
    try:
        os.kill(tool, signal.SIGKILL)
    except ProcessLookupError:
        return
    sys.exit("the tool has outlived the command")


main()
