"""Whether the kernels' loops become vector code on ARM as they do on x86. Nothing is run on ARM."""

import gc
import re
from collections.abc import Iterator
from pathlib import Path

import llvmlite.binding as llvm
import numba

from benchmarks.staging import Stage
from benchmarks.timing import Figure
from viewmatch.demo.rehearsal import STEPS
from viewmatch.jit import Kernel

NEON, AVX2 = ("aarch64-unknown-linux-gnu", "cortex-a76"), ("x86_64-unknown-linux-gnu", "haswell")


def vector_loops(kernel: numba.core.dispatcher.Dispatcher, triple: str, processor: str) -> int:
    """In its code for this processor, which must also assemble."""
    callee = numba.typeof(kernel).dispatcher  # Its code is not optimised for any processor.
    callee.compile(kernel.signatures[0])
    compiled = callee.overloads[kernel.signatures[0]]
    # Numba's own runtime has been lowered for this machine already. Its few instructions become plain calls.
    module = llvm.parse_assembly(
        str(compiled.library._get_module_for_linking()).replace("@llvm.x86.", "@x86.").replace(" immarg", "")
    )
    machine = llvm.Target.from_triple(triple).create_target_machine(processor, opt=3)
    module.triple, module.data_layout = triple, str(machine.target_data)
    module.get_function(compiled.fndesc.mangled_name).linkage = "external"
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(3))
    builder.getModulePassManager().run(module, builder)
    count = len(re.findall(r"^vector\.body[\w.]*:", str(module), re.MULTILINE))
    machine.emit_object(module)
    return count


def vectorised(stage: Stage, folder: Path) -> Iterator[Figure]:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    for step in STEPS:
        step()
    kernels = [one for one in gc.get_objects() if type(one) is Kernel and one.signatures]
    counts = {kernel: (vector_loops(kernel, *NEON), vector_loops(kernel, *AVX2)) for kernel in kernels}
    for kernel, (neon, avx2) in counts.items():
        if avx2 and not neon:
            yield Figure(f"no vector loop for NEON / AVX2: {kernel.__module__}.{kernel.__name__}", neon, avx2, None, "")
    neon, avx2 = zip(*counts.values(), strict=True)
    yield Figure("kernels with vector loops, NEON / AVX2", sum(map(bool, neon)), sum(map(bool, avx2)), None, "")
    yield Figure("vector loops, NEON / AVX2", sum(neon), sum(avx2), None, "")
