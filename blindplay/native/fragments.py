"""Numba pipelines for a kernel, and for the functions that are only ever inlined into one.

Numba optimises each function and turns it into machine code, and does so again in each of its callers. Leaving both
to the kernel halves the time to compile, and the optimiser then sees loops whole.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.errors import NumbaError
from numba.core.ir import SetAttr

from blindplay.native.indexing import QuickIndexing
from blindplay.native.views import View, check_assignment, tag


class Unoptimised(JITCodeLibrary):
    seldom = False

    def add_ir_module(self, module: Any) -> None:
        # What numba stores by itself goes to a rule's arrays or to the stack, and never to a field of a View.
        for step in (step for function in module.functions for block in function.blocks for step in block.instructions):
            if step.opname == "store" and "tbaa" not in step.metadata:
                tag(module, step, "other")
        for function in module.functions if self.seldom else ():
            if function.blocks:
                function.attributes.add("noinline")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        """What it calls is linked once, by the kernel, and not again at each level of calls."""
        self._finalized = True


class KernelLibrary(JITCodeLibrary):
    def add_ir_module(self, module: Any) -> None:
        # LLVM takes x86's gathers and scatters for cheap, but a loop over listed agents is faster without them.
        if "+avx2" in (features := self._codegen._tm_features):
            for function in (function for function in module.functions if function.blocks):
                set.add(function.attributes, f'"target-features"="{features},+prefer-no-gather,+prefer-no-scatter"')
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        module = self._final_module
        if any(function.name == "NRT_incref" for function in module.functions):
            passes, builder = self._codegen._module_pass_manager(opt=0, cost="cheap")  # counting would block the rest
            passes.run(module, builder)
        options = llvm.PipelineTuningOptions(speed_level=3)
        options.loop_interleaving = False  # it makes a loop four times as long, and most of ours run a few times
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(module, builder)

    def finalize(self) -> None:
        found: dict[Any, None] = {}

        def visit(library: Any) -> None:
            for callee in library._linking_libraries if library is self or isinstance(library, Unoptimised) else ():
                if callee not in found:
                    visit(callee)
                    found[callee] = None

        visit(self)
        self._linking_libraries = list(found)[::-1]  # the linker drops a function that nothing calls yet
        super().finalize()


class Whole(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class Fragment(Compiler):
    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx = self.state.targetctx.subtarget()
        context.__class__ = QuickIndexing
        self.state.flags.no_compile = True
        self.state.library = Unoptimised(context.codegen(), function.__qualname__)
        self.state.library.seldom = not self.state.flags.forceinline
        try:
            result = super().compile_extra(function)
        except NumbaError as error:
            if self.state.flags.boundscheck:
                raise
            # This is the engine, whose types are final. Numba would try again four times at each level of calls.
            raise RuntimeError(str(error)) from None
        for block in self.state.func_ir.blocks.values():
            for step in block.find_insts(SetAttr):
                if isinstance(view := self.state.typemap[step.target.name], View):
                    check_assignment(view, step.attr, self.state.typemap[step.value.name])
        handle = object().__sizeof__  # numba files a function under its entry point, which any unique built-in can be
        context.insert_user_function(handle, result.fndesc, [result.library])
        return result._replace(entry_point=handle)
