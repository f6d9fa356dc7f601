#include "convert/tflite/tensors.h"

#include <algorithm>

#include "convert/literals.h"
#include "convert/text.h"
#include "core/packing.h"

namespace strida::tflite {
namespace {

enum TensorField {
  kShape,
  kType,
  kBuffer,
  kName,
  kQuantization,
  kIsVariable,
  kSparsity,
  kShapeSignature,
  kHasRank,
  kVariants,
  kExternalBuffer
};

tf::Type ToType(int number) {
  using enum DType;
  constexpr tf::Type kTypes[] = {{kFloat32},
                                 {kFloat16},
                                 {kInt32},
                                 {kUint8},
                                 {kInt64},
                                 {.other = "string"},
                                 {kBool},
                                 {kInt16},
                                 {.other = "complex64"},
                                 {kInt8},
                                 {kFloat64},
                                 {.other = "complex128"},
                                 {kUint64},
                                 {.other = "resource"},
                                 {.other = "variant"},
                                 {kUint32},
                                 {kUint16},
                                 {kInt4},
                                 {kBFloat16},
                                 {kInt2},
                                 {kUint4},
                                 {kFloat8E4M3FN},
                                 {kFloat8E5M2}};
  return number >= 0 && number < std::ssize(kTypes) ? kTypes[number] : tf::Type{.other = "a newer type"};
}

// Converters also leave ranges on float tensors, and empty parameters on plain integers.
Result<std::optional<tf::Quantization>> ReadQuantization(const Table& table, int64_t rank) {
  enum { kScale = 2, kZeroPoint = 3, kAxis = 6 };
  const std::vector<float> scales = table.Numbers<float, float>(kScale);
  std::vector<int64_t> zero_points = table.Numbers<int64_t>(kZeroPoint);
  if (scales.empty() || scales == std::vector{0.0F}) return std::optional<tf::Quantization>();
  if (zero_points.size() <= 1) zero_points.resize(scales.size(), zero_points.empty() ? 0 : zero_points[0]);
  if (zero_points.size() != scales.size())
    return InvalidModel("it has {} scales but {} zero points", scales.size(), zero_points.size());
  if (scales.size() == 1) return std::optional(tf::Quantization{FloatScalar(scales[0]), IntegerScalar(zero_points[0])});
  // The bias of an old depthwise layer names its weights' axis.
  return std::optional(
      tf::Quantization{FloatList(scales), IntegerList(zero_points), rank == 1 ? 0 : table.Number<int32_t>(kAxis)});
}

// A sparse tensor is a tree, with a level for each axis and then one for each axis of its blocks. A level is dense, or
// has a range of indices for each node of the level above. The leaves are the stored values.
class Densifier {
 public:
  Densifier(const Table& sparsity, std::string_view values, Tensor dense) : values_(values), dense_(std::move(dense)) {
    enum { kOrder, kBlockAxes, kLevels };
    enum { kFormat, kDenseSize, kRangesType, kRanges, kIndicesType, kIndices };
    const std::vector<int64_t> order = sparsity.Numbers<int32_t>(kOrder);
    const std::vector<int64_t> block_axes = sparsity.Numbers<int32_t>(kBlockAxes);
    const std::vector<Table> tables = sparsity.Children(kLevels);
    const int64_t rank = dense_.shape.size();
    Check(order.size() == tables.size() && order.size() == rank + block_axes.size() && std::ssize(block_axes) <= rank);
    for (size_t i = 0; i < order.size(); ++i) {
      const Table& table = tables[i];
      const bool is_block = std::cmp_greater_equal(i, rank);
      Check(order[i] >= (is_block ? rank : 0) && order[i] < (is_block ? std::ssize(order) : rank));
      levels_.push_back({.axis = is_block ? block_axes[order[i] - rank] : order[i],
                         .is_dense = table.Number<int8_t>(kFormat) == 0,
                         .size = table.Number<int32_t>(kDenseSize),
                         .ranges = List(table, kRangesType, kRanges),
                         .indices = List(table, kIndicesType, kIndices)});
      Check(levels_.back().axis >= 0 && levels_.back().axis < rank);
      steps_left_ += std::ssize(levels_.back().ranges);
    }
    // Each path from the root ends at a stored value or at an empty range.
    steps_left_ = (steps_left_ + std::ssize(values) / SizeOf(dense_.type) + 1) * (std::ssize(levels_) + 1);
    sparsity.Spend(values.size());
  }

  void Visit(size_t depth, int64_t node, const Dims& coordinates) {
    Check(--steps_left_ >= 0);
    if (depth == levels_.size()) return Store(node, coordinates);
    const Level& level = levels_[depth];
    Check(level.is_dense || node + 1 < std::ssize(level.ranges));
    const int64_t first = level.is_dense ? node * level.size : level.ranges[node];
    const int64_t end = level.is_dense ? first + level.size : level.ranges[node + 1];
    Check(first >= 0 && end <= (level.is_dense ? INT32_MAX : std::ssize(level.indices)));
    Dims next = coordinates;
    for (int64_t child = first; child < end; ++child) {
      int64_t& coordinate = next[static_cast<int>(level.axis)];
      coordinate = coordinates[static_cast<int>(level.axis)] * level.size +
                   (level.is_dense ? child - first : level.indices[child]);
      Check(coordinate >= 0 && coordinate < dense_.shape[static_cast<int>(level.axis)]);
      Visit(depth + 1, child, next);
    }
  }

