import json
import os
import re
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from leakguard import rules
from leakguard.model.codes import DEFAULT
from leakguard.report.audit import FORMATS
from tests.cli.programs import CLEAN, IMPORTS, LEAKY, LOAD, REPOSITORY, SCALE, SCORE, SPLIT, script
from tests.cli.test_rules import write_data

SOUND = f"""{IMPORTS}from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
{LOAD}{SPLIT}\
pipeline = make_pipeline(StandardScaler(), Ridge())
search = GridSearchCV(pipeline, {{"ridge__alpha": [1, 2]}}, cv=GroupKFold())
search.fit(X_train, y_train, groups=X_train["street"])
print(search.score(X_test, y_test))
"""
LOST = "import acme\n" + CLEAN.replace("pd.read_csv", "acme.load")


def explained(project, *arguments):
    done = project.run("explain", "--output-format", "json", *arguments)
    assert done.status == 0, done.err
    return json.loads(done.out)


def audit_of(project, source, *arguments):
    project.write("train.py", source)
    [audit] = explained(project, *arguments)["evaluations"]
    return audit


def listed(entries, *fields):
    return [(*(entry[field] for field in fields), entry["location"]["row"]) for entry in entries]


def statuses(audit):
    return {check["topic"]: check["status"] for check in audit["checks"]}


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [found[attribute] for _, found in self.elements if attribute in found]


def page_of(project, *arguments):
    return Page(project.run("explain", "--output-format", "html", *arguments).out)


def test_a_sound_evaluation_is_described_with_its_places(project):
    audit = audit_of(project, SOUND)
    assert (audit["name"], audit["location"]["row"], audit["label"]) == ("Ridge", 13, ["price"])
    assert listed(audit["sources"], "name", "rows") == [("houses.csv", "both", 8)]
    assert listed(audit["steps"], "name", "rows") == [("StandardScaler", "training", 13)]
    assert listed(audit["splits"], "name", "keeps_apart", "rows") == [
        ("train_test_split", [], "both", 10),
        ("GroupKFold", ["entity"], "training", 13),
    ]
    assert listed(audit["steering"], "name", "kind", "rows") == [
        ("GridSearchCV", "tuning", "training", 13)
    ]
    assert listed(audit["scores"], "reported", "rows")[-1] == (True, "held-out", 14)
    assert (audit["followed"], audit["findings"]) == (True, [])
    assert statuses(audit) == {
        "preprocessing": "passed",
        "time order": "undecided",
        "repeated entities": "undecided",
        "separate rows": "passed",
        "tuning and stopping": "passed",
        "label among features": "passed",
    }


def test_early_stopping_names_the_rows_that_steer_it(project):
    source = f"""from xgboost import XGBRegressor
{IMPORTS}{LOAD}{SPLIT}model = XGBRegressor(early_stopping_rounds=5)
model.fit(X_train, y_train, eval_set=[(X_test, y_test)])
print(model.score(X_test, y_test))
"""
    audit = audit_of(project, source)
    assert listed(audit["steering"], "kind", "rows") == [("early stopping", "held-out", 11)]
    assert statuses(audit)["tuning and stopping"] == "failed"


def test_a_trace_does_not_call_an_unseen_models_prediction_its_fit(project):
    unseen = "import acme\nprint(acme.fetch_model().predict(X_test))\n"
    project.write("train.py", LEAKY.replace(SCORE, unseen))
    (finding,) = project.findings()
    assert finding["trace"][-1]["message"] == "The model predicts here; its fit cannot be seen"


def test_a_finding_belongs_to_every_model_that_it_reaches_and_to_no_other(project):
    second = SCORE.replace("Ridge", "LogisticRegression")
    sound = 'cross_val_score(Ridge(), df[["area"]], y)\n'
    project.write("train.py", LEAKY + second + sound)
    audits = explained(project)["evaluations"]
    assert [[it["code"] for it in audit["findings"]] for audit in audits] == [["LG101"]] * 2 + [[]]
    assert audits[1]["findings"][0]["trace"][-2]["message"] == "LogisticRegression is trained here"
    assert audits[0]["findings"][0]["fix"] == project.findings()[0]["fix"]
    assert project.run("explain").out.endswith("Followed 3 of 3 evaluations in 1 file: 1 error.\n")


