// C++20 over the C API of custom.h. Failures throw strida::Error, and what a function throws fails the run.
#pragma once

#include <functional>
#include <string_view>

#include "strida/custom.h"
#include "strida/strida.hpp"

namespace strida {
inline namespace v1 {

class Call {
 public:
  explicit Call(strida_call* call) : call_(call) {}

  size_t input_count() const { return call_->input_count; }
  size_t output_count() const { return call_->output_count; }
  // One that is left out has STRIDA_UNKNOWN_DTYPE.
  TensorView input(size_t i) const { return TensorView(i < input_count() ? call_->inputs[i] : strida_tensor_view{}); }

  std::span<const strida_attribute* const> attributes() const { return {call_->attributes, call_->attribute_count}; }
  // Null if the node has no such attribute.
  const strida_attribute* Find(std::string_view name) const {
    for (const strida_attribute* attribute : attributes()) {
      if (attribute->name == name) return attribute;
    }
    return nullptr;
  }

  // For a host function. The elements are copied.
  void SetOutput(size_t i, const TensorView& tensor) { detail::Check(strida_call_set_output(call_, i, tensor.get())); }

 private:
  strida_call* call_;
};

using HostFunction = std::function<void(Call& call)>;
using Composition = std::function<Model(const Call& call)>;

namespace detail {

template <typename Function>
void DefineOperator(Session& session, const std::string& name, Function function) {
  constexpr bool kComposes = std::is_same_v<Function, Composition>;
  auto owned = std::make_unique<Function>(std::move(function));
  strida_operator definition{};
  definition.struct_size = sizeof definition;
  definition.name = CString(name);
  definition.context = owned.get();
  definition.release = [](void* context) { delete static_cast<Function*>(context); };
  (kComposes ? definition.compose : definition.run) = [](void* context, strida_call* c_call) {
    try {
      Call call(c_call);
      if constexpr (kComposes) {
        Check(strida_call_set_model(c_call, (*static_cast<Function*>(context))(call).get()));
      } else {
        (*static_cast<Function*>(context))(call);
      }
    } catch (const std::exception& error) {
      strida_call_fail(c_call, error.what());
    } catch (...) {
      strida_call_fail(c_call, "it threw something other than a std::exception");
    }
  };
  Check(strida_session_define_operator(session.get(), &definition));
  static_cast<void>(owned.release());
}

}  // namespace detail

inline void DefineHostFunction(Session& session, const std::string& name, HostFunction function) {
  detail::DefineOperator(session, name, std::move(function));
}

inline void DefineComposition(Session& session, const std::string& name, Composition function) {
  detail::DefineOperator(session, name, std::move(function));
}

}  // namespace v1
}  // namespace strida
