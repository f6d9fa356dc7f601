#include "session/cases.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>
#include <utility>

#include "base/text.h"
#include "data/file.h"
#include "data/file_kind.h"
#include "data/npz.h"
#include "data/onnx_data.h"
#include "data/output_file.h"
#include "session/ports.h"

namespace strida::cli {
namespace {

namespace fs = std::filesystem;

// The entries of `folder` that are called PREFIX, a number, SUFFIX.
std::multimap<size_t, std::string> Numbered(const fs::path& folder, std::string_view prefix, std::string_view suffix) {
  std::multimap<size_t, std::string> paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = Lowercase(entry.path().filename().string());
    if (!name.starts_with(prefix)) continue;
    size_t number = 0;
    const std::from_chars_result end = std::from_chars(&name[prefix.size()], &name[name.size()], number);
    if (end.ec == std::errc() && end.ptr == suffix) paths.emplace(number, entry.path());
  }
  return paths;
}

bool HasArchives(const std::string& folder) {
  return fs::exists(FindInFolder(folder, "inputs.npz")) || fs::exists(FindInFolder(folder, "expected.npz"));
}

Values ReadArchive(const std::string& path, Ports ports) {
  return About(path, [&] { return GroupSequences(ReadNpz(path), ports); });
}

// An archive cannot tell an empty optional from one that is left out, as a bound output may be.
CaseValues ReadExpected(const std::string& path, Ports outputs, Links links) {
  CaseValues values{.present = ReadArchive(path, outputs)};
  for (const Port* port : outputs) {
    const bool may_be_absent = port->is_optional != 0 && LinkFrom(links, port->name) == nullptr;
    if (may_be_absent && !values.present.contains(port->name)) values.absent.insert(port->name);
  }
  return values;
}

// A value goes to the port whose name it bears, or else to the one with its number.
CaseValues ReadProtos(const fs::path& folder, std::string_view prefix, Ports all_ports) {
  std::vector<const Port*> ports(all_ports.begin(), all_ports.end());
  std::stable_partition(ports.begin(), ports.end(), [](const Port* port) { return port->has_default == 0; });
  CaseValues values;
  for (const auto& file : Numbered(folder, prefix, ".pb")) {
    About(file.second, [&] {
      if (file.first >= ports.size()) Fail("it is one too many; the model has only: {}", ListPorts(ports));
      const Port* numbered = ports[file.first];
      OnnxValue value = ParseOnnxValue(ReadFile(file.second), *numbered);
      const Port* named = FindPort(ports, value.name);
      const Port* port = named != nullptr && named->kind == numbered->kind ? named : numbered;
      const bool is_listed_twice = std::ranges::count(ports, std::string_view(port->name), &Port::name) > 1;
      if ((values.present.contains(port->name) || values.absent.contains(port->name)) && !is_listed_twice) {
        Fail("it is the second file for '{}'", port->name);
      }
      if (value.absent) {
        values.absent.insert(port->name);
      } else {
        values.present.emplace(port->name, std::move(value.tensors));
      }
    });
  }
  return values;
}

}  // namespace

std::vector<std::string> FindCases(const std::string& folder) {
  if (!fs::is_directory(folder)) Fail("{}: {}", folder, fs::exists(folder) ? "it is not a folder" : "no such folder");
  std::vector<std::string> cases;
  if (HasArchives(folder) || !Numbered(folder, "output_", ".pb").empty()) cases.push_back(folder);
  for (const auto& entry : Numbered(folder, "test_data_set_", "")) cases.push_back(entry.second);
  if (cases.empty()) Fail("{}: it holds neither inputs.npz and expected.npz, nor test_data_set_N folders", folder);
  return cases;
}

void RefuseToOverwriteCases(const std::string& folder, const std::string& target, std::string_view flag) {
  if (target.empty()) return;
  for (const std::string& one : FindCases(folder)) {
    for (const char* name : {"inputs.npz", "expected.npz"}) RefuseToOverwrite(FindInFolder(one, name), target, flag);
    for (const char* prefix : {"input_", "output_"}) {
      for (const auto& file : Numbered(one, prefix, ".pb")) RefuseToOverwrite(file.second, target, flag);
    }
  }
}

Case ReadCase(const std::string& folder, const Model& model, Links links) {
  Case test = HasArchives(folder)
                  ? Case{{ReadArchive(FindInFolder(folder, "inputs.npz"), model.inputs())},
                         ReadExpected(FindInFolder(folder, "expected.npz"), model.outputs(), links)}
                  : Case{ReadProtos(folder, "input_", model.inputs()), ReadProtos(folder, "output_", model.outputs())};
  if (test.expected.present.empty() && test.expected.absent.empty()) {
    Fail("{}: it holds no expected output, so there is nothing to verify", folder);
  }
  return test;
}

}  // namespace strida::cli
