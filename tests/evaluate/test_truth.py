import pytest

from ccframe import InputError, OptionError
from ccframe.evaluate import Truth

TABLE = "query\ttarget\tlabel\taccuracy\tclass\na\tT1\ta.1.1.1;b.2.1.1\t0.25\tFM\nb\tT2\tc.1.1.1\t\tTBM\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "table").write_text(text, newline="")
        return Truth.of(tmp_path / "table")

    return read


def contents(truth):
    return [(entry.query, entry.target, entry.labels, str(entry.accuracy)) for entry in truth.entries]


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\t", ",").replace("\n", "\r\n"),
        "CASP12 targets\n\n" + TABLE.replace("0.25", "25%") + "\t\t\t\t\n",
        'Prediction;Target;Labels;Accuracy\na;T1;"a.1.1.1; b.2.1.1";0,25\nb;T2;c.1.1.1;NA\n',
    ],
)
def test_a_table_as_people_save_it(read, text):
    assert contents(read(text)) == [
        ("a", "T1", ("a.1.1.1", "b.2.1.1"), "0.25"),
        ("b", "T2", ("c.1.1.1",), "nan"),
    ]


def test_two_columns_need_no_header(read):
    assert contents(read("a a.1.1.1\n")) == [("a", "a", ("a.1.1.1",), "nan")]


@pytest.mark.parametrize(
    ("conditions", "queries"),
    [
        (["class=fm"], "a"),
        (["Class = FM, TBM"], "ab"),
        (["target!=T1"], "b"),
        (["accuracy>=0.2", "query=a,b"], "a"),
    ],
)
def test_subsets(read, conditions, queries):
    assert "".join(entry.query for entry in read(TABLE).where(*conditions).entries) == queries


@pytest.mark.parametrize(
    ("condition", "cause"), [("FM", "like class=FM"), ("group=7", "no column 'group'"), ("class=X", "no row")]
)
def test_bad_conditions(read, condition, cause):
    with pytest.raises(OptionError, match=cause):
        read(TABLE).where(condition)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("c\tT3\ta.1.1.1\thigh", "line 4, accuracy: 'high' is not a number"),
        ("a\tT2\ta.1.1.1", "line 4: a predicts T2, but T1"),
        ("\tT2\ta.1.1.1", "line 4: the query is not named"),
        ("c\tT3\ta.1.1.1\t1\tFM\tmore", "line 4: 6 columns"),
    ],
)
def test_bad_rows(read, row, cause):
    with pytest.raises(InputError, match=cause):
        read(TABLE + row)
