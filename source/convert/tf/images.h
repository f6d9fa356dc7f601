#pragma once

#include <algorithm>

#include "convert/axis_order.h"
#include "convert/tf/op_import.h"

namespace strida::tf {

// How an operator's images are laid out, and its window slides. Strida's operators take channels first, so each stands
// between two Transposes, which simplification then removes from the inside of a network.
class Images {
 public:
  Images(OpImport& op, int64_t rank) : op_(op), rank_(rank) {
    const std::string format = op.Text("data_format", "NHWC");
    is_first_ = format == "NCHW" || format == "NCDHW";
    if (!is_first_ && format != "NHWC" && format != "NDHWC") op.Refuse(Format("with the data_format '{}'", format));
  }

  bool is_channels_first() const { return is_first_; }
  ValueId In(ValueId x) const { return is_first_ ? x : op_.Transpose(x, ToChannelsFirst(rank_)); }
  ValueId Out(ValueId y) const { return is_first_ ? y : op_.Transpose(y, ToChannelsLast(rank_)); }

  // Of an attribute that has `width` numbers for each axis, those of the spatial ones.
  std::vector<int64_t> Spatial(std::string_view name, int64_t neutral = 1, int64_t width = 1) const {
    std::vector<int64_t> numbers = op_.Ints(name);
    if (numbers.empty()) numbers.assign(rank_ * width, neutral);
    if (std::ssize(numbers) != rank_ * width) {
      op_.Fail(InvalidModel("'{}' has {} numbers but needs {}", name, numbers.size(), rank_ * width));
      numbers.assign(rank_ * width, neutral);
    }
    const auto first = numbers.begin() + (is_first_ ? 2 : 1) * width;
    const auto last = first + (rank_ - 2) * width;
    if (std::count(numbers.begin(), first, neutral) + std::count(last, numbers.end(), neutral) != 2 * width) {
      op_.Refuse(Format("with '{}' along the batch or the channels", name));
    }
    return {first, last};
  }

  std::vector<Attribute> Window() const {
    std::vector<Attribute> attributes = {{"strides", Spatial("strides")}, {"dilations", Spatial("dilations")}};
    const std::string padding = op_.Text("padding");
    const std::vector<int64_t> pairs = Spatial("explicit_paddings", 0, 2);
    if (padding == "SAME") {
      attributes.push_back({"auto_pad", "SAME_UPPER"});
    } else if (padding == "EXPLICIT") {
      std::vector<int64_t> pads(pairs.size());
      for (size_t i = 0; i < pairs.size(); ++i) pads[i / 2 + i % 2 * pairs.size() / 2] = pairs[i];
      attributes.push_back({"pads", std::move(pads)});
    } else if (padding != "VALID") {
      op_.Refuse(Format("with the padding '{}'", padding));
    }
    return attributes;
  }

 private:
  OpImport& op_;
  int64_t rank_;
  bool is_first_;
};

}  // namespace strida::tf
