// The C API of tracing and of joining models.
#include "strida/trace.h"

#include "bindings/model.h"
#include "bindings/tensor.h"
#include "graph/join.h"
#include "lazy/trace.h"

struct strida_trace : strida::lazy::Trace {};

using strida::Locked;
using strida::Status;

strida_status strida_trace_create(strida_trace** trace) {
  return Locked(__func__, {{"trace", trace}}, [&]() -> Status {
    *trace = new strida_trace;
    return {};
  });
}

void strida_trace_free(strida_trace* trace) {
  const std::lock_guard lock(strida::lazy::Mutex());
  delete trace;
}

strida_status strida_trace_input(strida_trace* trace, const char* name, const strida_tensor* example,
                                 strida_tensor** input) {
  return Locked(__func__, {{"trace", trace}, {"name", name}, {"example", example}, {"input", input}},
                [&] { return strida::Hand("", trace->AddInput(name, *example), input); });
}

strida_status strida_trace_output(strida_trace* trace, const char* name, const strida_tensor* tensor) {
  return Locked(__func__, {{"trace", trace}, {"name", name}, {"tensor", tensor}},
                [&] { return trace->AddOutput(name, *tensor); });
}

strida_status strida_trace_model(const strida_trace* trace, strida_model** model) {
  return Locked(__func__, {{"trace", trace}, {"model", model}}, [&]() -> Status {
    STRIDA_ASSIGN(strida::CheckedGraph graph, trace->ToModel());
    *model = new strida_model(std::move(graph));
    return {};
  });
}

strida_status strida_model_join(const strida_model* first, const strida_model* second, const strida_state_link* links,
                                size_t count, strida_model** joined) {
  const auto join = [&]() -> Status {
    std::vector<strida::JoinLink> named;
    for (const strida_state_link& link : std::span(links, count)) {
      STRIDA_TRY(strida::CheckRequired("a link", {{"input", link.input}, {"output", link.output}}));
      named.push_back({link.input, link.output});
    }
    STRIDA_ASSIGN(strida::CheckedGraph graph, JoinGraphs(first->graph, second->graph, named));
    auto model = std::make_unique<strida_model>(std::move(graph));
    model->imported_from = first->imported_from;
    model->imported_from.insert(model->imported_from.end(), second->imported_from.begin(), second->imported_from.end());
    *joined = model.release();
    return {};
  };
  return strida::Guard(__func__, {{"first", first}, {"second", second}, {"links", links, count}, {"joined", joined}},
                       join);
}
