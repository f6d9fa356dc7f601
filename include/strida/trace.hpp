// C++20 over the C API of trace.h. Failures throw strida::Error.
#pragma once

#include "strida/tensor.hpp"
#include "strida/trace.h"

namespace strida {
inline namespace v1 {

// Records what is computed from its inputs. Those have no values for as long as it lives.
class Trace {
 public:
  Trace() : trace_(detail::Get<strida_trace*>(strida_trace_create)) {}

  Tensor Input(const std::string& name, const Tensor& example) {
    return Tensor::From(strida_trace_input, trace_.get(), detail::CString(name), example.get());
  }
  void Output(const std::string& name, const Tensor& value) {
    detail::Check(strida_trace_output(trace_.get(), detail::CString(name), value.get()));
  }
  Model ToModel() const { return Model(detail::Get<strida_model*>(strida_trace_model, trace_.get())); }

 private:
  std::unique_ptr<strida_trace, detail::Free<strida_trace_free>> trace_;
};

// Each link names an input of `second` and the output of `first` that feeds it.
inline Model JoinModels(const Model& first, const Model& second, const std::vector<StateLink>& links = {}) {
  const std::vector<strida_state_link> c_links = detail::ToLinks(links);
  return Model(detail::Get<strida_model*>(strida_model_join, first.get(), second.get(), c_links.data(), links.size()));
}

}  // namespace v1
}  // namespace strida
