// The --json forms of results, whose fields keep their order.
#pragma once

#include <nlohmann/json.hpp>

#include "terminal.h"

namespace strida::cli {

using Json = nlohmann::ordered_json;

// Names and paths need not be UTF-8.
inline void PrintJson(const Json& json) {
  PrintLines(json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace));
}

}  // namespace strida::cli
