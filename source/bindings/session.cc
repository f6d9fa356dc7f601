#include "bindings/session.h"

#include <chrono>

#include "bindings/backends.h"
#include "bindings/boundary.h"
#include "bindings/devices.h"
#include "bindings/model.h"
#include "bindings/value.h"
#include "core/cores.h"
#include "core/json_writer.h"
#include "core/log.h"

namespace strida {
namespace {

Result<std::vector<StateLink>> ToLinks(const strida_session_options& options) {
  if (options.state == nullptr && options.state_count > 0) return InvalidArgument("the options' state is null");
  std::vector<StateLink> links;
  for (const strida_state_link& link : std::span(options.state, options.state_count)) {
    STRIDA_TRY(CheckRequired("a state link", {{"input", link.input}, {"output", link.output}}));
    links.push_back({link.input, link.output});
  }
  return links;
}

Result<BackendRequest> ToRequest(const strida_session_options& options) {
  STRIDA_TRY(CheckRequired("the options", {{"cache_data", options.cache_data, options.cache_size_bytes}}));
  BackendRequest request = {
      .threads = options.threads,
      .cache_data = {static_cast<const std::byte*>(options.cache_data), options.cache_size_bytes}};
  if (options.backend != nullptr) request.name = options.backend;
  if (options.precision != nullptr) request.precision = options.precision;
  if (options.device != nullptr) request.device = options.device;
  if (options.cache_path != nullptr) request.cache_path = options.cache_path;
  if (options.cores != nullptr) request.cores = options.cores;
  return request;
}

Result<std::chrono::nanoseconds> ToTimeout(double seconds) {
  constexpr double kLongestSeconds = 1e9;  // Thirty years. The clock could not add much more.
  if (!(seconds >= 0))
    return InvalidArgument("the timeout is {} seconds; give a positive number, or 0 for none", seconds);
  // Rounding up, since zero would be no limit.
  return std::chrono::ceil<std::chrono::nanoseconds>(std::chrono::duration<double>(std::min(seconds, kLongestSeconds)));
}

Result<TensorRef> ToInputRef(const Graph& graph, size_t input, const strida_tensor_view& view) {
  Result<TensorRef> tensor = ToTensorRef(view);
  if (tensor.ok()) return tensor;
  return tensor.status().In(Format("input '{}'", graph.values[graph.inputs[input]].name));
}

std::string StatsJson(const RunStats& stats) {
  JsonWriter json;
  json.BeginObject();
  json.Number("bytes_copied", stats.bytes_copied);
  json.Number("dispatches", stats.dispatches);
  json.Number("plans_built", stats.plans_built);
  json.Number("planning_seconds", stats.planning_seconds);
  json.Number("arena_bytes", stats.arena_bytes);
  json.Number("pool_bytes", stats.pool_bytes);
  json.Number("packed_weight_bytes", stats.packed_weight_bytes);
  json.Number("scratch_bytes", stats.scratch_bytes);
  json.BeginArray("fallback_ops");
  for (const std::string& name : stats.fallback_ops) json.String({}, name);
  json.EndArray();
  json.String("backend", stats.backend);
  if (stats.device_name.empty()) {
    json.Null("device");
  } else {
    json.String("device", stats.device_name);
  }
  json.String("precision", stats.device.half_steps > 0 ? "fp16" : "fp32");
  json.Number("fp16_steps", stats.device.half_steps);
  json.Number("programs_compiled", stats.device.programs_compiled);
  json.Number("recordings", stats.device.recordings);
  json.Number("submissions", stats.device.submissions);
  json.Number("bytes_uploaded", stats.device.bytes_uploaded);
  json.Number("bytes_downloaded", stats.device.bytes_downloaded);
  json.EndObject();
  return json.text();
}

Status HandOver(std::string report, strida_session& session, const char** json) {
  session.report = std::move(report);
  *json = session.report.c_str();
  return {};
}

}  // namespace

Status CheckIndex(std::string_view what, size_t index, size_t count) {
  if (index < count) return {};
  return InvalidArgument("there is no {} {}: the model has {}", what, index, count);
}

Result<int> ToInput(const strida_session& session, size_t input) {
  STRIDA_TRY(CheckIndex("input", input, session.runtime->graph().inputs.size()));
  return static_cast<int>(input);
}

Result<int> ToUnboundOutput(const strida_session& session, size_t output) {
  STRIDA_TRY(CheckIndex("output", output, session.outputs.size()));
  if (!session.runtime->IsState(static_cast<int>(output))) return static_cast<int>(output);
  const Graph& graph = session.runtime->graph();
  return InvalidArgument("output '{}' is bound as state; copy the state of its input instead",
                         graph.values[graph.outputs[output]].name);
}

}  // namespace strida

using strida::CheckIndex;
using strida::Guard;
using strida::Status;
using strida::ToInput;

