import pytest

from ccframe import InputError
from ccframe.inputs.exclusions import read_exclusions
from ccframe.report import write
from tests.report.made import named_hits


@pytest.mark.parametrize(
    "text",
    [
        "q1 a b\nq2 c\n* z\n",
        "\ufeffquery\ttemplate\r\nq1\ta\r\n\r\nq1\tb\r\nq2\tc\r\n*\tz",
        '# mine\n"q1";"a";"b"\n;;\nq2;c;\n*;z;\n',
        "My list\nTemplate,Query,note\na,q1,same family\nb,q1,\nc,q2,\nz,*,\n",
        "q1\ta,b,z\nq2\tc, z\nq3\n*\tz\n",
    ],
)
def test_queries_with_their_templates(tmp_path, text):
    (tmp_path / "list").write_bytes(text.encode())
    exclusions = read_exclusions(tmp_path / "list")
    assert [exclusions.for_query(id) for id in ("q1", "q2", "q3")] == [{"a", "b", "z"}, {"c", "z"}, {"z"}]


@pytest.mark.parametrize("columns", [None, ["query", "template"]])
def test_a_table_of_hits_gives_back_its_ids(tmp_path, columns):
    ids = ["my model 1", "=SUM(A1)", "a,b;c", '"quoted"', "#7", "'tis"]
    write(named_hits(ids, query="# -the query"), tmp_path / "hits.tsv", columns=columns)
    assert read_exclusions(tmp_path / "hits.tsv").templates == {"# -the query": set(ids)}


def test_one_column_holds_for_every_query(tmp_path):
    (tmp_path / "list").write_text("a\n\nb \n")
    assert read_exclusions(tmp_path / "list").for_query("any") == {"a", "b"}


def test_files_that_cannot_be_read(tmp_path):
    with pytest.raises(InputError, match="list: No such file"):
        read_exclusions(tmp_path / "list")
    (tmp_path / "list").write_text("template query\na\n")
    with pytest.raises(InputError, match="the row 'a' lacks"):
        read_exclusions(tmp_path / "list")
    (tmp_path / "list").write_text("q a", "utf-16")
    with pytest.raises(InputError, match="UTF-8"):
        read_exclusions(tmp_path / "list")
