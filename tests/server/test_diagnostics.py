"""What the editor shows while scripts, notebooks and the files that they read change."""

import asyncio

import pytest
from lsprotocol import types

from tests.cli.programs import (
    CALLER,
    CLEAN,
    HELPER,
    IMPORTS,
    LEAKY,
    LOAD,
    NOTEBOOK,
    SCALE,
    SCORE,
    SPLIT,
    script,
)

pytestmark = pytest.mark.asyncio(loop_scope="session")

STEP = "StandardScaler().fit_transform(X)"
CONFIGURED = "import yaml\nsettings = yaml.safe_load(open('params.yaml'))\n" + script(
    f"if settings['scale']:\n    {SCALE}"
)
BOUND = "< s.snapshot_date"
QUERY = f"""\
SELECT s.user_id, s.snapshot_date, s.y,
    sum(o.amount) AS f
FROM snapshots s JOIN orders o ON o.user_id = s.user_id AND o.placed_at {BOUND}
GROUP BY 1, 2, 3
"""
QUERYING = f"""{IMPORTS}\
df = pd.read_sql(open("table.sql").read(), "sqlite:///shop.db")
old, new = df[df.snapshot_date < "2024-04-01"], df[df.snapshot_date >= "2024-04-01"]
print(Ridge().fit(old[["f"]], old.y).score(new[["f"]], new.y))
"""


async def test_an_unsaved_script_is_checked_with_its_trace(editor):
    editor.write("train.py", CLEAN)
    uri = editor.open("train.py", LEAKY)
    [found] = await editor.shown(uri, "LG101")
    assert editor.marked(uri, found.range) == STEP
    assert (found.source, found.severity) == ("leakguard", types.DiagnosticSeverity.Error)
    stops = [editor.marked(uri, it.location.range) for it in found.related_information]
    assert {"train_test_split(X, y)", "model.score(X_test, y_test)"} <= set(stops)
    editor.replace(uri, SCALE, "X = X / 100")
    await editor.shown(uri)
    assert sorted(path.name for path in editor.folder.iterdir()) == ["pyproject.toml", "train.py"]


@pytest.mark.parametrize("name", ["new.py", "untitled:Untitled-1", "train", "as_script.ipynb"])
async def test_python_is_checked_whatever_its_name_and_cleared_on_closing(editor, name):
    uri = editor.open(name, LEAKY)
    await editor.shown(uri, "LG101")
    editor.close(uri)
    await editor.shown(uri)


async def test_excluded_files_and_old_revisions_are_left_alone(editor):
    editor.write("leakguard.toml", 'exclude = ["old.py"]')
    revision = editor.open("git:/train.py?ref=HEAD", LEAKY)
    await editor.shown(editor.open("old.py", LEAKY))
    await editor.shown(editor.open("train.py", LEAKY), "LG101")
    assert not editor.history[revision]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
async def test_positions_count_utf_16_units_and_the_protocols_lines(editor, line_end):
    text = script(f"\f# \u2028 \x85\nnote = '😀 größe 房'; {SCALE}").replace("\n", line_end)
    uri = editor.open("größe 😀.py", text)
    [found] = await editor.shown(uri, "LG101")
    assert editor.marked(uri, found.range) == STEP
    editor.replace(uri, "房", "🏠🏠")
    [found] = await editor.shown(uri, "LG101")
    assert editor.marked(uri, found.range) == STEP
    editor.replace(uri, STEP, "X / 100")
    await editor.shown(uri)


async def test_a_notebook_follows_edits_and_new_cells(editor):
    _, _, step, score = editor.open_notebook(
        "a.ipynb", "## Prices", IMPORTS, LOAD + SCALE, SPLIT + SCORE
    )
    [found] = await editor.shown(step, "LG101")
    assert editor.marked(step, found.range) == STEP
    assert score in [it.location.uri for it in found.related_information]
    editor.replace(step, SCALE, "")
    await editor.shown(step)
    _, added = editor.splice_cells("a.ipynb", 3, added=["## Scale", f"%time é = '😀'; {SCALE}"])
    [found] = await editor.shown(added, "LG101")
    assert editor.marked(added, found.range) == STEP
    editor.splice_cells("a.ipynb", 4, removed=[added])
    await editor.shown(added)


