#pragma once

#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "program/program.h"

namespace strida {

// Works out the elements of tensors during lowering, on demand, by following regions and maps back to constants,
// literals and inputs. This is how shape arithmetic folds away: once a reader has its numbers, nothing uses the
// operations that would have computed them.
class Contents {
 public:
  // In row-major order. Each holds the bits of a Scalar, so only integers can vary.
  using Elements = std::vector<Extent>;

  enum class Need {
    kOptional,  // Give up rather than guard on the data of an input.
    kRequired,
  };

  // Reads an input of the plan, and guards on what it read.
  using InputReader = std::function<std::optional<Elements>(Value input, Need need)>;

  // Without a reader, inputs are unknown.
  explicit Contents(InputReader read_input = nullptr) : read_input_(std::move(read_input)) {}

  // Null if the tensor can be known only by running the plan. The elements live as long as this object.
  const Elements* Of(Value value, Need need);

 private:
  struct Query {
    Need need;
    int64_t max_elements;
    int depth;
  };

  const Elements* Find(Value value, Query query);
  std::optional<Elements> Compute(Value value, Query query);
  std::optional<Elements> OfVirtual(Value value, Query query);
  std::optional<Elements> OfMap(Value value, Query query);

  InputReader read_input_;
  std::unordered_map<int, Elements> known_;
  std::unordered_map<int, Need> unknown_;  // With the greatest need that failed.
  int64_t large_left_ = 0;                 // How many elements of large tensors this query may still work out.
  Charge charge_;
};

}  // namespace strida
