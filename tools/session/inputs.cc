#include "session/inputs.h"

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <set>
#include <utility>

#include "base/text.h"
#include "data/file.h"
#include "data/file_kind.h"
#include "data/npy.h"
#include "data/npz.h"
#include "data/output_file.h"

namespace strida::cli {
namespace {

struct Assignment {
  const Port* port;
  std::string path;
};

// Both names and paths may hold '=', so the model's names decide where to split.
Assignment ParseAssignment(const Model& model, Links links, const std::string& text) {
  for (size_t end = text.size(); end-- > 0;) {
    const Port* port = text[end] == '=' ? FindPort(model.inputs(), text.substr(0, end)) : nullptr;
    if (port != nullptr) return {port, text.substr(end + 1)};
  }
  std::error_code ignored;
  if (const size_t equals = text.find('='); equals != std::string::npos && !std::filesystem::exists(text, ignored)) {
    return {&FindInput(model, text.substr(0, equals)), text.substr(equals + 1)};
  }
  std::vector<const Port*> required;
  std::copy_if(model.inputs().begin(), model.inputs().end(), std::back_inserter(required),
               [&](const Port* port) { return IsRequired(*port, links); });
  if (model.inputs().size() == 1) return {model.inputs()[0], text};
  if (required.size() != 1) {
    throw UsageError(
        Format("say which input {} is, with --input NAME=FILE; the inputs are: {}", text, ListPorts(model.inputs())));
  }
  return {required[0], text};
}

// The array with the input's name, or the only one. Those beside it may be of types that cannot be read.
std::vector<Array> PickFromArchive(const Port& port, const std::string& path) {
  const Port* const ports[] = {&port};
  const auto is_for_port = [&](const std::string& name) {
    return name == port.name || (port.kind == STRIDA_SEQUENCE && name.starts_with(Format("{}/", port.name)));
  };
  Values values = GroupSequences(ReadNpz(path, is_for_port), ports);
  if (!values.contains(port.name)) values = GroupSequences(ReadNpz(path), ports);
  const auto found = values.size() == 1 ? values.begin() : values.find(port.name);
  if (found == values.end()) Fail("it holds {}, but none is called '{}'", Counted(values.size(), "array"), port.name);
  return std::move(found->second);
}

std::vector<Array> ReadInput(const Assignment& input, const PictureOptions& options, const Shapes& shapes) {
  const Port& port = *input.port;
  const FileKind kind = Identify(input.path);
  if (kind == FileKind::kOther) Fail("it is not a .npy, .npz, PNG or JPEG file");
  if (kind == FileKind::kNpz) return PickFromArchive(port, input.path);
  std::vector<Array> arrays;
  if (kind == FileKind::kNpy) {
    InputFile file(input.path);
    arrays.push_back(ReadNpy(file));
  } else {
    const Shape shape = WantedShape(port, shapes).value_or(Shape{1, 3, -1, -1});
    arrays.push_back(PictureToArray(ReadFile(input.path), port.dtype, shape, options));
  }
  return arrays;
}

Values ReadArchive(const Model& model, const std::string& path) {
  Values values = GroupSequences(ReadNpz(path), model.inputs());
  for (const auto& entry : values) FindInput(model, entry.first);
  return values;
}

// Replaces the state in `values` with the archive's, which also holds outputs.
void ReadState(const Model& model, const std::string& path, Links links, Values& values) {
  Values saved = GroupSequences(ReadNpz(path), model.inputs());
  for (const StateLink& link : links) {
    values.erase(link.input);
    if (!values.insert(saved.extract(link.input)).inserted && FindInput(model, link.input).is_optional == 0) {
      Fail("it holds no state for '{}'; save it with the same --state flags and -o", link.input);
    }
  }
}

}  // namespace

Values ReadInputs(const Model& model, const InputOptions& options, const Shapes& shapes, Links links, size_t step) {
  Values values;
  if (!options.archives.empty()) {
    const std::string& archive = options.archives.at(step);
    values = About(archive, [&] { return ReadArchive(model, archive); });
  }
  if (step == 0 && !options.resume.empty())
    About(options.resume, [&] { ReadState(model, options.resume, links, values); });
  std::set<const Port*> seen;
  bool has_picture = false;
  for (const std::string& text : options.files) {
    const Assignment input = ParseAssignment(model, links, text);
    const Port& port = *input.port;
    if (step > 0 && LinkTo(links, port.name) != nullptr) continue;
    std::vector<Array>& arrays = values[port.name];
    if (seen.insert(&port).second) arrays.clear();
    if (!arrays.empty() && port.kind != STRIDA_SEQUENCE)
      throw UsageError(Format("input '{}' is given twice", port.name));
    About(Format("{}, for input {}", input.path, ListPorts({&input.port, 1})), [&] {
      for (Array& array : ReadInput(input, options.picture, shapes)) arrays.push_back(std::move(array));
      has_picture |= IsPicture(Identify(input.path));
    });
  }
  const PictureOptions& picture = options.picture;
  if (step == 0 && !has_picture && !(picture.resize.empty() && picture.mean.empty() && picture.scale.empty())) {
    throw UsageError("--resize, --mean and --scale apply only to PNG and JPEG inputs, and there is none");
  }
  return values;
}

void RefuseToOverwriteInputs(const Model& model, const InputOptions& options, Links links, const std::string& target,
                             std::string_view flag) {
  for (const std::string& archive : options.archives) RefuseToOverwrite(archive, target, flag);
  RefuseToOverwrite(options.resume, target, flag);
  for (const std::string& text : options.files) {
    RefuseToOverwrite(ParseAssignment(model, links, text).path, target, flag);
  }
}

std::vector<std::string> DropOtherInputs(const Model& model, Shapes& shapes, InputOptions& options) {
  std::vector<std::string> dropped;
  const auto drop = [&](const std::string& text) {
    dropped.push_back(text);
    return true;
  };
  std::erase_if(
      shapes, [&](const auto& shape) { return FindPort(model.inputs(), shape.first) == nullptr && drop(shape.first); });
  std::erase_if(options.files, [&](const std::string& text) {
    const auto is_named = [&](const Port* port) { return text.starts_with(std::string(port->name) + '='); };
    std::error_code ignored;
    return text.find('=') != std::string::npos && !std::filesystem::exists(text, ignored) &&
           std::ranges::none_of(model.inputs(), is_named) && drop(text);
  });
  if (options.files.empty() && !dropped.empty()) options.picture = {};
  return dropped;
}

}  // namespace strida::cli