strida_status strida_session_create(const strida_model* model, const strida_session_options* options,
                                    strida_session** session) {
  return Guard(__func__, {{"model", model}, {"session", session}}, [&]() -> Status {
    STRIDA_ASSIGN(const strida_session_options given, strida::ReadOptions(options));
    STRIDA_ASSIGN(const strida::BackendRequest request, strida::ToRequest(given));
    STRIDA_ASSIGN(strida::Backends backends, strida::MakeBackends(request));
    strida::SessionOptions& chosen = backends.options;
    chosen.strict = given.strict != 0;
    chosen.optimize = given.unoptimized == 0;
    chosen.budget = strida::MakeBudget(given.memory_limit_bytes);
    STRIDA_ASSIGN(chosen.state, strida::ToLinks(given));
    auto created = std::make_unique<strida_session>();
    STRIDA_ASSIGN(created->runtime, strida::Session::Create(model->graph, std::move(chosen)));
    created->backend = request.name;
    created->gpu = std::move(backends.gpu);
    created->cache = std::move(backends.cache);
    created->outputs.resize(model->graph->outputs.size());
    created->cores = std::move(backends.cores);
    strida::Log(strida::LogLevel::kInfo, "made a session on {}{}", request.name,
                created->cores.empty() ? "" : strida::Format(", kept to cores {}", strida::Join(created->cores)));
    *session = created.release();
    return {};
  });
}

void strida_session_free(strida_session* session) { delete session; }

strida_status strida_session_find_input(const strida_session* session, const char* name, size_t* input) {
  return Guard(__func__, {{"session", session}, {"name", name}, {"input", input}}, [&]() -> Status {
    STRIDA_ASSIGN(*input, session->runtime->FindInput(name));
    return {};
  });
}

strida_status strida_session_find_output(const strida_session* session, const char* name, size_t* output) {
  return Guard(__func__, {{"session", session}, {"name", name}, {"output", output}}, [&]() -> Status {
    STRIDA_ASSIGN(*output, session->runtime->FindOutput(name));
    return {};
  });
}

strida_status strida_session_set_input(strida_session* session, size_t input, const strida_tensor_view* tensor) {
  return Guard(__func__, {{"session", session}, {"tensor", tensor}}, [&]() -> Status {
    STRIDA_ASSIGN(const int index, ToInput(*session, input));
    STRIDA_ASSIGN(const strida::TensorRef ref, strida::ToInputRef(session->runtime->graph(), input, *tensor));
    session->tensors.Forget(index);
    return session->runtime->SetInput(index, ref);
  });
}

strida_status strida_session_set_sequence_input(strida_session* session, size_t input,
                                                const strida_tensor_view* tensors, size_t count) {
  return Guard(__func__, {{"session", session}, {"tensors", tensors, count}}, [&]() -> Status {
    STRIDA_ASSIGN(const int index, ToInput(*session, input));
    session->sequence.clear();
    for (const strida_tensor_view& tensor : std::span(tensors, count)) {
      STRIDA_ASSIGN(const strida::TensorRef ref, strida::ToInputRef(session->runtime->graph(), input, tensor));
      session->sequence.push_back(ref);
    }
    session->tensors.Forget(index);
    return session->runtime->SetArrayInput(index, session->sequence);
  });
}

strida_status strida_session_set_absent_input(strida_session* session, size_t input) {
  return Guard(__func__, {{"session", session}}, [&]() -> Status {
    STRIDA_ASSIGN(const int index, ToInput(*session, input));
    session->tensors.Forget(index);
    return session->runtime->SetAbsentInput(index);
  });
}

strida_status strida_session_set_output_buffer(strida_session* session, size_t output, void* buffer,
                                               size_t size_bytes) {
  return Guard(__func__, {{"session", session}, {"buffer", buffer, size_bytes}}, [&]() -> Status {
    STRIDA_TRY(CheckIndex("output", output, session->outputs.size()));
    return session->runtime->SetOutputBuffer(static_cast<int>(output), {static_cast<std::byte*>(buffer), size_bytes});
  });
}

strida_status strida_session_require_output(strida_session* session, size_t output, strida_dtype dtype,
                                            const int64_t* shape, size_t rank) {
  return Guard(__func__, {{"session", session}, {"shape", shape, rank}}, [&]() -> Status {
    STRIDA_TRY(CheckIndex("output", output, session->outputs.size()));
    STRIDA_ASSIGN(const strida::DType type, strida::ToKnownType(dtype));
    return session->runtime->RequireOutput(static_cast<int>(output), type, {shape, rank});
  });
}

strida_status strida_session_clear_bindings(strida_session* session) {
  return Guard(__func__, {{"session", session}}, [&]() -> Status {
    session->tensors.ForgetAll();
    session->runtime->ClearBindings();
    return {};
  });
}

