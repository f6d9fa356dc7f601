#include "frozen_case.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "data/npz.h"

namespace strida::test {
namespace {

namespace fs = std::filesystem;

const fs::path kFolder = SOURCE "test/compatibility/files";

void SetInputs(strida_session* session, std::span<const Port* const> ports, const cli::Arrays& arrays,
               const Caller& call) {
  call([&] { return strida_session_clear_bindings(session); });
  for (size_t i = 0; i < ports.size(); ++i) {
    const std::string name = ports[i]->name;
    std::vector<strida_tensor_view> views;
    const auto add = [&](const std::string& key) {
      if (arrays.contains(key)) views.push_back(*arrays.at(key).view().get());
      return arrays.contains(key);
    };
    if (add(name)) {
      call([&] { return strida_session_set_input(session, i, views.data()); });
      continue;
    }
    while (add(name + "/" + std::to_string(views.size()))) continue;
    if (!views.empty()) call([&] { return strida_session_set_sequence_input(session, i, views.data(), views.size()); });
  }
}

}  // namespace

void CallOrThrow(const std::function<strida_status()>& call) { detail::Check(call()); }

void Record(const TensorView& tensor, Transcript& transcript) {
  transcript.insert(transcript.end(), tensor.shape().begin(), tensor.shape().end());
  for (size_t i = 0; i < tensor.count(); ++i) transcript.push_back(cli::ElementAt(tensor, i));
}

bool Agree(const Transcript& actual, const Transcript& expected) {
  return std::ranges::equal(actual, expected, [](double a, double b) {
    return a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= 1e-5 * std::max(std::abs(b), 1.0);
  });
}

std::vector<std::string> FrozenCase::Names() {
  std::vector<std::string> names;
  for (const fs::directory_entry& folder : fs::directory_iterator(kFolder)) names.push_back(folder.path().filename());
  std::erase(names, "custom");
  std::ranges::sort(names);
  return names;
}

FrozenCase::FrozenCase(const std::string& name) : path_(kFolder / name / "model.strida") {
  const auto add = [&](const fs::path& inputs) {
    if (fs::exists(inputs)) steps_.push_back(cli::ReadNpz(inputs));
    return fs::exists(inputs);
  };
  if (add(kFolder / name / "inputs.npz")) return;
  while (add(kFolder / name / ("test_data_set_" + std::to_string(steps_.size())) / "inputs.npz")) continue;
}

Transcript FrozenCase::Run(const strida_model* model, const strida_session_options& options, const Caller& call) const {
  const Port* const* ports = nullptr;
  size_t input_count = 0;
  size_t output_count = 0;
  call([&] { return strida_model_outputs(model, &ports, &output_count); });
  call([&] { return strida_model_inputs(model, &ports, &input_count); });
  strida_session* session = nullptr;
  call([&] { return strida_session_create(model, &options, &session); });
  const std::unique_ptr<strida_session, detail::Free<strida_session_free>> owner(session);

  Transcript transcript;
  for (const cli::Arrays& step : steps_) {
    SetInputs(session, {ports, input_count}, step, call);
    call([&] { return strida_session_run(session); });
    for (size_t i = 0; i < output_count; ++i) {
      const Value output(detail::Get<const strida_value*>(strida_session_output, session, i));
      for (size_t k = 0; k < output.size(); ++k) Record(output.tensor(k), transcript);
    }
  }
  const char* json = nullptr;
  call([&] { return strida_session_stats_json(session, &json); });
  return transcript;
}

}  // namespace strida::test
