// Writes the models for the C and C++ tests, which see only the public API, into the current folder.
#include <cstdio>
#include <fstream>

#include "graph/model_file.h"
#include "schema/op_generated.h"

namespace strida {
namespace {

DeclaredType Floats(std::vector<DeclaredDim> shape) { return {.type = DType::kFloat32, .shape = std::move(shape)}; }

Status Write(Graph graph, const std::string& path) {
  STRIDA_ASSIGN(const CheckedGraph checked, CheckedGraph::Check(std::move(graph)));
  return WriteModel(checked, path);
}

// sum = x + bias, where bias is {10, 20, 30} by default; turned = transpose(sum).
Status WriteAdd() {
  const float elements[] = {10, 20, 30};
  STRIDA_ASSIGN(const Tensor bias, Tensor::Copy(DType::kFloat32, {3}, elements));
  Graph graph;
  graph.values = {{.name = "x", .declared = Floats({{.name = "rows"}, {.size = 3}})},
                  {.name = "bias", .declared = Floats({{.size = 3}}), .constant = bias},
                  {.name = "sum", .declared = Floats({{.name = "rows"}, {.size = 3}})},
                  {.name = "turned", .declared = {.type = DType::kFloat32}}};
  graph.nodes = {{.op = Op::Add, .name = "add", .inputs = {0, 1}, .outputs = {2}},
                 {.op = Op::Transpose, .name = "turn", .inputs = {2}, .outputs = {3}}};
  graph.inputs = {0, 1};
  graph.outputs = {2, 3};
  return Write(std::move(graph), "add.strida");
}

// same = parts, a sequence of floats; length = its size.
Status WriteLists() {
  const DeclaredType floats = {.is_array = true, .type = DType::kFloat32};
  Graph graph;
  graph.values = {{.name = "parts", .declared = floats},
                  {.name = "same", .declared = floats},
                  {.name = "length", .declared = {.type = DType::kInt64}}};
  graph.nodes = {{.op = Op::Identity, .name = "pass", .inputs = {0}, .outputs = {1}},
                 {.op = Op::TensorArraySize, .name = "size", .inputs = {0}, .outputs = {2}}};
  graph.inputs = {0};
  graph.outputs = {1, 2};
  return Write(std::move(graph), "lists.strida");
}

// A protobuf field of under 128 bytes.
std::string Field(int number, const std::string& bytes) {
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(bytes.size())} + bytes;
}

// y = relu(x), for floats of any shape, in ONNX's format.
Status WriteRelu() {
  const std::string floats = Field(2, Field(1, "\x08\x01"));
  const std::string node = Field(1, "x") + Field(2, "y") + Field(4, "Relu");
  const std::string graph = Field(1, node) + Field(11, Field(1, "x") + floats) + Field(12, Field(1, "y") + floats);
  std::ofstream file("relu.onnx", std::ios::binary);
  file << "\x08\x09" << Field(7, graph) << Field(8, "\x10\x12") << std::flush;  // IR version 9, opset 18.
  return file ? Status() : IoError("cannot write relu.onnx");
}

}  // namespace
}  // namespace strida

int main() {
  for (const strida::Status& status : {strida::WriteAdd(), strida::WriteLists(), strida::WriteRelu()}) {
    if (status.ok()) continue;
    std::fprintf(stderr, "%s\n", status.message().c_str());
    return 1;
  }
  return 0;
}
