"""Every task that Linkboard knows. A module of this folder adds one by defining `TASK`."""

from importlib import import_module
from pkgutil import iter_modules

from ...errors import refuse_unknown
from .records import Task

_MODULES = [import_module(f".{module.name}", __name__) for module in iter_modules(__path__)]
TASKS: dict[str, Task] = {
    module.TASK.name: module.TASK for module in _MODULES if hasattr(module, "TASK")
}


def find_task(name: str) -> Task:
    refuse_unknown([name], TASKS, "task")
    return TASKS[name]
