#include "graph/checked_graph.h"

#include "fixtures.h"

namespace strida {
namespace {

using testing::HasSubstr;

Graph& Body(Graph& graph) { return graph.nodes[1].graphs[0]; }
Tensor& Weights(Graph& graph) { return *graph.values[kWeights].constant; }

struct Fault {
  std::string_view message;
  void (*apply)(Graph&);
};

constexpr Fault kFaults[] = {
    {"value number 5 is out of range", [](Graph& g) { g.nodes[0].inputs[0] = 5; }},
    {"value number -2 is out of range", [](Graph& g) { g.nodes[0].outputs[0] = -2; }},
    {"value number -1 is out of range", [](Graph& g) { g.inputs[0] = kNoValue; }},
    {"value number 9 is out of range", [](Graph& g) { g.outputs[0] = 9; }},
    {"Add 'add': value 'sum' is read before", [](Graph& g) { g.nodes[0].inputs[0] = kSum; }},
    {"Loop 'loop': value 'sum' is read before", [](Graph& g) { std::swap(g.nodes[0], g.nodes[1]); }},
    {"value 'y' is read before", [](Graph& g) { g.nodes.pop_back(); }},
    {"value 'x' is defined twice", [](Graph& g) { g.inputs.push_back(kX); }},
    {"value 'weights' is defined twice", [](Graph& g) { g.nodes[0].outputs.push_back(kWeights); }},
    {"value 'pass' is defined twice", [](Graph& g) { Body(g).values[0].constant = Weights(g); }},
    {"Loop 'loop': Mul 'scale': value 'product' is read", [](Graph& g) { Body(g).nodes[0].inputs[0] = 4; }},
    {"needs 16 bytes but has 12", [](Graph& g) { Weights(g).shape = {4}; }},
    {"negative size", [](Graph& g) { Weights(g).shape = {-1}; }},
    {"more than 2^48 elements", [](Graph& g) { Weights(g).shape = Dims(2, int64_t{1} << 32); }},
    {"has no bytes", [](Graph& g) { Weights(g).buffer = nullptr; }},
    {"not aligned", [](Graph& g) { Weights(g).buffer = SliceHost(*AllocateHost(16), 1, 12); }},
    {"other than 0 and 1", [](Graph& g) { Weights(g) = MakeTensor<uint8_t>(DType::kBool, {1}, {2}); }},
    {"a constant has no element type", [](Graph& g) { Weights(g).type = DType::kUnknown; }},
    {"element type number 8", [](Graph& g) { Weights(g).type = static_cast<DType>(8); }},
    {"element type number 99", [](Graph& g) { g.values[kY].declared.type = static_cast<DType>(99); }},
    {"has the size -2", [](Graph& g) { g.values[kX].declared.shape->front().size = -2; }},
    {"it has 17 axes", [](Graph& g) { g.values[kX].declared.shape->resize(17); }},
    {"operator number 60000", [](Graph& g) { g.nodes[0].op = static_cast<Op>(60000); }},
    {"attribute 'ints' is set twice", [](Graph& g) { g.nodes[0].attributes[1].name = "ints"; }},
    {"needs 9 bytes but has 2", [](Graph& g) { std::get<Tensor>(g.nodes[0].attributes[4].value).shape = {9}; }},
    {"input 'x' has no element type", [](Graph& g) { g.values[kX].declared = {}; }},
    {"its default is float32[3]", [](Graph& g) { g.values[kX].constant = Weights(g); }},
    {"its default is int64[]", [](Graph& g) { g.values[kCount].declared.type = DType::kInt32; }},
    {"is sequence of int64[], but its default", [](Graph& g) { g.values[kCount].declared.is_array = true; }},
    {"two inputs are named 'x'", [](Graph& g) { g.values[kCount].name = "x"; }},
    {"two outputs are named 'y'", [](Graph& g) { g.outputs.push_back(kY); }},
    {"it has 1 graphs but needs 0", [](Graph& g) { g.nodes[0].graphs.emplace_back(); }},
    {"it has 0 graphs but needs 1", [](Graph& g) { g.nodes[1].graphs.clear(); }},
    {"it has 1 graphs but needs 2", [](Graph& g) { g.nodes[1].op = Op::If; }},
    {"needs at least 3", [](Graph& g) { g.nodes[1].inputs.pop_back(); }},
    {"its input 2 is left out", [](Graph& g) { g.nodes[1].inputs[2] = kNoValue; }},
    {"has 3 inputs and 2 outputs but needs 4 and 2", [](Graph& g) { g.nodes[1].inputs.push_back(kX); }},
    {"has 3 inputs and 1 outputs but needs 3 and 2", [](Graph& g) { Body(g).outputs.pop_back(); }},
};

TEST(CheckedGraph, AcceptsASoundGraph) { EXPECT_EQ(ErrorOf(CheckedGraph::Check(SampleGraph())), "no error"); }

TEST(CheckedGraph, NamesEachFault) {
  for (const Fault& fault : kFaults) {
    Graph graph = SampleGraph();
    fault.apply(graph);
    EXPECT_THAT(ErrorOf(CheckedGraph::Check(std::move(graph))), HasSubstr(std::string(fault.message)));
  }
}

TEST(CheckedGraph, ChecksTheConditionAndBothBranchesOfAnIf) {
  Graph no_condition = NestedIfs(1);
  no_condition.nodes[0].inputs[0] = kNoValue;
  EXPECT_THAT(ErrorOf(CheckedGraph::Check(no_condition)), HasSubstr("its input 0 is left out"));
  Graph uneven = NestedIfs(1);
  uneven.nodes[0].graphs[1].outputs.push_back(0);
  EXPECT_THAT(ErrorOf(CheckedGraph::Check(uneven)), HasSubstr("2 outputs but needs 1 and 1"));
}

TEST(CheckedGraph, BoundsNesting) {
  EXPECT_EQ(ErrorOf(CheckedGraph::Check(NestedIfs(kMaxGraphDepth))), "no error");
  EXPECT_THAT(ErrorOf(CheckedGraph::Check(NestedIfs(kMaxGraphDepth + 1))), HasSubstr("nested more than"));
}

TEST(Graph, PrintsTypes) {
  EXPECT_EQ(ToString(SampleGraph().values[kX].declared), "float32[batch, ?, 3]");
  EXPECT_EQ(ToString(DeclaredType{.is_array = true, .type = DType::kInt64}), "sequence of int64");
  EXPECT_EQ(ToString(DeclaredType{.is_optional = true, .type = DType::kBool}), "optional bool");
}

}  // namespace
}  // namespace strida
