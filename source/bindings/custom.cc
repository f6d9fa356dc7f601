// The C API of custom operators.
#include "strida/custom.h"

#include <optional>

#include "bindings/boundary.h"
#include "bindings/model.h"
#include "bindings/session.h"
#include "bindings/value.h"
#include "geometry/custom.h"

namespace strida {
namespace {

strida_attribute Describe(const Attribute& attribute) {
  const auto* text = std::get_if<std::string>(&attribute.value);
  if (text != nullptr) return {.name = attribute.name.c_str(), .text = text->c_str(), .text_size = text->size()};
  return {.name = attribute.name.c_str(), .numbers = ViewOf(std::get<Tensor>(attribute.value))};
}

// What the application's function sees, and what it answers.
class CallFrame : public strida_call {
 public:
  CallFrame(const Node& node, std::span<const Tensor> tensors, bool composes)
      : strida_call{}, composes_(composes), outputs_(node.outputs.size()) {
    for (const Tensor& tensor : tensors) inputs_.push_back(ViewOf(tensor));
    for (const Attribute& attribute : node.attributes) {
      if (attribute.name != kCustomName) attributes_.push_back(Describe(attribute));
    }
    for (const strida_attribute& attribute : attributes_) pointers_.push_back(&attribute);
    static_cast<strida_call&>(*this) = {inputs_.data(), inputs_.size(), pointers_.data(), pointers_.size(),
                                        outputs_.size()};
  }

  Status SetOutput(size_t output, const strida_tensor_view& view) {
    if (composes_) return InvalidArgument("a composition gives a model, not outputs");
    if (output >= outputs_.size())
      return InvalidArgument("there is no output {}: the node has {}", output, outputs_.size());
    STRIDA_ASSIGN(const TensorRef given, ToTensorRef(view));
    STRIDA_ASSIGN(outputs_[output], Tensor::Copy(given.type, Dims(given.shape.begin(), given.shape.end()), given.data));
    if (given.type != DType::kBool) return {};
    for (uint8_t& byte : outputs_[output].elements<uint8_t>()) byte = byte != 0 ? 1 : 0;
    return {};
  }
  Status SetModel(const CheckedGraph& graph) {
    if (!composes_) return InvalidArgument("a host function gives outputs, not a model");
    graph_ = graph;
    return {};
  }
  void Fail(const char* message) { status_ = InvalidArgument("{}", message); }

  Result<std::vector<Tensor>> TakeOutputs(const Node& node) {
    STRIDA_TRY(status_);
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (node.outputs[i] != kNoValue && !outputs_[i].buffer)
        return InvalidArgument("the function gave no output {}", i);
    }
    return std::move(outputs_);
  }
  Result<CheckedGraph> TakeGraph() {
    STRIDA_TRY(status_);
    if (!graph_) return InvalidArgument("the composition gave no model");
    return *std::move(graph_);
  }

 private:
  bool composes_;
  std::vector<strida_tensor_view> inputs_;
  std::vector<strida_attribute> attributes_;
  std::vector<const strida_attribute*> pointers_;
  std::vector<Tensor> outputs_;
  std::optional<CheckedGraph> graph_;
  Status status_;
};

CallFrame& FrameOf(strida_call* call) { return static_cast<CallFrame&>(*call); }

// The application's definition, which is released with the last copy of the functions that call it.
struct Owned : strida_operator {
  ~Owned() {
    if (release != nullptr) release(context);
  }
};

CustomOperator Wrap(const std::shared_ptr<const Owned>& owned) {
  if (owned->compose != nullptr) {
    return {.compose = [owned](const Node& node, std::span<const Tensor> inputs) {
      CallFrame call(node, inputs, /*composes=*/true);
      const BudgetScope applications_own(nullptr);
      owned->compose(owned->context, &call);
      return call.TakeGraph();
    }};
  }
  return {.run = [owned](const Node& node, std::span<const Tensor> inputs) {
    CallFrame call(node, inputs, /*composes=*/false);
    const BudgetScope applications_own(nullptr);
    owned->run(owned->context, &call);
    return call.TakeOutputs(node);
  }};
}

}  // namespace
}  // namespace strida

using strida::FrameOf;
using strida::Guard;
using strida::Status;

strida_status strida_call_set_output(strida_call* call, size_t output, const strida_tensor_view* tensor) {
  return Guard(__func__, {{"call", call}, {"tensor", tensor}},
               [&] { return FrameOf(call).SetOutput(output, *tensor); });
}

strida_status strida_call_set_model(strida_call* call, const strida_model* model) {
  return Guard(__func__, {{"call", call}, {"model", model}}, [&] { return FrameOf(call).SetModel(model->graph); });
}

strida_status strida_call_fail(strida_call* call, const char* message) {
  return Guard(__func__, {{"call", call}, {"message", message}}, [&]() -> Status {
    FrameOf(call).Fail(message);
    return {};
  });
}

strida_status strida_session_define_operator(strida_session* session, const strida_operator* definition) {
  return Guard(__func__, {{"session", session}, {"definition", definition}}, [&]() -> Status {
    STRIDA_ASSIGN(const strida_operator given, strida::ReadOptions(definition));
    STRIDA_TRY(strida::CheckRequired("the definition", {{"name", given.name}}));
    if ((given.compose == nullptr) == (given.run == nullptr)) {
      return strida::InvalidArgument("the definition of '{}' must have either `compose` or `run`", given.name);
    }
    const auto owned = std::make_shared<strida::Owned>();
    static_cast<strida_operator&>(*owned) = given;
    owned->release = nullptr;
    STRIDA_TRY(session->runtime->DefineOperator(given.name, strida::Wrap(owned)));
    owned->release = given.release;
    return {};
  });
}
