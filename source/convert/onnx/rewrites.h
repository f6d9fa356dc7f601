#pragma once

#include "core/status.h"

namespace strida::onnx {

class NodeImport;

// These edit a node into the form that op.fbs describes.
Status RewriteBatchNorm(NodeImport& import);
Status RewriteCast(NodeImport& import);
Status RewriteClip(NodeImport& import);
Status RewriteDropout(NodeImport& import);
Status RewriteGemm(NodeImport& import);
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
Status RewriteUnsqueeze(NodeImport& import);
Status RewriteUpsample(NodeImport& import);

// These define the node's outputs themselves. The last three are in control_flow.cc.
Status ImportConstant(NodeImport& import);
Status ImportIf(NodeImport& import);
Status ImportLoop(NodeImport& import);
Status ImportScan(NodeImport& import);

}  // namespace strida::onnx
