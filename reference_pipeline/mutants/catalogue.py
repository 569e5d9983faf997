"""For each default rule, a small edit of the pipeline, or of its data, that commits its fault."""

from . import spoiling
from .edits import Edit, Mutant, add_import, insert, replace

SPLIT = "development, test = hold_out(rows, settings.seed, settings.gap)"
FIT = "model.fit(X_train, y_train)"
PREDICT = "test_scores = model.predict_proba(X_test)[:, 1]"
SCORE = "test_metrics = measure(y_test, test_scores, threshold)"
IMPORT_SCALER = "from sklearn.preprocessing import StandardScaler"

MUTANTS = {
    "LG101": Mutant(
        "Scale two columns before the split",
        [
            add_import(IMPORT_SCALER),
            insert(
                SPLIT,
                """
                scaled = ["age", "discount_share"]
                scaler = StandardScaler()
                rows[scaled] = scaler.fit_transform(rows[scaled])
                """,
            ),
        ],
        serving="new.assign(**dict(zip(scaled, scaler.transform(new[scaled]).T)))",
    ),
    "LG102": Mutant(
        "Fill a column with the mean of all rows",
        [
            insert(
                SPLIT,
                'rows["satisfaction"] = rows["satisfaction"].fillna(rows["satisfaction"].mean())',
            )
        ],
        serving='new.fillna({"satisfaction": rows["satisfaction"].mean()})',
    ),
    "LG103": Mutant(
        "Drop the two weakest of six columns, judged on all rows",
        [
            add_import("from sklearn.feature_selection import SelectKBest"),
            insert(
                SPLIT,
                """
                doubtful = rows[
                    ["age", "sessions", "email_open_rate", "wishlist_items", "returns", "orders"]
                ]
                best = SelectKBest(k=4).fit(doubtful, rows["churned"])
                weak = doubtful.columns[~best.get_support()]
                rows = rows.drop(columns=weak)
                """,
            ),
        ],
        serving="new.drop(columns=weak)",
    ),
    "LG104": Mutant(
        "Encode the city by its churn rate in all rows",
        [
            insert(
                SPLIT,
                """
                rates = rows.groupby("city")["churned"].mean()
                rows["city"] = rows["city"].map(rates)
                """,
            )
        ],
        serving='new.assign(city=new["city"].map(rates))',
    ),
    "LG105": Mutant(
        "Encode the training rows' city with their own labels",
        [
            add_import("from sklearn.preprocessing import TargetEncoder"),
            insert(
                FIT,
                """
                encoder = TargetEncoder().fit(X_train[["city"]], y_train)
                X_train["city"] = encoder.transform(X_train[["city"]])
                X_test["city"] = encoder.transform(X_test[["city"]])
                """,
            ),
        ],
        serving='new.assign(city=encoder.transform(new[["city"]]))',
    ),
    "LG106": Mutant(
        "Scale two of the test set's columns with a fit of their own",
        [
            add_import(IMPORT_SCALER),
            insert(
                FIT,
                """
                scaled = ["age", "discount_share"]
                scaler = StandardScaler()
                X_train[scaled] = scaler.fit_transform(X_train[scaled])
                X_test[scaled] = scaler.fit_transform(X_test[scaled])
                """,
            ),
        ],
        serving="new.assign(**dict(zip(scaled, scaler.transform(new[scaled]).T)))",
    ),
    "LG107": Mutant(
        "Scale two columns before the validation folds",
        [
            add_import(IMPORT_SCALER, "comparison.py"),
            insert(
                "labels: list[pd.Series] = []",
                """
                scaled = ["age", "discount_share"]
                development = development.copy()
                development[scaled] = StandardScaler().fit_transform(development[scaled])
                """,
                "comparison.py",
            ),
        ],
        reported_on="validation",
    ),
    "LG201": Mutant(
        "Draw the test set at random",
        [
            add_import("from sklearn.model_selection import train_test_split"),
            replace(
                SPLIT, "development, test = train_test_split(rows, random_state=settings.seed)"
            ),
        ],
    ),
    "LG202": Mutant(
        "Validate on shuffled K-fold",
        [
            add_import("from sklearn.model_selection import KFold", "splits.py"),
            insert(
                "for splitter in splitters:",
                "splitters = [KFold(FOLDS, shuffle=True, random_state=seed)]",
                "splits.py",
            ),
            Edit(
                "splits.py",
                "in splitter.split(rows, groups=rows[CUSTOMER]):",
                "in splitter.split(rows):",
            ),
        ],
        reported_on="validation",
    ),
    # A copy that kept its customer's id would stay on that customer's side of every split.
    "LG203": Mutant(
        "Oversample leavers, as new customers, before the split",
        [
            insert(
                SPLIT,
                """
                leavers = rows[rows["churned"] == 1]
                copies = leavers.sample(frac=2, replace=True, random_state=settings.seed)
                copies[CUSTOMER] = [f"copy {number}" for number in range(len(copies))]
                copies[TIME] = rows[TIME].sample(len(copies), random_state=settings.seed).to_numpy()
                rows = pd.concat([rows, copies], ignore_index=True)
                """,
            )
        ],
    ),
    "LG204": Mutant(
        "Fit the final model on all rows", [replace(FIT, "model.fit(*separate(rows))")]
    ),
    "LG205": Mutant(
        "Choose the threshold on the test set",
        [
            add_import("from .metrics import choose_threshold"),
            insert(SCORE, "threshold = choose_threshold(y_test, test_scores, settings)"),
        ],
        metric="recall",
    ),
    "LG206": Mutant(
        "Stop the final boosting early on the test set",
        [
            add_import("from sklearn.ensemble import HistGradientBoostingClassifier"),
            replace(
                FIT,
                """
                booster = HistGradientBoostingClassifier(
                    max_depth=5, early_stopping=True, random_state=settings.seed
                )
                encoded = features.fit_transform(X_train, y_train)
                booster.fit(encoded, y_train, X_val=features.transform(X_test), y_val=y_test)
                model = make_pipeline(features, booster)
                """,
            ),
        ],
    ),
    "LG207": Mutant(
        "Leave no gap for the label's horizon",
        [
            Edit(
                "splits.py",
                f"{splits}, time=TIME, test_size=periods, gap=gap,",
                f"{splits}, time=TIME, test_size=periods,",
            )
            for splits in ("1", "FOLDS")
        ],
    ),
    "LG208": Mutant("Bring every row twice, under another id and month", [], spoil=spoiling.twice),
    "LG209": Mutant(
        "Report the best F1 of several thresholds on the test set",
        [
            add_import("from sklearn.metrics import f1_score"),
            insert(
                'selector = features["select"]',
                """
                tried = [f1_score(y_test, test_scores >= cut / 20) for cut in range(1, 20)]
                test_metrics["F1"] = max(tried)
                progress.info("F1 %s", max(tried))
                """,
            ),
        ],
        metric="F1",
    ),
    "LG301": Mutant(
        "Leave the label among the features",
        [Edit("splits.py", "drop(columns=[LABEL, TIME])", "drop(columns=[TIME])")],
        serving="new.assign(churned=0)",
    ),
    "LG302": Mutant(
        "Add next month's sessions as a feature",
        [insert(SPLIT, 'rows["next_sessions"] = rows.groupby(CUSTOMER)["sessions"].shift(-1)')],
        serving='new.assign(next_sessions=float("nan"))',
    ),
    "LG303": Mutant(
        "Stack on the members' predictions for their own training rows",
        [
            add_import("from sklearn.ensemble import StackingClassifier"),
            replace(
                FIT,
                """
                encoded = features.fit_transform(X_train, y_train)
                names = ["elastic net", "random forest", "gradient boosting"]
                members = [(name, models[name].fit(encoded, y_train)) for name in names]
                stack = StackingClassifier(members, cv="prefit").fit(encoded, y_train)
                model = make_pipeline(features, stack)
                """,
            ),
        ],
    ),
    "LG304": Mutant(
        "Keep a complaint flag that is set when a customer leaves",
        [Edit("__main__.py", "    refuse_giveaways(rows, options.label, options.accept)\n", "")],
        serving="new.assign(complained=0)",
        spoil=spoiling.with_complaints,
    ),
    "LG305": Mutant(
        "Count the events after each snapshot too",
        [Edit("events.py", "    pairs = pairs[pairs[EVENT_TIME] < pairs[SNAPSHOT]]\n", "")],
    ),
    # The rule asks that no other metric be computed anywhere, so this one takes many edits.
    "LG401": Mutant(
        "Measure nothing but accuracy",
        [
            Edit("metrics.py", 'MAIN_METRIC = "average precision"', 'MAIN_METRIC = "accuracy"'),
            *[
                Edit("metrics.py", f'"{name}": metrics.', f'# "{name}": metrics.')
                for name in ("ROC AUC", "average precision", "precision", "recall", "F1")
            ],
            replace(
                "precision, recall, thresholds = metrics.precision_recall_curve(labels, scores)",
                "precision, recall, thresholds = [1.0, 1.0], [1.0, 1.0], [0.5]",
                "metrics.py",
            ),
            Edit("features.py", '"roc_auc"', '"accuracy"'),
            Edit("bagging.py", "import roc_auc_score", "import accuracy_score"),
            Edit(
                "bagging.py",
                "roc_auc_score(y_valid, np.mean(ensemble, axis=0))",
                "accuracy_score(y_valid, np.mean(ensemble, axis=0) > 0.5)",
            ),
            *[
                Edit(
                    "tuning.py",
                    f"log_loss(y_{side}, model.predict_proba(X_{side}))",
                    f"1 - model.score(X_{side}, y_{side})",
                )
                for side in ("fit", "stop")
            ],
        ],
        metric="accuracy",
    ),
    "LG402": Mutant(
        "Score the test set's predicted classes",
        [replace(PREDICT, "test_scores = model.predict(X_test)")],
    ),
    "LG403": Mutant(
        "Undersample the test set to even classes",
        [
            insert(
                "X_test, y_test = separate(test)",
                """
                leavers, others = test[test["churned"] == 1], test[test["churned"] == 0]
                test = pd.concat([leavers, others.sample(len(leavers), random_state=settings.seed)])
                """,
            )
        ],
        metric="average precision",
    ),
    "LG404": Mutant(
        "Give recall the predictions first",
        [Edit("metrics.py", "recall_score(labels, flagged,", "recall_score(flagged, labels,")],
        metric="recall",
    ),
}
