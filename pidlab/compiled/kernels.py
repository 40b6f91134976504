"""Compile a function with numba on first use, and keep it on disk until its code changes."""

import hashlib
import logging
import os
import threading
from collections.abc import Iterator
from functools import cache, wraps
from types import CodeType, FunctionType
from typing import Any, cast
from weakref import WeakSet

import numpy as np

from pidlab.compiled.steps import Function, is_step

_OPTIONS = {
    "error_model": "numpy",  # Dividing by zero gives infinity or NaN, and does not raise.
    "fastmath": {"contract"},  # Fuse multiplications with additions, but keep NaN's meaning.
    "no_cfunc_wrapper": True,  # Nothing calls a kernel from C.
}
_FINGERPRINT_DIGITS = 16
"""Hexadecimal digits: 64 bits make a clash unlikely, and keep the names of cache files short."""

_preparing = threading.Lock()
_registered: WeakSet[Any] = WeakSet()


def kernel(function: Function) -> Function:
    """Compile `function` when Python first calls it. Kernels call steps, not other kernels."""

    @cache
    def compiled() -> Any:
        with _preparing:
            return _compile(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        try:
            return compiled()(*arguments)
        except SystemError as error:
            # Ctrl-C lands while numba hands back arrays, and comes out wrapped in these.
            cause: BaseException = error
            while cause.__cause__:
                cause = cause.__cause__
            if isinstance(cause, KeyboardInterrupt):
                raise cause from None
            raise

    return cast(Function, call)


def _compile(function: Any) -> Any:
    """A numba function, which loads from the disk cache or compiles when it is called."""
    import numba
    from numba.core.caching import FunctionCache
    from numba.core.runtime import rtsys

    from pidlab.compiled import vectors

    class Cache(FunctionCache):
        # The fingerprint is in the file's name. Numba would add a pickle of the closure,
        # which need not be the same in the next process.
        def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
            return signature, codegen.magic_tuple()

        def load_overload(self, signature: Any, context: Any) -> Any:
            # Numba would first load its whole compiler, which is half of a short command's time.
            rtsys.initialize(context)
            found = self._load_overload(signature, context)
            if found is None:
                _announce_compiling()
            return found

    named = _with_fingerprint(function, vectors.source_code())
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(named)
    dispatcher._cache = Cache(named)
    return dispatcher


@cache
def _announce_compiling() -> None:
    if not os.environ.get("PIDLAB_QUIET"):
        logging.getLogger("pidlab").warning(
            "pidlab is compiling for this processor. That can take half a minute, once."
        )


def _with_fingerprint(function: Any, extra: bytes = b"") -> Any:
    """Copy `function` under a name that holds a fingerprint of all the code it can reach.

    Numba names cache files and machine-code symbols after functions, and would not otherwise
    notice an edit in another file or tell two closures apart.
    """
    contents = repr(list(_contents(function))).encode()
    digest = hashlib.sha256(extra + contents).hexdigest()
    copy = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    copy.__qualname__ = f"{function.__name__}_{digest[:_FINGERPRINT_DIGITS]}"
    return copy


def _contents(function: Any) -> Iterator[Any]:
    """List the code and constants behind `function`, and register the steps among them."""
    values = [cell.cell_contents for cell in function.__closure__ or ()]
    values += function.__defaults__ or ()
    codes = [function.__code__]
    for code in codes:  # The list grows as nested functions are found.
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
        values += [function.__globals__.get(name) for name in code.co_names]
        values += code.co_consts
        yield code.co_code, code.co_names
    for value in values:
        if is_step(value):
            _register(value)
            yield from _contents(value)
        elif isinstance(value, np.ndarray):
            yield value.shape, value.tobytes()
        elif isinstance(value, int | float | complex | str | tuple | np.number):
            yield value
        else:
            yield getattr(value, "__name__", None)


def _register(function: Any) -> None:
    """Tell numba to inline the step `function` wherever compiled code calls it."""
    from numba.extending import overload

    if function not in _registered:
        _registered.add(function)
        named = _with_fingerprint(function)
        options = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}
        overload(function, jit_options=options, strict=False)(lambda *_, **__: named)
