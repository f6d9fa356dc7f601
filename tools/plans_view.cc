#include "plans_view.h"

#include <algorithm>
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
  PrintHeading("What the operators became, in {}", Counted(std::ssize(plans), "plan"));
  PrintTable("ll", std::move(rows));
}

struct Copy {
  const Json* step;
  int plan_number;
  int64_t runs;

  int64_t total_bytes() const { return step->at("bytes_copied").get<int64_t>() * runs; }
};

void PrintCopy(const Copy& copy) {
  const Json& step = *copy.step;
  const Names operators = step.at("operators");
  const std::string title = Format("  {}, {}{}, in plan {}", Text(step, "output"), FormatBytes(step.at("bytes_copied")),
                                   copy.runs == 1 ? "" : Format(" x{}", copy.runs), copy.plan_number);
  // With no operator behind it, a copy is of a whole tensor, and its regions tell nothing.
  if (operators.empty()) return Print("{}: {}", title, Text(step, "reason"));
  Print("{}, for {}", title, Abridge(operators, 4));
  Print("    why: {}", Text(step, "reason"));
  constexpr size_t kMostRegions = 4;
  const Names regions = step.value("regions", Names());
  for (size_t i = 0; i < std::min(regions.size(), kMostRegions); ++i) Print("    {}", regions[i]);
  if (regions.size() > kMostRegions) Print("    ... (--json lists more)");
}

void PrintCopies(const Json& plans) {
  std::vector<Copy> copies;
  int number = 0;
  for (const Json& plan : plans) {
    ++number;
    for (const Json& step : plan.at("steps")) {
      if (step.at("primitive") == "raster") copies.push_back({&step, number, plan.at("runs")});
    }
  }
  std::ranges::stable_sort(copies, std::greater(), &Copy::total_bytes);
  PrintHeading("Copies that remain");
  for (const Copy& copy : copies) PrintCopy(copy);
  if (copies.empty()) Print("  none");
}

}  // namespace

void PrintPlans(const Json& plans) {
  int number = 0;
  for (const Json& plan : plans) PrintOperators(plan, ++number);
  PrintOutcomes(plans);
  PrintCopies(plans);
}

}  // namespace strida::cli
