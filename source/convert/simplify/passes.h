#pragma once

#include <vector>

#include "convert/constant_part.h"
#include "convert/literals.h"
#include "convert/value_uses.h"

// Each pass takes linear time and works on one graph, not on those nested in it. Those that compute on
// weights pay from an allowance, and leave as it is what they cannot pay for.
namespace strida {

// With `keep_output_names`, an identity stays where it is the only way to give an output its name.
void RemoveIdentities(Graph& graph, bool keep_output_names);
// Makes an identity of each product with the float32 scalar 1, such as the one within TensorFlow's swish.
void RemoveUnitFactors(Graph& graph);
// Makes a Cast of each CastLike of a constant, which would otherwise be stored for its type alone.
void NameCastTypes(Graph& graph);
// Makes nodes read the first of equal small constants, and of equal nodes on equal inputs. Exporters repeat shape
// arithmetic at each use, and it is lowered for every new shape.
void ShareDuplicates(Graph& graph);
// Makes one node of each Softmax or LogSoftmax that is spelled out. It leaves dead code.
void FindSoftmaxes(Graph& graph);
// Moves the Transposes that make images channels-last past the operators that take either order, until they meet their
// inverses. It returns whether it did, and leaves identities, dead code and constants to fold.
bool SinkTransposes(Graph& graph);
// Makes a Pad with zeros the padding of the Conv that reads it. It leaves dead code.
void FoldPads(Graph& graph);
// Packs the 4-bit constants that DequantizeLinear reads two to a byte, as they then stay in memory. It leaves dead
// code.
Status PackNibbles(Graph& graph, Allowance& allowance);
// Moves the nodes that decode constants to just before their first readers, so that no plan ends between the two.
void SinkDecoders(Graph& graph);

// These three take a Loop or an If. Captured values that are among the `constants` of `outer` become constants of its
// graphs, where backends can pack them once.
void SinkConstants(Node& node, const Graph& outer, const std::vector<bool>& constants);
// A result that is left out stays only if it is carried, and something else depends on it.
void RemoveUnreadResults(Node& node);
void RemoveUnreadCaptures(Node& node);

// These three take a graph without dead code, and leave none.
void FoldConstants(Graph& graph, const Evaluator& evaluate, Allowance& allowance);
Status FoldBatchNorms(Graph& graph, Allowance& allowance);
// Merges convolutions of one input that are only added up. It leaves identities.
Status MergeConvolutions(Graph& graph, Allowance& allowance);

}  // namespace strida
