"""Hovers and code actions."""

import ast

import pytest
from markdown_it import MarkdownIt

from tests.cli.programs import CLEAN, IMPORTS, LEAKY, LOAD, SCALE, SCORE, SPLIT, TWO_FAULTS, script

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_a_hover_explains_the_rule(editor):
    uri = editor.open("train.py", LEAKY)
    text = await editor.hover(uri, "fit_transform")
    assert "LG101 fit-before-split" in text
    assert "Why it matters" in text and "Remedy" in text
    assert await editor.hover(uri, "pandas") is None


@pytest.mark.parametrize("word", ["Ridge().fit", "model.score"])
async def test_a_hover_says_what_a_model_was_trained_and_scored_on(editor, word):
    _, cell = editor.open_notebook("a.ipynb", IMPORTS + LOAD, SPLIT + SCORE)
    text = await editor.hover(cell, word)
    for fact in (
        "no findings",
        "houses.csv",
        "`price`",
        "holds rows out",
        "scores held-out rows",
    ):
        assert fact in text


@pytest.mark.parametrize(
    "name",
    [
        "![x](https://example.com/a.png)",
        "`[run](command:quit)`",
        "a` <img src=x> [run](command:quit) `b",
        "``` \\n# Title\\n<b>bold</b> $(zap)",
    ],
)
async def test_users_text_in_a_hover_stays_text(editor, name):
    uri = editor.open("train.py", CLEAN.replace("price", name).replace("houses", name))
    page = MarkdownIt().render(await editor.hover(uri, "Ridge().fit"))
    assert "Label" in page
    assert not any(tag in page for tag in ("<a ", "<img", "<h1", "<b>", "<pre"))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
async def test_a_repair_mends_only_its_own_finding(editor, line_end):
    text = ("# größe 😀\n" + TWO_FAULTS).rstrip().replace("\n", line_end)
    uri = editor.open("train.py", text)
    await editor.shown(uri, "LG101", "LG402")
    editor.apply((await editor.actions(uri, "roc_auc_score(y"))["Repair"])
    await editor.shown(uri, "LG101")
    editor.apply((await editor.actions(uri, "fit_transform"))["Repair"])
    await editor.shown(uri)
    repaired = editor.texts[uri]
    assert repaired.index("train_test_split(X") < repaired.index("StandardScaler()")
    assert repaired.startswith("# größe 😀") and repaired.count("\n") == repaired.count(line_end)
    assert not (editor.folder / "train.py").exists()


async def test_a_repair_is_planned_on_the_newest_text(editor):
    uri = editor.open("train.py", LEAKY)
    await editor.shown(uri, "LG101")
    editor.replace(uri, "df = ", "a = 1\nb = 2\ndf = ")
    editor.apply((await editor.actions(uri, "fit_transform"))["Repair"])
    await editor.shown(uri)
    assert "a = 1\nb = 2\n" + LOAD in editor.texts[uri]


async def test_a_repair_may_change_several_cells(editor):
    _, step, split = editor.open_notebook(
        "a.ipynb", "## Prices", IMPORTS + LOAD + SCALE, SPLIT + SCORE
    )
    editor.apply((await editor.actions(step, "fit_transform"))["Repair"])
    await editor.shown(step)
    await editor.shown(split)
    assert "fit_transform(X_train)" in editor.texts[split]


async def test_a_repair_that_fails_its_proof_is_not_offered(editor):
    text = LEAKY.replace("X = Standard", "scaled = Standard").replace("split(X,", "split(scaled,")
    editor.write("train.py", text)
    uri = editor.open("train.py", text)
    assert list(await editor.actions(uri, "fit_transform")) == ["Repair", "Suppress"]
    editor.write("report.py", "from train import scaled\n")
    assert list(await editor.actions(uri, "fit_transform")) == ["Suppress"]


@pytest.mark.parametrize(
    "step",
    [
        SCALE,
        f"if len(X):\n\t{SCALE}",
        "X = (\n    StandardScaler().fit_transform(X)\n)",
        f"note = '''a\nb'''; {SCALE}",
        f"a = 1; \\\n{SCALE}",
    ],
)
async def test_a_suppression_silences_the_finding_and_changes_no_code(editor, step):
    uri = editor.open("train.py", script(step))
    editor.apply((await editor.actions(uri, "fit_transform"))["Suppress"])
    await editor.shown(uri)
    assert "# leakguard: ignore[LG101]\n" in editor.texts[uri]
    assert ast.dump(ast.parse(editor.texts[uri])) == ast.dump(ast.parse(script(step)))


async def test_a_suppression_in_a_cell(editor):
    _, step, _ = editor.open_notebook("a.ipynb", IMPORTS + LOAD, f"%%time\n{SCALE}", SPLIT + SCORE)
    editor.apply((await editor.actions(step, "fit_transform"))["Suppress"])
    await editor.shown(step)
    assert editor.texts[step] == f"%%time\n# leakguard: ignore[LG101]\n{SCALE}"
