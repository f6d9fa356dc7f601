// Non-maximum suppression, alone and in the post-processing of detectors.

#include <algorithm>
#include <cmath>

#include "convert/tf/op_import.h"

namespace strida::tf {
namespace {

// From boxes [n, 4] and scores [classes, n], the class and the box of each that stays.
std::pair<ValueId, ValueId> Suppress(OpImport& op, ValueId boxes, ValueId scores, ValueId most, ValueId overlap,
                                     ValueId least_score) {
  const ValueId kept =
      op(Op::NonMaxSuppression, {op.Unsqueeze(boxes, 0), op.Unsqueeze(scores, 0), most, overlap, least_score});
  const auto column = [&](int64_t index) {
    return op(Op::Gather, {kept, op.Integer(index)}, {IntAttribute("axis", 1)});
  };
  return {column(1), column(2)};
}

// Adds zeros along an axis, up to `size`.
ValueId PadTo(OpImport& op, ValueId x, ValueId size, int64_t axis = 0) {
  const ValueId lacking = op(Op::Sub, {op.Reshape(size, op.Integers({})), op.Length(x, axis)});
  return op(Op::Pad, {x, op.List({op.Integer(0), lacking}), kNoValue, op.Integers({axis})});
}

// (boxes, scores, most, overlap, least score?, sigma?) -> (indices, scores if it has a sigma, count).
template <bool kAlwaysPads>
void NonMaxSuppression(OpImport& op) {
  if (op.HasInput(5)) {
    const std::optional<Tensor> sigma = op.Evaluate(5);
    const auto is_zero = [](std::byte byte) { return byte == std::byte{0}; };
    if (!sigma || !std::all_of(sigma->data(), sigma->data() + sigma->size_bytes(), is_zero))
      op.Refuse("with a soft_nms_sigma");
  }
  const ValueId scores = op.Input(1);
  const ValueId most = op.Input64(2);
  const ValueId kept =
      Suppress(op, op.Cast(op.Input(0), DType::kFloat32), op.Unsqueeze(op.Cast(scores, DType::kFloat32), 0), most,
               op.Input(3), op.OptionalInput(4))
          .second;
  const bool pads = op.Flag("pad_to_max_output_size", kAlwaysPads);
  const auto yield = [&](ValueId list) { op.Yield(pads ? PadTo(op, list, most) : list); };
  yield(op.Cast(kept, DType::kInt32));
  if (op.HasInput(5)) yield(op(Op::Gather, {scores, kept}));
  op.Yield(op.Cast(op.Length(kept, 0), DType::kInt32));
}

// (encodings [1, n, 4 or more], scores [1, n, classes, perhaps after the background], anchors [n, 4]) ->
// (boxes, classes, scores, count). The first three have a row for each possible detection, of zeros if it is not one.
class PostProcess {
 public:
  explicit PostProcess(OpImport& op)
      : op_(op),
        classes_(Positive("num_classes", 0)),
        most_(Positive("max_detections", 0)),
        classes_per_box_(Positive("max_classes_per_detection", 0)),
        most_per_class_(Positive("detections_per_class", 100)),
        boxes_(DecodeBoxes()),
        scores_(op.Slice(op.Squeeze(op.Input(1), 0), 1, -classes_)) {
    scores_ = op.RequireEqual(scores_, "the number of classes", op.Length(scores_, 1), op.Integer(classes_));
  }

  void Yield() {
    const Detections found = op_.Flag("use_regular_nms") ? ByClass() : ByBestClass();
    const ValueId valid = op_(Op::Less, {CountFrom(op_, op_.Integer(0), op_.Integer(most_)), found.count});
    const auto rows = [&](ValueId x, const std::vector<int64_t>& shape) {
      const ValueId masked = op_(Op::Where, {op_.Unsqueeze(valid, 1), op_.Cast(x, DType::kFloat32), op_.Scalar(0)});
      op_.Yield(PadTo(op_, op_.Reshape(masked, op_.Integers(shape)), op_.Integer(most_ * classes_per_box_), 1));
    };
    rows(op_(Op::Tile,
             {op_(Op::Gather, {boxes_, found.boxes}), op_.List({op_.Integer(1), op_.Length(found.classes, 1)})}),
         {1, -1, 4});
    rows(found.classes, {1, -1});
    rows(found.scores, {1, -1});
    op_.Yield(op_.Cast(op_.List({found.count}), DType::kFloat32));
  }

 private:
  // With `most_` rows each, of which `count` are real.
  struct Detections {
    ValueId boxes;    // Indices.
    ValueId classes;  // With a column for each class of a box, as the scores have.
    ValueId scores;
    ValueId count;
  };

  int64_t Positive(std::string_view name, int64_t fallback) const {
    const int64_t number = op_.Int(name, fallback);
    if (number < 1 || number > INT32_MAX) op_.Fail(InvalidModel("'{}' is {}, but must be positive", name, number));
    return op_.ok() ? number : 1;
  }

