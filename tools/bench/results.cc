#include "bench/results.h"

#include <algorithm>
#include <map>
#include <set>

#include "data/file.h"
#include "session/agreement.h"

namespace strida::cli {
namespace {

// Empty if the row does not tell.
std::string PrecisionThatRan(const Json& row) {
  return row.contains("stats") ? row.at("stats").value("precision", "") : "";
}

void CheckDevice(const Json& results) {
  Text(results.at("device"), "name");
  for (const Json& row : results.at("failed")) Configuration(row);
  for (const Json& row : results.at("models")) {
    Workload(row);
    Configuration(row);
    IsWithin(row, 0);
    if (!(Number(row, "median_seconds") >= 0)) Fail("it has a negative time");
  }
}

Json ReadDevices(const std::string& path) {
  try {
    // Copying and printing JSON recurse.
    const auto shallow = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
      if (depth > 32) Fail("it is nested too deeply to hold results");
      return true;
    };
    const std::string text = ReadFile(path);
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
      Fail("it is UTF-16 text, as PowerShell's > writes; save it as UTF-8, or with -o");
    }
    const Json file = Json::parse(text, shallow);
    Json devices = file.contains("devices") ? file.at("devices") : Json::array({file});
    for (const Json& results : devices) CheckDevice(results);
    return devices;
  } catch (const Json::exception&) {
    Fail("it does not hold results; give a file from this version's `strida bench -o` or `--json`");
  }
}

// The rows by device, workload and configuration. A repeated one keeps its first.
using Key = std::array<std::string, 3>;

std::map<Key, const Json*> Index(const Json& devices, bool names_matter) {
  std::map<Key, const Json*> rows;
  for (const Json& results : devices) {
    const std::string device = names_matter ? Text(results.at("device"), "name") : "";
    for (const Json& row : results.at("models")) rows.emplace(Key{device, Workload(row), Configuration(row)}, &row);
  }
  return rows;
}

const char* Judge(const Json* before, const Json* after, double threshold_percent, std::optional<double> max_error) {
  if (before == nullptr) return "new";
  if (after == nullptr) return "missing";
  if (IsWithin(*before, max_error) && !IsWithin(*after, max_error)) return "wrong";
  const double factor = 1 + threshold_percent / 100;
  if (Number(*after, "median_seconds") > Number(*before, "median_seconds") * factor) return "slower";
  return Number(*after, "median_seconds") * factor < Number(*before, "median_seconds") ? "faster" : "same";
}

}  // namespace

Json ReadResults(std::span<const std::string> paths) {
  Json devices = Json::array();
  std::set<std::string> names;
  for (const std::string& path : paths) {
    for (Json& results : About(path, [&] { return ReadDevices(path); })) {
      const std::string name = Text(results.at("device"), "name");
      std::string unique = name;
      for (int number = 2; !names.insert(unique).second; ++number) unique = Format("{} ({})", name, number);
      results["device"]["name"] = unique;
      devices.push_back(std::move(results));
    }
  }
  return devices;
}

std::string Workload(const Json& row) {
  std::vector<std::string> parts = {Text(row, "name")};
  if (row.contains("inputs")) {
    for (std::string& input : Texts(row, "inputs")) parts.push_back(std::move(input));
  } else {
    for (const auto& shape : row.at("shapes").items())
      parts.push_back(Format("{} [{}]", shape.key(), Join(shape.value().get<std::vector<int64_t>>())));
  }
  return Join(parts);
}

std::string Configuration(const Json& row) {
  std::vector<std::string> parts = {Text(row, "backend"), Text(row, "precision")};
  if (parts[1] == "fp16" && PrecisionThatRan(row) == "fp32") parts[1] += " (ran as fp32)";
  const int64_t threads = row.at("threads");
  if (parts[0] == "cpu") parts.push_back(threads > 0 ? Counted(threads, "thread") : "default threads");
  if (!row.at("cores").is_null()) parts.push_back(Text(row, "cores") + " cores");
  if (!row.at("fps").is_null()) parts.push_back(Format("{:g} fps", Number(row, "fps")));
  return Join(parts);
}

bool IsWithin(const Json& row, std::optional<double> max_error) {
  const Json& check = row.at("check");
  const double limit = max_error.value_or(DefaultTolerance(PrecisionThatRan(row)));
  return !check.at("error").is_null() && Number(check, "error") <= limit;
}

std::string DescribeMaxError(std::optional<double> max_error) {
  return max_error ? Format("{:g}", *max_error) : Format("{:g}, or {:g} if fp16 ran", kTolerance, kHalfTolerance);
}

Json FindFastest(const Json& devices, std::optional<double> max_error) {
  std::set<std::string> workloads;
  for (const auto& entry : Index(devices, /*names_matter=*/false)) workloads.insert(entry.first[1]);
  Json fastest = Json::array();
  for (const std::string& workload : workloads) {
    for (const Json& results : devices) {
      Json best = {{"workload", workload},
                   {"device", results.at("device").at("name")},
                   {"timed", 0},
                   {"configuration", nullptr}};
      for (const Json& row : results.at("models")) {
        if (Workload(row) != workload) continue;
        best["timed"] = best.at("timed").get<int>() + 1;
        if (!IsWithin(row, max_error)) continue;
        if (best.contains("median_seconds") && Number(best, "median_seconds") <= Number(row, "median_seconds"))
          continue;
        best["configuration"] = Configuration(row);
        for (const char* field : {"backend", "precision", "threads", "cores", "median_seconds", "p90_seconds"})
          best[field] = row.at(field);
        best["error"] = row.at("check").at("error");
      }
      fastest.push_back(std::move(best));
    }
  }
  return fastest;
}

Json CompareResults(const Json& before, const Json& after, double threshold_percent, std::optional<double> max_error) {
  const bool names_matter = before.size() > 1 || after.size() > 1;
  std::map<Key, std::pair<const Json*, const Json*>> pairs;
  for (const auto& [key, row] : Index(before, names_matter)) pairs[key].first = row;
  for (const auto& [key, row] : Index(after, names_matter)) pairs[key].second = row;
  if (std::ranges::none_of(pairs, [](const auto& pair) { return pair.second.first && pair.second.second; })) {
    Fail("the two have no configuration in common; run the same models, with the same flags, for both");
  }
  const auto median = [](const Json* row) { return row != nullptr ? row->at("median_seconds") : Json(); };
  Json changes = Json::array();
  for (const auto& [key, rows] : pairs) {
    changes.push_back({{"device", names_matter ? Json(key[0]) : after.at(0).at("device").at("name")},
                       {"workload", key[1]},
                       {"configuration", key[2]},
                       {"old_seconds", median(rows.first)},
                       {"new_seconds", median(rows.second)},
                       {"verdict", Judge(rows.first, rows.second, threshold_percent, max_error)}});
  }
  return changes;
}

}  // namespace strida::cli
