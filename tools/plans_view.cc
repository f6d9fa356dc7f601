#include "plans_view.h"

#include <map>
#include <utility>

namespace strida::cli {
namespace {

using Names = std::vector<std::string>;

std::string Text(const Json& object, const char* field) { return object.at(field); }

void PrintOperators(const Json& plan, int number) {
  const Names guards = plan.at("guards");
  PrintHeading("Plan {}: {}, {}, {}, arena {}{}", number, Text(plan, "graph"), Counted(plan.at("runs"), "run"),
               Counted(std::ssize(plan.at("steps")), "step"), FormatBytes(plan.at("arena_bytes")),
               guards.empty() ? "" : ", for " + Join(guards, " and "));
  std::vector<Row> rows = {{"operator", "became", "regions", "name"}};
  for (const Json& op : plan.at("operators")) {
    const int64_t regions = op.at("regions");
    rows.push_back(
        {Text(op, "type"), Text(op, "became"), regions > 0 ? std::to_string(regions) : "", Text(op, "name")});
  }
  if (rows.size() > 1) PrintTable("llrl", std::move(rows));
}

void PrintOutcomes(const Json& plans) {
  std::map<std::string, std::map<std::string, int>> counts;  // By outcome, then by type.
  for (const Json& plan : plans) {
    for (const Json& op : plan.at("operators")) ++counts[Text(op, "became")][Text(op, "type")];
  }
  std::vector<Row> rows;
  for (const auto& [outcome, types] : counts) {
    Names items;
    for (const auto& [type, count] : types) items.push_back(count > 1 ? Format("{} x{}", type, count) : type);
    rows.push_back({outcome, Join(items)});
  }
  PrintHeading("What the operators became");
  PrintTable("ll", std::move(rows));
}

void PrintCopy(const Json& step, int plan_number, int64_t runs) {
  const Names operators = step.at("operators");
  Print("  {}, {}{}, in plan {}{}", Text(step, "output"), FormatBytes(step.at("bytes_copied")),
        runs == 1 ? "" : Format(" x{}", runs), plan_number, operators.empty() ? "" : ", for " + Abridge(operators, 4));
  Print("    why: {}", step.value("reason", ""));
  constexpr size_t kMostRegions = 4;
  const Names regions = step.value("regions", Names());
  for (size_t i = 0; i < std::min(regions.size(), kMostRegions); ++i) Print("    {}", regions[i]);
  if (regions.size() > kMostRegions) Print("    ... (--json lists more)");
}

void PrintCopies(const Json& plans) {
  PrintHeading("Copies that remain");
  int number = 0;
  bool any = false;
  for (const Json& plan : plans) {
    ++number;
    for (const Json& step : plan.at("steps")) {
      if (step.at("primitive") != "raster") continue;
      PrintCopy(step, number, plan.at("runs"));
      any = true;
    }
  }
  if (!any) Print("  none");
}

}  // namespace

void PrintPlans(const Json& plans) {
  int number = 0;
  for (const Json& plan : plans) PrintOperators(plan, ++number);
  PrintOutcomes(plans);
  PrintCopies(plans);
}

}  // namespace strida::cli
