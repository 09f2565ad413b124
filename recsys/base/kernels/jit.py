"""How hot loops are compiled: serial, without the GIL, and cached on disk.

This file and the intrinsics use parts of numba that are not public, so pyproject.toml bounds its
version. Run the tests before raising the bound.
"""

import functools
import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.sigutils import normalize_signature
from numba.core.types.misc import unliteral
from numba.experimental import structref

from recsys.base.cache import cache_folder
from recsys.base.kernels.compiler import Compiler
from recsys.base.progress import log

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` on first use."""
    return _compile(function, no_cfunc_wrapper=True)


def leaf_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, and so is spared reference counting on its arrays."""
    return _compile(function, _nrt=False, no_cfunc_wrapper=True)


def hook_kernel(function: Function) -> Function:
    """A leaf kernel that other kernels call through a pointer, and Python never calls."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True)


def inner_kernel(function: Function) -> Function:
    """A leaf kernel that only other kernels call, and that is merged into them."""
    return _compile(
        function, _nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
    )


class Struct(structref.StructRefProxy):  # type: ignore[misc]
    """Values bundled by a kernel, so that later calls pass one pointer and convert nothing."""

    fields: ClassVar[tuple[str, ...]]

    def __init_subclass__(cls) -> None:
        # Kept on the class, where numba's cache can find the type again by name.
        name = {"__module__": cls.__module__, "__qualname__": f"{cls.__qualname__}.kind"}
        cls.kind = structref.register(type(cls.__name__, (numba.types.StructRef,), name))
        structref.define_proxy(cls, cls.kind, cls.fields)


def _compile(function: Function, **options: bool) -> Function:
    # These two flags vectorise sums and, unlike fastmath=True, keep NaN and infinity working.
    jit = functools.partial(
        numba.njit,
        pipeline_class=Compiler,
        nogil=True,
        fastmath={"reassoc", "contract"},
        error_model="numpy",
        **options,
    )
    compiled = jit()(function)
    if numba.config.DISABLE_JIT:
        return cast(Function, compiled)
    users_folder = numba.config.CACHE_DIR
    root = os.environ.get("NUMBA_CACHE_DIR") or cache_folder() / "kernels"
    checked = "-checked" if numba.config.BOUNDSCHECK else ""
    numba.config.CACHE_DIR = str(Path(root, _digest() + checked))
    # If no folder is writable, every process compiles for itself.
    with suppress(RuntimeError):
        compiled._cache = _MendingCache(function)
    numba.config.CACHE_DIR = users_folder
    # numba would compile a callee again for each constant that is passed to it.
    template = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: template((*map(unliteral, args),), kws)
    return cast(Function, compiled)


def awaits_caching(compiled: Any) -> bool:
    """Whether a kernel is neither in memory nor on disk, and can be put on disk."""
    cache = getattr(compiled, "_cache", None)
    if not isinstance(cache, _MendingCache) or compiled.signatures:
        return False
    return not any(Path(cache.cache_path).glob(f"*.{compiled.__name__}-*.nbc"))


class _MendingCache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """A damaged file is compiled again. Unpickling one can raise anything."""
        with suppress(Exception):
            found = super().load_overload(signature, context)
            # Two processes that compile at once can give two signatures the same file.
            if found is None or found.signature.args == normalize_signature(signature)[0]:
                return found
        self.flush()
        return None


@functools.cache
def _digest() -> str:
    """Of the whole package, as numba misses an edit to a callee or constant in another file."""
    digest = hashlib.sha256()
    for file in sorted(Path(__file__).parents[2].rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


class _Announcer(event.Listener):  # type: ignore[misc]
    announced = False

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].__module__ or ""  # None for generated code.
        if not self.announced and module.startswith("recsys."):
            self.announced = True
            log.info("Compiling kernels as they are needed; later runs reuse them.")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
