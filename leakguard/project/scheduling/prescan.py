"""What a file's text shows without parsing it. Each answer errs on the side of yes."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from functools import cache, lru_cache
from itertools import accumulate, groupby

from leakguard.interpreter.triggers import verbs_of
from leakguard.libraries import descriptions
from leakguard.libraries.triggers import may_model
from leakguard.project.scheduling.file_stems import ANY_BUT_CSV, ANY_FILE, stem
from leakguard.syntax.layout import LIBRARIES, added_paths
from leakguard.syntax.unit_tests import holds_only_tests

TYPE_CHECKING = False
if TYPE_CHECKING:
    from leakguard.interpreter.spec import Verb

_LITERAL_PATH = r"""(?:\(\s*r?(?:"([^"\n]*)"|'([^'\n]*)')\s*[,)])?"""
_NAMED = r"""(?:'([^'\n]*\.[a-z]+)'|["'`]?([\w.{-]*))"""
_STORED_TABLE = (
    r"\(\s*(?:name=)?|\)\s*TO\s+|\bINTO\s+|(?i:\binsert\s+into\s+|\brename\s+to\s+"
    r"|\b(?:alter|update)\s+(?:table\s+)?|\brename\s+table\s+\S+\s+to\s+"
    r"|\bcreate\s+(?:or\s+replace\s+)?(?:table|view)\s+(?:if\s+not\s+exists\s+)?))" + _NAMED
)
_READ_TABLE = (
    r"""(?:read_sql(?:_table)?\(\s*(?=["'])|(?<=[^\n])\bfrom\s+|\bFROM\s+"""
    r"|(?i:\b(?:join|(?:alter|rename)\s+table))\s+)" + _NAMED
)
_IMPORTED = r"import\b[ \t]*(\((?:[^)#]++|#.*)*+|(?:[^\n;#\\]++|\\\n)*+)"
_EVERYDAY_VERB = r"(?:\.fit|\.learn|train)\w* ?\("
_OF_LEARNING = (
    r"numpy|pandas|polars|torch|keras|tensorflow|jax|spark|fastai|predict|transform|classif|regress"
    r"|estimator|forecast|accuracy|epoch|learner|trainer|dataset|dataloader|dataframe|csv|parquet"
    r"|_train|train_|\b(?:pd|np|df|clf)\b"
)
_BESIDE_THE_VERB = r"\bX|\by\b|(?i:model|data|feature|label|batch|net|agent|pipe|scaler)"
_BEFORE_IMPORT = r"(?:^|[;:])\s*(?:%\w+\s+)?(?:from\s*(\.*)\s*([\w.]*)[\s\\]*)?\Z"


def matters(code: str, described: Collection[str]) -> bool:
    """Whether the file can start a finding. Merge markers could hide anything."""
    if "<" in code and "\n<<<<<<< " in "\n" + code:
        return True
    if not may_model(code, described):
        return False
    import_lines = " ".join(re.findall(r"\n(?:from|import) .*", code))
    return may_model(import_lines, described) or may_model(
        _without_everyday_verbs(_without_prose(code)), described
    )


def _without_everyday_verbs(code: str) -> str:
    """Pictures are fitted and players learn too, in files with no other word of the field."""
    if re.search(_OF_LEARNING, code.lower()):
        return code
    around = (
        code[code.rfind("\n", 0, verb.start()) + 1 : verb.end()]
        + code[verb.end() : verb.end() + 200].partition(")")[0]
        for verb in re.finditer(_EVERYDAY_VERB, code)
    )
    if any(re.search(_BESIDE_THE_VERB, text) for text in around):
        return code
    return re.sub(_EVERYDAY_VERB, "(", code)


def _without_prose(code: str) -> str:
    from leakguard.syntax.nesting import STRING_OR_COMMENT

    prose = ("#", '"""', "'''")
    return STRING_OR_COMMENT.sub(lambda text: "" if text[0].startswith(prose) else text[0], code)


def may_suppress(code: str) -> bool:
    return "leakguard:" in code or bool(re.search(r"LG\d", code))


def imports(code: str) -> list[tuple[str, int]]:
    """Each dotted name that may be a module of the project, with its number of leading dots."""
    found: dict[tuple[str, int], None] = {}
    for statement in re.finditer(_IMPORTED, code):
        start = statement.start()
        head = code[max(start - 200, 0) : start].replace("\\\n", " ").rpartition("\n")[2]
        found |= _imported(head, statement[1])
    if "%" in code and "%run" in code:
        from leakguard.syntax.magics import module_run_by, uncommented

        runs = re.findall(r"(?m)^[ \t]*(%run .*)", uncommented(code))
        for name in filter(None, map(module_run_by, runs)):
            found[name, 0] = None
    return list(found)


@lru_cache(maxsize=4096)
def _imported(head: str, tail: str) -> dict[tuple[str, int], None]:
    """Of the statement that has `import` between `head` and `tail`."""
    if not (start := re.search(_BEFORE_IMPORT, head)):
        return {}
    level, module = len(start[1] or ""), start[2] or ""
    names = [] if start[1] is None else [module]
    if not level and module.partition(".")[0] in LIBRARIES:
        return {}
    for words in map(str.split, re.sub(r"#.*|[(\\*]", " ", tail).split(",")):
        if words and start[1] is None:  # `import a.b` gives a name to `a` too
            names += accumulate(words[0].split("."), "{}.{}".format)
        elif words:
            names.append(f"{module}.{words[0]}".lstrip("."))
    return {(name, level): None for name in names if level or name.split(".")[0] not in LIBRARIES}


def written(code: str) -> list[str]:
    files = _files(_calls("writes"), code, ANY_BUT_CSV) + _files(
        _calls("writes_csv"), code, ANY_FILE
    )
    stores = "|".join(verbs_of(descriptions(), "stores"))
    return files + _tables(f"(?:(?:{stores}){_STORED_TABLE}", code)


def read(code: str) -> list[str]:
    return _files(_calls("reads"), code, ANY_FILE) + _tables(_READ_TABLE, code)


def _tables(pattern: str, code: str) -> list[str]:
    """The same for a database's tables, and for the files that a query names."""
    if not any(word in code for word in ("sql", "duckdb", "execute(", "_database", "bigquery")):
        return []
    if '.sql"' in code or ".sql'" in code:
        return [ANY_FILE]
    found = set()
    for path, name in re.findall(pattern, code):
        table = name and f"table {name.rpartition('.')[2].lower()}"
        found.add(ANY_FILE if "{" in path + name else stem(path) or table or ANY_FILE)
    return sorted(found)


@cache
def _calls(kind: Verb) -> list[str]:
    """Patterns for the verbs of a kind. Each starts with plain text, which `re` finds faster."""
    patterns = []
    for start, verbs in groupby(verbs_of(descriptions(), kind), lambda verb: verb[:3]):
        ends = "|".join(verb.removeprefix(start) for verb in verbs)
        patterns.append(rf"{start}(?:{ends})\b{_LITERAL_PATH}")
    return patterns


def _files(calls: list[str], code: str, computed: str) -> list[str]:
    """The stems of the files that the calls are given; `computed` for a path that is no literal."""
    if "kedro" in code:  # its catalog does the reading and writing
        return [ANY_FILE]
    paths = (double or single for call in calls for double, single in re.findall(call, code))
    return sorted({stem(path) or computed for path in paths})


FACTS: dict[str, Callable[[str], object]] = {
    "size": len,
    "only_tests": holds_only_tests,
    "may_suppress": may_suppress,
    "imports": imports,
    "added_paths": added_paths,
    "written": written,
    "read": read,
}
