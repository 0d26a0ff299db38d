"""An unpickler that imports nothing and calls nothing that a file names.

Each name becomes an inert `Named`. An object of any class becomes a `StandIn` that only remembers
its state. A call is refused unless it is on the allow-list, and then also only page_cache.
"""

import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any, ClassVar

from biasline.domain.errors import DamagedError, InputError, LimitError

OPERATION_LIMIT = 20_000_000
_KEY_LIMIT = 100  # values in a tuple that is used as a key

_DICTIONARIES = {"collections.OrderedDict", "collections.defaultdict", "collections.Counter"}
_ALLOWED_CALLS = {
    *(f"builtins.{name}" for name in ("set", "frozenset", "slice", "range", "complex")),
    *(f"builtins.{name}" for name in ("bytearray", "bytes", "dict", "list", "tuple", "object")),
    *(f"datetime.{name}" for name in ("date", "datetime", "time", "timedelta", "timezone")),
    *(
        f"numpy.{core}.multiarray.{f}"
        for core in ("core", "_core")
        for f in ("scalar", "_reconstruct")
    ),
    *(f"pathlib{part}.{kind}Path" for part in ("", "._local") for kind in ("Posix", "Windows")),
    *(f"torch._utils._rebuild_tensor{version}" for version in ("", "_v2", "_v3")),
    *(f"torch._utils._rebuild_parameter{version}" for version in ("", "_with_state")),
    *(
        f"torch{on}.{kind}Tensor"
        for on in ("", ".cuda")
        for kind in ("Float", "Double", "Half", "Long")
    ),
    "_codecs.encode",
    "argparse.Namespace",
    "collections.deque",
    "functools.partial",
    "kernels._internals.layer.layer._rebuild_kernel_func",  # in whole Hugging Face modules
    "numpy.dtype",
    "torch.Size",
    "torch._tensor._rebuild_from_type_v2",
    "torch.autograd.variable.Variable",
    "torch.device",
    "torch.nn.backends.thnn._get_thnn_function_backend",
    "torch.nn.parameter.Parameter",
    "types.SimpleNamespace",
}
_OLD_MODULES = {"__builtin__": "builtins", "copy_reg": "copyreg"}


@dataclass(frozen=True, eq=False)
class Named:
    """A class or function that the file mentions."""

    module: str
    name: str

    def __str__(self) -> str:
        return f"{self.module}.{self.name}"


class StandIn:
    """What was to be made by `maker` from `arguments`, and what was then put into it."""

    def __init__(self, maker: Named, arguments: tuple[Any, ...] = ()) -> None:
        self.maker, self.arguments = str(maker), arguments
        self.state: Any = None
        self.entries: dict[Any, Any] = {}

    def __setitem__(self, key: Any, value: Any) -> None:
        self.entries[key] = value

    def append(self, item: Any) -> None:
        """No list of a class of its own holds a model."""


def load(file: IO[bytes], name: str, persistent: Callable[[Any], Any]) -> Any:
    """The next pickle in `file`. `persistent` resolves what PyTorch keeps outside the pickle."""
    try:
        return _Reader(file, name, persistent).load()
    except InputError:
        raise
    except Exception:  # a damaged pickle can raise nearly anything
        raise DamagedError(f"{name} is cut short or damaged; copy it again.") from None


