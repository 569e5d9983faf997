import pandas as pd
import pytest

from reference_pipeline.loading import DataError, Layout, load, load_events
from reference_pipeline.synthetic import generate

ROWS = generate(600)
CSV = ROWS.to_csv(index=False, lineterminator="\n")


@pytest.fixture
def read(tmp_path):
    def read(text, saved_as="utf-8", **layout):
        path = tmp_path / "customers.csv"
        path.write_bytes(text.encode(saved_as))
        return load(path, Layout(**layout))

    return read


def with_cell(column, value):
    rows = ROWS.astype({column: object})
    rows.loc[3, column] = value
    return rows.to_csv(index=False)


SAME_DATA = {
    "plain": (CSV, {}),
    "windows": (CSV.replace("\n", "\r\n"), {"saved_as": "utf-8-sig"}),
    "utf-16": (CSV.replace(",", "\t"), {"saved_as": "utf-16", "encoding": "utf-16"}),
    "title and empty rows": (f"Churn export, 2024\n\n{CSV},,,\n\n", {}),
    "padded": (CSV.replace(",", " , "), {}),
    "saved index": (ROWS.to_csv(), {}),
    "spelled gaps": (ROWS.to_csv(index=False, na_rep="N/A"), {}),
    "european": (
        ROWS.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y"),
        {"decimal": ",", "time_format": "%d.%m.%Y"},
    ),
    "yes and no": (ROWS.replace({"churned": {1: "Yes", 0: "No"}}).to_csv(index=False), {}),
    "named classes": (
        ROWS.replace({"churned": {1: "Attrited Customer", 0: "Existing"}}).to_csv(index=False),
        {"positive": "attrited customer"},
    ),
    "a stray capital": (with_cell("payment", ROWS["payment"][3].title()), {}),
    "an id in lower case": (with_cell("customer_id", ROWS["customer_id"][3].lower()), {}),
    "other names": (
        CSV.replace("customer_id", "user").replace(",month,churned", ",day,left"),
        {"customer": "user", "time": "day", "label": "left"},
    ),
}


@pytest.mark.parametrize(("text", "layout"), SAME_DATA.values(), ids=SAME_DATA)
def test_ordinary_files_give_the_same_rows(read, text, layout):
    pd.testing.assert_frame_equal(read(text, **layout), ROWS, check_like=True, check_dtype=False)


REFUSED = {
    "no column 'left' for --label\nthe columns are 'customer_id', 'age'": (CSV, {"label": "left"}),
    "no column 'user' for --customer": (CSV, {"customer": "user"}),
    "no column 'day' for --time": (CSV, {"time": "day"}),
    "no column 'agee' for --drop": (CSV, {"drop": ("agee",)}),
    "no row has 'gone' for --positive; 'churned' has '0', '1'": (CSV, {"positive": "gone"}),
    "must name different columns": (CSV, {"time": "churned"}),
    "a feature cannot be called 'month'": (CSV, {"time": None}),
    "line 5, column 'churned': 'maybe' is not a label": (with_cell("churned", "maybe"), {}),
    "line 5, column 'customer_id': the value is missing": (with_cell("customer_id", ""), {}),
    "line 5, column 'age': '#DIV/0!' is not a plain number": (with_cell("age", "#DIV/0!"), {}),
    "line 5, column 'age': 'inf' is not a plain number": (with_cell("age", "inf"), {}),
    "give the file's --decimal mark": (ROWS.to_csv(index=False, sep=";", decimal=","), {}),
    "give a --time-format": (ROWS.to_csv(index=False, date_format="%d/%m/%Y"), {}),
    "same value in every row": (ROWS.assign(churned=0).to_csv(index=False), {}),
    "has 1 distinct times": (ROWS.assign(month=1).to_csv(index=False), {}),
    "has 40 customers": (ROWS.head(40).to_csv(index=False), {}),
    "two columns are called 'age'": (CSV.replace("plan", "age"), {}),
    "line 602 has 2 cells, the header 23": (CSV + "C1,40", {}),
    "give its --encoding": (CSV.replace("card", "café"), {"saved_as": "cp1252"}),
    "a quote is left open": (CSV.replace("C0", '"C0', 1), {}),
    "no rows below the header": (CSV.splitlines()[0], {}),
    "the file is empty": ("", {}),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_file_that_cannot_be_trusted_is_refused_with_its_cause(read, message):
    text, layout = REFUSED[message]
    with pytest.raises(DataError, match=message):
        read(text, **layout)


def test_codes_stay_text_and_dropped_columns_go(read):
    text = ROWS.assign(postcode="01234", shop=17).to_csv(index=False)
    rows = read(text, categories=("shop",), drop=("age",))
    assert (rows["postcode"][0], rows["shop"][0]) == ("01234", "17")
    assert "age" not in rows


def test_one_message_names_all_that_is_missing(read):
    rows = ROWS.drop(columns=["customer_id", "month"]).replace({"churned": {1: "gone", 0: "here"}})
    with pytest.raises(DataError) as raised:
        read(rows.to_csv(index=False), drop=("agee",))
    for remedy in "--no-customer", "--no-time", "--positive", "'agee' for --drop":
        assert remedy in str(raised.value)


def test_without_ids_each_line_is_a_customer(read):
    rows = read(ROWS.drop(columns="customer_id").to_csv(index=False), customer=None)
    assert list(rows["customer_id"][:2]) == ["line 2", "line 3"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("stranger,2024-01-01,call", "no event belongs to a customer"),
        ("{id},2024-01-01,age", "'age' is also a column of --data"),
        ("{id},,call", "'event_time': the value is missing"),
        ("{id},7,call", "events need dates"),
    ],
)
def test_events_that_cannot_be_used_are_refused(tmp_path, line, message):
    path = tmp_path / "events.csv"
    path.write_text("customer_id,event_time,kind\n" + line.format(id=ROWS["customer_id"][0]))
    with pytest.raises(DataError, match=message):
        load_events(path, Layout(), ROWS)
