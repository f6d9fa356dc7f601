#include "commands/plans_view.h"

#include <algorithm>
#include <map>
#include <utility>

namespace strida::cli {
namespace {

using Names = std::vector<std::string>;

// The backends of the steps that do each operator's work, by its name.
std::map<std::string, Names> BackendsOfOperators(const Json& plan) {
  std::map<std::string, Names> backends;
  for (const Json& step : plan.at("steps")) {
    const std::string backend = Text(step, "backend");
    for (const std::string& name : step.at("operators").get<Names>()) {
      Names& found = backends[name];
      if (std::ranges::find(found, backend) == found.end()) found.push_back(backend);
    }
  }
  return backends;
}

void PrintOperators(const Json& plan, int number) {
  const Names guards = plan.at("guards");
  PrintHeading("Plan {}: {}, {}, {}, arena {}{}", number, Text(plan, "graph"), Counted(plan.at("runs"), "run"),
               Counted(std::ssize(plan.at("steps")), "step"), FormatBytes(plan.at("arena_bytes")),
               guards.empty() ? "" : ", for " + Join(guards, " and "));
  std::map<std::string, Names> backends = BackendsOfOperators(plan);
  std::vector<Row> rows = {{"operator", "became", "regions", "name", "runs on"}};
  for (const Json& op : plan.at("operators")) {
    const int64_t regions = op.at("regions");
    rows.push_back({Text(op, "type"), Text(op, "became"), regions > 0 ? std::to_string(regions) : "", Text(op, "name"),
                    Join(backends[Text(op, "name")])});
  }
  if (rows.size() > 1) PrintTable("llrll", std::move(rows));
}

using Counts = std::map<std::string, std::map<std::string, int>>;

void PrintCounts(const Counts& counts) {
  std::vector<Row> rows;
  for (const auto& [group, kinds] : counts) {
    Names items;
    for (const auto& [kind, count] : kinds) items.push_back(count > 1 ? Format("{} x{}", kind, count) : kind);
    rows.push_back({group, Join(items)});
  }
  PrintTable("ll", std::move(rows));
}

void PrintOutcomes(const Json& plans) {
  Counts counts;  // By outcome, then by type.
  for (const Json& plan : plans) {
    for (const Json& op : plan.at("operators")) ++counts[Text(op, "became")][Text(op, "type")];
  }
  PrintHeading("What the operators became, in {}", Counted(std::ssize(plans), "plan"));
  PrintCounts(counts);
}

void PrintBackends(const Json& plans) {
  Counts counts;  // By backend, then by primitive.
  for (const Json& plan : plans) {
    for (const Json& step : plan.at("steps")) ++counts[Text(step, "backend")][Text(step, "primitive")];
  }
  if (counts.empty()) return;
  PrintHeading("Where the steps run");
  PrintCounts(counts);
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
  PrintBackends(plans);
  PrintCopies(plans);
}

}  // namespace strida::cli
