"""Each target takes its seeds, so that a search starts inside the parser. `./dev fuzz` does the searching."""

import subprocess

import onnx.parser
import pytest
import search
import seeds

import strida

FOLDERS = [
    search.ROOT / "examples/digits",
    search.ROOT / "test/compatibility/files",
    search.ROOT / "test/docs/tensorflow_models",
]


@pytest.fixture(scope="module")
def seed_folder(tmp_path_factory):
    out, more = tmp_path_factory.mktemp("seeds"), tmp_path_factory.mktemp("more")
    text = '<ir_version: 9, opset_import: ["": 18]> g (float[2] x) => (float[2] y) { y = Neg(x) }'
    onnx.save(onnx.parser.parse_model(text), more / "model.onnx")
    onnx.save_tensor(onnx.helper.make_tensor("x", onnx.TensorProto.FLOAT, [2], [1, 2]), more / "input_0.pb")
    strida.Session(more / "model.onnx", "vulkan", cache=more / "programs").run({"x": [1, 2]})
    seeds.write_seeds(out, [*FOLDERS, more])
    return out


@pytest.mark.parametrize("target", search.TARGETS)
def test_seeds_are_taken_and_rubbish_is_not(strida_command, seed_folder, tmp_path, target):
    (tmp_path / "rubbish").write_bytes(bytes(range(256)))
    paths = sorted((seed_folder / target).iterdir())
    command = [strida_command.parent / "test/fuzz/fuzz", f"--target={target}", *paths, tmp_path / "rubbish"]
    verdicts = [line.split()[0] for line in subprocess.check_output(command, text=True).splitlines()]
    assert verdicts[-1] == "refused"
    assert verdicts.count("taken") > len(paths) / 2
