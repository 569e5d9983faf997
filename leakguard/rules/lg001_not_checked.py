from leakguard.rules.rule import Rule

RULE = Rule(
    "LG001",
    what="""
        A file or cell that could matter was not analysed, or not to its end: bad syntax, bad
        encoding, or past a limit.
    """,
    why="""
        Code that was not read may hide a leak, so it does not pass as clean. The rest is still
        checked.
    """,
    bad="""
        from sklearn.linear_model import Ridge

        model = Ridge().fit(X, y
    """,
    good="""
        from sklearn.linear_model import Ridge

        model = Ridge().fit(X, y)
    """,
)
