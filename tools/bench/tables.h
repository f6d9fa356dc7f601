// The tables that the terminal and the HTML report both show.
#pragma once

#include "base/json.h"

namespace strida::cli {

struct Table {
  std::string alignment;  // As PrintTable takes it.
  std::vector<Row> rows;  // The first is the heading, except in a table of facts.
};

// Such as "Pixel 8: Tensor G3, 9 cores, 7.36 GiB, Android 15".
std::string DescribeDevice(const Json& device);

Table FactsTable(const Json& row);
// These three need a profile.
Table OperatorsTable(const Json& row);
Table PrimitivesTable(const Json& row);
Table RastersTable(const Json& row);

Table SummaryTable(const Json& results);
Table FastestTable(const Json& fastest);
Table ChangesTable(const Json& changes);

}  // namespace strida::cli
