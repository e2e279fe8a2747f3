import io

import openpyxl
import pytest

from sweepd import Client
from sweepd.results import exports

TEXTS = ["+ve", "-ve", "=1+1", "{=A1}", "@x", "007", " a ", "http://a.example/", "<r>x</r>", "é\n"]


def sheets(content):
    return openpyxl.load_workbook(io.BytesIO(content)).worksheets


def test_a_workbook_keeps_text_as_it_is_and_runs_none_of_it():
    numbers = [3, 0.25, True, None, 2**60, float("inf")]
    (sheet,) = sheets(exports.to_xlsx(["=head"], [TEXTS, numbers]))
    head, texts, others = ([cell.value for cell in row] for row in sheet.rows)
    assert (head[0], texts) == ("=head", TEXTS)
    assert others[:6] == [3, 0.25, True, None, str(2**60), "inf"]
    assert {cell.data_type for cell in sheet[2]} == {"s"}


@pytest.mark.parametrize(("rows", "lengths"), [(0, [1]), (3, [4]), (7, [4, 4, 2])])
def test_rows_past_a_sheets_limit_go_on_in_the_next(monkeypatch, rows, lengths):
    monkeypatch.setattr(exports, "SHEET_ROWS", 3)
    found = [list(s.values) for s in sheets(exports.to_xlsx(["n"], ([n] for n in range(rows))))]
    assert list(map(len, found)) == lengths
    assert [n for sheet in found for (n,) in sheet[1:]] == list(range(rows))


def test_signed_labels_come_back_unaltered_by_http_client_and_command(server, tmp_path):
    lines = [f"{n % 2 + n / 100},{n / 50},{'+-'[n % 2]}ve" for n in range(30)]
    (table := tmp_path / "t.csv").write_text("\n".join(["a,b,label", *lines]))
    server.upload("web-signed", {"here": table, "there": table})
    data = {"dataset": "web-signed", "source": "here", "target": "there"}
    key = server.run(trainer="nearest-neighbor", data=data, budget={"trials": 1})
    assert server.cli("predictions", key, "--out", tmp_path / "p.xlsx").returncode == 0
    with Client(server.url, server.token) as client:
        files = [client.predictions_xlsx(key), (tmp_path / "p.xlsx").read_bytes()]
        assert next(sheets(client.export_xlsx(key))[0].values)[0] == "number"
    for content in files:
        header, *rows = sheets(content)[0].values
        assert [row[header.index("prediction")] for row in rows] == ["+ve", "-ve"] * 15
