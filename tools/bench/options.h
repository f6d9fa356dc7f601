// What the flags of `strida bench` and strida-bench choose.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ports.h"

namespace strida::cli {

struct MeasureOptions {
  int warmup = 3;  // Untimed runs after the first.
  int runs = 0;    // 0: as many as fit in `seconds`.
  double seconds = 1;
  double frames_per_second = 0;  // 0: each run follows the last at once.
  bool profile = false;
};

struct BenchOptions {
  // The sweep is every combination of these and the models.
  std::vector<Shapes> shapes = {{}};
  std::vector<std::string> backends = {"cpu"};
  std::vector<std::string> precisions = {"fp32"};
  std::vector<std::string> cores = {""};
  std::vector<int> threads = {0};

  MeasureOptions measure;
  double cooldown_seconds = 0;
  double deadline_seconds = 0;  // For a whole configuration. 0 is none.
  std::optional<double> max_error;
  std::string device_name;

  // In place of a sweep, these take files of results.
  bool merge = false;
  bool compare = false;
  double threshold_percent = 10;

  std::string csv_path;
  std::string trace_path;
  std::string html_path;
};

}  // namespace strida::cli
