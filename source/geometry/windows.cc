#include "geometry/windows.h"

#include "geometry/checks.h"

namespace strida {

void Sliding::SharePadding(int axis, int64_t total) {
  window.pad_before[axis] = auto_pad == AutoPad::kSameUpper ? total / 2 : total - total / 2;
  pad_after[axis] = total - window.pad_before[axis];
}

Result<Dims> SpatialAttribute(Context& context, std::string_view name, int count, int64_t least) {
  const Dims numbers = context.Ints(name, Dims(count, least));
  STRIDA_TRY(CheckCount(numbers.size(), count, name));
  for (const int64_t number : numbers) {
    if (number < least || number > INT32_MAX) {
      return InvalidArgument("'{}' is {}, but each must be between {} and 2^31 - 1", name, numbers, least);
    }
  }
  return numbers;
}

Result<Sliding> ReadSliding(Context& context, const Dims& kernel) {
  const int rank = kernel.size();
  Sliding sliding = {.window = {.size = kernel}};
  Window& window = sliding.window;
  STRIDA_ASSIGN(window.stride, SpatialAttribute(context, "strides", rank, 1));
  STRIDA_ASSIGN(window.dilation, SpatialAttribute(context, "dilations", rank, 1));
  STRIDA_ASSIGN(sliding.auto_pad,
                Choose<AutoPad>(context, "auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}));
  STRIDA_ASSIGN(const Dims pads, sliding.auto_pad == AutoPad::kExplicit ? SpatialAttribute(context, "pads", 2 * rank, 0)
                                                                        : Dims(2 * rank));
  window.pad_before.assign(pads.begin(), pads.begin() + rank);
  sliding.pad_after.assign(pads.begin() + rank, pads.end());
  for (int a = 0; a < rank; ++a) {
    if (kernel[a] < 1 || kernel[a] > INT32_MAX || sliding.Span(a) > INT32_MAX) {
      return InvalidArgument("a window of {} with dilations {} is empty or too large", kernel, window.dilation);
    }
  }
  STRIDA_TRY(CheckShape(kernel).In("the window"));
  return sliding;
}

Result<Shape> SlideOver(Value x, Sliding& sliding, bool ceil_mode) {
  Shape shape = x.shape();
  for (int a = 0; a < sliding.rank(); ++a) {
    const Extent size = x.dim(2 + a);
    const int64_t stride = sliding.window.stride[a];
    Extent& count = shape[2 + a];
    if (sliding.pads_to_same()) {
      count = CeilDiv(size, stride);
      sliding.SharePadding(a, Max((count - 1) * stride + sliding.Span(a) - size, 0).Pin());
      continue;
    }
    const int64_t before = sliding.window.pad_before[a];
    const Extent room = size + before + sliding.pad_after[a] - sliding.Span(a);
    const bool rounds_up = ceil_mode && sliding.auto_pad == AutoPad::kExplicit;
    count = (rounds_up ? CeilDiv(room, stride) : room / stride) + 1;
    // Rounding up adds no window that would start in the padding.
    if (rounds_up && (count - 1) * stride >= size + before) count -= 1;
    if (count <= 0 && size > 0) {
      return InvalidArgument("{} is too small: along axis {}, the window spans {} elements and the padded input {}", x,
                             2 + a, sliding.Span(a), room + sliding.Span(a));
    }
    count = Max(count, 0);
  }
  STRIDA_TRY(CheckShape(shape));
  return shape;
}

}  // namespace strida
