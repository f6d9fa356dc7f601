#pragma once

#include "core/status.h"

namespace strida::onnx {

class NodeImport;

// These edit a node into the form that op.fbs describes.
Status RewriteAttention(NodeImport& import);
Status RewriteBatchNorm(NodeImport& import);
Status RewriteClip(NodeImport& import);
Status RewriteDft(NodeImport& import);
Status RewriteDropout(NodeImport& import);
Status RewriteGemm(NodeImport& import);
Status RewriteGridSample(NodeImport& import);
Status RewriteGroupNorm(NodeImport& import);
Status RewriteHamming(NodeImport& import);
Status RewriteOneHot(NodeImport& import);
Status RewriteOptional(NodeImport& import);
Status RewritePad(NodeImport& import);
Status RewriteReduce(NodeImport& import);
Status RewriteResize(NodeImport& import);
Status RewriteSequenceConstruct(NodeImport& import);
Status RewriteSequenceEmpty(NodeImport& import);
Status RewriteSlice(NodeImport& import);
Status RewriteSoftmax(NodeImport& import);
Status RewriteSplit(NodeImport& import);
Status RewriteSqueeze(NodeImport& import);
Status RewriteTopK(NodeImport& import);
Status RewriteUnsqueeze(NodeImport& import);
Status RewriteUpsample(NodeImport& import);
// In host_operators.cc.
Status RewriteBitCast(NodeImport& import);
Status RewriteCompress(NodeImport& import);
Status RewriteNonZero(NodeImport& import);
// In microsoft.cc.
Status DropStatistics(NodeImport& import);
Status RewriteBiasAdd(NodeImport& import);
Status RewriteBiasGelu(NodeImport& import);
Status RewriteBiasSplitGelu(NodeImport& import);
Status RewriteEmbedNorm(NodeImport& import);
Status RewriteFastGelu(NodeImport& import);
Status RewriteFusedMatMul(NodeImport& import);
Status RewriteQuickGelu(NodeImport& import);
Status RewriteSkipNorm(NodeImport& import);
// In microsoft_attention.cc.
Status RewriteGroupQueryAttention(NodeImport& import);
Status RewriteMultiHeadAttention(NodeImport& import);
Status RewriteRotaryEmbedding(NodeImport& import);

// Puts the types that attributes name on the list of what is unsupported, if Strida lacks them.
Status ListTypes(NodeImport& import);

// These define the node's outputs themselves.
Status ImportConstant(NodeImport& import);
// In host_operators.cc.
Status ImportBernoulli(NodeImport& import);
Status ImportMultinomial(NodeImport& import);
Status ImportRandomNormal(NodeImport& import);
Status ImportRandomUniform(NodeImport& import);
// In control_flow.cc.
Status ImportIf(NodeImport& import);
Status ImportLoop(NodeImport& import);
// In scan.cc.
Status ImportScan(NodeImport& import);
Status ImportSequenceMap(NodeImport& import);
// In recurrent.cc.
Status ImportRnn(NodeImport& import);
Status ImportGru(NodeImport& import);
Status ImportLstm(NodeImport& import);
// In flex_attention.cc, linear_attention.cc and microsoft_attention.cc.
Status ImportFlexAttention(NodeImport& import);
Status ImportLinearAttention(NodeImport& import);
Status ImportProjectedAttention(NodeImport& import);
// In microsoft_quantized.cc.
Status ImportDynamicQuantizeLstm(NodeImport& import);
Status ImportDynamicQuantizeMatMul(NodeImport& import);
Status ImportGatherBlockQuantized(NodeImport& import);
Status ImportMatMulIntegerToFloat(NodeImport& import);
Status ImportMatMulNBits(NodeImport& import);
Status ImportQAttention(NodeImport& import);
Status ImportQGemm(NodeImport& import);
Status ImportQLinearAdd(NodeImport& import);
Status ImportQLinearConcat(NodeImport& import);
Status ImportQLinearGlobalPool(NodeImport& import);
Status ImportQLinearLeakyRelu(NodeImport& import);
Status ImportQLinearMul(NodeImport& import);
Status ImportQLinearPool(NodeImport& import);
Status ImportQLinearSigmoid(NodeImport& import);
Status ImportQLinearSoftmax(NodeImport& import);
Status ImportQLinearWhere(NodeImport& import);
// In roi.cc.
Status ImportMaxRoiPool(NodeImport& import);
Status ImportRoiAlign(NodeImport& import);
// In ngrams.cc.
Status ImportTfIdf(NodeImport& import);

// A loop's body must yield enough for the values that it carries and for the node's outputs.
Status CheckYield(NodeImport& import, size_t yielded, size_t carried);

}  // namespace strida::onnx
