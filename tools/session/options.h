// What the flags choose.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/terminal.h"
#include "session/inputs.h"
#include "strida/convert.hpp"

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
  std::string device_name;

  // In place of a sweep, these take files of results.
  bool merge = false;
  bool compare = false;
  double threshold_percent = 10;

  std::string csv_path;
  std::string trace_path;
  std::string html_path;
};

// The command line. Each subcommand offers the flags that it reads.
struct Options {
  std::vector<std::string> models;  // Only bench and needs take more than one.
  std::string output;
  std::string case_folder;
  Shapes shapes;
  std::vector<NewInput> from;  // Where convert cuts.
  std::vector<std::string> to;
  std::vector<std::string> custom;  // Operators that convert keeps, for sessions to define.
  std::string signature;
  std::string against;  // A backend, or "onnxruntime". Empty for the framework of the source.
  std::string source;   // What that runs, if it is not the model.
  std::string python;
  SessionOptions session;
  double timeout_seconds = 0;  // For each run.
  int steps = 0;               // 0: one for each archive.
  std::optional<double> max_error;
  InputOptions inputs;
  BenchOptions bench;
  std::string weights;  // These four say how convert compresses.
  int64_t block_size = 0;
  std::string calibration_folder;
  int keep_float = 0;
  bool verify = false;
  bool tensors = false;
  bool regions = false;
  bool json = false;
};

// strida-bench has no importers, so the code that it shares is told how to open a model.
using Loader = Model (*)(const std::string& path, const Options& options, Progress& progress);

}  // namespace strida::cli
