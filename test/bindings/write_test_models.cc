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

// y = x w w, where every element of w is 1/1024.
Status WriteLayers() {
  constexpr int64_t kWidth = 1024;
  const std::vector<float> elements(kWidth * kWidth, 1.F / kWidth);
  STRIDA_ASSIGN(const Tensor weights, Tensor::Copy(DType::kFloat32, {kWidth, kWidth}, elements.data()));
  const DeclaredType rows = Floats({{.name = "rows"}, {.size = kWidth}});
  Graph graph;
  graph.values = {{.name = "x", .declared = rows},
                  {.name = "w", .constant = weights},
                  {.name = "hidden"},
                  {.name = "y", .declared = rows}};
  graph.nodes = {{.op = Op::MatMul, .inputs = {0, 1}, .outputs = {2}},
                 {.op = Op::MatMul, .inputs = {2, 1}, .outputs = {3}}};
  graph.inputs = {0};
  graph.outputs = {3};
  return Write(std::move(graph), "layers.strida");
}

Result<GraphValue> Index(const std::string& name, int64_t value) {
  STRIDA_ASSIGN(const Tensor tensor, Tensor::Copy(DType::kInt64, {1}, &value));
  return GraphValue{.name = name, .constant = tensor};
}

// present = the last 64 rows of past and x, which has one; total = its sum. Either operator may come first.
Status WriteWindow(Op first, const std::string& path) {
  STRIDA_ASSIGN(const GraphValue start, Index("start", 1));
  STRIDA_ASSIGN(const GraphValue end, Index("end", INT64_MAX));
  const DeclaredType window = Floats({{.size = 64}, {.size = 3}});
  const std::vector<Attribute> along_rows = {{"axis", std::vector<int64_t>{0}}};
  Graph graph;
  graph.values = {{.name = "x", .declared = Floats({{.size = 1}, {.size = 3}})},
                  {.name = "past", .declared = window},
                  start,
                  end,
                  {.name = "between"},
                  {.name = "present", .declared = window},
                  {.name = "total", .declared = {.type = DType::kFloat32}}};
  if (first == Op::Concat) {
    graph.nodes = {{.op = Op::Concat, .inputs = {1, 0}, .outputs = {4}, .attributes = along_rows},
                   {.op = Op::Slice, .inputs = {4, 2, 3}, .outputs = {5}}};
  } else {
    graph.nodes = {{.op = Op::Slice, .inputs = {1, 2, 3}, .outputs = {4}},
                   {.op = Op::Concat, .inputs = {4, 0}, .outputs = {5}, .attributes = along_rows}};
  }
  graph.nodes.push_back({.op = Op::ReduceSum, .inputs = {5}, .outputs = {6}});
  graph.inputs = {0, 1};
  graph.outputs = {6, 5};
  return Write(std::move(graph), path);
}

// y = x, an optional, beside a loop that never ends if `go` is true.
Status WriteEndless() {
  const DeclaredType flag = {.type = DType::kBool};
  const DeclaredType maybe = {.is_optional = true, .type = DType::kFloat32};
  Graph body;
  body.values = {{.name = "pass"}, {.name = "again"}, {.name = "before"}, {.name = "after"}};
  body.nodes = {{.op = Op::Not, .inputs = {2}, .outputs = {3}}};
  body.inputs = {0, 1, 2};
  body.outputs = {1, 3};
  Graph graph;
  graph.values = {{.name = "go", .declared = flag},
                  {.name = "x", .declared = maybe},
                  {.name = "y", .declared = maybe},
                  {.name = "last", .declared = flag}};
  graph.nodes = {{.op = Op::Loop, .inputs = {kNoValue, 0, 0}, .outputs = {3}, .graphs = {body}},
                 {.op = Op::Identity, .inputs = {1}, .outputs = {2}}};
  graph.inputs = {0, 1};
  graph.outputs = {2, 3};
  return Write(std::move(graph), "endless.strida");
}

// A protobuf field of under 16,384 bytes.
std::string Field(int number, const std::string& bytes) {
  const size_t size = bytes.size();
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(size | 128), static_cast<char>(size >> 7)} +
         bytes;
}

// A model of one node, whose inputs and outputs are floats of any shape.
Status WriteOnnx(std::string node, const std::vector<std::string>& inputs, const std::vector<std::string>& outputs,
                 const std::string& path) {
  const std::string floats = Field(2, Field(1, "\x08\x01"));
  std::string graph;
  for (const std::string& name : inputs) {
    node += Field(1, name);
    if (!name.empty()) graph += Field(11, Field(1, name) + floats);
  }
  for (const std::string& name : outputs) {
    node += Field(2, name);
    graph += Field(12, Field(1, name) + floats);
  }
  std::ofstream file(path, std::ios::binary);
  // IR version 9, opset 18.
  file << "\x08\x09" << Field(7, Field(1, node) + graph) << Field(8, "\x10\x12") << std::flush;
  return file ? Status() : IoError("cannot write {}", path);
}

Status WriteAll() {
  STRIDA_TRY(WriteAdd());
  STRIDA_TRY(WriteLists());
  STRIDA_TRY(WriteLayers());
  STRIDA_TRY(WriteWindow(Op::Concat, "concat_slice.strida"));
  STRIDA_TRY(WriteWindow(Op::Slice, "slice_concat.strida"));
  STRIDA_TRY(WriteEndless());
  STRIDA_TRY(WriteOnnx(Field(4, "Relu"), {"x"}, {"y"}, "relu.onnx"));
  const std::string hidden_size = Field(5, Field(1, "hidden_size") + "\x18\x02\xa0\x01\x02");  // The integer 2.
  return WriteOnnx(Field(4, "LSTM") + hidden_size, {"x", "w", "r", "", "", "h", "c"}, {"y", "next_h", "next_c"},
                   "lstm.onnx");
}

}  // namespace
}  // namespace strida

int main() {
  const strida::Status status = strida::WriteAll();
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.message().c_str());
  return status.ok() ? 0 : 1;
}
