"""numba's compiler, less the work that our kernels have no use for. A first run waits for it."""

import gc
from typing import Any

from llvmlite.binding import Linkage
from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.datamodel import default_manager, models


class Compiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        state = self.state
        if state.flags.forceinline:
            state.library = _InlinedLibrary(state.targetctx.codegen(), function.__qualname__)
            state.library.enable_object_caching()
        # Compiling makes millions of objects, which the collector would walk again and again.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


class _InlinedLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Code that is merged into its callers is optimised there, and needs no machine code here."""

    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()
        _relink(self._shared_module, Linkage.linkonce_odr)
        _relink(self._final_module, Linkage.internal)  # Nothing calls it, so LLVM drops it.
        super()._optimize_final_module()


def _relink(module: Any, linkage: Linkage) -> None:
    for function in module.functions:
        if not function.is_declaration and function.linkage == Linkage.external:
            function.linkage = linkage


class _WholeTuple(models.TupleModel):  # type: ignore[misc]
    """Passed as one value. numba would spell out seven numbers for each array, at every call."""

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    from_argument = as_argument


def _tuple_model(manager: Any, kind: Any) -> Any:
    """Other packages' named tuples stay as they are."""
    ours = kind.instance_class.__module__.startswith("recsys.")
    return (_WholeTuple if ours else models.TupleModel)(manager, kind)


default_manager.register(types.NamedTuple, _tuple_model)
