#include "bench/tables.h"

#include <algorithm>
#include <map>

#include "bench/results.h"

namespace strida::cli {
namespace {

std::string Seconds(const Json& object, const char* field) {
  return object.at(field).is_null() ? "" : FormatSeconds(object.at(field));
}

std::string Bytes(const Json& object, const char* field) {
  return object.at(field).is_null() ? "" : FormatBytes(object.at(field));
}

std::string Percent(double part, double whole = 1) { return Format("{:.1f}%", whole > 0 ? 100 * part / whole : 0); }

double ProfiledSeconds(const Json& row) {
  double total = 0;
  for (const Json& step : row.at("profile")) total += Number(step, "seconds");
  return total;
}

std::string Rate(const Json& work) {
  const double seconds = Number(work, "seconds");
  if (seconds <= 0) return "";
  if (Number(work, "flops") > 0) return Format("{:.1f} GFLOP/s", Number(work, "flops") / seconds / 1e9);
  return Format("{:.1f} GB/s", Number(work, "bytes_accessed") / seconds / 1e9);
}

std::string Agreement(const Json& row) {
  const Json& check = row.at("check");
  if (check.at("error").is_null()) return "UNCONFIRMED";
  return Format("{}, error {:.2g}", check.at("agrees") ? "agrees" : "DIFFERS", Number(check, "error"));
}

std::string Drift(const Json& row) {
  std::string text = Format("{:+.1f}% from the first runs to the last", 100 * Number(row, "drift"));
  if (!row.at("celsius_before").is_null() && !row.at("celsius_after").is_null()) {
    text += Format(", {:.0f} to {:.0f} °C", Number(row, "celsius_before"), Number(row, "celsius_after"));
  }
  return row.at("suggests_throttling") ? text + ", which suggests throttling" : text;
}

}  // namespace

std::string DescribeDevice(const Json& device) {
  const std::string cpu = device.at("cpu") == device.at("name") ? Text(device, "architecture") : Text(device, "cpu");
  return Format("{}: {}, {}, {}, {}", Text(device, "name"), cpu, Counted(device.at("cores"), "core"),
                Bytes(device, "memory_bytes"), Text(device, "system"));
}

Table FactsTable(const Json& row) {
  const Json& stats = row.at("stats");
  const Json& memory = row.at("memory_bytes");
  std::vector<Row> rows = {
      {"load", Seconds(row, "load_seconds")},
      {"first run",
       Format("{}, of which {} to prepare", Seconds(row, "first_run_seconds"), Seconds(row, "prepare_seconds"))},
      {"median", Format("{} (p90 {}, p99 {}, min {}, spread {}; {})", Seconds(row, "median_seconds"),
                        Seconds(row, "p90_seconds"), Seconds(row, "p99_seconds"), Seconds(row, "min_seconds"),
                        Percent(row.at("spread")), Counted(row.at("runs"), "run"))},
      {"each run", Format("{} of CPU time, {}, {} copied", Seconds(row, "cpu_seconds"),
                          Counted(stats.at("dispatches"), "step"), Bytes(stats, "bytes_copied"))},
  };
  if (!row.at("fps").is_null())
    rows.push_back({"late", Format("{} took longer than a frame", Counted(row.at("late_runs"), "run"))});
  if (!row.at("drift").is_null()) rows.push_back({"drift", Drift(row)});
  rows.push_back({"memory", Format("weights {}, packed weights {}, arena {}, pool {}, scratch {}",
                                   Bytes(memory, "weights"), Bytes(memory, "packed_weights"), Bytes(memory, "arena"),
                                   Bytes(memory, "pool"), Bytes(memory, "scratch"))});
  if (!row.at("peak_resident_bytes").is_null()) rows.push_back({"peak resident", Bytes(row, "peak_resident_bytes")});
  if (!stats.at("device").is_null()) {
    rows.push_back({"GPU", Format("{}, {} compiled", Text(stats, "device"),
                                  Counted(row.at("first_run_stats").at("programs_compiled"), "program"))});
    rows.push_back({"transfers",
                    Format("{}, {} uploaded, {} downloaded in each run", Counted(stats.at("submissions"), "submission"),
                           Bytes(stats, "bytes_uploaded"), Bytes(stats, "bytes_downloaded"))});
  }
  if (!row.value("peak_flops_per_second", Json()).is_null()) {
    rows.push_back({"peak rates", Format("{:.1f} GFLOP/s, {:.1f} GB/s", Number(row, "peak_flops_per_second") / 1e9,
                                         Number(row, "peak_bytes_per_second") / 1e9)});
  }
  rows.push_back({"against CPU", Agreement(row)});
  if (!row.at("generated_inputs").empty()) rows.push_back({"generated", Abridge(Texts(row, "generated_inputs"), 3)});
  return {"ll", rows};
}

Table OperatorsTable(const Json& row) {
  const double total = ProfiledSeconds(row);
  Table table = {"rrrrrrllllll",
                 {{"time", "share", "steps", "copied", "of peak", "rate", "backend", "primitive", "kernel", "output",
                   "type", "operator"}}};
  for (const Json& op : row.at("operators")) {
    const std::vector<std::string> fused = Texts(op, "fused");
    table.rows.push_back({Seconds(op, "seconds"), Percent(op.at("seconds"), total), Format("{:g}", Number(op, "calls")),
                          Number(op, "bytes_copied") > 0 ? Bytes(op, "bytes_copied") : "",
                          op.at("share_of_peak").is_null() ? "" : Format("{:.0f}%", 100 * Number(op, "share_of_peak")),
                          Rate(op), Text(op, "backend"), Text(op, "primitive"), Text(op, "kernel"), Text(op, "output"),
                          Text(op, "type"), Text(op, "name") + (fused.empty() ? "" : ", with " + Abridge(fused, 1))});
  }
  return table;
}

Table PrimitivesTable(const Json& row) {
  std::map<std::string, double> totals;
  for (const Json& step : row.at("profile")) totals[Text(step, "primitive")] += Number(step, "seconds");
  std::multimap<double, std::string, std::greater<>> slowest_first;
  for (const auto& [primitive, seconds] : totals) slowest_first.emplace(seconds, primitive);
  Table table = {"rrl", {{"time", "share", "primitive"}}};
  for (const auto& [seconds, primitive] : slowest_first) {
    table.rows.push_back({FormatSeconds(seconds), Percent(seconds, ProfiledSeconds(row)), primitive});
  }
  return table;
}

Table RastersTable(const Json& row) {
  const double total = ProfiledSeconds(row);
  Table table = {"rrrrlll", {{"time", "share", "copied", "rate", "output", "operators", "why it remains"}}};
  for (const Json& step : row.at("profile")) {
    if (!step.contains("reason")) continue;
    table.rows.push_back({Seconds(step, "seconds"), Percent(step.at("seconds"), total), Bytes(step, "bytes_copied"),
                          Rate(step), Text(step, "output"), Abridge(Texts(step, "operators"), 3),
                          Text(step, "reason")});
  }
  return table;
}

Table SummaryTable(const Json& results) {
  Table table = {"llrrrrrrrl",
                 {{"workload", "configuration", "median", "p90", "p99", "spread", "CPU time", "first run", "peak",
                   "against CPU"}}};
  for (const Json& row : results.at("models")) {
    table.rows.push_back({Workload(row), Configuration(row), Seconds(row, "median_seconds"),
                          Seconds(row, "p90_seconds"), Seconds(row, "p99_seconds"), Percent(row.at("spread")),
                          Seconds(row, "cpu_seconds"), Seconds(row, "first_run_seconds"),
                          Bytes(row, "peak_resident_bytes"),
                          Agreement(row) + (row.at("suggests_throttling") ? "; throttled?" : "")});
  }
  for (const Json& row : results.at("failed")) {
    const std::string error = Text(row, "error");
    Row cells = {Workload(row), Configuration(row)};
    cells.resize(table.alignment.size());
    cells.back() = "FAILED: " + error.substr(0, error.find_first_of("\n;"));
    table.rows.push_back(std::move(cells));
  }
  return table;
}

Table FastestTable(const Json& fastest) {
  Table table = {"lllrrr", {{"workload", "device", "configuration", "median", "p90", "error"}}};
  for (const Json& best : fastest) {
    Row& cells =
        table.rows.emplace_back(Row{Text(best, "workload"), Text(best, "device"),
                                    best.at("timed") == 0 ? "not timed" : "none within the error", "", "", ""});
    if (best.at("configuration").is_null()) continue;
    cells = {cells[0],
             cells[1],
             Text(best, "configuration"),
             Seconds(best, "median_seconds"),
             Seconds(best, "p90_seconds"),
             Format("{:.2g}", Number(best, "error"))};
  }
  return table;
}

Table ChangesTable(const Json& changes) {
  Table table = {"lllrrrl", {{"device", "workload", "configuration", "old", "new", "change", "verdict"}}};
  for (const Json& change : changes) {
    const bool has_both = !change.at("old_seconds").is_null() && !change.at("new_seconds").is_null();
    table.rows.push_back(
        {Text(change, "device"), Text(change, "workload"), Text(change, "configuration"),
         Seconds(change, "old_seconds"), Seconds(change, "new_seconds"),
         has_both ? Format("{:+.1f}%", 100 * (Number(change, "new_seconds") / Number(change, "old_seconds") - 1)) : "",
         Text(change, "verdict")});
  }
  return table;
}

}  // namespace strida::cli
