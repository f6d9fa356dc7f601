#include "bindings/model.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "bindings/boundary.h"
#include "core/file.h"
#include "core/json_writer.h"
#include "geometry/lowering.h"
#include "graph/model_file.h"
#include "graph/variables.h"

namespace strida {
namespace {

// Of a graph and those nested in it.
struct Census {
  std::map<std::string_view, int64_t> operators;
  std::set<std::pair<const std::byte*, size_t>> weights;  // Constants may share their bytes.

  void Add(const Graph& graph) {
    for (const GraphValue& value : graph.values) {
      if (value.constant) weights.emplace(value.constant->data(), value.constant->size_bytes());
    }
    for (const Node& node : graph.nodes) {
      ++operators[OpName(node.op)];
      for (const Graph& nested : node.graphs) Add(nested);
    }
  }
};

std::string SummaryJson(const Graph& graph) {
  Census census;
  census.Add(graph);
  uint64_t weight_bytes = 0;
  for (const auto& [data, size_bytes] : census.weights) weight_bytes += size_bytes;

  JsonWriter json;
  json.BeginObject();
  json.Number("format_version", FormatVersionOf(graph));
  json.Number("weight_bytes", weight_bytes);
  json.BeginObject("operators");
  for (const auto& [name, count] : census.operators) json.Number(name, count);
  json.EndObject();
  json.EndObject();
  return json.text();
}

// The application's memory. It is told when the last constant that lies there has gone.
struct LentBuffer final : Buffer {
  using Buffer::Buffer;
  ~LentBuffer() override {
    if (release != nullptr) release(context);
  }

  void (*release)(void* context) = nullptr;
  void* context = nullptr;
};

Status Open(const std::shared_ptr<Buffer>& file, std::string_view name, strida_model** model) {
  Result<CheckedGraph> graph = ReadModel(file);
  if (!graph.ok()) return graph.status().In(name);
  STRIDA_TRY(CheckSignatures(**graph).In(name));
  *model = std::make_unique<strida_model>(*std::move(graph)).release();
  return {};
}

Status ListPorts(const PortList& list, const strida_port* const** ports, size_t* count) {
  *ports = list.ports().data();
  *count = list.ports().size();
  return {};
}

}  // namespace

PortList::PortList(const Graph& graph, std::span<const ValueId> ids, bool are_inputs) {
  for (const ValueId id : ids) {
    const GraphValue& value = graph.values[id];
    const DeclaredType& declared = value.declared;
    Entry& entry = entries_.emplace_back();
    entry.description = ToString(declared);
    if (declared.shape) {
      for (const DeclaredDim& dim : *declared.shape) {
        entry.shape.push_back(dim.size);
        entry.axis_names.push_back(dim.name.c_str());
      }
    }
    entry.port = {.name = value.name.c_str(),
                  .description = entry.description.c_str(),
                  .kind = declared.is_array ? STRIDA_SEQUENCE : STRIDA_TENSOR,
                  .dtype = static_cast<strida_dtype>(declared.type),
                  .has_default = are_inputs && value.constant ? 1 : 0,
                  .rank = declared.shape ? static_cast<int32_t>(entry.shape.size()) : -1,
                  .shape = entry.shape.data(),
                  .axis_names = entry.axis_names.data(),
                  .is_optional = declared.is_optional ? 1 : 0};
    ports_.push_back(&entry.port);
  }
}

}  // namespace strida

using strida::Guard;
using strida::Status;

strida_model::strida_model(strida::CheckedGraph checked)
    : graph(std::move(checked)),
      inputs(*graph, graph->inputs, /*are_inputs=*/true),
      outputs(*graph, strida::ListedOutputs(*graph), /*are_inputs=*/false),
      summary_json(strida::SummaryJson(*graph)) {}

strida_status strida_model_open(const char* path, strida_model** model) {
  return Guard(__func__, {{"path", path}, {"model", model}}, [&]() -> Status {
    STRIDA_ASSIGN(const auto file, strida::MapFile(path));
    return strida::Open(file, path, model);
  });
}

strida_status strida_model_open_descriptor(int descriptor, int64_t offset, int64_t size_bytes, strida_model** model) {
  return Guard(__func__, {{"model", model}}, [&]() -> Status {
    const std::string name = strida::Format("descriptor {}", descriptor);
    STRIDA_ASSIGN(const auto file, strida::MapRange(descriptor, offset, size_bytes, name));
    const char* const hint = size_bytes == -1 ? ", to its end (an asset in an APK needs its own offset and size)" : "";
    return strida::Open(file, strida::Format("{} at offset {}{}", name, offset, hint), model);
  });
}

strida_status strida_model_open_memory(const void* data, size_t size_bytes, void (*release)(void* context),
                                       void* context, strida_model** model) {
  return Guard(__func__, {{"data", data, size_bytes}, {"model", model}}, [&]() -> Status {
    constexpr std::string_view kName = "the model in memory";
    if (release == nullptr) {
      STRIDA_ASSIGN(const auto copy, strida::AllocateHost(size_bytes));
      std::copy_n(static_cast<const std::byte*>(data), size_bytes, copy->host());
      return strida::Open(copy, kName, model);
    }
    const auto lent =
        std::make_shared<strida::LentBuffer>(static_cast<std::byte*>(const_cast<void*>(data)), size_bytes);
    STRIDA_TRY(strida::Open(lent, kName, model));
    lent->release = release;
    lent->context = context;
    return {};
  });
}

void strida_model_free(strida_model* model) { delete model; }

strida_status strida_model_inputs(const strida_model* model, const strida_port* const** ports, size_t* count) {
  return Guard(__func__, {{"model", model}, {"ports", ports}, {"count", count}},
               [&] { return strida::ListPorts(model->inputs, ports, count); });
}

strida_status strida_model_outputs(const strida_model* model, const strida_port* const** ports, size_t* count) {
  return Guard(__func__, {{"model", model}, {"ports", ports}, {"count", count}},
               [&] { return strida::ListPorts(model->outputs, ports, count); });
}

strida_status strida_model_summary_json(const strida_model* model, const char** json) {
  return Guard(__func__, {{"model", model}, {"json", json}}, [&]() -> Status {
    *json = model->summary_json.c_str();
    return {};
  });
}
