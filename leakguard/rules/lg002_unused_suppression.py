from leakguard.rules.rule import Rule

RULE = Rule(
    "LG002",
    what="""
        A `# leakguard: ignore[...]` comment names no known rule, or suppresses nothing although
        its rule was selected and could be decided.
    """,
    why="""
        A stale suppression will hide the next real finding on that statement.
    """,
    bad="""
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        scaler = StandardScaler().fit(X_train)  # leakguard: ignore[LG101]
    """,
    good="""
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        scaler = StandardScaler().fit(X_train)
    """,
)
