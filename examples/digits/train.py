"""Train a reader of digit strings and write model.onnx and the sample pictures: train.py [OUT_DIR].

Needs numpy, onnx, pillow and torch. It renders its own data, and takes about two minutes on one core.
"""

from __future__ import annotations

import sys
from itertools import groupby
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor, nn

HEIGHT = 32
HIDDEN = 64
BLANK = 10  # CTC's "no digit here".
STEPS = 3500
BATCH = 24
SAMPLE = "31415926"

Picture = NDArray[np.float32]

# Pen strokes through the points xy of a grid that is 5 wide and 9 high. Some digits have two styles.
STROKES = (
    ["20 11 03 05 17 28 37 45 43 31 20", "10 01 07 18 38 47 41 30 10"],
    ["20 28", "11 20 28", "01 20 28, 08 48"],
    ["01 10 30 41 43 08 48"],
    ["01 10 30 41 43 34 24, 34 45 47 38 18 07", "00 40 23 33 45 47 38 18 07"],
    ["38 30 06 46", "10 05 45, 32 38"],
    ["40 00 04 13 33 44 47 38 18 07"],
    ["30 20 11 03 07 18 38 47 45 34 14 05"],
    ["00 40 18", "01 00 40 24 28"],
    ["14 03 01 10 30 41 43 34 14 05 07 18 38 47 45 34"],
    ["43 34 14 03 01 10 30 41 45 37 28 18", "43 34 14 03 01 10 30 41 47 38 18 07"],
)


