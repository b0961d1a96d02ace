"""Compiling a function that only compiled code calls, no further than its caller needs.

Numba would optimise each one, with all its own callees, and make machine code that nothing runs.
The entry that links them in does both anyway, so leaving that out saves a third of the time.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class CalleeCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        codegen = self.state.targetctx.codegen()
        self.state.library = _Unfinished(codegen, function.__qualname__)  # type: ignore[no-untyped-call]
        return super().compile_extra(function)  # type: ignore[no-untyped-call]


class _Unfinished(JITCodeLibrary):
    """It holds a function in LLVM's own language, and never reaches the execution engine."""

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda _name, _environment: None)

    def _optimize_final_module(self) -> None:
        """Left to the entry."""

    def _finalize_final_module(self) -> None:
        self._finalized = True