async def test_a_leak_is_shown_at_its_cause_in_a_helper(editor):
    editor.write("features.py", HELPER.replace("return", "é = '😀'; return"))
    helper = editor.uri("features.py")
    editor.texts[helper] = (editor.folder / "features.py").read_text("utf-8")
    caller = editor.open("train.py", CALLER)
    [found] = await editor.shown(helper, "LG101")
    assert editor.marked(helper, found.range) == STEP
    assert caller in [it.location.uri for it in found.related_information]
    editor.write("features.py", HELPER.replace(STEP, "X"))
    await editor.shown(helper)


async def test_an_unsaved_helper_changes_its_callers_findings(editor):
    text = "def parts(X, y):\n    return X[:80], X[80:], y[:80], y[80:]\n"
    editor.write("parts.py", text)
    caller = editor.open(
        "train.py", "from parts import parts\n" + LEAKY.replace("train_test_split(", "parts(")
    )
    await editor.shown(caller, "LG101")
    helper = editor.open("parts.py", text)
    editor.replace(helper, "X[:80], X[80:]", "load('a'), load('b')")
    await editor.shown(caller)
    editor.close(helper)
    await editor.shown(caller, "LG101")


async def test_an_excluded_helper_shows_what_its_open_caller_finds_in_it(editor):
    editor.write("leakguard.toml", 'exclude = ["features.py"]')
    editor.write("features.py", HELPER)
    helper = editor.open("features.py", HELPER)
    await editor.shown(helper)
    editor.open("train.py", CALLER)
    await editor.shown(helper, "LG101")
    editor.replace(helper, STEP, "X")
    await editor.shown(helper)


async def test_a_query_counts_saved_or_not(editor):
    editor.write("table.sql", QUERY)
    uri = editor.open("train.py", QUERYING)
    await editor.shown(uri)
    editor.write("table.sql", QUERY.replace(BOUND, f"{BOUND} + INTERVAL 14 DAY"))
    await editor.shown(uri, "LG305")
    query = editor.open("table.sql", "-- 😀\n" + QUERY, "sql")
    await editor.shown(uri)
    editor.replace(query, BOUND, f"{BOUND} + INTERVAL 14 DAY")
    [found] = await editor.shown(uri, "LG305")
    stops = [it.location for it in found.related_information if it.location.uri == query]
    assert "sum(o.amount) AS f" in [editor.marked(query, stop.range) for stop in stops]


async def test_a_stop_in_a_closed_notebook_names_its_cell(editor):
    editor.write("features.py", HELPER)
    editor.write("a.ipynb", NOTEBOOK.replace(SCALE, "from features import *; X = prepare(X)"))
    [found] = await editor.shown(editor.open("features.py", HELPER), "LG101")
    assert any(it.message.startswith("cell 4, line 1: ") for it in found.related_information)


async def test_a_settings_file_counts_saved_or_not(editor):
    editor.write("params.yaml", "scale: true")
    uri = editor.open("train.py", CONFIGURED)
    await editor.shown(uri, "LG101")
    editor.write("params.yaml", "scale: false")
    await editor.shown(uri)
    settings = editor.open("params.yaml", "scale: false", "yaml")
    editor.replace(settings, "false", "true")
    await editor.shown(uri, "LG101")
    editor.close(settings)
    await editor.shown(uri)
    [watcher] = editor.registrations[0].register_options["watchers"]
    assert {"py", "sql", "yaml", "toml"} <= set(watcher["globPattern"].strip("*/.{}").split(","))


