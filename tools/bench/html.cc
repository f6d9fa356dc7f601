// One page that needs no other file, and runs no script.
#include <algorithm>
#include <map>
#include <utility>

#include "bench/charts.h"
#include "bench/results.h"
#include "bench/tables.h"
#include "bench/views.h"

namespace strida::cli {
namespace {

constexpr const char* kStyle =
#include "report.css.inc"
    ;

constexpr size_t kMostBars = 12;

enum class Kind { kFacts, kWrapped, kWide };

Markup Show(const Table& table, Kind kind = Kind::kWrapped) {
  Markup rows;
  for (const Row& row : table.rows) {
    const char* const tag = kind != Kind::kFacts && rows.text.empty() ? "th" : "td";
    Markup cells;
    for (size_t i = 0; i < row.size(); ++i)
      cells += Html(R"(<{0} class="{1}">{2}</{0}>)", tag, table.alignment[i], row[i]);
    rows += Html("<tr>{}</tr>\n", cells);
  }
  return Html(R"(<div class="table {}"><table>{}</table></div>)", kind == Kind::kWide ? "wide" : "", rows);
}

// A terminal has the names last, where they can be long. On a page, they would be out of sight there.
Table NamesFirst(Table table) {
  const auto turn = [](auto& cells) { std::rotate(cells.begin(), cells.end() - 2, cells.end()); };
  turn(table.alignment);
  for (Row& row : table.rows) turn(row);
  return table;
}

Markup Medians(const Json& results, std::optional<double> max_error) {
  std::map<std::string, std::vector<Bar>> workloads;
  for (const Json& row : results.at("models")) {
    const bool is_bad = !IsWithin(row, max_error);
    workloads[Workload(row)].push_back(
        {Configuration(row), row.at("median_seconds"),
         Format("{}, p90 {}{}", FormatSeconds(row.at("median_seconds")), FormatSeconds(row.at("p90_seconds")),
                is_bad ? "; beyond the error" : ""),
         row.at("p90_seconds"), is_bad});
  }
  Markup charts;
  for (const auto& [workload, bars] : workloads) {
    if (bars.size() > 1)
      charts += Html("<h3>{}</h3><p>The median, and paler, up to p90.</p>{}", workload, BarChart(bars));
  }
  return charts;
}

Markup MemoryParts(const Json& row) {
  std::vector<Bar> bars;
  const auto add = [&](std::string label, const Json& bytes) {
    std::ranges::replace(label, '_', ' ');
    if (!bytes.is_null()) bars.push_back({std::move(label), bytes, FormatBytes(bytes)});
  };
  add("peak resident", row.at("peak_resident_bytes"));
  for (const auto& part : row.at("memory_bytes").items()) add(part.key(), part.value());
  return Html("<h3>Memory</h3><p>Weights that have been packed leave memory, so the parts need not add up.</p>{}",
              BarChart(bars));
}

Markup Profile(const Json& row) {
  if (!row.contains("profile"))
    return Html("<p>Run with --profile for the operators, the memory plan and the rasters.</p>");
  Markup page;
  if (const Json& plan = row.at("memory_plan"); !plan.is_null()) {
    page += Html(
        "<h3>Memory plan</h3><p>Each block is a tensor of the graph {}. The arena has {}, and at most {} are alive at "
        "once.</p>{}",
        Text(plan, "graph"), FormatBytes(plan.at("arena_bytes")), FormatBytes(plan.at("live_bytes")),
        MemoryChart(plan));
  }
  std::vector<Bar> bars;
  for (const Json& op : row.at("operators")) {
    if (bars.size() == kMostBars) break;
    bars.push_back(
        {Text(op, "name").empty() ? Text(op, "primitive") : Format("{} {}", Text(op, "type"), Text(op, "name")),
         op.at("seconds"), FormatSeconds(op.at("seconds"))});
  }
  page +=
      Html("<h3>Operators, slowest first</h3>{}{}", BarChart(bars), Show(NamesFirst(OperatorsTable(row)), Kind::kWide));
  Table rasters = RastersTable(row);
  rasters.rows.resize(std::min(rasters.rows.size(), kMostBars + 1));
  return page += Html("<h3>Costliest rasters</h3>{}",
                      rasters.rows.size() > 1 ? Show(rasters) : Html("<p>No copy remains.</p>"));
}

Markup Device(const Json& results, std::optional<double> max_error) {
  Markup page = Html("<h2>{}</h2><p>Strida {}</p>{}{}", DescribeDevice(results.at("device")), Text(results, "version"),
                     Show(SummaryTable(results)), Medians(results, max_error));
  const char* open = " open";
  for (const Json& row : results.at("models")) {
    page += Html("<details{}><summary>{} ({})</summary>{}<h3>Runs, with their median</h3>{}{}{}</details>\n",
                 std::exchange(open, ""), Workload(row), Configuration(row), Show(FactsTable(row), Kind::kFacts),
                 RunsChart(row), MemoryParts(row), Profile(row));
  }
  for (const Json& row : results.at("failed")) {
    page += Html("<details><summary>{} ({}) failed</summary><p>{}</p></details>\n", Workload(row), Configuration(row),
                 Text(row, "error"));
  }
  return page;
}

}  // namespace

std::string ToHtml(const Json& devices, std::optional<double> max_error) {
  Markup body = Html("<h2>The fastest within an error of {}</h2>{}", DescribeMaxError(max_error),
                     Show(FastestTable(FindFastest(devices, max_error))));
  for (const Json& results : devices) body += Device(results, max_error);
  return Html(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Strida benchmark</title><style>{}</style></head>
<body><h1>Strida benchmark</h1>{}</body></html>
)",
              Markup{kStyle}, body)
      .text;
}

}  // namespace strida::cli