  // Encodings and anchors are (y, x, height, width).
  ValueId DecodeBoxes() const {
    const std::vector<float> scales = {op_.Float("y_scale", 0), op_.Float("x_scale", 0), op_.Float("h_scale", 0),
                                       op_.Float("w_scale", 0)};
    if (std::ranges::count(scales, 0.0F) > 0) op_.Fail(InvalidModel("one of its four scales is 0 or missing"));
    const ValueId encodings = op_.Slice(op_.Squeeze(op_.Input(0), 0), 1, 0, 4);
    const std::vector<ValueId> change =
        op_.Split(op_(Op::Div, {encodings, op_.builder().AddConstant(FloatList(scales))}), 2);
    const std::vector<ValueId> anchor = op_.Split(op_.Input(2), 2);
    const ValueId centre = op_(Op::Add, {op_(Op::Mul, {change[0], anchor[1]}), anchor[0]});
    const ValueId half = op_(Op::Mul, {op_(Op::Exp, {change[1]}), op_(Op::Mul, {anchor[1], op_.Scalar(0.5F)})});
    return op_.Concat({op_(Op::Sub, {centre, half}), op_(Op::Add, {centre, half})}, 1);
  }

  // A score that equals the threshold passes here, and not in Strida's operator.
  std::pair<ValueId, ValueId> Keep(ValueId scores, int64_t most) const {
    const float least = std::nextafter(op_.Float("nms_score_threshold", 0), -INFINITY);
    return Suppress(op_, boxes_, scores, op_.Integer(most), op_.Scalar(op_.Float("nms_iou_threshold", 0)),
                    op_.Scalar(least));
  }

  std::vector<ValueId> Top(ValueId x, int64_t count) const {
    return op_.Several(Op::TopK, 2, {x, op_.Integers({count})});
  }

  Detections ByBestClass() const {
    const ValueId best = op_.Transpose(op_(Op::ReduceMax, {scores_, op_.Integers({1})}), {1, 0});
    const ValueId kept = Keep(best, most_).second;
    const ValueId boxes = PadTo(op_, kept, op_.Integer(most_));
    const std::vector<ValueId> top = Top(op_(Op::Gather, {scores_, boxes}), std::min(classes_per_box_, classes_));
    const ValueId width = op_.Integer(classes_per_box_);
    return {boxes, PadTo(op_, top[1], width, 1), PadTo(op_, top[0], width, 1), op_.Length(kept, 0)};
  }

  // The survivors of all classes compete. They are first padded to a fixed number, which keeps the plan fixed too.
  Detections ByClass() const {
    const auto [classes, boxes] = Keep(op_.Transpose(scores_, {1, 0}), most_per_class_);
    const ValueId count = op_.Length(boxes, 0);
    const ValueId most_survivors =
        op_(Op::Mul, {op_(Op::Min, {op_.Integer(most_per_class_), op_.Length(boxes_, 0)}), op_.Integer(classes_)});
    const ValueId room = op_(Op::Max, {most_survivors, op_.Integer(most_)});
    const ValueId pairs = PadTo(op_, op_.Concat({op_.Unsqueeze(boxes, 1), op_.Unsqueeze(classes, 1)}, 1), room);
    const ValueId is_real = op_(Op::Less, {CountFrom(op_, op_.Integer(0), room), count});
    const std::vector<ValueId> top =
        Top(op_(Op::Where, {is_real, op_(Op::GatherND, {scores_, pairs}), op_.Scalar(-INFINITY)}), most_);
    const std::vector<ValueId> chosen = op_.Split(op_(Op::Gather, {pairs, top[1]}), 2);
    return {op_.Squeeze(chosen[0], 1), chosen[1], op_.Unsqueeze(top[0], 1), op_(Op::Min, {count, op_.Integer(most_)})};
  }

  OpImport& op_;
  int64_t classes_;
  int64_t most_;
  int64_t classes_per_box_;
  int64_t most_per_class_;
  ValueId boxes_;   // [n, 4], as (top, left, bottom, right).
  ValueId scores_;  // [n, classes].
};

void DetectionPostProcess(OpImport& op) { PostProcess(op).Yield(); }

constexpr Rule kRules[] = {
    {"NonMaxSuppressionV2 NonMaxSuppressionV3", NonMaxSuppression<false>},
    {.types = "NonMaxSuppressionV4", .import = NonMaxSuppression<false>, .outputs = "selected_indices valid_outputs"},
    {.types = "NonMaxSuppressionV5",
     .import = NonMaxSuppression<false>,
     .outputs = "selected_indices selected_scores valid_outputs"},
    {"NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5", NonMaxSuppression<true>},
    {"TFLite_Detection_PostProcess", DetectionPostProcess},
};

}  // namespace

std::span<const Rule> DetectionRules() { return kRules; }

}  // namespace strida::tf
