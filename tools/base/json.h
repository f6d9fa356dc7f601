// The --json forms of results, whose fields keep their order.
#pragma once

#include <nlohmann/json.hpp>

#include "base/terminal.h"

namespace strida::cli {

using Json = nlohmann::ordered_json;

// Names and paths need not be UTF-8.
inline std::string Dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

inline void PrintJson(const Json& json) { PrintLines(Dump(json, 2)); }

inline std::string Text(const Json& object, const char* field) { return object.at(field); }
inline double Number(const Json& object, const char* field) { return object.at(field); }
inline std::vector<std::string> Texts(const Json& object, const char* field) { return object.at(field); }

}  // namespace strida::cli
