"""A schema, as one line for each fact that files depend on."""

import re


def describe(folder):
    text = "".join(path.read_text() for path in sorted(folder.glob("*.fbs")))
    text = re.sub(r'//.*|include ".*";|namespace [\w.]+;', "", text)
    definition = re.compile(r"(enum|union|struct|table) (\w+)([^{]*)\{([^}]*)\}")
    lines = {" ".join(rest.split()) for rest in definition.sub("", text).split(";")} - {""}
    for kind, name, more, body in definition.findall(text):
        items = [" ".join(item.split()) for item in re.split("[,;]", body) if item.strip()]
        lines.add(" ".join([kind, name, *more.split()]))
        lines |= {f"{kind} {name} {i} {item}" for i, item in enumerate(items)}
        if kind == "struct":
            lines.add(f"struct {name} has {len(items)} fields")
    return lines


def breaks(old, new):
    """What is lost or changed, and the new fields that an old file would lack but must have."""
    before, after = describe(old), describe(new)
    tables = {line.split()[1] for line in before if line.startswith("table ")}
    return (before - after) | {line for line in after - before if "required" in line and line.split()[1] in tables}


def members(folder, kind):
    """Pairs of the names of a definition and of one of its members, for each definition of this kind."""
    return {found.groups() for line in describe(folder) if (found := re.match(rf"{kind} (\w+) \d+ (\w+)", line))}