async def test_the_configuration_holds_and_a_bad_one_is_not_clean(editor):
    uri = editor.open("train.py", LEAKY)
    await editor.shown(uri, "LG101")
    editor.write("leakguard.toml", 'ignore = ["LG101"]')
    await editor.shown(uri)
    (editor.folder / "leakguard.toml").write_text('ignroe = ["LG101"]')
    saved = types.TextDocumentIdentifier(editor.uri("leakguard.toml"))
    editor.client.text_document_did_save(types.DidSaveTextDocumentParams(saved))
    [found] = await editor.shown(uri, "LG001")
    assert "ignroe" in found.message
    assert await editor.actions(uri, "import") == {}


async def test_an_evaluation_that_was_not_followed_gets_a_hint(editor):
    uri = editor.open(
        "train.py", f"import acme\n{IMPORTS}{LOAD}{SPLIT}X_test = acme.fetch()\n{SCORE}"
    )
    [found] = await editor.shown(uri, "LG003")
    assert found.severity == types.DiagnosticSeverity.Hint
    assert editor.marked(uri, found.range)


async def test_half_typed_code_keeps_the_last_findings_in_their_places(editor):
    uri = editor.open("train.py", LEAKY)
    await editor.shown(uri, "LG101")
    editor.replace(uri, "df = ", "print(\n\ndf = ")
    [kept, _] = await editor.shown(uri, "LG101", "LG001")  # the error comes after a pause
    assert editor.marked(uri, kept.range) == STEP
    assert await editor.actions(uri, STEP) == {}
    editor.replace(uri, "print(", "print(1")
    await editor.shown(uri, "LG101", "LG001")
    editor.replace(uri, "print(1", "print(1)")
    await editor.shown(uri, "LG101")
    shown = [[it.code for it in params.diagnostics] for params in editor.history[uri]]
    assert shown == [["LG101"], ["LG101"], ["LG101", "LG001"], ["LG101", "LG001"], ["LG101"]]


async def test_a_cell_that_stays_broken_does_not_freeze_the_others(editor):
    step, score = editor.open_notebook("b.ipynb", IMPORTS + LOAD + SCALE, SPLIT + SCORE)
    await editor.shown(step, "LG101")
    editor.replace(score, "print(", "print((")
    await editor.shown(score, "LG001")
    await editor.shown(step, "LG101")
    editor.replace(step, SCALE, "X = X / 100")
    await editor.shown(step)
    await editor.shown(score, "LG001")


async def test_a_script_that_is_broken_when_opened_says_so(editor):
    await editor.shown(editor.open("train.py", LEAKY + "print(("), "LG001")


async def test_a_newer_edit_cancels_the_older_check(editor):
    uri = editor.open("train.py", CLEAN)
    await editor.shown(uri)
    long = LEAKY + (LOAD + SCALE + "\n" + SPLIT + SCORE) * 4000
    editor.replace(uri, CLEAN, long)
    hover = asyncio.create_task(editor.hover(uri, STEP))
    assert await editor.hover(editor.uri("closed.py"), "any") is None  # so the check has begun
    editor.replace(uri, long, LEAKY)
    assert await hover is None
    await editor.shown(uri, "LG101")
    assert [params.version for params in editor.history[uri]] == [1, 3]


async def test_a_helper_of_many_programs_is_checked_through_all_of_them(editor):
    text = HELPER.replace(STEP, "X")
    editor.write("features.py", text)
    for number in range(15):
        editor.write(f"a{number}.py", CALLER.replace(SCORE, ""))
    editor.write("z.py", CALLER)
    uri = editor.open("features.py", text)
    await editor.shown(uri)
    editor.replace(uri, "return X", f"return {STEP}")
    await editor.shown(uri, "LG101")
    start = len(editor.history[uri])
    editor.replace(uri, "def ", "\n\ndef ")
    [found] = await editor.shown(uri, "LG101")
    assert editor.marked(uri, found.range) == STEP
    assert all(params.diagnostics for params in editor.history[uri][start:])
    editor.replace(uri, STEP, "X")
    await editor.shown(uri)
