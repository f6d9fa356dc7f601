#pragma once

#include <map>
#include <set>
#include <span>
#include <string>

#include "core/status.h"

namespace strida {

// Collects all that a model needs and Strida lacks, so that one error can name it.
class UnsupportedList {
 public:
  void AddOperator(std::string description) { ++operators_[std::move(description)]; }
  void AddType(std::string name) { types_.insert(std::move(name)); }

  bool empty() const { return operators_.empty() && types_.empty(); }
  // `advice` comes first among the ways out, and ends in ", ".
  Status ToStatus(std::string_view advice = "") const;

 private:
  std::map<std::string, int> operators_;  // How many nodes use each.
  std::set<std::string> types_;
};

// Fails if a name that the user gave for a custom operator matched no node.
Status CheckCustomNames(std::span<const std::string> given, const std::set<std::string>& seen);

}  // namespace strida
