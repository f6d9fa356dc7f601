"""Times a 1080p NV21 frame becoming a 224x224 float tensor, beside OpenCV. See README.md."""

import argparse
import ctypes
import functools
import statistics
import sys
from collections.abc import Callable
from ctypes import Structure, byref, c_float, c_int32, c_size_t, c_void_p

import cases
import cv2
import numpy as np

WIDTH, HEIGHT, SIDE = 1920, 1080, 224
MEAN, SCALE = 127.5, 1 / 127.5
NV21, BT601_LIMITED = 5, 1
# OpenCV rounds to bytes after the colours and after the resize, whose weights have 11 bits and which truncates.
MOST_LEVELS = 1.5

Convert = Callable[[], np.ndarray]
time_turn = functools.partial(cases.time_turn, rest_seconds=0.02, seconds=0.1)


class Plane(Structure):
    _fields_ = (("data", c_void_p), ("size_bytes", c_size_t), ("strides", c_int32 * 2))


class Frame(Structure):
    _fields_ = (("format", c_int32), ("size", c_int32 * 2), ("planes", Plane * 3), ("encoding", c_int32))


class Options(Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("crop", c_int32 * 4),
        ("rotation_degrees", c_int32),
        ("mirror", c_int32),
        ("size", c_int32 * 2),
        ("fit", c_int32),
        ("channels", c_int32),
        ("padding", c_float * 3),
        ("mean", c_float * 3),
        ("scale", c_float * 3),
        ("dtype", c_int32),
        ("layout", c_int32),
    )


def with_strida(library: ctypes.CDLL, nv21: np.ndarray, degrees: int) -> Convert:
    tensor = np.empty((1, 3, SIDE, SIDE), np.float32)
    frame = Frame(NV21, (WIDTH, HEIGHT), (Plane(nv21.ctypes.data, nv21.nbytes),), BT601_LIMITED)
    options = Options(
        ctypes.sizeof(Options), rotation_degrees=degrees, size=(SIDE, SIDE), mean=(MEAN,) * 3, scale=(SCALE,) * 3
    )
    arguments = (byref(frame), byref(options), c_void_p(tensor.ctypes.data), c_size_t(tensor.nbytes), None)

    def convert() -> np.ndarray:
        if library.strida_frame_to_tensor(*arguments) != 0:
            raise RuntimeError("strida_frame_to_tensor failed")
        return tensor

    return convert


def with_opencv(nv21: np.ndarray, degrees: int, resizes_first: bool) -> Convert:
    """Every step writes into an array that exists. Resizing first is faster, but gives other colours."""
    whole = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    luma, chroma = np.empty((SIDE, SIDE), np.uint8), np.empty((SIDE // 2, SIDE // 2, 2), np.uint8)
    small, turned = np.empty((2, SIDE, SIDE, 3), np.uint8)
    planes, tensor = np.empty((3, SIDE, SIDE), np.uint8), np.empty((1, 3, SIDE, SIDE), np.float32)
    rows, floats, channels = planes.reshape(-1, SIDE), tensor.reshape(-1, SIDE), list(planes)
    y, vu = nv21[:HEIGHT], nv21[HEIGHT:].reshape(HEIGHT // 2, WIDTH // 2, 2)

    def convert() -> np.ndarray:
        if resizes_first:
            cv2.resize(y, (SIDE, SIDE), luma)
            cv2.resize(vu, (SIDE // 2, SIDE // 2), chroma)
            cv2.cvtColorTwoPlane(luma, chroma, cv2.COLOR_YUV2RGB_NV21, small)
        else:
            cv2.resize(cv2.cvtColor(nv21, cv2.COLOR_YUV2RGB_NV21, whole), (SIDE, SIDE), small)
        cv2.split(cv2.rotate(small, cv2.ROTATE_90_CLOCKWISE, turned) if degrees else small, channels)
        cv2.addWeighted(rows, SCALE, rows, 0, -MEAN * SCALE, floats, cv2.CV_32F)
        return tensor

    return convert


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", default=cases.BUILD / "release/libstrida.so")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--opencv-threads", type=int, default=1, help="Strida always uses one")
    arguments = parser.parse_args()
    cv2.setNumThreads(arguments.opencv_threads)
    library = ctypes.CDLL(str(arguments.library))
    nv21 = np.random.default_rng(0).integers(0, 256, (HEIGHT * 3 // 2, WIDTH), np.uint8)

    print("| Rotation | OpenCV's order | Strida, ms | OpenCV, ms | Speed-up (range) | Largest difference, of 255 |")
    print("| --- | --- | ---: | ---: | ---: | ---: |")
    agrees = True
    for resizes_first in (False, True):
        for degrees in (0, 90):
            ours, theirs = with_strida(library, nv21, degrees), with_opencv(nv21, degrees, resizes_first)
            levels = float(np.abs(ours() - theirs()).max()) / SCALE
            agrees &= resizes_first or levels <= MOST_LEVELS
            turns = [(time_turn(ours), time_turn(theirs)) for _ in range(arguments.rounds)]
            ratios = [other / own for own, other in turns]
            times = " | ".join(f"{1e3 * statistics.median(side):.3f}" for side in zip(*turns, strict=True))
            speed_up = cases.spread(ratios)
            order = "Resize, then colour" if resizes_first else "Colour, then resize"
            print(f"| {degrees} | {order} | {times} | {speed_up} | {levels:.1f} |")
    return int(not agrees)


if __name__ == "__main__":
    sys.exit(main())
