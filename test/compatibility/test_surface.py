"""The Python module, the commands, the reports and the jar keep all that surface/ records."""

import pytest
import surface
from surface import breaks


@pytest.mark.parametrize("name", surface.SURFACES)
def test_nothing_is_lost_or_changed(name):
    recorded = surface.record(name).read_text().splitlines()
    assert recorded
    assert breaks(name, recorded, surface.SURFACES[name]()) == set()


@pytest.mark.parametrize(
    ("new", "broken"),
    [
        (lambda a, b=1, *, c=None: 0, set()),
        (lambda a, b=1, more=0, *, c=None, d=2: 0, set()),
        (lambda a=0, b=1, c=None: 0, set()),
        (lambda a, b=1: 0, {"f takes c=", "f has c=None"}),
        (lambda a, b=2, *, c=None: 0, {"f has b=1"}),
        (lambda a, early=0, b=1, *, c=None: 0, {"f takes b at 1"}),
        (lambda a, /, b=1, *, c=None: 0, {"f takes a="}),
        (lambda a, b=1, *, c=None, d: 0, {"f demands d"}),
    ],
)
def test_python_tells_a_break_from_growth(new, broken):
    assert breaks("python", ["f(a, b=1, *, c=None)"], [f"f({surface.parameters(new, False)})"]) == broken


HELP = """Positionals:
  MODEL REQUIRED                The model

Options:
  -o,--output FILE              Where to save
  --shape NAME=1x3x224x224 ...  A shape
  --json                        Print JSON
"""


@pytest.mark.parametrize(
    ("old", "new", "broken"),
    [
        ("Print JSON\n", "Print it\n  --more N Needs: --json        More\n", set()),
        ("MODEL REQUIRED", "SOURCE        ", set()),
        ("-o,--output FILE", "--output FILE   ", {"run -o VALUE"}),
        ("--json     ", "--json FILE", {"run --json"}),
        ("224 ...", "224    ", {"run --shape repeats"}),
        ("--json         ", "--json REQUIRED", {"run demands --json"}),
        ("--json                ", "--json Needs: --output", {"run --json demands --output"}),
    ],
)
def test_commands_tell_a_break_from_growth(old, new, broken):
    texts = (HELP, HELP.replace(old, new))
    assert old in HELP
    assert breaks("commands", *(surface.describe_help("run", text) for text in texts)) == broken


@pytest.mark.parametrize(
    ("row", "broken"),
    [
        ({"size": 2.5, "note": "set", "more": 1}, set()),
        ({"size": 1}, {"r[].note"}),
        ({"size": "1", "note": None}, {"r[].size: number"}),
    ],
)
def test_reports_tell_a_break_from_growth(row, broken):
    old, new = (surface.describe_json("r", [value]) for value in ({"size": 1, "note": None}, row))
    assert breaks("reports", old, new) == broken


CLASSES = """public final class org.strida.A implements java.lang.AutoCloseable {
  public synchronized void run(int);
}
public interface org.strida.B {
}
"""


@pytest.mark.parametrize(
    ("old", "new", "broken"),
    [
        ("synchronized void run(int);", "void run(int);\n  public void run();", set()),
        ("run(int)", "run(long)", {"A: void run(int)"}),
        (" implements java.lang.AutoCloseable", "", {"A is a AutoCloseable"}),
        ("public interface", "interface", {"B"}),
        ("B {", "B {\n  public abstract void more();", {"B demands abstract void more()"}),
    ],
)
def test_java_tells_a_break_from_growth(old, new, broken):
    assert old in CLASSES
    assert breaks("java", *map(surface.describe_classes, (CLASSES, CLASSES.replace(old, new)))) == broken
