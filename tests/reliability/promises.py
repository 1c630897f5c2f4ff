"""How the simulation says that a promise is broken."""


class Broken(AssertionError):
    def __init__(self, promise, what):
        super().__init__(f"promise {promise}: {what}")
        self.promise = promise


def require(promise, holds, what):
    if not holds:
        raise Broken(promise, what)
