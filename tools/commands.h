// The subcommands. Each prints its results, and throws if it cannot finish.
#pragma once

#include <string>
#include <vector>

#include "bench/options.h"
#include "inputs.h"
#include "strida/convert.hpp"
#include "terminal.h"

namespace strida::cli {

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
using Loader = Model (*)(const std::string& path, const Shapes& shapes, Progress& progress);

void ConvertCommand(const Options& options);
void RunCommand(const Options& options);
void VerifyCommand(const Options& options);
void CompareCommand(const Options& options);
void BenchCommand(const Options& options, Loader load);
void InspectCommand(const Options& options);
void NeedsCommand(const Options& options);
void DevicesCommand(const Options& options);

}  // namespace strida::cli
