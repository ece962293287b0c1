"""A second implementation of the stencil language, in NumPy, that shares nothing with the compiler.

syntax       text to a tree
expressions  the value of an expression
interpreter  extents, time levels, stages and steps
compare      runs patus and the interpreter on the same input
generator    random valid stencils
schedules    random ways to run them
"""

import pytest

pytest.register_assert_rewrite("oracle.compare")
