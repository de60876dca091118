import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccframe import Classification, InputError, OptionError
from ccframe.build import read_labels
from ccframe.build.labels import _read_table

CLA = "# dir.cla.scope.txt\nd1abca_\t1abc\tA:\ta.1.1.2\t11\tcl=1,cf=2,sf=3,fa=4,dm=5,sp=6,px=11\n"
DES = "2\tcf\ta.1\t-\tSome fold\n4\tfa\ta.1.1.2\t-\tA family\n5\tdm\ta.1.1.2\t-\tA protein\n"
CATH = "# CATH\n1abcA01     3    40    50   300     1     1     1     1     1    59 999.000\n"
CATH_NAMES = "3.40.50    1abcA01    :A topology: the first\n3.40.50.300    1abcA01    :\n"
ECOD = (
    "#ECOD version\n#uid\tecod_domain_id\tmanual_rep\tf_id\tpdb\tx_name\th_name\tt_name\tf_name\tligand\n"
    '000000012\te1abcA1\tMANUAL_REP\t2.1.3.4\t1abc\t"an X"\tNO_H_NAME\t"a T"\tF4\t\n'
    '000000013\te1abcA2\tAUTO_NONREP\t2.1.3\t1abc\t"an X"\tNO_H_NAME\t"a T"\tF_UNCLASSIFIED\tZN\n'
)
ECOD_READ = Classification(
    "ecod",
    {"e1abcA1": "2.1.3.4", "000000012": "2.1.3.4", "e1abcA2": "2.1.3", "000000013": "2.1.3"},
    {"2": "an X", "2.1.3": "a T", "2.1.3.4": "F4"},
)
PLAIN = Classification("plain", {"one": "TIM barrel", "two": "OB"})


@pytest.fixture
def read(tmp_path):
    def read(*texts, encode=str.encode, **options):
        paths = [tmp_path / f"table{number}" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(encode(text))
        return read_labels(paths, **options)

    return read


@pytest.mark.parametrize(
    "encode",
    [
        str.encode,
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    ],
)
@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (
            (CLA, DES),
            Classification("scope", {"d1abca_": "a.1.1.2"}, {"a.1": "Some fold", "a.1.1.2": "A family"}),
        ),
        (
            (CATH_NAMES, CATH),
            Classification("cath", {"1abcA01": "3.40.50.300"}, {"3.40.50": "A topology: the first"}),
        ),
        ((ECOD,), ECOD_READ),
        ((ECOD.replace("#uid", "uid"),), ECOD_READ),
        (("one\tTIM barrel\ntwo\tOB\n",), PLAIN),
        (('My folds\n\nID,Label\none,"TIM barrel"\n,\ntwo, OB\nthree,\n',), PLAIN),
        (("label;id;length\nTIM barrel;one;250\nOB;two;80\n",), PLAIN),
        (("domain,sccs\nx,a.1.1.2\n",), Classification("scope", {"x": "a.1.1.2"})),
        ((ECOD.replace("\t2.1.3\t", "\t2.1.3.0\t"),), ECOD_READ),
        (("# my folds, 2\n#notes\n#1\tOB\ntwo\tOB\n",), Classification("plain", {"#1": "OB", "two": "OB"})),
        (("id,label,name\n#1,OB\n",), Classification("plain", {"#1": "OB"})),
        (("#id,label\n#1,OB\n",), Classification("plain", {"#1": "OB"})),
        (
            ("#my labels\nx a.1.1.2\n#2 a.1.1.3\n",),
            Classification("scope", {"x": "a.1.1.2", "#2": "a.1.1.3"}),
        ),
        (("x   a.1.1.2\n",), Classification("scope", {"x": "a.1.1.2"})),
        (
            ("id\tlabel\tname\tfold_name\nx\ta.1.1.2\tfamily\tfold\n",),
            Classification("scope", {"x": "a.1.1.2"}, {"a.1.1.2": "family", "a.1": "fold"}),
        ),
    ],
)
def test_tables_are_recognised_however_they_were_saved(read, texts, expected, encode):
    assert read(*texts, encode=encode) == expected


def test_four_numbers_need_their_scheme_said(read):
    assert read("x\t3.40.50.300\n").scheme == "plain"
    assert read("x\t3.40.50.300\n", scheme="cath").fold("3.40.50.300") == "3.40.50"
    with pytest.raises(OptionError, match="choose from scope, cath, ecod"):
        read("x\t1\n", scheme="pfam")


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (("# nothing\n",), "table0 is empty"),
        (("one\ntwo\n",), "table0 holds no labels"),
        ((CLA + "d2abca_\t2abc\tA:\ta.1",), "table0, line 3: not a whole row of SCOPe's dir.cla"),
        (("x\ta\nx\tb\n",), "table0, line 2: x is labelled b, but was a before"),
        (("a.1.1.1\td1abca_\n",), "table0, line 1: the label comes first"),
        (("x\ta\n", "x\tb\n"), "table1: x is labelled b"),
        (("ATOM 1 N ALA A 1\n",), "table0, line 1: 6 columns"),
        ((CLA, CATH), "table1 holds cath labels, which do not go with scope ones"),
        (("x\0\t\0a\0",), "UTF-8"),
    ],
)
def test_bad_tables_name_the_file_and_the_cause(read, texts, message):
    with pytest.raises(InputError, match=message):
        read(*texts)


@given(
    st.sampled_from([CLA, DES, CATH, ECOD, "id,label\nx,y\n"]), st.integers(0, 200), st.text('\t\n",; 1a.#')
)
def test_a_spoilt_table_raises_only_our_error(text, cut, junk):
    try:
        table = _read_table(text[:cut] + junk + text[cut + 3 :], "spoilt", None)
    except InputError as error:
        assert "spoilt" in str(error)
    else:
        assert all(table.labels.values())


def test_real_tables(shared_data):
    from Bio.SCOP import Cla

    folder = shared_data / "formats/classification"
    scop = read_labels([folder / "dir.cla.scop.txt_test", folder / "dir.des.scop.txt_test"])
    with (folder / "dir.cla.scop.txt_test").open() as file:
        assert scop.labels == {record.sid: record.sccs for record in Cla.parse(file)}
    assert scop.names["a.1.1.2"] == "Globins"
    cath = read_labels(folder / "cath-domain-list.head.txt")
    assert (cath.scheme, len(cath.labels), cath.labels["1oaiA00"]) == ("cath", 104, "1.10.8.10")
    ecod = read_labels(folder / "ecod.develop291.domains.excerpt.txt")
    assert (ecod.labels["000000267"], ecod.names["1"]) == ("1.1.1", "cradle loop barrel")
