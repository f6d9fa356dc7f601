#pragma once

#include <map>
#include <set>
#include <string>

#include "core/status.h"

namespace strida {

// Collects all that a model needs and Strida lacks, so that one error can name it.
class UnsupportedList {
 public:
  void AddOperator(std::string description) { ++operators_[std::move(description)]; }
  void AddType(std::string name) { types_.insert(std::move(name)); }

  Status ToStatus() const;

 private:
  std::map<std::string, int> operators_;  // How many nodes use each.
  std::set<std::string> types_;
};

}  // namespace strida
