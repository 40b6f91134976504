"""Record the arithmetic that a Python function does, by running it on symbols, not numbers.

This is called tracing, and the record is a `Graph`. Two writers turn a graph into source code:
`pidlab.compiled.translation` writes a step, and `pidlab.compiled.c_code` writes C.
"""

from pidlab.compiled.tracing.branches import follow_branches
from pidlab.compiled.tracing.stand_ins import traceable, traceable_step
from pidlab.compiled.tracing.symbols import Graph, Symbol, UndecidedBranch

__all__ = ["Graph", "Symbol", "UndecidedBranch", "follow_branches", "traceable", "traceable_step"]