class Renderer:
    """Draws dark digits on light paper, from a stock of printed and pen-drawn glyphs of its own."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.glyphs = [[self.glyph(digit) for _ in range(300)] for digit in range(10)]

    def glyph(self, digit: int) -> Picture:
        random = self.random
        canvas = Image.new("L", (96, 96))
        pen = ImageDraw.Draw(canvas)
        if random.random() < 0.4:
            font = ImageFont.load_default(72)
            pen.text((48, 48), str(digit), 255, font, anchor="mm", stroke_width=int(random.integers(4)))
        else:
            width = int(random.integers(4, 11))
            for stroke in str(random.choice(STROKES[digit])).split(","):
                grid = np.array([[int(x), int(y)] for x, y in map(list, stroke.split())])
                points = grid * (8, 7) + (32, 20) + random.normal(0, 1.5, grid.shape)
                pen.line(points.ravel().tolist(), 255, width, joint="curve")
        canvas = canvas.rotate(random.normal(0, 6), Image.Resampling.BILINEAR)
        canvas = canvas.crop(canvas.getbbox())
        height = int(random.integers(15, 28))
        width = max(2, round(height * canvas.width / canvas.height * random.uniform(0.8, 1.2)))
        canvas = canvas.resize((width, height), Image.Resampling.BILINEAR)
        return (np.asarray(canvas, np.float32) / 255).astype(np.float32)

    def picture(self, digits: list[int], width: int) -> Picture:
        """The picture is wider than `width` only if the digits need it."""
        random = self.random
        glyphs = [self.glyphs[digit][random.integers(len(self.glyphs[digit]))] for digit in digits]
        gaps = random.integers(1, 8, len(glyphs))
        needed = sum(glyph.shape[1] for glyph in glyphs) + int(gaps.sum()) + 4
        ink = np.zeros((HEIGHT, max(width, needed)), np.float32)
        left = int(random.integers(ink.shape[1] - needed + 1))
        for glyph, gap in zip(glyphs, gaps, strict=True):
            rows, columns = glyph.shape
            top = int(np.clip((HEIGHT - rows) / 2 + random.normal(0, 2), 0, HEIGHT - rows))
            left += gap
            ink[top : top + rows, left : left + columns] = glyph
            left += columns
        paper = random.uniform(0.7, 1.1)
        noise = random.normal(0, random.uniform(0, 0.08), ink.shape)
        return np.asarray(np.clip(paper - ink * random.uniform(0.5, 1.1) + noise, 0, 1), np.float32)

    def batch(self, count: int, longest: int) -> tuple[Tensor, list[list[int]]]:
        labels = [self.random.integers(10, size=self.random.integers(longest + 1)).tolist() for _ in range(count)]
        pictures = [self.picture(label, 18 * longest) for label in labels]
        width = max(picture.shape[1] for picture in pictures)
        padded = [np.pad(p, ((0, 0), (0, width - p.shape[1])), constant_values=np.median(p)) for p in pictures]
        return torch.from_numpy(np.stack(padded))[:, None], labels


class Reader(nn.Module):
    """Convolutions turn every four columns into a frame, and a GRU reads the frames from left to right."""

    def __init__(self) -> None:
        super().__init__()
        self.convs = nn.ModuleList(
            [
                nn.Conv2d(1, 16, 5, 2, 2, bias=False),
                nn.Conv2d(16, 32, 3, 2, 1, bias=False),
                nn.Conv2d(32, 32, (3, 5), (2, 1), (1, 2), bias=False),
            ]
        )
        self.norms = nn.ModuleList(nn.BatchNorm2d(channels) for channels in (16, 32, 32))
        self.cell = nn.GRU(32 * HEIGHT // 8, HIDDEN)
        self.head = nn.Linear(HIDDEN, BLANK + 1)

    def forward(self, image: Tensor) -> Tensor:
        x = image.mean((2, 3), keepdim=True) - image
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = norm(conv(x)).relu()
        states, _ = self.cell(x.flatten(1, 2).permute(2, 0, 1))
        scores: Tensor = self.head(states)
        return scores


def norm_inputs(layer: int) -> str:
    return ", ".join(f"norms_{layer}_{part}" for part in ("weight", "bias", "running_mean", "running_var"))


# Reader.forward for one picture, then greedy CTC decoding: drop repeats, then blanks. The list of digits starts with an
# empty tensor, because ONNX cannot join an empty sequence.
GRAPH = f"""
<ir_version: 8, opset_import: ["" : 17]>
digits (float[1, 1, {HEIGHT}, width] image) => (int64[count] digits)
<int64 zero = {{0}}, int64[1] first_axis = {{0}}, int64 blank = {{{BLANK}}}, bool go = {{1}},
 int64[2] frame_rows = {{-1, {32 * HEIGHT // 8}}}> {{
  paper = GlobalAveragePool(image)
  ink = Sub(paper, image)
  conv0 = Conv<strides = [2, 2], pads = [2, 2, 2, 2]>(ink, convs_0_weight)
  norm0 = BatchNormalization(conv0, {norm_inputs(0)})
  relu0 = Relu(norm0)
  conv1 = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(relu0, convs_1_weight)
  norm1 = BatchNormalization(conv1, {norm_inputs(1)})
  relu1 = Relu(norm1)
  conv2 = Conv<strides = [2, 1], pads = [1, 2, 1, 2]>(relu1, convs_2_weight)
  norm2 = BatchNormalization(conv2, {norm_inputs(2)})
  relu2 = Relu(norm2)
  columns = Transpose<perm = [0, 3, 1, 2]>(relu2)
  frames = Reshape(columns, frame_rows)
  drives = Gemm<transB = 1>(frames, cell_weight_ih_l0, cell_bias_ih_l0)
  shape = Shape(frames)
  length = Gather(shape, zero)

  no_states = SequenceEmpty<dtype = 1>()
  last_state, states = Loop(length, go, start, no_states) <body = recur (
      int64 i, bool more, float[1, {HIDDEN}] state, seq(float[1, {HIDDEN}]) so_far)
      => (bool more2, float[1, {HIDDEN}] next_state, seq(float[1, {HIDDEN}]) longer) {{
    more2 = Identity(more)
    drive = Gather(drives, i)
    drive_r, drive_z, drive_n = Split(drive)
    echo = Gemm<transB = 1>(state, cell_weight_hh_l0, cell_bias_hh_l0)
    echo_r, echo_z, echo_n = Split<axis = 1>(echo)
    sum_r = Add(drive_r, echo_r)
    reset = Sigmoid(sum_r)
    sum_z = Add(drive_z, echo_z)
    keep = Sigmoid(sum_z)
    gated = Mul(reset, echo_n)
    sum_n = Add(drive_n, gated)
    candidate = Tanh(sum_n)
    change = Sub(state, candidate)
    kept = Mul(keep, change)
    next_state = Add(candidate, kept)
    longer = SequenceInsert(so_far, next_state)
  }}>
  history = ConcatFromSequence<axis = 0>(states)
  scores = Gemm<transB = 1>(history, head_weight, head_bias)
  labels = ArgMax<axis = 1, keepdims = 0>(scores)

  no_digits = SequenceEmpty<dtype = 7>()
  seed = SequenceInsert(no_digits, nothing)
  last_label, found = Loop(length, go, blank, seed) <body = decode (
      int64 j, bool again, int64 previous, seq(int64[?]) read) => (bool again2, int64 label, seq(int64[?]) read2) {{
    again2 = Identity(again)
    label = Gather(labels, j)
    is_blank = Equal(label, blank)
    is_repeat = Equal(label, previous)
    skip = Or(is_blank, is_repeat)
    read2 = If(skip) <
      then_branch = leave () => (seq(int64[?]) same) {{ same = Identity(read) }},
      else_branch = append () => (seq(int64[?]) appended) {{
        digit = Unsqueeze(label, first_axis)
        appended = SequenceInsert(read, digit)
      }}>
  }}>
  digits = ConcatFromSequence<axis = 0>(found)
}}
"""


def name_nodes(graph: onnx.GraphProto) -> None:
    for node in graph.node:
        node.name = node.output[-1]
        for attribute in node.attribute:
            if attribute.HasField("g"):
                name_nodes(attribute.g)


def export(reader: Reader) -> onnx.ModelProto:
    model = onnx.parser.parse_model(GRAPH)
    name_nodes(model.graph)
    arrays = {name.replace(".", "_"): t.numpy() for name, t in reader.state_dict().items() if t.is_floating_point()}
    arrays |= {"start": np.zeros((1, HIDDEN), np.float32), "nothing": np.zeros(0, np.int64)}
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in arrays.items())
    onnx.checker.check_model(model, full_check=True)
    return model


def train(reader: Reader, renderer: Renderer) -> None:
    optimizer = torch.optim.AdamW(reader.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 8e-3, total_steps=STEPS, pct_start=0.15)
    for step in range(1, STEPS + 1):
        # CTC finds its alignment sooner on short strings.
        images, labels = renderer.batch(BATCH, longest=min(8, 2 + step // 300))
        scores = reader(images).log_softmax(2)
        targets = torch.tensor([digit for label in labels for digit in label])
        lengths = torch.tensor([len(label) for label in labels])
        loss = nn.functional.ctc_loss(scores, targets, torch.full((BATCH,), len(scores)), lengths, BLANK)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(reader.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        if step % 250 == 0:
            print(f"step {step} of {STEPS}: loss {loss.item():.4f}", flush=True)


@torch.no_grad()
def accuracy(reader: Reader, renderer: Renderer) -> float:
    """The share of 1,000 strings, of up to 12 digits, that are read without a mistake."""
    right = 0
    for _ in range(20):
        images, labels = renderer.batch(50, longest=12)
        for path, label in zip(reader(images).argmax(2).T.tolist(), labels, strict=True):
            right += [digit for digit, _ in groupby(path) if digit != BLANK] == label
    return right / 1000


def main() -> None:
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    reader = Reader()
    train(reader, Renderer(seed=0))
    reader.eval()
    onnx.save(export(reader), folder / "model.onnx")

    held_out = Renderer(seed=1)
    print(f"held-out strings read exactly: {accuracy(reader, held_out):.1%}")
    sample = held_out.picture([int(digit) for digit in SAMPLE], 160)
    for name in ("sample.png", "sample.pgm"):
        Image.fromarray((sample * 255).round().astype(np.uint8)).save(folder / name)


if __name__ == "__main__":
    main()
