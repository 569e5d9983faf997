import os
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leakguard.model.display.text import width_of
from leakguard.model.findings import Finding, Label, Span
from leakguard.report import render
from tests.cli.programs import CALLER, HELPER, LEAKY, NOTEBOOK


def span(source, text, filename="a.py"):
    start = source.index(text)
    before, through = source[:start].split("\n"), source[: start + len(text)].split("\n")
    lines = tuple(source.split("\n")[len(before) - 1 : len(through)])
    end = len(through), len(through[-1]) + 1
    return Span(filename, None, len(before), len(before[-1]) + 1, *end, lines)


def finding(place, *labels, **parts):
    trace = tuple(Label("step", *label) for label in labels)
    return Finding("LG101", "fit-before-split", "error", "leak", place, place, trace, **parts)


def excerpt(source, text, **style):
    return render([finding(span(source, text))], **style).splitlines()[3:-2]


def test_the_layout_of_a_finding_across_files():
    helper = "def prepare(X):\n    return scale(X)"
    caller = "a, b = split(\n    prepare(X),\n)\n" + "\n" * 6 + "print(score(fit(a), b))"
    fit = span(helper, "scale(X)", "helper.py")
    shown = finding(
        fit,
        (fit, "learns"),
        (span(caller, "split(\n    prepare(X),\n)"), "splits"),
        (span(caller, "fit(a)"), "trains"),
        (span(caller, "score(fit(a), b)"), "scores"),
        evidence=("`user_id` repeats",),
        why="The score is better than the model, by a margin that nobody knows.",
        remedy="Split first, and call `scale(a, b)`.",
    )
    expected = """\
error[LG101]: leak
  --> helper.py:2:12
   |
 2 |     return scale(X)
   |            ^^^^^^^^ learns
   |
  --> a.py:1:8
   |
 1 |   a, b = split(
   |  ________-
 2 | |     prepare(X),
 3 | | )
   | |_- splits
...
10 |   print(score(fit(a), b))
   |               ------ trains
   |         ---------------- scores
   |
   = evidence: `user_id` repeats
   = why: The score is better than the model, by a margin
          that nobody knows.
   = help: Split first, and call `scale(a, b)`.

"""
    assert render([shown], width=60) == expected


@pytest.mark.parametrize(
    ("source", "line", "underline"),
    [
        ("価格 = f(値)", "価格 = f(値)", "       ^^^^^"),
        ("\tx =\tf(値)", "    x = f(値)", "        ^^^^^"),
        ("'\u3000'; f(値)", "'\u3000'; f(値)", "      ^^^^^"),
        ("e\u0301 = f(値)", "e\u0301 = f(値)", "    ^^^^^"),
        ("'\x1b'; f(値)", r"'\x1b'; f(値)", "        ^^^^^"),
        (" " * 24 + "f(値)", "    f(値)", "    ^^^^^"),
    ],
)
def test_the_underline_stands_below_its_code(source, line, underline):
    assert excerpt(source, "f(値)") == [f"1 | {line}", f"  | {underline}"]


def test_escapes_for_a_narrow_encoding_keep_the_alignment():
    assert excerpt("値 = f(é)", "f(é)", encoding="cp1252") == [
        r"1 | \u5024 = f(é)",
        r"  |          ^^^^",
    ]


def test_a_very_long_line_is_cut_around_the_span():
    line, underline = excerpt("x = [" + "1, " * 9000 + "scale(X), " + "2, " * 9000, "scale(X)")
    assert len(line) <= 140
    assert line.index("scale(X)") == underline.index("^" * 8)


def test_a_very_long_statement_is_folded():
    source = "fit(\n" + "    x,\n" * 500 + ")"
    lines = excerpt(source, source)
    assert (lines[0], lines[3], lines[-2]) == ("  1 | / fit(", "...   |", "502 | | )")
    assert len(lines) == 7


def test_a_span_without_source_is_shown_by_its_place():
    place = Span("<ipython-input-3>", None, 4, 1, 4, 1)
    text = render([finding(place, (place, "fitted here"))])
    assert "--> <ipython-input-3>:4:1\n  | line 4: fitted here\n" in text


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.text(max_size=150), min_size=1, max_size=9), st.data())
def test_any_source_and_spans_fit_the_width_and_print_no_control(lines, data):
    def draw_span():
        row = data.draw(st.integers(1, len(lines)))
        end = data.draw(st.integers(row, len(lines)))
        columns = data.draw(st.tuples(st.integers(1, 160), st.integers(1, 160)))
        return Span("a.py", None, row, columns[0], end, columns[1], tuple(lines[row - 1 : end]))

    labels = [(draw_span(), "a label of a few words") for _ in range(3)]
    for line in render([finding(labels[0][0], *labels)], width=60).split("\n"):
        assert re.sub("[\u200c\u200d\xa0\u202f\u3000]", "", line).isprintable()
        assert width_of(line) <= 62


def test_a_real_finding_shows_the_fit_the_split_and_the_score(project):
    project.write("features.py", HELPER)
    project.write("train.py", CALLER)
    project.write("prices.ipynb", NOTEBOOK)
    across_files, across_cells, _ = project.run("check").out.split("\n\n")
    assert re.findall(r"--> (\S+?):", across_files) == ["features.py", "train.py"]
    assert re.findall(r"--> prices.ipynb:cell (\d)", across_cells) == ["3", "4"]
    for text in (across_files, across_cells):
        assert re.search(r"fit_transform.*train_test_split.*model\.score.*why:.*help:", text, re.S)


def test_colour_adds_nothing_but_colour(project):
    project.write("train.py", LEAKY)
    coloured = project.run("check", "--color", "always").out
    assert "\x1b[1;31merror[LG101]" in coloured
    assert re.sub(r"\x1b\[[\d;]+m", "", coloured) == project.run("check").out


def on_a_terminal(program, **variables):
    reading, terminal = os.openpty()
    environment = os.environ | {"TERM": "xterm"} | variables
    with subprocess.Popen(program, stdout=terminal, stderr=terminal, env=environment):
        os.close(terminal)
        output = b""
        try:
            while chunk := os.read(reading, 4096):
                output += chunk
        except OSError:  # how Linux says that the other side has closed
            pass
    os.close(reading)
    return output.decode()


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_terminal_gets_colour_unless_no_color_is_set(project):
    project.write("train.py", LEAKY)
    command = [sys.executable, "-m", "leakguard", "check"]
    assert "\x1b[1;31merror" in on_a_terminal(command)
    assert "\x1b[1" not in on_a_terminal(command, NO_COLOR="1")


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_long_run_shows_progress_and_wipes_it(project):
    project.write("train.py", LEAKY)
    program = (
        "from leakguard.frontends.cli import console, main\n"
        "console._QUIET_SECONDS = console._REDRAW_SECONDS = 0\n"
        "main(['check', '--no-cache'])"
    )
    before, _, after = on_a_terminal([sys.executable, "-c", program]).rpartition("\r\x1b[K")
    assert "Checking [" in before
    assert after.startswith("\x1b[1;31merror")
