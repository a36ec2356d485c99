"""`python -m benchmarks` runs the quick benchmarks, and `python -m benchmarks NAME` any one."""

import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from .harness import describe_machine

QUICK = ("scorer", "sampler", "streams", "epochs")


def main() -> int:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    names = [m.name for m in modules if not m.ispkg and m.name not in ("__main__", "harness")]
    if len(sys.argv) == 1:
        # A process for each, so that none inherits another's threads or memory.
        runs = [subprocess.run([sys.executable, "-m", "benchmarks", name]) for name in QUICK]
        return max(run.returncode for run in runs)
    name = sys.argv.pop(1)
    if name not in names:
        print(f"There is no benchmark '{name}'. Choose from {', '.join(names)}.", file=sys.stderr)
        return 2
    module = import_module(f"benchmarks.{name}")
    print(f"\n{name}: {(module.__doc__ or '').splitlines()[0]}\n{describe_machine()}", flush=True)
    module.main()
    return 0


if __name__ == "__main__":
    sys.exit(main())