@pytest.mark.parametrize("code", sorted(code for code in DEFAULT if not code.startswith("LG0")))
def test_no_finding_is_left_out_or_called_right(project, code):
    write_data(project, code)
    project.write("train.py", rules.load(code).bad)
    report = explained(project)
    shown = [it for audit in report["evaluations"] for it in audit["findings"]]
    assert {it["code"] for it in shown + report["other_findings"]} == set(project.codes())
    for audit in report["evaluations"]:
        passed = [check["codes"] for check in audit["checks"] if check["status"] == "passed"]
        assert not any(it["code"] in codes for it in audit["findings"] for codes in passed)
    assert code in page_of(project).text


def test_a_window_over_events_is_not_listed_as_learning(project):
    project.write("train.py", rules.load("LG305").good)
    [audit] = explained(project)["evaluations"]
    assert "event window" not in {step["kind"] for step in audit["steps"]}


@pytest.mark.parametrize(("side", "status"), [("train", "passed"), ("test", "undecided")])
def test_augmentation_is_called_right_on_the_training_side_alone(project, side, status):
    steps = {"train": "ToTensor()", "test": "ToTensor()", side: "RandomRotation(20), ToTensor()"}
    source = f"""import torch, torchvision
from torch.utils.data import DataLoader
from torchvision.transforms import Compose, RandomRotation, ToTensor
train = torchvision.datasets.ImageFolder("leaves/train", Compose([{steps["train"]}]))
test = torchvision.datasets.ImageFolder("leaves/test", Compose([{steps["test"]}]))
net = torchvision.models.resnet18()
for images, kinds in DataLoader(train, 32):
    torch.nn.functional.cross_entropy(net(images), kinds).backward()
net.eval()
for images, kinds in DataLoader(test, 32):
    print(torch.nn.functional.cross_entropy(net(images), kinds))
"""
    assert statuses(audit_of(project, source))["training-time effects"] == status


def test_nothing_is_called_right_behind_a_gap(project):
    audit = audit_of(project, LOST)
    assert (audit["followed"], audit["checks"]) == (False, [])
    assert listed(audit["gaps"], "name") == [("acme.load", 7)]
    assert "Found right" not in project.run("explain").out


def test_an_accepted_gap_stays_in_sight(project):
    audit = audit_of(project, LOST + "# leakguard: ignore-file[LG003] raw rows\n")
    assert not audit["followed"]
    assert [gap["remedy"] for gap in audit["gaps"]] == [
        "A suppression or a baseline accepts this gap."
    ]


def test_a_rule_that_is_off_is_not_called_right(project):
    assert statuses(audit_of(project, LEAKY, "--ignore", "LG101"))["preprocessing"] == "undecided"


@pytest.mark.parametrize("how", ["comment", "baseline"])
def test_an_accepted_finding_stays_in_sight(project, how):
    source = script(
        SCALE + ("  # leakguard: ignore[LG101] fixed range" if how == "comment" else "")
    )
    project.write("train.py", source)
    project.run("check", "--write-baseline", "old.json")
    audit = audit_of(project, source, "--baseline", "old.json")
    assert (audit["findings"], [it["code"] for it in audit["accepted"]]) == ([], ["LG101"])
    assert statuses(audit)["preprocessing"] == "failed"


def test_a_file_that_was_not_checked_is_reported(project):
    project.write("broken.py", LEAKY + "def (")
    for output_format in FORMATS:
        assert "LG001" in project.run("explain", "--output-format", output_format).out


def test_a_cached_check_and_an_audit_do_not_disturb_each_other(project):
    project.write("train.py", LEAKY)
    first = explained(project)
    assert project.run("check") == project.run("check", "--no-cache")
    assert explained(project) == first


def test_the_report_goes_to_a_file_but_never_over_code(project):
    project.write("train.py", LEAKY)
    done = project.run("explain", "--output-format", "html", "-o", "out/audit.html")
    assert done == (0, "", "Followed 1 of 1 evaluation in 1 file: 1 error.\n")
    assert (project.root / "out/audit.html").read_text().startswith("<!DOCTYPE html>")
    assert project.run("explain", "-o", "train.py").status == 2
    assert project.run("explain", "missing.py").status == 2


