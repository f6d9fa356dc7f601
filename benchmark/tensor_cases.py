"""What tensors.py times. A case is Python source, in which `m` is the library and the other names are its arrays."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Case:
    name: str
    spellings: tuple[str, ...]  # For Strida and PyTorch. Each library is given its best.
    numpy: tuple[str, ...]
    target: float = 1 / 1.1  # The least speed-up over the faster peer.


def arrays() -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    square = (1000, 1000)
    made: dict[str, np.ndarray] = {name: rng.standard_normal(square, np.float32) for name in "xyzw"}
    made |= {name: rng.standard_normal(square) for name in "de"}
    for names, dtype in (("ij", np.int32), ("kl", np.int64), ("uv", np.uint8)):
        made |= {name: rng.integers(1, 200, square).astype(dtype) for name in names}
    made |= {"p": np.abs(made["x"]) + 0.1, "mask": made["x"] > 0, "none": made["x"] > 99, "row": made["x"][0]}
    made |= {"picks": rng.integers(0, 1000, square), "rows": rng.permutation(1000)}
    made |= {"mean": np.array([0.485, 0.456, 0.406], np.float32), "std": np.array([0.229, 0.224, 0.225], np.float32)}
    for name, size in (("small", (224, 224, 3)), ("large", (1080, 1920, 3))):
        made[name] = rng.integers(0, 256, size).astype(np.uint8)
        made[f"{name}_float"] = made[name].astype(np.float32)
    for count in (8732, 25200):
        made |= {f"{name}{count}": rng.random((count, 4), np.float32) for name in ("deltas", "priors")}
    return made


def normalizations(image: str) -> list[Case]:
    mean, std = "mean[:, None, None]", "std[:, None, None]"
    in_place = f"r /= 255; r -= {mean}; r /= {std}; r"
    dense = f"{image}.permute(2, 0, 1).contiguous().float()"
    ours = (
        f"(({image}.float() / 255 - mean) / std).permute(2, 0, 1).contiguous()",
        f"({dense} / 255 - {mean}) / {std}",
    )
    numpy = (f"r = {image}.transpose(2, 0, 1).astype('f', order='C'); {in_place}",)
    return [Case(f"normalize {image}", (*ours, f"r = {dense}; {in_place}"), numpy, 2)]


def decodings(count: int) -> list[Case]:
    start = f"a, b = deltas{count}, priors{count}; "
    pairs = start + "c = b[:, :2] + a[:, :2] * 0.1 * b[:, 2:]; h = b[:, 2:] * m.exp(a[:, 2:] * 0.2) / 2; "
    columns = start + "".join(
        f"c{n} = b[:, {n}] + a[:, {n}] * 0.1 * b[:, {n + 2}]; h{n} = b[:, {n + 2}] * m.exp(a[:, {n + 2}] * 0.2) / 2; "
        for n in (0, 1)
    )
    spellings = {
        "cat": pairs + "m.concat([c - h, c + h], 1)",
        "stack": columns + "m.stack([c0 - h0, c1 - h1, c0 + h0, c1 + h1], 1)",
        "assign": pairs + "r = m.empty_like(a); r[:, :2] = c - h; r[:, 2:] = c + h; r",
    }
    return [
        Case(f"boxes {count} {name}", (code,), (code.replace("concat", "concatenate"),), 2)
        for name, code in spellings.items()
    ]


# An operator, and NumPy's spelling after a bar if it differs. An empty one means that NumPy has none.
OPERATORS = """
x + y; x * 2.5; x / y; x + row; -x; abs(x); x < y; x > 0; m.maximum(x, y); m.where(mask, x, y); x % 3; m.floor(x)
x.clamp(-1, 1) | x.clip(-1, 1); x ** 2; p ** 1.7; m.sqrt(p); m.exp(x); m.log(p); m.sin(x); m.tanh(x)
x.sigmoid() | 1 / (1 + m.exp(-x)); x.erf() |; w.add_(y) | m.add(w, y, out=w); w.mul_(-1) | m.multiply(w, -1, out=w)
w[::2].add_(1) | m.add(w[::2], 1, out=w[::2]); w.fill_(2) | w.fill(2) or w
u.float() | u.astype('f'); x.int() | x.astype('i'); x.long() | x.astype('l'); x.double() | x.astype('d')
p.to(m.uint8) | p.astype('B'); x.half() | x.astype('e')
i + j; i * 3; i // 7; k + l; k * l; k % 7; k == l; u + v; u > 9; mask & none; d + e; d * 2.5; d / e; m.exp(d)
x.clone() | x.copy(); x.t().contiguous() | x.T.copy(); x.flip(1) | x[:, ::-1].copy()
x.sum(); x.sum(0); x.sum(1); x.mean(); x.mean(0); m.amax(x); m.amax(x, 0); m.amax(x, 1); i.sum(); u.sum(); d.sum()
m.amax(i); x.argmax(); x.argmax(0); x.argmax(1); x.var() | x.var(ddof=1); x.var(1) | x.var(1, ddof=1); none.any()
none.any(1); x.softmax(1) |; x.softmax(0) |; x @ y; m.cat([x, y], 1) | m.concatenate([x, y], 1); m.stack([x, y], 2)
x.gather(1, picks) | m.take_along_axis(x, picks, 1); x[rows]; x[mask]
x.sort(1)[0] | m.sort(x, 1); x.view(-1).sort()[0] | m.sort(x, None); x.view(-1).topk(100)[0] |; x.topk(5, 1)[0] |
"""


def cases() -> list[Case]:
    chain = "((x * y + z) * 0.5 - y) * x"
    found = [case for image in ("small", "small_float", "large", "large_float") for case in normalizations(image)]
    found += decodings(8732) + decodings(25200)
    in_place = "r = x * y; r += z; r *= 0.5; r -= y; r *= x; r"
    found.append(Case("chain of five", (chain, in_place), (chain, in_place), 2))
    gated = "m.tanh(x * 2 + 1) * y - 3"
    found.append(Case("chain with tanh", (gated,), (gated,), 2))
    for entry in OPERATORS.strip().replace("\n", ";").split(";"):
        code, bar, numpy = (part.strip() for part in entry.partition("|"))
        found.append(Case(code, (code,), (numpy or code,) if numpy or not bar else ()))
    return found
