"""The public surface beside the C ABI, as lists of lines. Running this file adds to the records in surface/."""

import ast
import csv
import inspect
import json
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import onnx.parser
from frozen import FILES, HERE, ROOT, tool

import strida
import strida.backend

COMMAND = Path(os.environ.get("STRIDA_COMMAND", ROOT / "build/release/strida")).resolve()
JAR = Path(os.environ.get("STRIDA_JAR", ROOT / "build/release/strida.jar"))

# A fact with this word is a demand on the caller. It may go, but what is recorded may not gain one.
DEMANDS = " demands "


def output(*command):
    return subprocess.check_output([str(word) for word in command], text=True)


# ---- Python ----

# Those that Python or dataclasses supply, and which differ between its versions.
AUTOMATIC = {"__new__", "__getstate__", "__setstate__", "__replace__", "__annotate_func__", "__init_subclass__"}


def parameters(function, is_method):
    """Without annotations, and without the `self` of a method."""
    if hasattr(function, "__nb_signature__"):
        text = function.__doc__.splitlines()[0]
    else:
        signature = inspect.signature(function)
        bare = [parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()]
        text = f"f{inspect.Signature(bare)}"
    found = ast.parse(f"def {text}: ...").body[0].args
    for node in ast.walk(found):
        if isinstance(node, ast.arg):
            node.annotation = None
    if is_method:
        del (found.posonlyargs or found.args)[:1]
    return ast.unparse(found)


def describe_class(path, cls):
    yield from (f"{path} is a {base.__name__}" for base in cls.__mro__[1:-1])
    for name, member in vars(cls).items():
        if name == "__init__":
            if cls is not strida.Tensor:  # It has no constructor.
                yield f"{path}({parameters(member, True)})"
        elif name.startswith("__") and callable(member) and name not in AUTOMATIC:
            yield f"{path}.{name}"
        elif name.startswith("_"):
            continue
        elif callable(member := getattr(cls, name)):
            yield f"{path}.{name}({parameters(member, not isinstance(vars(cls)[name], staticmethod | classmethod))})"
        else:
            yield f"{path}.{name}"


def describe_python():
    yield from (f"strida.__all__ has {name}" for name in strida.__all__)
    for module, names in ((strida, dir(strida)), (strida.backend, strida.backend.__all__)):
        for name in names:
            path, member = f"{module.__name__}.{name}", getattr(module, name)
            if name.startswith("_") or inspect.ismodule(member):
                continue
            if isinstance(member, type):
                yield from describe_class(path, member)
            else:
                yield f"{path}({parameters(member, False)})" if callable(member) else f"{path} is {member}"


def python_facts(line):
    """The ways to call a function, so that a further optional parameter loses none."""
    name, parenthesis, _ = line.partition("(")
    yield name
    if not parenthesis:
        return
    found = ast.parse(f"def f{line[len(name) :]}: ...").body[0].args
    positional = found.posonlyargs + found.args
    defaults = [None] * (len(positional) - len(found.defaults)) + found.defaults + found.kw_defaults
    for i, (parameter, default) in enumerate(zip(positional + found.kwonlyargs, defaults, strict=True)):
        if i < len(positional):
            yield f"{name} takes {parameter.arg} at {i}"
        if i >= len(found.posonlyargs):
            yield f"{name} takes {parameter.arg}="
        yield f"{name} has {parameter.arg}={ast.unparse(default)}" if default else f"{name}{DEMANDS}{parameter.arg}"
    if found.vararg:
        yield f"{name} takes any more from {len(positional)}"
    if found.kwarg:
        yield f"{name} takes any keyword"


# ---- The commands ----


def describe_help(name, text):
    """A line of help has names, the form of the value and the constraints, and then from column 32 a description."""
    yield name
    position = 0
    for heading, body in re.findall(r"(?m)^(\S.*):\n((?: .*\n)+)", text):
        for line in re.findall(r"(?m)^  (\S.*)", body) if heading not in ("Example", "Subcommands") else ():
            fits = line[29:30] == " " and not re.match(r"-|\.\.\.|REQUIRED|Needs:|Excludes:", line[30:])
            names, *words = (line[:30] if fits else line).split()
            if heading == "Positionals":
                names, position = f"<{position}>", position + 1
            takes_value = words and words[0] not in ("...", "REQUIRED", "Needs:", "Excludes:")
            needs = re.search(r"Needs:((?: -\S+)+)", " ".join(words))
            for flag in names.split(","):
                yield f"{name} {flag}{' VALUE' if takes_value else ''}"
                if "..." in words:
                    yield f"{name} {flag} repeats"
                if "REQUIRED" in words:
                    yield f"{name}{DEMANDS}{flag}"
                for other in needs[1].split() if needs else ():
                    yield f"{name} {flag}{' VALUE' if takes_value else ''}{DEMANDS}{other}"


def describe_commands():
    text = output(COMMAND, "--help")
    yield from describe_help("strida", text)
    for name in re.findall(r"(?m)^  (\w+)", text.partition("Subcommands:")[2]):
        yield from describe_help(f"strida {name}", output(COMMAND, name, "--help"))
    yield from describe_help("strida-bench", output(COMMAND.with_name("strida-bench"), "--help"))