def test_the_page_stands_alone_and_its_links_lead_somewhere(project):
    page = page_of(project, "--no-cache", str(REPOSITORY / "examples"))
    assert not {tag for tag, _ in page.elements} & {"script", "link", "img", "iframe"}
    ids = page.values("id")
    assert len(ids) == len(set(ids))
    assert set(page.values("href")) <= {f"#{name}" for name in ids}
    assert page.values("role").count("img") == 4
    assert "X = scaler.fit_transform(X)" in page.text


def test_a_leak_is_drawn_only_where_rows_cross(project):
    def crossings(source):
        project.write("train.py", source)
        return page_of(project).values("class").count("leak")

    refit = LEAKY.replace(SCALE, "").replace(
        "score(X_test", "score(StandardScaler().fit_transform(X_test)"
    )
    inner = f"{IMPORTS}{LOAD}{SPLIT}X_train = StandardScaler().fit_transform(X_train)\n"
    inner += f"cross_val_score(Ridge(), X_train, y_train)\n{SCORE}"
    assert [crossings(source) for source in (SOUND, LEAKY, refit, inner)] == [0, 1, 0, 1]


@pytest.mark.parametrize("output_format", FORMATS)
def test_no_cell_and_no_password_is_shown(project, output_format):
    rows = [f"u{n // 4},{n},{n % 7},{'zebra' if n % 10 else 'okapi'}\n" for n in range(200)]
    project.write("houses.csv", "user_id,area,rooms,price\n" + "".join(rows))
    project.write("a.py", CLEAN.replace("Ridge()", "LogisticRegression()"))
    project.write(
        "b.py", CLEAN.replace("houses.csv", "https://me:okapi@example.org/a.csv?key=zebra")
    )
    inline = 'pd.DataFrame({"area": [1], "rooms": [2], "price": ["okapi"]})'
    project.write("c.py", LEAKY.replace('pd.read_csv("houses.csv")', inline))
    project.write(
        "d.py", LEAKY.replace('read_csv("houses.csv")', """read_json('[{"a": "okapi"}]')""")
    )
    project.write("e.py", LOST.replace('"houses.csv"', 'password="okapi"'))
    out = project.run("explain", "--output-format", output_format).out
    assert all(word in out for word in ("LG202", "LG401", "example.org"))
    assert not re.search("zebra|okapi|u17", out)


MARKUP = (
    "</svg><script>x</script>\"'><b onclick=x>|`<i>` [a](//b.c) "
    "@team *x* www.b.c {{7*7}} ##[e]\x1b[2J\u202e\n::error"
)


@pytest.fixture
def odd_names(project):
    column = repr(MARKUP)
    step = f"X[{column}] = X[{column}].fillna(X[{column}].mean())"
    source = script(step).replace('"area"', column).replace('"price"', repr(MARKUP + "y"))
    name = "a'&`[b](c).py" if os.name == "nt" else '<u onclick="x">|`[b](c)\x1b.py'
    project.write(
        name, source.replace('"houses.csv"', repr("a<u>" + MARKUP.replace("\n", "") + ".csv"))
    )
    return project


@pytest.mark.parametrize("output_format", FORMATS)
def test_odd_names_cannot_act_on_a_terminal_or_a_log(odd_names, output_format):
    out = odd_names.run("explain", "--output-format", output_format).out
    assert "LG102" in out
    assert not re.search(r"[\x1b\u202e]|##\[|^\s*::|&#8238;", out, re.MULTILINE)


def test_odd_names_stay_text_in_json_and_on_the_page(odd_names):
    assert explained(odd_names)["evaluations"][0]["label"] == [MARKUP + "y"]
    page = page_of(odd_names)
    assert not {tag for tag, _ in page.elements} & {"script", "i", "u"}
    assert not page.values("onclick")
    assert "</svg><script>x</script>" in page.text
    assert "{{7*7}}" in page.text


def test_odd_names_stay_text_in_markdown(odd_names):
    markdown = odd_names.run("explain", "--output-format", "markdown").out
    page = Page(MarkdownIt().enable("table").render(markdown))
    tags = [tag for tag, _ in page.elements]
    ours = "h2 h3 p table thead tbody tr th td code details summary strong ul li"
    assert set(tags) == set(ours.split())
    assert tags.count("td") == 4
    assert "</svg><script>x</script>" in page.text
    assert not re.search(r"@team|www\.b", re.sub(r"`[^`]*`", "", markdown.replace("\\`", "")))
