#pragma once

#include <gmock/gmock.h>

#include <numeric>

#include "convert/graph_builder.h"
#include "cpu/cpu_backend.h"
#include "reference/reference_backend.h"
#include "runtime/session.h"
#include "schema/op_generated.h"
#include "test_backends/opaque_backend.h"

// Small graphs, and sessions for them on each kind of backend.
namespace strida::test {

inline ::testing::AssertionResult IsOk(const Status& status) {
  return status.ok() ? ::testing::AssertionSuccess() : ::testing::AssertionFailure() << status.message();
}
#define ASSERT_OK(expression) ASSERT_TRUE(::strida::test::IsOk(expression))

struct Floats {
  Dims shape;
  std::vector<float> values;

  // 1, 2, 3, ...
  static Floats Ramp(const Dims& shape) {
    Floats ramp{shape, std::vector<float>(ElementCount(shape))};
    std::iota(ramp.values.begin(), ramp.values.end(), 1.0F);
    return ramp;
  }
  static Floats Of(const Tensor& tensor) {
    const std::span<const float> elements = tensor.elements<const float>();
    return {tensor.shape, {elements.begin(), elements.end()}};
  }
  TensorRef ref() const { return {DType::kFloat32, shape, values.data()}; }

  friend bool operator==(const Floats&, const Floats&) = default;
  friend void PrintTo(const Floats& floats, std::ostream* out) {
    *out << Format("{} {}", floats.shape, Join(floats.values));
  }
};

class Sketch : public GraphBuilder {
 public:
  using GraphBuilder::GraphBuilder;

  ValueId Input(std::string_view name, DType type = DType::kFloat32) { return AddInput(name, {.type = type}); }
  ValueId Int(int64_t value) { return AddConstant(IntegerScalar(value)); }
  ValueId Ints(const Dims& values) { return AddConstant(IntegerList(values)); }
  ValueId Constant(const Floats& floats) {
    return AddConstant(*Tensor::Copy(DType::kFloat32, floats.shape, floats.values.data()));
  }
  ValueId operator()(Op op, std::vector<ValueId> inputs, std::vector<Attribute> attributes = {}) {
    return Apply(op, Format("{}{}", OpName(op), nodes_++), std::move(inputs), std::move(attributes));
  }

  // A loop that carries one value. `step(body, pass, carried)` gives the next.
  template <typename Step>
  ValueId Repeat(ValueId count, ValueId start, const Step& step) {
    Sketch body(this);
    const ValueId pass = body.AddInput("pass", {});
    body.AddOutput(body.AddInput("go", {}));
    body.AddOutput(step(body, pass, body.AddInput("carried", {})));
    const ValueId result = AddValue(Format("result{}", nodes_++));
    AddLoop({.op = Op::Loop, .name = "loop", .inputs = {count, kNoValue, start}, .outputs = {result}}, std::move(body),
            {});
    return result;
  }

 private:
  int nodes_ = 0;
};

class OnEveryBackend : public ::testing::TestWithParam<std::string> {
 protected:
  void Open(Sketch& sketch, const std::vector<ValueId>& outputs, const OpaqueOptions& opaque = {}) {
    for (const ValueId output : outputs) sketch.AddOutput(output);
    const Result<CheckedGraph> graph = CheckedGraph::Check(std::move(sketch).Finish());
    ASSERT_OK(graph.status());
    SessionOptions options{.backend = MakeReferenceBackend(), .fallbacks = {MakeReferenceBackend()}, .state = state_};
    if (GetParam() == "cpu") options.backend = *MakeCpuBackend({.threads = 2});
    if (GetParam() == "opaque") options.backend = std::make_shared<OpaqueBackend>(opaque);
    Result<std::unique_ptr<Session>> session = Session::Create(*graph, options);
    ASSERT_OK(session.status());
    session_ = *std::move(session);
  }
  Status SetInteger(int input, const int64_t& value) { return session_->SetInput(input, {DType::kInt64, {}, &value}); }
  Floats Output(int output = 0) const { return Floats::Of(session_->output(output).tensors[0]); }

  std::vector<StateLink> state_;  // For Open.
  std::unique_ptr<Session> session_;
};

inline const auto kBackends = ::testing::Values("reference", "cpu", "opaque");
inline std::string BackendName(const ::testing::TestParamInfo<std::string>& info) { return info.param; }

}  // namespace strida::test
