#pragma once

#include "gpu/encoder.h"

// The commands that run each primitive, for a step that the backend accepts.
namespace strida::gpu {

// raster.cc
void EncodeMove(Encoder& encoder, const Move& move);
void Encode(Encoder& encoder, const Step& step, const Raster& raster);

// map.cc
void Encode(Encoder& encoder, const Step& step, const Map& map);

// product.cc
void Encode(Encoder& encoder, const Step& step, const MatMul& matmul);
void Encode(Encoder& encoder, const Step& step, const Convolution& convolution);

// attention.cc
void Encode(Encoder& encoder, const Step& step, const Attention& attention);

// reduce.cc
void Encode(Encoder& encoder, const Step& step, const Reduce& reduce);
// A matmul of any type, without its epilogue.
void EncodeSumsOfProducts(Encoder& encoder, const Step& step);

// lines.cc
void Encode(Encoder& encoder, const Step& step, const Softmax& softmax);
void Encode(Encoder& encoder, const Step& step, const Norm& norm);

// windows.cc
void Encode(Encoder& encoder, const Step& step, const Pool& pool);
void EncodeDepthwise(Encoder& encoder, const Step& step, const Convolution& convolution);

// indexing.cc
void Encode(Encoder& encoder, const Step& step, const Gather& gather);
void Encode(Encoder& encoder, const Step& step, const Scatter& scatter);

// resample.cc
void Encode(Encoder& encoder, const Step& step, const Resample& resample);

// sort.cc
void Encode(Encoder& encoder, const Step& step, const Sort& sort);

}  // namespace strida::gpu