strida_status strida_session_run(strida_session* session) {
  return Guard(__func__, {{"session", session}}, [&]() -> Status {
    for (strida_value& value : session->outputs) value.output = nullptr;
    const strida::CoreScope scope(session->cores);
    STRIDA_TRY(session->tensors.Run(*session->runtime));
    for (int i = 0; i < std::ssize(session->outputs); ++i) {
      if (!session->runtime->IsState(i)) session->outputs[i].output = &session->runtime->output(i);
    }
    return {};
  });
}

strida_status strida_session_output(const strida_session* session, size_t output, const strida_value** value) {
  return Guard(__func__, {{"session", session}, {"value", value}}, [&]() -> Status {
    STRIDA_TRY(strida::ToUnboundOutput(*session, output).status());
    if (session->outputs[output].output == nullptr) {
      return strida::InvalidArgument("the session has no outputs until a run succeeds");
    }
    *value = &session->outputs[output];
    return {};
  });
}

strida_status strida_session_cancel(strida_session* session) {
  return Guard(__func__, {{"session", session}}, [&]() -> Status {
    session->runtime->Cancel();
    return {};
  });
}

strida_status strida_session_set_timeout(strida_session* session, double seconds) {
  return Guard(__func__, {{"session", session}}, [&]() -> Status {
    STRIDA_ASSIGN(const std::chrono::nanoseconds timeout, strida::ToTimeout(seconds));
    session->runtime->SetTimeout(timeout);
    return {};
  });
}

strida_status strida_session_copy_state(strida_session* session, size_t input, strida_value** copy) {
  return Guard(__func__, {{"session", session}, {"copy", copy}}, [&]() -> Status {
    STRIDA_ASSIGN(const int index, ToInput(*session, input));
    return session->tensors.WithInputs(*session->runtime, [&]() -> Status {
      STRIDA_ASSIGN(strida::Output state, session->runtime->CopyState(index));
      *copy = strida::NewKeptValue(std::move(state));
      return {};
    });
  });
}

strida_status strida_session_cut_state(strida_session* session, size_t input, int64_t axis, int64_t start,
                                       int64_t stop) {
  return Guard(__func__, {{"session", session}}, [&]() -> Status {
    STRIDA_ASSIGN(const int index, ToInput(*session, input));
    strida::Session& runtime = *session->runtime;
    STRIDA_TRY(session->tensors.WithInputs(runtime, [&] { return runtime.CutState(index, axis, start, stop); }));
    session->tensors.Forget(index);
    return {};
  });
}

strida_status strida_session_reset_state(strida_session* session, size_t input) {
  return Guard(__func__, {{"session", session}}, [&]() -> Status {
    STRIDA_ASSIGN(const int index, ToInput(*session, input));
    if (session->runtime->TakesState(index)) session->tensors.Forget(index);
    return session->runtime->ResetState(index);
  });
}

strida_status strida_session_reset_all_state(strida_session* session) {
  return Guard(__func__, {{"session", session}}, [&]() -> Status {
    session->tensors.ForgetState(*session->runtime);
    session->runtime->ResetState();
    return {};
  });
}

strida_status strida_session_program_cache(strida_session* session, const void** data, size_t* size_bytes) {
  return Guard(__func__, {{"session", session}, {"data", data}, {"size_bytes", size_bytes}}, [&]() -> Status {
    if (strida::kHasGpuBackend && session->cache) {
      STRIDA_ASSIGN(session->cache_bytes, session->cache->Serialize());
    }
    *data = session->cache_bytes.data();
    *size_bytes = session->cache_bytes.size();
    return {};
  });
}

strida_status strida_session_trim(strida_session* session) {
  return Guard(__func__, {{"session", session}}, [&]() -> Status {
    session->runtime->Trim();
    return {};
  });
}

strida_status strida_session_set_profiling(strida_session* session, int32_t on) {
  return Guard(__func__, {{"session", session}}, [&]() -> Status {
    session->runtime->SetProfiling(on != 0);
    return {};
  });
}

strida_status strida_session_measure_peaks(strida_session* session, double* flops_per_second,
                                           double* bytes_per_second) {
  const auto measure = [&]() -> Status {
    const strida::CoreScope scope(session->cores);
    const strida::Peaks peaks = session->runtime->MeasurePeaks();
    *flops_per_second = peaks.flops_per_second;
    *bytes_per_second = peaks.bytes_per_second;
    return {};
  };
  return Guard(__func__,
               {{"session", session}, {"flops_per_second", flops_per_second}, {"bytes_per_second", bytes_per_second}},
               measure);
}

strida_status strida_session_stats_json(strida_session* session, const char** json) {
  return Guard(__func__, {{"session", session}, {"json", json}},
               [&] { return strida::HandOver(strida::StatsJson(session->runtime->stats()), *session, json); });
}

strida_status strida_session_plans_json(strida_session* session, const char** json) {
  return Guard(__func__, {{"session", session}, {"json", json}},
               [&] { return strida::HandOver(session->runtime->PlansJson(), *session, json); });
}
