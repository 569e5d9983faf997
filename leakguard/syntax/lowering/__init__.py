"""From libcst's tree to the small one of `ir`."""

from leakguard.syntax.lowering.libcst_import import import_libcst

import_libcst()
