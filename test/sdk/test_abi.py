"""The headers keep all that abi.txt records. CTest checks that the library exports just what they declare."""

import subprocess

import abi
import pytest


def test_nothing_is_lost_or_changed():
    assert abi.recorded() - abi.describe(abi.read_headers()) == set()


def test_all_is_recorded():
    assert abi.describe(abi.read_headers()) - abi.recorded() == set(), "run `python test/sdk/abi.py` to record these"


@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        ("STRIDA_API void strida_model_free(strida_model* model);", "", "function strida_model_free"),
        ("strida_session* session, double seconds", "strida_session* session, float seconds", "set_timeout"),
        ("STRIDA_CANCELLED = 7", "STRIDA_CANCELLED = 17", "constant STRIDA_CANCELLED"),
        ("typedef int32_t strida_kind", "typedef int64_t strida_kind", "type strida_kind"),
        ("  int32_t unoptimized;", "  int32_t early; int32_t unoptimized;", "unoptimized"),
        ("} strida_tensor_view;", "int32_t more; } strida_tensor_view;", "struct strida_tensor_view"),
        ("} strida_session_options;", "int32_t more; } strida_session_options;", None),
        ("strida_model_free(strida_model* model)", "strida_model_free(strida_model* renamed)", None),
    ],
)
def test_the_check_tells_a_break_from_growth(old, new, lost):
    headers = abi.read_headers()
    assert old in headers
    missing = abi.recorded() - abi.describe(headers.replace(old, new))
    assert lost in "\n".join(missing) if lost else not missing


def test_a_struct_that_tells_its_size_ends_in_no_padding():
    """A later field could land there, and leave the size as it was."""
    fields = [line.replace(":", "").split()[1:4] for line in sorted(abi.recorded()) if line.startswith("field ")]
    last = {struct: name for struct, _, name in fields if [struct, "00", "struct_size"] in fields}
    assert "strida_frame_options" in last
    check = '_Static_assert(offsetof({0}, {1}) + sizeof((({0}*)0)->{1}) == sizeof({0}), "{0}");'
    code = "#include <stddef.h>\n#include <stdint.h>\n" + abi.read_headers()
    code += "\n".join(check.format(*pair) for pair in last.items())
    subprocess.run(["cc", "-fsyntax-only", "-x", "c", "-"], input=code, text=True, check=True)
