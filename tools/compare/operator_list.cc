#include "compare/operator_list.h"

#include "base/json.h"
#include "strida/convert.hpp"

namespace strida::cli {

std::vector<Operator> ListOperators(const std::string& path, const std::string& signature) {
  const Json report = Json::parse(FileOperatorsJson(path, signature));
  std::vector<Operator> operators;
  for (const Json& op : report.at("operators")) {
    operators.push_back({op.at("name"), op.at("type"), op.at("inputs"), op.at("outputs")});
  }
  return operators;
}

}  // namespace strida::cli
