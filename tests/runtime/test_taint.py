"""Whether the result of `score()` reaches `final()`, in code that is read and never run."""

import ast

import pytest

from leakguard.runtime.sites import CallSite
from leakguard.runtime.source.program import callee_name
from leakguard.runtime.source.questions import result_reaches

LOOP = "rows = []\nfor k in ks:\n    rows.append({'k': k, 'test': score(k), 'cv': folds(k)})\n"
TABLE = LOOP + "table = pd.DataFrame(rows)\n"
PAIRS = "pairs = {name: (build(name), score(name)) for name in names}\n"

STEERED = [
    "s = [score(k) for k in ks]\nfinal(ks[s.index(max(s))])",
    "s = np.zeros((3, 3))\nfor i, j in grid:\n    s[i, j] = score(i, j)\n"
    "i, j = np.unravel_index(s.argmax(), s.shape)\nfinal(build(a[i], b[j]))",
    LOOP + "final(max(rows, key=lambda row: row['test'])['k'])",
    LOOP + "final(max(rows, key=itemgetter('test'))['k'])",
    LOOP + "rows.sort(key=lambda row: -row['test'])\nfinal(rows[0]['k'])",
    TABLE + "final(table.loc[table['test'].idxmax(), 'k'])",
    TABLE + "final(table[table.test == table.test.max()].k.item())",
    TABLE + "table.sort_values(by=['test', 'k'], inplace=True)\nfinal(table.k.iloc[0])",
    TABLE + "final(table.nlargest(1, 'test').iloc[0]['k'])",
    TABLE + "final(table.groupby('k')['test'].mean().idxmax())",
    TABLE + "final(table.query('test > 0.9').k.min())",
    PAIRS + "name, (model, _) = max(pairs.items(), key=lambda it: it[1][1])\nfinal(model)",
    PAIRS + "for name, (model, s) in pairs.items():\n    if s > top:\n        kept = model\n"
    "final(kept)",
    "for k in ks:\n    model = build(k)\n    if score(model) > 0.9:\n        break\nfinal(model)",
    "def attempt(k):\n    global best, top\n    s = score(k)\n    if s > top:\n"
    "        top, best = s, k\ndef report():\n    final(best)",
    "def attempt(k):\n    s = score(k)\n    if s > top:\n        global best\n        best = k\n"
    "final(best)",
    "class Objective:\n    def __call__(self, trial):\n        return score(trial)\n"
    "study.optimize(Objective())\nfinal(study.best_params)",
    "def results():\n    for k in ks:\n        yield score(k), k\nfinal(max(results())[1])",
    "import heapq\nheap = []\nfor k in ks:\n    heapq.heappush(heap, (-score(k), k))\n"
    "final(heap[0][1])",
    "for k in ks:\n    try:\n        s = score(k)\n    except ValueError:\n        continue\n"
    "    best = k if s > top else best\nmodel.set_params(k=best)\nfinal(model)",
    "kept = []\nfor c in columns:\n    if score([*kept, c]) > top:\n        kept.append(c)\n"
    "final(X[kept])",
    "for c in columns:\n    if score(c) > top:\n        del X[c]\nfinal(X)",
    "def pick(scores):\n    return max(scores, key=scores.get)\n"
    "final(pick({k: score(k) for k in ks}))",
]
UNSTEERED = [
    "s = [score(k) for k in ks]\nprint(max(s))\nfinal(ks[-1])",
    "for k in ks:\n    s = score(k)\n    print(s)\n    s = folds(k)\n    if s > top:\n"
    "        best = k\nfinal(best)",
    LOOP + "final(max(rows, key=lambda row: row['cv'])['k'])",
    LOOP + "final(max(rows, key=itemgetter('cv'))['k'])",
    TABLE + "final(table.loc[table['cv'].idxmax(), 'k'])",
    TABLE + "final(table.k[table.cv.idxmax()])",
    TABLE + "final(table.sort_values('cv').iloc[-1]['k'])",
    TABLE + "final(table.sort_values(['cv'], ascending=False).head(1)['k'].item())",
    "for k in ks:\n    board.loc[k, 'test'] = score(k)\n    board.loc[k, 'cv'] = folds(k)\n"
    "final(board['cv'].idxmax())",
    PAIRS + "for name, (model, s) in pairs.items():\n    print(s)\nfinal(model)",
    "def percent(x):\n    return 100 * x\nprint(percent(score(1)))\nfinal(percent(folds(1)))",
    "for k in ks:\n    model = build(k)\n    if score(model) > 0.9:\n        print('good')\n"
    "final(model)",
    "X = pd.read_csv(path)\nlog.write(str([score(k) for k in ks]))\nfinal(X)",
    "import numpy as np\nnp.save('scores', [score(k) for k in ks])\nfinal(np.load('model'))",
]


def reaches(code, path):
    path.write_text(code, encoding="utf-8")
    sites = {
        callee_name(it): CallSite(str(path), it.lineno, it.end_lineno, 0, it.end_col_offset)
        for it in ast.walk(ast.parse(code))
        if isinstance(it, ast.Call)
    }
    return result_reaches([sites["score"]], [sites["final"]])


@pytest.mark.parametrize("code", STEERED + UNSTEERED)
def test_reach(code, tmp_path_factory):
    assert reaches(code, tmp_path_factory.mktemp("taint") / "program.py") is (code in STEERED)
