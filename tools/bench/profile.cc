#include "bench/profile.h"

#include <algorithm>
#include <map>

namespace strida::cli {
namespace {

// Those of the session's own backend. Zero if it cannot measure them.
struct Peaks {
  std::string backend;
  double flops_per_second = 0;
  double bytes_per_second = 0;

  bool known() const { return flops_per_second > 0 && bytes_per_second > 0; }
};

// Adds which peak bounds the work, and the time that it needs at least over the time that it took.
void HoldAgainst(const Peaks& peaks, Json& work) {
  work["bound"] = work["share_of_peak"] = nullptr;
  if (!peaks.known() || work.at("backend") != peaks.backend) return;
  const double computing = Number(work, "flops") / peaks.flops_per_second;
  const double moving = Number(work, "bytes_accessed") / peaks.bytes_per_second;
  work["bound"] = computing > moving ? "flops" : "bytes";
  if (const double seconds = Number(work, "seconds"); seconds > 0)
    work["share_of_peak"] = std::max(computing, moving) / seconds;
}

// Each step's share of one run of the model, in which a loop may call it many times.
Json ListSteps(const Json& plans, double runs) {
  Json steps = Json::array();
  for (const Json& plan : plans) {
    const double calls = Number(plan, "runs") / runs;
    if (calls == 0) continue;
    std::map<std::string, std::string> types;
    for (const Json& op : plan.at("operators")) types[Text(op, "name")] = Text(op, "type");
    for (const Json& step : plan.at("steps")) {
      const std::vector<std::string> operators = Texts(step, "operators");
      Json entry = {{"graph", plan.at("graph")},
                    {"order", steps.size()},
                    {"type", operators.empty() ? "" : types[operators[0]]},
                    {"calls", calls},
                    {"seconds", Number(step, "seconds") / runs}};
      for (const char* field : {"operators", "backend", "primitive", "kernel", "output", "reason"}) {
        if (step.contains(field)) entry[field] = step.at(field);
      }
      for (const char* field : {"flops", "bytes_copied", "bytes_accessed"}) entry[field] = Number(step, field) * calls;
      steps.push_back(std::move(entry));
    }
  }
  return steps;
}

void AddOnce(Json& list, const Json& item) {
  if (std::find(list.begin(), list.end(), item) == list.end()) list.push_back(item);
}

// A step counts for its main operator. One that no operator asked for stands alone.
Json GroupByOperator(const Json& steps) {
  Json operators = Json::array();
  std::map<std::pair<std::string, std::string>, size_t> places;
  for (const Json& step : steps) {
    const std::vector<std::string> names = Texts(step, "operators");
    const std::string name = names.empty() ? "" : names[0];
    const size_t place = name.empty() ? operators.size()
                                      : places.try_emplace({Text(step, "graph"), name}, operators.size()).first->second;
    if (place == operators.size())
      operators.push_back(
          {{"name", name}, {"type", step.at("type")}, {"graph", step.at("graph")}, {"fused", Json::array()}});
    Json& op = operators[place];
    for (size_t i = 1; i < names.size(); ++i) AddOnce(op["fused"], names[i]);
    for (const char* field : {"calls", "seconds", "flops", "bytes_copied", "bytes_accessed"})
      op[field] = op.value(field, 0.) + Number(step, field);
    for (const char* field : {"backend", "primitive", "kernel"}) AddOnce(op[field], step.at(field));
    op["output"] = step.at("output");
  }
  for (Json& op : operators) {
    for (const char* field : {"backend", "primitive", "kernel"}) op[field] = Join(Texts(op, field), " + ");
    op["flops_per_second"] = Number(op, "seconds") > 0 ? Number(op, "flops") / Number(op, "seconds") : 0;
  }
  return operators;
}

Json Ranked(Json list, const Peaks& peaks) {
  for (Json& work : list) HoldAgainst(peaks, work);
  std::ranges::stable_sort(list.get_ref<Json::array_t&>(), std::greater(),
                           [](const Json& work) { return Number(work, "seconds"); });
  return list;
}

// That of the plan that needs the most, since all share one arena.
Json MemoryPlan(const Json& plans) {
  Json largest;
  for (const Json& plan : plans) {
    if (plan.at("runs") == 0 || Number(plan, "arena_bytes") <= (largest.is_null() ? 0 : Number(largest, "arena_bytes")))
      continue;
    largest = {{"steps", plan.at("steps").size()}};
    for (const char* field : {"graph", "arena_bytes", "live_bytes", "tensors"}) largest[field] = plan.at(field);
  }
  return largest;
}

}  // namespace

Json Profile(Session& session, const MeasureOptions& options, const StageCallback& report) {
  session.SetProfiling(true);
  const auto runs = static_cast<double>(TimeRuns(session, options, "profiling", report).size());
  const Json plans = Json::parse(session.PlansJson()).at("plans");
  session.SetProfiling(false);

  report("measuring the machine for", 0);
  Peaks peaks = {.backend = Text(Json::parse(session.StatsJson()), "backend")};
  session.MeasurePeaks(peaks.flops_per_second, peaks.bytes_per_second);
  const Json steps = ListSteps(plans, runs);
  return {{"peak_flops_per_second", peaks.known() ? Json(peaks.flops_per_second) : Json()},
          {"peak_bytes_per_second", peaks.known() ? Json(peaks.bytes_per_second) : Json()},
          {"operators", Ranked(GroupByOperator(steps), peaks)},
          {"profile", Ranked(steps, peaks)},
          {"memory_plan", MemoryPlan(plans)}};
}

}  // namespace strida::cli
