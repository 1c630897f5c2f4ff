"""How the simulation says that a promise is broken."""


class Broken(AssertionError):
    def __init__(self, promise, what):
        super().__init__(promise, what)  # So that it can pass between processes.
        self.promise = promise

    def __str__(self):
        return "promise {}: {}".format(*self.args)


def require(promise, holds, what):
    if not holds:
        raise Broken(promise, what)
