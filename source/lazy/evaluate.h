// Running recorded work. What it needs runs as one graph, so that it fuses. A node on the way that is also held from
// outside is kept if it is costly or has been computed before, and otherwise stays pending.
#pragma once

#include "lazy/node.h"

namespace strida::lazy {

// Makes a pending node one that is done.
Status Evaluate(Node& node);
// Writes the elements to a place of the same type and shape, which they must not be read from, or only as
// CanOverwrite allows.
Status EvaluateInto(const Expr& value, const RuntimeTensor& place);
// In row-major order, to host memory of any alignment.
Status Download(const Expr& value, std::byte* elements);
// Of one element.
Result<Scalar> ValueOf(const Expr& value);

// Whether `value` can be computed straight into elements of a node that is done, without anybody's seeing that node
// change. The caller holds the node twice, once by `target`.
bool CanOverwrite(const Expr& target, const Expr& value);
// Evaluates the listed nodes that have this one as an operand.
Status EvaluateReaders(const Node& node);
// Evaluates all of a device's work, if there is too much. Work that fails stays pending, for its own reader to hear of.
void ClearBacklog(Device& device);

}  // namespace strida::lazy
