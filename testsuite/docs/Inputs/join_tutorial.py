"""Prints the tutorial's program: with the step that must not compile, or with all the others."""

import re
import sys
from pathlib import Path

first, *steps = re.findall(r"```cpp\n(.*?)```", Path(sys.argv[1]).read_text(), re.DOTALL)
wanted = [step for step in steps if ("// error" in step) == (sys.argv[2] == "wrong")]
print(first.replace("// The further steps go here.", "\n".join(wanted)))