# ---- JSON ----

# Their keys come from the model.
MAPS = re.compile(r"inspect\.operators|.*\.shapes")
# Whether these are null depends on the machine, so their kinds are not recorded.
MAY_BE_NULL = re.compile(r".*\.(celsius_\w+|unavailable|peak_resident_bytes|device\.cpu|drift)")
KINDS = {dict: "object", list: "list", str: "text", bool: "bool", int: "number", float: "number"}

# It has intermediate tensors, a copy that no plan can avoid, an open size, a default and weights to compress.
MODEL = """<ir_version: 9, opset_import: ["": 18]>
g (float[N, 16] x, float gain) => (float[N, 16] y, float[16, N] z) <float gain = {2}> {
  a = MatMul(x, w)
  b = Softmax(a)
  y = Mul(b, gain)
  z = Transpose(x) }"""


def describe_json(path, value):
    yield path
    if value is not None and not MAY_BE_NULL.fullmatch(path):
        yield f"{path}: {KINDS[type(value)]}"
    if isinstance(value, list):
        for item in value:
            yield from describe_json(f"{path}[]", item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from describe_json(f"{path}.{'*' if MAPS.fullmatch(path) else key}", item)


def reports(folder):
    def report(*arguments):
        return json.loads(output(COMMAND, *arguments, "--json"))

    model, x = onnx.parser.parse_model(MODEL), np.float32(np.sin(np.arange(256)).reshape(16, 16))
    model.graph.initializer.append(onnx.numpy_helper.from_array(x, "w"))
    onnx.save(model, source := folder / "model.onnx")
    yield "compress", strida.convert(source, folder / "small.strida", calibrate=[{"x": x}])
    yield "convert", report("convert", source, "-o", folder / "small.strida", "--weights", "int8")
    yield "devices", report("devices")
    yield "tensor_stats", strida.stats()
    yield "inspect", report("inspect", source, "--regions", "--shape", "x=16x16")
    yield "inspect", report("inspect", FILES / "optionals/model.strida")
    yield "file_operators", report("inspect", source, "--tensors")

    saved, table = folder / "bench.json", folder / "bench.csv"
    flags = ("--shape", "x=16x16", "--cores", "big", "--threads", "1", "--runs", "20", "--fps", "1000", "--profile")
    # The second model fails, and so does the command.
    subprocess.run(
        [COMMAND, "bench", source, folder / "absent", *flags, "-o", saved, "--csv", table], capture_output=True
    )
    yield "bench", json.loads(saved.read_text())
    yield "csv", next(csv.DictReader(table.read_text().splitlines()))
    merged = report("bench", "--merge", saved)
    yield "merge", merged | {"devices": [dict.fromkeys(device) for device in merged["devices"]]}  # Each is as `bench`.
    yield "compare", report("bench", "--compare", saved, saved)


def describe_reports():
    with tempfile.TemporaryDirectory() as folder:
        lines = {line for name, report in reports(Path(folder)) for line in describe_json(name, report)}
    return lines - {line.partition(": ")[0] for line in lines if ": " in line}


def report_facts(line):
    return {line, line.partition(": ")[0]}


# ---- Java ----


def describe_classes(text):
    text = re.sub(r"\b(?:java\.\w+|org\.strida)\.", "", text)
    for header, body in re.findall(r"(?ms)^(public [^\n]*) \{\n(.*?)^\}", text):
        name = re.search(r"(?:class|interface) ([\w$]+)", header)[1]
        yield name
        yield from (f"{name} is a {base}" for base in re.findall(r"(?:extends|implements|,) (\w+)", header))
        for member in re.findall(r"(?:public|protected) (.*);", body.replace("synchronized ", "")):
            yield f"{name}: {member}"
            if member.startswith("abstract "):
                yield f"{name}{DEMANDS}{member}"


def describe_java():
    with zipfile.ZipFile(JAR) as jar:
        names = [name.removesuffix(".class") for name in jar.namelist() if name.endswith(".class")]
    return describe_classes(tool("javap", "-protected", "-constants", "-cp", JAR, *names).stdout)


# ---- The records ----

SURFACES = {
    "python": describe_python,
    "commands": describe_commands,
    "reports": describe_reports,
    "java": describe_java,
}
FACTS = {"python": python_facts, "reports": report_facts}


def record(surface):
    return HERE / f"surface/{surface}.txt"


def breaks(surface, old, new):
    """The facts of the lines `old` that `new` has lost, and its new demands on what `old` has."""
    facts = FACTS.get(surface, lambda line: [line])
    before, after = ({fact for line in lines for fact in facts(line)} for lines in (old, new))
    lost = {fact for fact in before - after if DEMANDS not in fact}
    return lost | {fact for fact in after - before if DEMANDS in fact and fact.partition(DEMANDS)[0] in before}


def main():
    for surface in sys.argv[1:] or SURFACES:
        now = set(SURFACES[surface]())
        if broken := breaks(surface, record(surface).read_text().splitlines(), now):
            sys.exit(f"These would break programs that use the {surface} surface:\n" + "\n".join(sorted(broken)))
        record(surface).write_text("\n".join(sorted(now)) + "\n")


if __name__ == "__main__":
    main()
