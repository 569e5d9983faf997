"""`%load_ext leakguard`: findings under the cells of a running notebook."""