 private:
  struct Level {
    int64_t axis;
    bool is_dense;
    int64_t size;
    std::vector<int64_t> ranges;
    std::vector<int64_t> indices;
  };

  static void Check(bool is_sound) {
    if (!is_sound) throw Damaged{"a sparse tensor's indices do not fit it"};
  }

  static std::vector<int64_t> List(const Table& level, int type_field, int field) {
    const int type = level.Number<uint8_t>(type_field);
    const Table list = type != 0 ? level.Child(field) : Table();
    return type == 1 ? list.Numbers<int32_t>(0) : type == 2 ? list.Numbers<uint16_t>(0) : list.Numbers<uint8_t>(0);
  }

  void Store(int64_t leaf, const Dims& coordinates) const {
    const int size = SizeOf(dense_.type);
    Check((leaf + 1) * size <= std::ssize(values_));
    int64_t position = 0;
    for (int a = 0; a < coordinates.size(); ++a) position = position * dense_.shape[a] + coordinates[a];
    Check(position < dense_.count());
    std::memcpy(dense_.data() + position * size, values_.data() + leaf * size, size);
  }

  std::string_view values_;
  Tensor dense_;
  int64_t steps_left_ = 0;
  std::vector<Level> levels_;
};

Result<Tensor> ReadConstant(const Table& table, const tf::SourceTensor& tensor, std::string_view data,
                            const std::shared_ptr<Buffer>& file, Allowance& allowance) {
  const DType type = tensor.type.dtype;
  STRIDA_ASSIGN(const Dims shape, ToDims(table.Numbers<int32_t>(kShape)));
  if (!tensor.is_variable && !table.Has(kSparsity)) return StoredTensor(type, shape, PartOf(file, data), allowance);
  STRIDA_ASSIGN(const Tensor dense, Zeros(type, shape, allowance));
  if (!tensor.is_variable) {
    if (IsPacked(type)) return Unsupported("it is sparse and of {}", type);
    Densifier(table.Child(kSparsity), data, dense).Visit(0, 0, Dims(shape.size(), 0));
  } else if (tensor.quantization && dense.count() > 0) {
    std::memcpy(dense.data(), tensor.quantization->zero_point.data(), SizeOf(type));
    RepeatFrom(dense, 0);
  }
  return dense;
}

}  // namespace

std::string_view InnerOrOuterBytes(const Table& table, int list, int offset, const Buffer& file) {
  const auto start = table.Number<uint64_t>(offset);
  const auto size = table.Number<uint64_t>(offset + 1);
  if (start <= 1) return table.Bytes(list);
  if (start > file.size() || size > file.size() - start) throw Damaged{"it is cut short (truncated)"};
  table.Spend(size);
  return AsText(file).substr(start, size);
}

Result<tf::SourceTensor> ReadTensor(const Table& table, std::string_view data, const std::shared_ptr<Buffer>& file,
                                    Allowance& allowance) {
  enum { kDetailsType = 4 };
  tf::SourceTensor tensor{.type = ToType(table.Number<int8_t>(kType)),
                          .is_variable = table.Number<uint8_t>(kIsVariable) != 0};
  const std::vector<int64_t> signature = table.Numbers<int32_t>(kShapeSignature);
  const std::vector<int64_t> shape = signature.empty() ? table.Numbers<int32_t>(kShape) : signature;
  if (shape.size() > kMaxRank) return Unsupported("it has {} axes, and the limit is {}", shape.size(), kMaxRank);
  if (!shape.empty() || !data.empty() || table.Number<uint8_t>(kHasRank) != 0) tensor.shape = shape;

  const Table quantization = table.Child(kQuantization);
  if (quantization.Number<uint8_t>(kDetailsType) != 0) tensor.type = {.other = "a tensor that is quantised in blocks"};
  if (table.Number<uint32_t>(kExternalBuffer) != 0) tensor.type = {.other = "a tensor in another file"};
  if (IsInteger(tensor.type.dtype)) {
    STRIDA_ASSIGN(tensor.quantization, ReadQuantization(quantization, std::ssize(shape)));
  }
  // An empty tensor has no bytes, whether it is a constant or not. If an operator yields it, that counts instead.
  const bool is_empty = std::ranges::count(shape, 0) > 0 && std::ranges::count(shape, -1) == 0;
  tensor.is_constant =
      !data.empty() || is_empty || table.Has(kSparsity) || table.Number<uint32_t>(kExternalBuffer) != 0;
  if ((tensor.is_constant || tensor.is_variable) && tensor.type.other.empty()) {
    STRIDA_ASSIGN(tensor.constant, ReadConstant(table, tensor, data, file, allowance));
  }
  return tensor;
}

}  // namespace strida::tflite
