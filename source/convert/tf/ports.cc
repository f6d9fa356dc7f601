#include "convert/tf/ports.h"

#include <algorithm>

namespace strida::tf {

std::string PlainName(std::string_view name) {
  return std::string(name.ends_with(":0") ? name.substr(0, name.size() - 2) : name);
}

Cut WithPlainNames(Cut cut) {
  for (Cut::Input& input : cut.inputs) input.name = PlainName(input.name);
  for (std::string& output : cut.outputs) output = PlainName(output);
  return cut;
}

Result<size_t> ChooseSignature(std::span<const std::string_view> keys, std::string_view wanted) {
  if (keys.empty()) return InvalidArgument("it has no signatures, so '{}' cannot be chosen; leave that out", wanted);
  if (wanted.empty() && keys.size() == 1) return size_t{0};
  const auto found = std::ranges::find(keys, wanted.empty() ? "serving_default" : wanted);
  if (found != keys.end()) return static_cast<size_t>(found - keys.begin());
  return InvalidArgument("it has {}; convert it with one of '{}' as the signature",
                         wanted.empty() ? "several signatures" : Format("no signature '{}'", wanted),
                         Join(keys, "', '"));
}

DeclaredType Declare(const Type& type, const PartialShape& shape) {
  DeclaredType declared{.type = type.dtype};
  if (!shape) return declared;
  std::vector<DeclaredDim>& dims = declared.shape.emplace();
  for (const int64_t size : *shape) dims.push_back({.size = size});
  return declared;
}

Status CheckNewInput(const Cut::Input& input, Port& port) {
  if (!port.type.other.empty()) return {};  // The import names a type that Strida lacks.
  STRIDA_ASSIGN(const DeclaredType declared, TypeOfInput(input, Declare(port.type, port.shape)));
  port.type.dtype = declared.type;
  return {};
}

}  // namespace strida::tf
