"""What the benchmark tool makes of results: merged, compared, and as CSV, a trace and HTML."""

import copy
import csv
import itertools
import json
from html.parser import HTMLParser
from pathlib import Path

import onnx
import pytest

HOSTILE = "=1+1\",<script>alert('x')</script>&amp;\x1b[2J"
SHOWN = HOSTILE.replace("\x1b", r"\x1b")
MODEL = """g (float[4, 8] x, float[8, 8] w) => (float[8, 4] y) {
    a = MatMul(x, w)
    b = Softmax(a)
    y = Transpose(b) }"""


@pytest.fixture
def results(cli, onnx_model):
    """Of one model on 1 and 2 threads, with every name that a user or a file can choose made hostile."""
    proto = onnx.load(onnx_model(MODEL))
    proto.graph.input[0].name = proto.graph.node[0].input[0] = HOSTILE
    for i, node in enumerate(proto.graph.node):
        node.name = f"{HOSTILE}{i}"
    path = HOSTILE.replace("/", "")
    onnx.save(proto, path)
    files = ("-o", "r.json", "--csv", "r.csv", "--trace", "r.trace", "--html", "r.html")
    text = cli("bench", path, "<b>absent", "--threads", "1,2", "--runs", 3, "--name", HOSTILE, *files, status=1)
    assert text.replace("\n", "").isprintable()
    return json.loads(Path("r.json").read_text())


def save(results, path, name, medians, errors=(0, 0)):
    changed = copy.deepcopy(results)
    changed["device"]["name"] = name
    del changed["models"][len(medians) :]
    for row, median, error in zip(changed["models"], medians, errors, strict=False):
        row["median_seconds"], row["check"]["error"] = median, error
    Path(path).write_text(json.dumps(changed))
    return path


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_html_is_whole_and_keeps_names_as_text(results):
    page = Page(Path("r.html").read_text())
    assert not {"script", "b", "link", "img"} & set(page.tags)
    assert not {"src", "href"} & page.attributes
    assert f"{SHOWN}2" in page.text
    assert "<b>absent" in page.text
    assert page.tags.count("circle") == 2 * 3
    assert page.tags.count("rect") == sum(len(row["memory_plan"]["tensors"]) for row in results["models"]) > 0
    assert next(step["reason"] for step in results["models"][0]["profile"] if "reason" in step) in page.text


def test_csv_has_each_row_and_no_formula(results):
    with open("r.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["threads"] for row in rows] == ["1", "2", "1", "2"]
    assert rows[0]["device"] == f"'{SHOWN}"
    assert rows[0]["model"].startswith("'=")
    assert float(rows[1]["median_seconds"]) == results["models"][1]["median_seconds"]
    assert (rows[1]["check_agrees"], rows[1]["error"], rows[2]["median_seconds"]) == ("true", "", "")
    assert "absent" in rows[2]["error"]


def test_the_trace_has_runs_and_steps_in_order(results):
    events = json.loads(Path("r.trace").read_text())["traceEvents"]
    runs, steps = ([e for e in events if (e["ph"], e["pid"], e["tid"]) == ("X", 1, track)] for track in (1, 2))
    assert [event["name"] for event in runs] == ["load", "first run", "run", "run", "run"]
    assert [event["name"] for event in steps] == [f"MatMul {HOSTILE}0", f"Softmax {HOSTILE}1", f"Transpose {HOSTILE}2"]
    assert runs[2]["dur"] == pytest.approx(results["models"][0]["samples"][0][1] * 1e6)
    for track in (runs, steps):
        assert all(a["ts"] + a["dur"] <= b["ts"] for a, b in itertools.pairwise(track))


def test_merging_names_each_devices_fastest_within_the_error(cli, results):
    files = [
        save(results, "a.json", "phone", (2, 1)),
        save(results, "b.json", "phone", (3, 1), errors=(0, 0.01)),
        save(results, "c.json", "board", (1, 1), errors=(None, 1)),
    ]

    def fastest(*arguments):
        merged = json.loads(cli("bench", "--merge", *arguments, "--json"))
        return [(best["device"], best.get("threads")) for best in merged["fastest"]]

    expected = [("phone", 2), ("phone (2)", 1), ("board", None)]
    assert fastest(*files, "-o", "all.json", "--html", "all.html") == expected
    assert fastest("all.json") == expected
    assert fastest(*files, "--max-error", 0.02)[1] == ("phone (2)", 2)
    assert "phone (2)" in Page(Path("all.html").read_text()).text
    assert "cpu, fp32, 2 threads" in cli("bench", "--merge", *files)


@pytest.mark.parametrize(
    ("medians", "errors", "flags", "verdicts", "status"),
    [
        ((1.09, 0.5), (0, 0), (), ["same", "faster"], 0),
        ((1.11, 1), (0, 0), (), ["slower", "same"], 1),
        ((1.11, 1), (0, 0), ("--threshold", 20), ["same", "same"], 0),
        ((1, 0.5), (0, 0.5), (), ["same", "wrong"], 1),
        ((1,), (0,), (), ["same", "missing"], 1),
    ],
)
def test_comparing_fails_on_what_became_worse(cli, results, medians, errors, flags, verdicts, status):
    files = save(results, "old.json", "one", (1, 1)), save(results, "new.json", "other", medians, errors)
    text = cli("bench", "--compare", *files, *flags, "-o", "changes.json", status=status)
    assert [change["verdict"] for change in json.loads(Path("changes.json").read_text())["changes"]] == verdicts
    assert verdicts[1] in text


def test_bad_results_are_refused(cli, results):
    for text in ("{", "[]", '{"models": []}', "[" * 100_000):
        Path("bad.json").write_text(text)
        assert "bad.json" in cli("bench", "--merge", "r.json", "bad.json", status=1)
    del results["models"][0]["samples"]
    Path("bad.json").write_text(json.dumps(results))
    assert "damaged" in cli("bench", "--merge", "bad.json", "--html", "bad.html", status=1)
    assert "in common" in cli("bench", "--compare", "r.json", save(results, "none.json", "x", ()), status=1)
    assert "two files" in cli("bench", "--compare", "r.json", status=2)
    assert "--threads does not apply" in cli("bench", "--merge", "r.json", "--threads", 1, status=2)
