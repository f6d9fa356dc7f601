#pragma once

#include <optional>
#include <variant>

#include "geometry/custom.h"
#include "geometry/tensor_array.h"
#include "program/contents.h"

namespace strida {

// A graph value during lowering.
using Item = std::variant<Value, TensorArray>;

// The values that exist when a plan starts. What it tells of them is guarded.
class Environment : public ArraySource {
 public:
  virtual Item Import(ValueId id) = 0;
  virtual std::optional<Contents::Elements> ReadInput(Value input, Contents::Need need) = 0;

  // Whether the result of the node being lowered returns as its first input, in the next pass or run.
  virtual bool FeedsBack() const = 0;
  // An input that starts with the elements of `input`, and has `more` indices along `axis` for the plan to fill.
  virtual Value Grow(Value input, int axis, Extent more) = 0;

  virtual const CustomOperators& custom_operators() const = 0;
  // How often this node has been run on the host before.
  virtual int64_t EarlierCalls() const = 0;
  // An error if the run should stop. Work on the host that grows faster than its input asks now and then.
  virtual Status CheckInterrupt() const = 0;
  // The same, before so many elements are worked out on the host.
  virtual Status Spend(int64_t work) const = 0;
};

}  // namespace strida
