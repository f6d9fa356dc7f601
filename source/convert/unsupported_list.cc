#include "convert/unsupported_list.h"

namespace strida {

Status UnsupportedList::ToStatus(std::string_view advice) const {
  if (empty()) return {};
  std::string list;
  if (!operators_.empty()) list += "\n  unsupported operators:";
  for (const auto& [description, count] : operators_) {
    list += Format("\n    {}: {} {}", description, count, count == 1 ? "node" : "nodes");
  }
  if (!types_.empty()) list += Format("\n  unsupported types: {}", Join(types_));
  const std::string_view custom = operators_.empty() ? "" : "define them as custom operators, or ";
  return Unsupported("the model needs what Strida does not support; {}{}export it without these:{}", advice, custom,
                     list);
}

Status CheckCustomNames(std::span<const std::string> given, const std::set<std::string>& seen) {
  for (const std::string& name : given) {
    if (seen.contains(name)) continue;
    return InvalidArgument("it has no operator '{}' to keep as custom; `strida inspect --tensors` lists their names",
                           name);
  }
  return {};
}

}  // namespace strida
