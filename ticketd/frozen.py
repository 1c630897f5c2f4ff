"""`@dataclass(frozen=True)`, for a program that lives for a fifth of a second.

The standard decorator writes and compiles six methods for each class at every start, which was a sixth of a
command's time. This one shares ready-made ones. `field`, `replace` and `asdict` work as usual.
"""

from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


def _refuse(_: object, name: str, *value: object) -> None:
    raise FrozenInstanceError(f"cannot change field {name!r}")


def _repr(self: Any) -> str:
    return f"{type(self).__name__}({', '.join(f'{each.name}={getattr(self, each.name)!r}' for each in fields(self))})"


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    cls.__doc__ = cls.__doc__ or cls.__name__  # Or `dataclass` inspects a signature to make one.
    made: Any = dataclass(init=False, repr=False, eq=False)(cls)
    own = fields(made)
    names = {each.name for each in own}
    positional = [each.name for each in own if not each.kw_only]
    defaults = {each.name: each.default for each in own if each.default is not MISSING}
    factories = {each.name: each.default_factory for each in own if each.default_factory is not MISSING}
    compared = attrgetter(*(each.name for each in own if each.compare))

    def init(self: Any, /, *args: Any, **named: Any) -> None:
        given = dict(zip(positional, args, strict=False), **named)
        values = self.__dict__
        values.update(defaults, **given)
        for name, make in factories.items():
            values.setdefault(name, make())
        if values.keys() != names or len(given) != len(args) + len(named):
            raise TypeError(f"{cls.__name__} takes {', '.join(each.name for each in own)}")

    made.__init__, made.__repr__, made.__setattr__, made.__delattr__ = init, _repr, _refuse, _refuse
    made.__eq__ = lambda self, other: compared(self) == compared(other) if type(other) is type(self) else NotImplemented
    made.__hash__ = lambda self: hash(compared(self))
    return cls
