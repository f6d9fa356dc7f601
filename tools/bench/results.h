// Results are JSON from first to last, so that saved ones make every report that fresh ones do. A list of `devices`
// has each one's results, and those have a row for each configuration. docs/benchmark-tool.md has the fields.
#pragma once

#include <optional>

#include "base/json.h"

namespace strida::cli {

// The devices of some files, each of which has one or is merged.
Json ReadResults(std::span<const std::string> paths);

// Such as "detector.strida, image float32[1, 3, 320, 320]". Rows with the same one did the same work.
std::string Workload(const Json& row);
// Such as "cpu, fp32, 2 threads".
std::string Configuration(const Json& row);

// Whether the row's outputs are that close to the CPU's. The default depends on the precision in which it ran.
bool IsWithin(const Json& row, std::optional<double> max_error);
// Such as "0.01".
std::string DescribeMaxError(std::optional<double> max_error);

// For each workload and device: the fastest configuration within the error, if it has one.
Json FindFastest(const Json& devices, std::optional<double> max_error);

// For each configuration of either side: both medians, and a verdict.
Json CompareResults(const Json& before, const Json& after, double threshold_percent, std::optional<double> max_error);

}  // namespace strida::cli
