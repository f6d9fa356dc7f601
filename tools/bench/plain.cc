// The terminal's tables, and CSV.
#include <algorithm>

#include "bench/results.h"
#include "bench/tables.h"
#include "bench/views.h"

namespace strida::cli {
namespace {

void Show(Table table) { PrintTable(table.alignment, std::move(table.rows)); }

constexpr const char* kColumns[] = {"/model",
                                    "/name",
                                    "/inputs",
                                    "/shapes",
                                    "/backend",
                                    "/stats/device",
                                    "/precision",
                                    "/threads",
                                    "/cores",
                                    "/fps",
                                    "/load_seconds",
                                    "/prepare_seconds",
                                    "/first_run_seconds",
                                    "/runs",
                                    "/median_seconds",
                                    "/p90_seconds",
                                    "/p99_seconds",
                                    "/min_seconds",
                                    "/max_seconds",
                                    "/spread",
                                    "/cpu_seconds",
                                    "/late_runs",
                                    "/drift",
                                    "/suggests_throttling",
                                    "/peak_resident_bytes",
                                    "/memory_bytes/weights",
                                    "/memory_bytes/packed_weights",
                                    "/memory_bytes/arena",
                                    "/memory_bytes/pool",
                                    "/memory_bytes/scratch",
                                    "/stats/bytes_copied",
                                    "/check/error",
                                    "/check/agrees",
                                    "/error"};

std::string Cell(const Json& value) {
  if (value.empty()) return "";
  if (value.is_number() || value.is_boolean()) return Dump(value);
  const std::string text = Printable(value.is_string() ? value.get<std::string>() : Dump(value));
  // A spreadsheet would take these for the start of a formula, even within quotes.
  const size_t first = text.find_first_not_of(' ');
  std::string cell = first != std::string::npos && first == text.find_first_of("=+-@") ? "\"'" : "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

}  // namespace

void PrintRow(const Json& row) {
  Print("{} ({})", Text(row, "model"), Configuration(row));
  Show(FactsTable(row));
  if (!row.contains("profile")) return;
  PrintHeading("Operators in one run, slowest first");
  Show(OperatorsTable(row));
  PrintHeading("By primitive");
  Show(PrimitivesTable(row));
}

void PrintSummary(const Json& results) {
  PrintHeading("{}", DescribeDevice(results.at("device")));
  if (results.at("models").size() + results.at("failed").size() > 1) Show(SummaryTable(results));
}

void PrintFastest(const Json& fastest, std::optional<double> max_error) {
  PrintHeading("The fastest within an error of {}", DescribeMaxError(max_error));
  Show(FastestTable(fastest));
}

void PrintChanges(const Json& changes) { Show(ChangesTable(changes)); }

std::string ToCsv(const Json& devices) {
  std::string text = "device";
  for (const char* column : kColumns) {
    std::string name = column;
    std::ranges::replace(name, '/', '_');
    text += "," + name.substr(1);
  }
  for (const Json& results : devices) {
    for (const char* list : {"models", "failed"}) {
      for (const Json& row : results.at(list)) {
        text += "\n" + Cell(results.at("device").at("name"));
        for (const char* column : kColumns) text += "," + Cell(row.value(Json::json_pointer(column), Json()));
      }
    }
  }
  return text + "\n";
}

}  // namespace strida::cli
