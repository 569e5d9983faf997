"""From libcst's tree to the small one of `ir`."""
