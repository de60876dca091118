import base64
import io
import re
from dataclasses import replace

from matplotlib.image import imread

from tests.report.made import named_hits


def test_hits_become_a_data_frame(predicted_hits):
    frame = predicted_hits.to_pandas()
    assert frame["template"].tolist() == [hit.template for hit in predicted_hits]
    assert frame["rc"].dtype == float and frame.attrs["representation"] == "smooth"


def test_hits_show_as_tables_with_names_as_text():
    hits = named_hits(["<b>t</b>"] * 30, query="<i>q")
    assert hits._repr_html_().count("<tr>") == 21
    for shown in (hits._repr_html_(), hits[0]._repr_html_()):
        assert "&lt;b&gt;t" in shown and "<b>" not in shown and "<i>" not in shown


def test_a_map_shows_as_its_picture(library):
    protein = replace(library["1paa"], id="<b>")
    shown = protein._repr_html_()
    picture = imread(io.BytesIO(base64.b64decode(re.search(r'base64,([^"]+)', shown)[1])))
    assert "<b>" not in shown
    assert (picture[..., 0][protein.to_dense() > 0.9] < 0.2).all()
    assert (picture[..., 0][protein.to_dense() == 0] == 1).all()
