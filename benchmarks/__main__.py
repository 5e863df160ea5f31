"""`python -m benchmarks [NAME…]` installs the peers, runs the named benchmarks (or all), and prints their tables."""

import subprocess
import sys

NAMES = ["ensure", "shot", "automation", "proxy", "verdicts", "diagnosis", "interfaces", "agents", "idle", "chaos"]

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"no benchmark named {', '.join(unknown)}; there are {', '.join(NAMES)}")
failed = []
for name in sys.argv[1:] or NAMES:
    print(f"\n## {name}\n", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        failed.append(name)
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
