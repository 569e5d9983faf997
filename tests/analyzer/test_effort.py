"""A large library is followed as far as an evaluation depends on it, and never given up on."""

import leakguard

SCRIPT = """
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import StandardScaler
from library import check_0, columns

df = pd.read_csv("flats.csv")
check_0("settings")
X = StandardScaler().fit_transform(df[columns()])
print(cross_val_score(Ridge(), X, df["rent"]))
"""


def codes(folder, **files):
    (folder / "pyproject.toml").write_text("")
    for name, text in files.items():
        (folder / f"{name}.py").write_text(text)
    return [finding.code for finding in leakguard.check(folder, cache=False)]


def test_helpers_with_a_billion_paths_hide_no_leak(tmp_path):
    checks = "".join(
        f"def check_{n}(value):\n    check_{n + 1}(value)\n    check_{n + 1}(value)\n"
        for n in range(30)
    )
    library = f"{checks}def check_30(value):\n    pass\ndef columns():\n    return ['area']\n"
    assert codes(tmp_path, main=SCRIPT, library=library) == ["LG101"]


def test_leak_in_a_helper_is_found_from_a_distant_evaluation(tmp_path):
    stages = "".join(f"def stage_{n}(df):\n    return stage_{n + 1}(df)\n" for n in range(12))
    found = codes(
        tmp_path,
        main="import pandas as pd\nfrom stages import stage_0\nstage_0(pd.read_csv('flats.csv'))\n",
        prepare="def centre(df):\n    df['area'] = df['area'] - df['area'].mean()\n    return df\n",
        stages=(
            "from sklearn.linear_model import Ridge\n"
            "from sklearn.model_selection import cross_val_score\n"
            f"from prepare import centre\n{stages}"
            "def stage_12(df):\n"
            "    df = centre(df)\n"
            "    print(cross_val_score(Ridge(), df[['area']], df['rent']))\n"
        ),
    )
    assert found == ["LG102"]


def test_syntax_error_in_a_function_that_is_never_called(tmp_path):
    assert codes(tmp_path, main=SCRIPT + "def unused():\n    return 1 +\n") == ["LG001"]