class _Bounded:
    """A file that refuses to be asked for more than it has, before any memory is set aside."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, start = file, file.tell()
        self.left = file.seek(0, 2) - start
        file.seek(start)

    def read(self, count: int) -> bytes:
        if not 0 <= count <= self.left:
            raise EOFError
        self.left -= count
        return self.file.read(count)

    def readline(self) -> bytes:
        line = self.file.readline(1 << 16)
        self.left -= len(line)
        return line


def _counted(operation: Callable[[Any], None]) -> Callable[[Any], None]:
    def run(reader: "_Reader") -> None:
        reader.operations += 1
        if reader.operations > OPERATION_LIMIT:
            raise LimitError(
                f"{reader.name} is over the limit of {OPERATION_LIMIT:,} pickled values; save only "
                "the model's state_dict()."
            )
        operation(reader)

    return run


class _Reader(pickle._Unpickler):
    """Python's own unpickler in Python, as only there can the opcodes that call be replaced."""

    stack: list[Any]
    read: Callable[[int], bytes]
    pop_mark: Callable[[], list[Any]]
    dispatch: ClassVar[dict[int, Callable[[Any], None]]]

    def __init__(self, file: IO[bytes], name: str, persistent: Callable[[Any], Any]) -> None:
        super().__init__(_Bounded(file), encoding="latin1")
        self.name, self.persistent, self.operations = name, persistent, 0

    def persistent_load(self, pid: Any) -> Any:
        return self.persistent(pid)

    def find_class(self, module: str, name: str) -> Named:
        return Named(_OLD_MODULES.get(module, module), name)

    def call(self, maker: Any, arguments: Any) -> Any:
        if not isinstance(maker, Named) or not isinstance(arguments, tuple):
            raise self._refusal("an object")
        if str(maker) == "copyreg._reconstructor":
            return _new(arguments[0], ())
        if str(maker) in _DICTIONARIES:
            pairs = arguments[0] if arguments and isinstance(arguments[0], list) else []
            self.operations += len(pairs)
            return {_key(key): value for key, value in pairs}
        if str(maker) not in _ALLOWED_CALLS and not _is_enum(maker, arguments):
            raise self._refusal(ascii(str(maker)[:100])[1:-1])
        return StandIn(maker, arguments)

    def _refusal(self, what: str) -> InputError:
        return InputError(
            f"{self.name} cannot be read without running code, as it calls {what}; save the "
            "weights alone with torch.save(model.state_dict(), ...)."
        )

    def _reduce(self) -> None:
        arguments = self.stack.pop()
        self.stack[-1] = self.call(self.stack[-1], arguments)

    def _instantiate(self, klass: Any, args: Any) -> None:  # the opcodes INST and OBJ
        self.stack.append(self.call(klass, tuple(args)) if args else _new(klass, ()))

    def _new_object(self) -> None:
        arguments = self.stack.pop()
        self.stack[-1] = _new(self.stack[-1], arguments)

    def _new_object_with_keywords(self) -> None:
        self.stack.pop()
        self._new_object()

    def _build(self) -> None:
        state = self.stack.pop()
        if isinstance(self.stack[-1], StandIn):  # a state dict's `_metadata` is of no use
            self.stack[-1].state = state

    def _set_item(self) -> None:
        value, key = self.stack.pop(), self.stack.pop()
        self.stack[-1][_key(key)] = value

    def _set_items(self) -> None:
        items = self.pop_mark()
        for key, value in zip(items[::2], items[1::2], strict=True):
            self.stack[-1][_key(key)] = value

    def _dict(self) -> None:
        items = self.pop_mark()
        self.stack.append({_key(k): v for k, v in zip(items[::2], items[1::2], strict=True)})

    def _skip_members(self) -> None:
        self.pop_mark()

    def _frozen_set(self) -> None:
        self.pop_mark()
        self.stack.append(frozenset())

    def _byte_array(self) -> None:
        self.stack.append(self.read(int.from_bytes(self.read(8), "little")))

    def get_extension(self, code: int) -> None:
        raise self._refusal("a registered extension")


_OPCODES: dict[bytes, Callable[[Any], None]] = {
    pickle.REDUCE: _Reader._reduce,
    pickle.NEWOBJ: _Reader._new_object,
    pickle.NEWOBJ_EX: _Reader._new_object_with_keywords,
    pickle.BUILD: _Reader._build,
    pickle.SETITEM: _Reader._set_item,
    pickle.SETITEMS: _Reader._set_items,
    pickle.DICT: _Reader._dict,
    pickle.ADDITEMS: _Reader._skip_members,
    pickle.FROZENSET: _Reader._frozen_set,
    pickle.BYTEARRAY8: _Reader._byte_array,
}
_Reader.dispatch = {
    code: _counted(_OPCODES.get(bytes([code]), operation))
    for code, operation in pickle._Unpickler.dispatch.items()
}


def _new(maker: Any, arguments: Any) -> StandIn:
    if not isinstance(maker, Named) or not isinstance(arguments, tuple):
        raise TypeError
    return StandIn(maker, arguments)


def _is_enum(maker: Named, arguments: tuple[Any, ...]) -> bool:
    """A member of the user's own enum is pickled as a call of its class on its value."""
    standard = maker.module.partition(".")[0] in sys.stdlib_module_names - {"__main__"}
    plain = len(arguments) == 1 and isinstance(arguments[0], str | int)
    return plain and maker.name[:1].isupper() and not standard


def _key(key: Any) -> Any:
    """Hashing a tuple that holds one tuple twice, sixty deep, would never end."""
    flat = isinstance(key, tuple) and len(key) <= _KEY_LIMIT
    if isinstance(key, tuple) and not (flat and not any(isinstance(k, tuple) for k in key)):
        return object()
    return key
