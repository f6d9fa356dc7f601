"""Operators on tensors with no elements."""

import numpy as np
import pytest
from other_domains import microsoft
from small_models import assert_same, i64, ramp, single


def full(shape, value, dtype=np.float32):
    return np.full(shape, value, dtype)


CASES = {
    "sum": (single("ReduceSum", ramp(2, 0), [1]), full((2, 1), 0)),
    "product": (single("ReduceProd", ramp(2, 0), [1]), full((2, 1), 1)),
    "mean": (single("ReduceMean", ramp(2, 0), [1]), full((2, 1), np.nan)),
    "max": (single("ReduceMax", ramp(0, dtype=np.int32), keepdims=0), full((), -(2**31), np.int32)),
    "min": (single("ReduceMin", ramp(0)), full(1, np.inf)),
    "log_sum_exp": (single("ReduceLogSumExp", ramp(0)), full(1, -np.inf)),
    "other_axis": (single("ReduceSum", ramp(2, 0), [0]), ramp(1, 0)),
    "argmax": (single("ArgMax", ramp(0, 3), axis=1), ramp(0, 1, dtype=np.int64)),
    "matmul": (single("MatMul", ramp(2, 0), ramp(0, 3)), full((2, 3), 0)),
    "gemm": (single("Gemm", ramp(1, 0), ramp(0, 3), ramp(3)), ramp(1, 3)),
    "conv_batch": (single("Conv", ramp(0, 2, 4), ramp(3, 2, 2)), ramp(0, 3, 3)),
    "conv_channels": (single("Conv", ramp(1, 0, 2), ramp(3, 0, 2), ramp(3)), ramp(1, 3, 1)),
    "conv_of_padding": (single("Conv", ramp(1, 1, 0), ramp(1, 1, 1), pads=[1, 1]), full((1, 1, 2), 0)),
    "conv_transpose_batch": (single("ConvTranspose", ramp(0, 2, 4), ramp(2, 3, 2), strides=[2]), ramp(0, 3, 8)),
    "conv_transpose_channels": (single("ConvTranspose", ramp(1, 0, 2), ramp(0, 1, 2), ramp(1)), full((1, 1, 3), 1)),
    "pool": (single("MaxPool", ramp(0, 2, 4), kernel_shape=[2]), ramp(0, 2, 3)),
    "global_pool": (single("GlobalMaxPool", ramp(1, 2, 0)), full((1, 2, 1), -np.inf)),
    "softmax": (single("Softmax", ramp(3, 0)), ramp(3, 0)),
    "layer_norm": (single("LayerNormalization", ramp(3, 0), ramp(0)), ramp(3, 0)),
    "batch_norm": (single("BatchNormalization", ramp(0, 2, 3), *[ramp(2)] * 4), ramp(0, 2, 3)),
    "resize_batch": (single("Resize", ramp(0, 3), None, np.float32([1, 2]), mode="linear"), ramp(0, 6)),
    "resize_to_nothing": (single("Resize", ramp(2, 3), None, np.float32([1, 0.1])), ramp(2, 0)),
    "gather_nothing": (single("Gather", ramp(0, 3), i64([])), ramp(0, 3)),
    "gather_empty_rows": (single("Gather", ramp(3, 0), i64([1, 2])), ramp(2, 0)),
    "gather_nd": (single("GatherND", ramp(2, 3), i64([]).reshape(0, 1)), ramp(0, 3)),
    "scatter_nothing": (single("ScatterND", ramp(2, 3), i64([]).reshape(0, 1), ramp(0, 3)), ramp(2, 3)),
    "pad": (single("Pad", ramp(0, 2), [1, 0, 1, 1], np.float32(7)), full((2, 3), 7)),
    "pad_other_axis": (single("Pad", ramp(0, 2), [0, 1, 0, 1], mode="reflect"), ramp(0, 4)),
    "pad_past_the_end": (single("Pad", ramp(3), [-5, 4]), full(2, 0)),
    "tile_zero_times": (single("Tile", ramp(2, 3), [0, 2]), ramp(0, 6)),
    "expand_to_nothing": (single("Expand", ramp(1, 3), [0, 1]), ramp(0, 3)),
    "concat": (single("Concat", ramp(2, 0), ramp(2, 3), ramp(2, 0), axis=1), ramp(2, 3)),
    "reverse": (single("Slice", ramp(0), [-1], [-9], [0], [-1]), ramp(0)),
    "flatten": (single("Flatten", ramp(2, 0, 3), axis=2), ramp(0, 3)),
    "depth_to_space": (single("DepthToSpace", ramp(1, 0, 2, 2), blocksize=2), ramp(1, 0, 4, 4)),
    "trilu": (single("Trilu", ramp(0, 3)), ramp(0, 3)),
    "range": (single("Range", np.float32(3), np.float32(1), np.float32(1)), ramp(0)),
    "cumsum": (single("CumSum", ramp(2, 0), 1, exclusive=1), ramp(2, 0)),
    "einsum": (single("Einsum", ramp(2, 0), ramp(0, 3), equation="ij,jk"), full((2, 3), 0)),
    "hardmax": (single("Hardmax", ramp(2, 0)), ramp(2, 0)),
    "lrn": (single("LRN", ramp(2, 0, 3), size=3), ramp(2, 0, 3)),
    "group_norm": (single("GroupNormalization", ramp(0, 2), ramp(2), ramp(2), num_groups=2), ramp(0, 2)),
    "one_hot": (single("OneHot", i64([1]), 0, ramp(2)), ramp(1, 0)),
    "no_keys": (single("Attention", ramp(1, 1, 2, 3), ramp(1, 1, 0, 3), ramp(1, 1, 0, 3)), full((1, 1, 2, 3), 0)),
    "no_queries": (single("Attention", ramp(1, 2, 0, 3), *[ramp(1, 1, 2, 3)] * 2, is_causal=1), ramp(1, 2, 0, 3)),
    "grid_sample": (single("GridSample", ramp(1, 2, 3, 3), ramp(1, 0, 4, 2)), ramp(1, 2, 0, 4)),
    "dft_of_padding": (single("DFT", ramp(2, 0, 1), 3), full((2, 3, 2), 0)),
    "stft_batch": (single("STFT", ramp(0, 8, 1), 2, ramp(4)), ramp(0, 3, 3, 2)),
    "col2im_batch": (single("Col2Im", ramp(0, 4, 1), [2, 2], [2, 2]), ramp(0, 1, 2, 2)),
    "blocks": (single("DequantizeLinear", ramp(2, 0, dtype=np.int8), ramp(2, 0), block_size=2), ramp(2, 0)),
    "no_rois": (single("RoiAlign", ramp(1, 2, 3, 3), ramp(0, 4), i64([]), output_width=3), ramp(0, 2, 1, 3)),
    "no_rois_to_pool": (single("MaxRoiPool", ramp(1, 2, 3, 3), ramp(0, 5), pooled_shape=[1, 3]), ramp(0, 2, 1, 3)),
    "deform_conv": (single("DeformConv", ramp(0, 1, 2), ramp(3, 1, 1), ramp(0, 1, 2)), ramp(0, 3, 2)),
    "unpool": (single("MaxUnpool", ramp(1, 1, 0), i64([[[]]]), kernel_shape=[3]), full((1, 1, 2), 0)),
    "causal_conv": (single("CausalConvWithState", ramp(1, 0, 2), ramp(0, 1, 3), opset=29), ramp(1, 0, 2)),
    "no_experts": (single("GroupedMatMul", ramp(1, 2), ramp(0, 2, 3), i64([[]]), opset=29), ramp(1, 0, 3)),
    "group_query_batch": (
        microsoft("GroupQueryAttention", ramp(0, 2, 6), *[None] * 4, i64([]), 2, num_heads=1, kv_num_heads=1),
        ramp(0, 2, 2),
    ),
    "multi_head_keys": (
        microsoft("MultiHeadAttention", ramp(1, 2, 4), ramp(1, 0, 4), ramp(1, 0, 4), num_heads=2),
        full((1, 2, 4), 0),
    ),
    "size": (single("Size", ramp(3, 0)), i64(0)),
}


@pytest.mark.parametrize("name", CASES)
def test_empty(run, name):
    model, expected = CASES[name]
    assert_same(run(model), [expected])
