"""Numba's code generator: it knows the processor, and turns LLVM's assembly language into a function to call.

Numba's front end, which types Python code, is not used: it would take several times as long as all the rest.
"""

import marshal
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from hashlib import sha256
from typing import Any

import numba
from llvmlite import binding
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen
from numba.core.compiler_lock import global_compiler_lock

from symbp.training.compiled import store
from symbp.training.compiled.kernel import NAME, Signature
from symbp.training.compiled.processor import Vectors

with global_compiler_lock:
    _generator = JITCPUCodegen("symbp")
    # Asked once: under a hypervisor, it takes longer than a small prediction.
    _processor = _generator.magic_tuple()

# Machine code is never unloaded, so each text is loaded once.
_loaded: dict[str, Callable[..., None]] = {}


def host_vectors(itemsize: int) -> Vectors:
    triple, _, features = _processor
    return Vectors.of(triple, features, itemsize)


def aside[T](function: Callable[..., T], *arguments: Any) -> Future[T]:
    """Start a call in another thread. Python hears Ctrl-C while it waits, but not inside machine code."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(function, *arguments)
    pool.shutdown(wait=False)
    return future


def load(source: str) -> Callable[..., None]:
    """The compiled function. It is cached under its whole text, so a cached one is never out of date."""
    return aside(_load, source).result()


def _load(source: str) -> Callable[..., None]:
    compiler = numba.__version__, binding.llvm_version_info, _processor
    key = sha256(f"{compiler}{source}".encode()).hexdigest()
    with global_compiler_lock:
        if key not in _loaded:
            name = f"{NAME}_{key}"
            if content := store.read(key):
                library = _generator.unserialize_library(marshal.loads(content))
            else:
                library = _compile(name, source.replace(NAME, name))
                store.write(key, marshal.dumps(library.serialize_using_object_code()))
            _loaded[key] = Signature(library.get_pointer_to_function(name))
        return _loaded[key]


class _Library(JITCodeLibrary):
    """Skips Numba's optimiser, which doubles the time to compile and finds nothing left to gain."""

    def _optimize_functions(self, ll_module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass


def _compile(name: str, source: str) -> Any:
    module = binding.parse_assembly(source)
    module.triple, module.data_layout = binding.get_process_triple(), str(_generator.target_data)
    module.verify()
    passes = binding.ModulePassManager()
    passes.add_sroa_pass()  # local arrays become registers
    passes.add_instruction_combine_pass()
    passes.add_loop_rotate_pass()
    passes.add_simplify_cfg_pass()
    target = binding.Target.from_triple(module.triple).create_target_machine()
    passes.run(module, binding.create_pass_builder(target, binding.PipelineTuningOptions()))
    library = _Library(_generator, name)
    library.enable_object_caching()
    library.add_llvm_module(module)
    library.finalize()
    return library
