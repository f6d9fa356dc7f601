// The report's charts. They need its style sheet, and no script.
#pragma once

#include "base/json.h"
#include "bench/markup.h"

namespace strida::cli {

struct Bar {
  std::string label;
  double value = 0;
  std::string note;  // What stands after it.
  double reach = 0;  // A paler bar goes on to here.
  bool is_bad = false;
};

Markup BarChart(std::span<const Bar> bars);

// Each run's time, against when it started.
Markup RunsChart(const Json& row);

// A rectangle for each tensor: its steps across, and its bytes of the arena upwards.
Markup MemoryChart(const Json& plan);

}  // namespace strida::cli
