// Tells the user which operators did not run on the chosen backend.
#pragma once

#include <string>
#include <vector>

namespace strida::cli {

class Fallbacks {
 public:
  // Takes the statistics of a run.
  void Note(const std::string& stats_json);
  // On standard error, if there were any.
  void Warn(const std::string& model, std::string_view precision) const;

 private:
  std::string backend_;
  bool ran_halves_ = false;
  std::vector<std::string> operators_;
};

}  // namespace strida::cli
