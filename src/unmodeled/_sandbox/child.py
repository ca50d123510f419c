"""The contained process. It hears in pickle from a parent that it trusts, and answers in JSON."""

import json
import os
import pickle
import sys
from importlib import import_module
from typing import Any

from unmodeled._errors import InputError
from unmodeled._sandbox import rules


class Link:
    """The pipes to the parent. Whatever else is printed goes to standard error."""

    def __init__(self) -> None:
        self._in, self._out = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def hear(self) -> Any:
        try:
            return pickle.load(self._in)
        except EOFError:
            os._exit(0)

    def say(self, **message: Any) -> None:
        print(json.dumps(message), file=self._out, flush=True)

    def ask(self, what: str, *arguments: Any) -> Any:
        self.say(ask=what, arguments=arguments)
        if isinstance(answer := self.hear(), InputError):
            raise answer
        return answer


def main() -> None:
    rules.end_with_parent()
    link = Link()
    sys.path[:], module, name, readable, hidden, memory = link.hear()
    kind = getattr(import_module(module), name)
    # The package's other names lead to the worlds, which cannot be read from here.
    import_module("unmodeled").__all__[:] = "Delay", "Hidden", "Mechanism", "Param", "Part"
    rules.confine(readable, hidden, memory)
    worker = None
    while True:
        method, arguments = link.hear()
        try:
            if worker is None:
                worker, result = kind(link, *arguments), None
            else:
                result = getattr(worker, method)(*arguments)
            link.say(done=result)
        except InputError as error:
            link.say(error=str(error))
        except MemoryError:
            link.say(error="The model used more memory than is allowed. Keep its arrays small.")
        except Exception as error:
            link.say(error=f"That failed with {type(error).__name__}: {error}")


if __name__ == "__main__":
    main()
