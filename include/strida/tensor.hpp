// C++20 over the C API of tensor.h and tensor_ops.h, with PyTorch's names. Failures throw strida::Error. Copies of
// these classes share their handle.
#pragma once

#include <concepts>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "strida/strida.hpp"
#include "strida/tensor_ops.h"

namespace strida {
inline namespace v1 {

class Tensor;

// An argument that is sizes or axes: one number, a list in braces, a vector or a span. It must not be kept.
class IntList {
 public:
  IntList() = default;
  IntList(const int64_t& number) : data_(&number), size_(1) {}
  IntList(const std::initializer_list<int64_t>& numbers) : data_(std::data(numbers)), size_(numbers.size()) {}
  IntList(std::span<const int64_t> numbers) : data_(numbers.data()), size_(numbers.size()) {}
  IntList(const std::vector<int64_t>& numbers) : data_(numbers.data()), size_(numbers.size()) {}

  const int64_t* data() const { return data_; }
  size_t size() const { return size_; }

 private:
  const int64_t* data_ = nullptr;
  size_t size_ = 0;
};

struct Number : strida_number {
  Number(bool value) : strida_number{STRIDA_BOOL, value ? 1 : 0, 0} {}
  template <std::integral T>
  Number(T value)
      : strida_number{std::cmp_greater(+value, INT64_MAX) ? STRIDA_UINT64 : STRIDA_INT64, static_cast<int64_t>(value),
                      0} {}
  template <std::floating_point T>
  Number(T value) : strida_number{STRIDA_FLOAT64, 0, static_cast<double>(value)} {}
};

// An argument that is a tensor or a number. It must not be kept.
struct TensorOrNumber : strida_operand {
  TensorOrNumber(const Tensor& value);
  template <typename T>
  requires std::is_arithmetic_v<T> TensorOrNumber(T value) : strida_operand{nullptr, Number(value)} {}
};

// What sort, topk, and max and min along an axis give.
template <typename T>
struct WithIndices {
  T values;
  T indices;
};

class Tensor {
 public:
  using Operand = TensorOrNumber;

  // Takes over a handle.
  explicit Tensor(strida_tensor* tensor) : tensor_(tensor, strida_tensor_free) {
    if (tensor == nullptr) throw Error(STRIDA_INVALID_ARGUMENT, "the tensor is null");
  }
  // Copies the elements.
  explicit Tensor(const TensorView& view) : Tensor(detail::Get<strida_tensor*>(strida_tensor_create, view.get())) {}

  // Calls a C function whose last parameter receives a tensor.
  template <typename Function, typename... Args>
  static Tensor From(Function function, Args... args) {
    return Tensor(detail::Get<strida_tensor*>(function, args...));
  }
  static Tensor Map(strida_map_op op, std::initializer_list<strida_operand> operands) {
    return From(strida_tensor_map, op, operands.begin(), operands.size());
  }
  // The same with this tensor as `out=`.
  Tensor MapFrom(strida_map_op op, std::initializer_list<strida_operand> operands) const {
    return Update(strida_tensor_map_into, op, operands.begin(), operands.size());
  }

  // ---- Properties ----

  DType dtype() const { return Describe().dtype; }
  std::span<const int64_t> shape() const { return TensorView(Describe()).shape(); }
  int64_t dim() const { return Describe().rank; }
  int64_t numel() const { return static_cast<int64_t>(TensorView(Describe()).count()); }
  int64_t size(int64_t axis) const {
    if (axis >= -dim() && axis < dim()) return shape()[axis < 0 ? axis + dim() : axis];
    throw Error(STRIDA_INVALID_ARGUMENT,
                "a tensor of rank " + std::to_string(dim()) + " has no axis " + std::to_string(axis));
  }
  std::span<const int64_t> strides() const { return {GetLayout().strides, shape().size()}; }
  int64_t storage_offset() const { return GetLayout().offset; }
  bool is_contiguous() const { return GetLayout().is_contiguous != 0; }
  std::string device() const { return detail::Get<const char*>(strida_tensor_device, get()); }

  // ---- Values ----

  Tensor evaluate() const { return Update(strida_tensor_evaluate); }
  // Both copy the elements out, in row-major order. For bool and float16, use the first.
  void CopyTo(std::span<std::byte> buffer) const { Update(strida_tensor_copy_to, buffer.data(), buffer.size()); }
  template <typename T>
  std::vector<T> ToVector() const {
    std::vector<T> elements(TensorView(Describe()).elements<T>().size());
    CopyTo(std::as_writable_bytes(std::span(elements)));
    return elements;
  }
  // The only element, cast to T.
  template <typename T>
  T item() const {
    if (numel() != 1) {
      throw Error(STRIDA_INVALID_ARGUMENT, "item needs one element, and the tensor has " + std::to_string(numel()));
    }
    T element{};
    to(DTypeOf<T>()).CopyTo(std::as_writable_bytes(std::span(&element, 1)));
    return element;
  }

  // ---- Views ----

  Tensor alias() const { return Call(strida_tensor_alias); }
  Tensor view(IntList sizes) const { return Call(strida_tensor_reshape, sizes.data(), sizes.size(), 0); }
  Tensor reshape(IntList sizes) const { return Call(strida_tensor_reshape, sizes.data(), sizes.size(), 1); }
  Tensor permute(IntList axes) const { return Call(strida_tensor_permute, axes.data(), axes.size()); }
  Tensor expand(IntList sizes) const { return Call(strida_tensor_expand, sizes.data(), sizes.size()); }
  Tensor view(std::integral auto first, std::integral auto... rest) const {
    return view(IntList{static_cast<int64_t>(first), static_cast<int64_t>(rest)...});
  }
  Tensor reshape(std::integral auto first, std::integral auto... rest) const {
    return reshape(IntList{static_cast<int64_t>(first), static_cast<int64_t>(rest)...});
  }
  Tensor permute(std::integral auto first, std::integral auto... rest) const {
    return permute(IntList{static_cast<int64_t>(first), static_cast<int64_t>(rest)...});
  }
  Tensor expand(std::integral auto first, std::integral auto... rest) const {
    return expand(IntList{static_cast<int64_t>(first), static_cast<int64_t>(rest)...});
  }
  Tensor narrow(int64_t axis, int64_t start, int64_t length) const {
    return Call(strida_tensor_narrow, axis, start, length);
  }
  Tensor select(int64_t axis, int64_t index) const { return Call(strida_tensor_select, axis, index); }
  Tensor operator[](int64_t index) const { return select(0, index); }
  Tensor slice(int64_t axis, int64_t start, int64_t stop = INT64_MAX, int64_t step = 1) const {
    return Call(strida_tensor_slice, axis, start, stop, step);
  }
  Tensor transpose(int64_t axis0, int64_t axis1) const { return Call(strida_tensor_transpose, axis0, axis1); }
  Tensor squeeze(IntList axes = {}) const { return Call(strida_tensor_squeeze, axes.data(), axes.size()); }
  Tensor unsqueeze(int64_t axis) const { return Call(strida_tensor_unsqueeze, axis); }
  Tensor diagonal(int64_t offset = 0, int64_t axis0 = 0, int64_t axis1 = 1) const {
    return Call(strida_tensor_diagonal, offset, axis0, axis1);
  }
  Tensor as_strided(IntList sizes, IntList steps, std::optional<int64_t> offset = std::nullopt) const {
    if (sizes.size() != steps.size()) throw Error(STRIDA_INVALID_ARGUMENT, "as_strided needs a stride for each size");
    return Call(strida_tensor_as_strided, sizes.data(), steps.data(), sizes.size(), offset.value_or(storage_offset()));
  }

  // ---- Copies ----

  Tensor clone() const { return Call(strida_tensor_clone, 0); }
  Tensor contiguous() const { return is_contiguous() ? *this : Call(strida_tensor_clone, 1); }
  Tensor to(DType type) const { return Call(strida_tensor_to, type, nullptr); }
  Tensor to(const std::string& name, DType type = STRIDA_UNKNOWN_DTYPE) const {
    return Call(strida_tensor_to, type, detail::CString(name));
  }
  Tensor flip(IntList axes) const { return Call(strida_tensor_flip, axes.data(), axes.size()); }

  // ---- Elementwise. Each has a form that ends in an underscore, and updates this tensor ----

  // NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define STRIDA_UNARY(name, op)                              \
  Tensor name() const { return Map(op, {Operand(*this)}); } \
  Tensor name##_() const { return MapFrom(op, {Operand(*this)}); }
#define STRIDA_BINARY(name, op)                                                 \
  Tensor name(Operand other) const { return Map(op, {Operand(*this), other}); } \
  Tensor name##_(Operand other) const { return MapFrom(op, {Operand(*this), other}); }
  // NOLINTEND(bugprone-macro-parentheses)
  STRIDA_UNARY(neg, STRIDA_NEG)
  STRIDA_UNARY(abs, STRIDA_ABS)
  STRIDA_UNARY(sign, STRIDA_SIGN)
  STRIDA_UNARY(floor, STRIDA_FLOOR)
  STRIDA_UNARY(ceil, STRIDA_CEIL)
  STRIDA_UNARY(round, STRIDA_ROUND)
  STRIDA_UNARY(trunc, STRIDA_TRUNC)
  STRIDA_UNARY(sqrt, STRIDA_SQRT)
  STRIDA_UNARY(rsqrt, STRIDA_RSQRT)
  STRIDA_UNARY(reciprocal, STRIDA_RECIPROCAL)
  STRIDA_UNARY(exp, STRIDA_EXP)
  STRIDA_UNARY(log, STRIDA_LOG)
  STRIDA_UNARY(sin, STRIDA_SIN)
  STRIDA_UNARY(cos, STRIDA_COS)
  STRIDA_UNARY(tan, STRIDA_TAN)
  STRIDA_UNARY(tanh, STRIDA_TANH)
  STRIDA_UNARY(erf, STRIDA_ERF)
  STRIDA_UNARY(sigmoid, STRIDA_SIGMOID)
  STRIDA_UNARY(relu, STRIDA_RELU)
  STRIDA_UNARY(isnan, STRIDA_ISNAN)
  STRIDA_UNARY(isinf, STRIDA_ISINF)
  STRIDA_UNARY(logical_not, STRIDA_LOGICAL_NOT)
  STRIDA_UNARY(bitwise_not, STRIDA_BITWISE_NOT)
  STRIDA_BINARY(add, STRIDA_ADD)
  STRIDA_BINARY(sub, STRIDA_SUB)
  STRIDA_BINARY(mul, STRIDA_MUL)
  STRIDA_BINARY(div, STRIDA_DIV)
  STRIDA_BINARY(floor_divide, STRIDA_FLOOR_DIVIDE)
  STRIDA_BINARY(trunc_divide, STRIDA_TRUNC_DIVIDE)
  STRIDA_BINARY(remainder, STRIDA_REMAINDER)
  STRIDA_BINARY(fmod, STRIDA_FMOD)
  STRIDA_BINARY(pow, STRIDA_POW)
  STRIDA_BINARY(minimum, STRIDA_MINIMUM)
  STRIDA_BINARY(maximum, STRIDA_MAXIMUM)
  STRIDA_BINARY(clamp_min, STRIDA_CLAMP_MIN)
  STRIDA_BINARY(clamp_max, STRIDA_CLAMP_MAX)
  STRIDA_BINARY(eq, STRIDA_EQ)
  STRIDA_BINARY(ne, STRIDA_NE)
  STRIDA_BINARY(lt, STRIDA_LT)
  STRIDA_BINARY(le, STRIDA_LE)
  STRIDA_BINARY(gt, STRIDA_GT)
  STRIDA_BINARY(ge, STRIDA_GE)
  STRIDA_BINARY(logical_and, STRIDA_LOGICAL_AND)
  STRIDA_BINARY(logical_or, STRIDA_LOGICAL_OR)
  STRIDA_BINARY(logical_xor, STRIDA_LOGICAL_XOR)
  STRIDA_BINARY(bitwise_and, STRIDA_BITWISE_AND)
  STRIDA_BINARY(bitwise_or, STRIDA_BITWISE_OR)
  STRIDA_BINARY(bitwise_xor, STRIDA_BITWISE_XOR)
#undef STRIDA_UNARY
#undef STRIDA_BINARY
  Tensor clamp(Operand low, Operand high) const { return Map(STRIDA_CLAMP, {Operand(*this), low, high}); }
  Tensor clamp_(Operand low, Operand high) const { return MapFrom(STRIDA_CLAMP, {Operand(*this), low, high}); }
  Tensor masked_fill(const Tensor& mask, Operand value) const {
    return Map(STRIDA_MASKED_FILL, {Operand(*this), Operand(mask), value});
  }
  Tensor masked_fill_(const Tensor& mask, Operand value) const {
    return MapFrom(STRIDA_MASKED_FILL, {Operand(*this), Operand(mask), value});
  }

  // ---- Other updates ----

  Tensor copy_(const Tensor& source) const { return fill_(source); }
  Tensor fill_(Operand value) const { return Update(strida_tensor_assign, value); }
  Tensor zero_() const { return fill_(false); }
  Tensor resize_(IntList sizes) const { return Update(strida_tensor_resize, sizes.data(), sizes.size()); }
  Tensor operator+=(Operand other) const { return add_(other); }
  Tensor operator-=(Operand other) const { return sub_(other); }
  Tensor operator*=(Operand other) const { return mul_(other); }
  Tensor operator/=(Operand other) const { return div_(other); }
  // `t[0] = x` would only rebind a temporary. Use copy_.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & = default;
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) = default;

  // ---- Reductions. No axes stand for all ----

  Tensor sum(IntList axes = {}, bool keep = false) const { return Reduce(STRIDA_SUM, axes, keep); }
  Tensor mean(IntList axes = {}, bool keep = false) const { return Reduce(STRIDA_MEAN, axes, keep); }
  Tensor prod(IntList axes = {}, bool keep = false) const { return Reduce(STRIDA_PROD, axes, keep); }
  Tensor amax(IntList axes = {}, bool keep = false) const { return Reduce(STRIDA_AMAX, axes, keep); }
  Tensor amin(IntList axes = {}, bool keep = false) const { return Reduce(STRIDA_AMIN, axes, keep); }
  Tensor argmax(IntList axis = {}, bool keep = false) const { return Reduce(STRIDA_ARGMAX, axis, keep); }
  Tensor argmin(IntList axis = {}, bool keep = false) const { return Reduce(STRIDA_ARGMIN, axis, keep); }
  Tensor any(IntList axes = {}, bool keep = false) const { return Reduce(STRIDA_ANY, axes, keep); }
  Tensor all(IntList axes = {}, bool keep = false) const { return Reduce(STRIDA_ALL, axes, keep); }
  Tensor vector_norm(IntList axes = {}, bool keep = false) const { return Reduce(STRIDA_NORM, axes, keep); }
  Tensor logsumexp(IntList axes = {}, bool keep = false) const { return Reduce(STRIDA_LOGSUMEXP, axes, keep); }
  Tensor var(IntList axes = {}, double correction = 1, bool keep = false) const {
    return Call(strida_tensor_var, axes.data(), axes.size(), correction, keep ? 1 : 0);
  }
  Tensor max() const { return amax(); }
  Tensor min() const { return amin(); }
  WithIndices<Tensor> max(int64_t axis, bool keep = false) const { return {amax(axis, keep), argmax(axis, keep)}; }
  WithIndices<Tensor> min(int64_t axis, bool keep = false) const { return {amin(axis, keep), argmin(axis, keep)}; }

  // ---- The rest ----

  Tensor matmul(const Tensor& other) const { return Call(strida_tensor_matmul, other.get()); }
  Tensor softmax(int64_t axis) const { return Call(strida_tensor_softmax, axis, 0); }
  Tensor log_softmax(int64_t axis) const { return Call(strida_tensor_softmax, axis, 1); }
  Tensor gather(int64_t axis, const Tensor& indices) const { return Call(strida_tensor_gather, axis, indices.get()); }
  Tensor nonzero() const { return Call(strida_tensor_nonzero); }
  // Integer or bool tensors for the leading axes. An empty entry takes its whole axis.
  Tensor index(const std::vector<std::optional<Tensor>>& indices) const {
    return Call(strida_tensor_index, Handles(indices).data(), indices.size());
  }
  Tensor index_put_(const std::vector<std::optional<Tensor>>& indices, Operand values) const {
    return Update(strida_tensor_index_put, Handles(indices).data(), indices.size(), values);
  }
  WithIndices<Tensor> topk(int64_t k, int64_t axis = -1, bool largest = true) const {
    strida_tensor* values = nullptr;
    strida_tensor* indices = nullptr;
    Update(strida_tensor_topk, k, axis, largest ? 1 : 0, &values, &indices);
    return {Tensor(values), Tensor(indices)};
  }
  WithIndices<Tensor> sort(int64_t axis = -1, bool descending = false) const {
    return topk(dim() == 0 ? 1 : size(axis), axis, descending);
  }

  const strida_tensor* get() const { return tensor_.get(); }
  strida_tensor* mutable_get() const { return tensor_.get(); }

  // Of tensors or optional ones.
  template <typename Tensors>
  static std::vector<const strida_tensor*> Handles(const Tensors& tensors) {
    std::vector<const strida_tensor*> handles;
    handles.reserve(tensors.size());
    for (const auto& tensor : tensors) handles.push_back(HandleOf(tensor));
    return handles;
  }

 private:
  static const strida_tensor* HandleOf(const Tensor& tensor) { return tensor.get(); }
  static const strida_tensor* HandleOf(const std::optional<Tensor>& tensor) { return tensor ? tensor->get() : nullptr; }

  struct Strides {
    const int64_t* strides;
    int64_t offset;
    int32_t is_contiguous;
  };

  strida_tensor_view Describe() const {
    strida_tensor_view described{};
    Update(strida_tensor_describe, &described.dtype, &described.rank, &described.shape);
    return described;
  }
  Strides GetLayout() const {
    Strides layout{};
    Update(strida_tensor_layout, &layout.strides, &layout.offset, &layout.is_contiguous);
    return layout;
  }
  template <typename Function, typename... Args>
  Tensor Call(Function function, Args... args) const {
    return From(function, get(), args...);
  }
  template <typename Function, typename... Args>
  const Tensor& Update(Function function, Args... args) const {
    detail::Check(function(mutable_get(), args...));
    return *this;
  }
  Tensor Reduce(strida_reduce_op op, IntList axes, bool keep) const {
    return Call(strida_tensor_reduce, op, axes.data(), axes.size(), keep ? 1 : 0);
  }

  std::shared_ptr<strida_tensor> tensor_;
};

inline TensorOrNumber::TensorOrNumber(const Tensor& value) : strida_operand{value.get(), {}} {
  if (tensor == nullptr) throw Error(STRIDA_INVALID_ARGUMENT, "the tensor has been moved from");
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is an operator.
#define STRIDA_OPERATOR(symbol, op)                                                                                    \
  inline Tensor operator symbol(const Tensor& a, TensorOrNumber b) { return Tensor::Map(op, {TensorOrNumber(a), b}); } \
  template <typename T>                                                                                                \
  requires std::is_arithmetic_v<T> Tensor operator symbol(T a, const Tensor& b) {                                      \
    return Tensor::Map(op, {TensorOrNumber(a), TensorOrNumber(b)});                                                    \
  }
// NOLINTEND(bugprone-macro-parentheses)
STRIDA_OPERATOR(+, STRIDA_ADD)
STRIDA_OPERATOR(-, STRIDA_SUB)
STRIDA_OPERATOR(*, STRIDA_MUL)
STRIDA_OPERATOR(/, STRIDA_DIV)
STRIDA_OPERATOR(%, STRIDA_REMAINDER)
STRIDA_OPERATOR(==, STRIDA_EQ)
STRIDA_OPERATOR(!=, STRIDA_NE)
STRIDA_OPERATOR(<, STRIDA_LT)
STRIDA_OPERATOR(<=, STRIDA_LE)
STRIDA_OPERATOR(>, STRIDA_GT)
STRIDA_OPERATOR(>=, STRIDA_GE)
STRIDA_OPERATOR(&, STRIDA_BITWISE_AND)
STRIDA_OPERATOR(|, STRIDA_BITWISE_OR)
STRIDA_OPERATOR(^, STRIDA_BITWISE_XOR)
#undef STRIDA_OPERATOR
inline Tensor operator-(const Tensor& x) { return x.neg(); }
inline Tensor operator~(const Tensor& x) { return x.bitwise_not(); }

// A copy of a list of numbers.
template <typename T>
Tensor tensor(std::initializer_list<T> values) {
  const auto count = static_cast<int64_t>(values.size());
  return Tensor(TensorView({&count, 1}, values.begin()));
}
inline Tensor full(IntList sizes, Number value, DType dtype = STRIDA_UNKNOWN_DTYPE, const std::string& device = "cpu") {
  return Tensor::From(strida_tensor_full, sizes.data(), sizes.size(), value, dtype, detail::CString(device));
}
inline Tensor zeros(IntList sizes, DType dtype = STRIDA_FLOAT32, const std::string& device = "cpu") {
  return full(sizes, 0.0, dtype, device);
}
inline Tensor ones(IntList sizes, DType dtype = STRIDA_FLOAT32, const std::string& device = "cpu") {
  return full(sizes, 1.0, dtype, device);
}
inline Tensor arange(Number start, Number end, Number step = 1, DType dtype = STRIDA_UNKNOWN_DTYPE,
                     const std::string& device = "cpu") {
  return Tensor::From(strida_tensor_arange, start, end, step, dtype, detail::CString(device));
}
inline Tensor arange(Number end) { return arange(0, end); }
// A tensor over the caller's row-major memory, which must outlive it and its views.
template <typename T>
Tensor from_blob(T* data, IntList sizes) {
  const strida_shared_memory memory = {.struct_size = sizeof(strida_shared_memory),
                                       .dtype = DTypeOf<std::remove_const_t<T>>(),
                                       .rank = static_cast<int32_t>(sizes.size()),
                                       .shape = sizes.data(),
                                       .strides = nullptr,
                                       .data = const_cast<std::remove_const_t<T>*>(data),
                                       .read_only = std::is_const_v<T> ? 1 : 0,
                                       .release = nullptr,
                                       .context = nullptr};
  return Tensor::From(strida_tensor_borrow, &memory);
}

inline Tensor where(const Tensor& condition, TensorOrNumber a, TensorOrNumber b) {
  return Tensor::Map(STRIDA_WHERE, {TensorOrNumber(condition), a, b});
}
inline Tensor cat(const std::vector<Tensor>& tensors, int64_t axis = 0) {
  return Tensor::From(strida_tensor_cat, Tensor::Handles(tensors).data(), tensors.size(), axis, 0);
}
inline Tensor stack(const std::vector<Tensor>& tensors, int64_t axis = 0) {
  return Tensor::From(strida_tensor_cat, Tensor::Handles(tensors).data(), tensors.size(), axis, 1);
}
// `out=` for any operator: see strida_tensor_store.
inline void Store(const Tensor& out, const Tensor& result, const std::vector<Tensor>& inputs = {}) {
  detail::Check(strida_tensor_store(out.mutable_get(), result.get(), Tensor::Handles(inputs).data(), inputs.size()));
}

inline void set_num_threads(int threads) { detail::Check(strida_tensor_set_threads(threads)); }
inline int get_num_threads() { return detail::Get<int32_t>(strida_tensor_get_threads); }
inline std::string TensorStatsJson(const std::string& device = "cpu") {
  return detail::Get<const char*>(strida_tensor_stats_json, detail::CString(device));
}

// One tensor, or the elements of a sequence. Each run reads the values that they have by then.
inline void SetTensorInput(Session& session, size_t input, const std::vector<Tensor>& tensors) {
  detail::Check(strida_session_set_tensor_input(session.get(), input, Tensor::Handles(tensors).data(), tensors.size()));
}
// After strida_session_run_to_tensors: one tensor, the elements of a sequence, or nothing for an absent optional.
inline std::vector<Tensor> TensorOutput(const Session& session, size_t output, strida_kind* kind = nullptr) {
  strida_kind ignored = 0;
  const strida_tensor* const* handles = nullptr;
  size_t count = 0;
  detail::Check(
      strida_session_tensor_output(session.get(), output, kind != nullptr ? kind : &ignored, &handles, &count));
  std::vector<Tensor> tensors;
  for (const strida_tensor* handle : std::span(handles, count)) {
    tensors.push_back(Tensor::From(strida_tensor_alias, handle));
  }
  return tensors;
}
// Sets these inputs, and runs the model. The outputs stay on the session's device.
inline void RunToTensors(Session& session, const std::vector<std::pair<std::string, Tensor>>& inputs = {}) {
  for (const auto& [name, value] : inputs) SetTensorInput(session, session.FindInput(name), {value});
  detail::Check(strida_session_run_to_tensors(session.get()));
}
inline Tensor TensorOutput(const Session& session, const std::string& name) {
  strida_kind kind = 0;
  const std::vector<Tensor> tensors = TensorOutput(session, session.FindOutput(name), &kind);
  if (kind != STRIDA_TENSOR) throw Error(STRIDA_INVALID_ARGUMENT, "output '" + name + "' is no tensor; give its index");
  return tensors[0];
}

struct TensorArrayOptions {
  int64_t size = 0;
  std::optional<std::vector<int64_t>> element_shape = std::nullopt;  // -1 where any size will do.
  bool dynamic_size = true;
  bool identical_shapes = false;
};

// An immutable list of tensors. Each edit returns a new one.
class TensorArray {
 public:
  // Takes over a handle.
  explicit TensorArray(strida_array* array) : array_(array, strida_array_free) {}
  explicit TensorArray(DType dtype, const TensorArrayOptions& options = {}) : TensorArray(Create(dtype, options)) {}

  static TensorArray SplitChunks(const Tensor& tensor, int64_t chunk, int64_t axis = 0) {
    return Make(strida_array_split_chunks, tensor.get(), chunk, axis);
  }
  static TensorArray Split(const Tensor& tensor, const std::vector<int64_t>& lengths, int64_t axis = 0) {
    return Make(strida_array_split, tensor.get(), lengths.data(), lengths.size(), axis);
  }

  DType dtype() const { return detail::Get<DType>(strida_array_dtype, get()); }
  int64_t size() const { return detail::Get<int64_t>(strida_array_size, get()); }

  Tensor Read(int64_t index) const { return Tensor(detail::Get<strida_tensor*>(strida_array_read, get(), index)); }
  Tensor Gather(const std::vector<int64_t>& indices) const {
    return Tensor(detail::Get<strida_tensor*>(strida_array_gather, get(), indices.data(), indices.size()));
  }
  Tensor Concat(int64_t axis = 0, bool new_axis = false) const {
    return Tensor(detail::Get<strida_tensor*>(strida_array_concat, get(), axis, new_axis ? 1 : 0));
  }

  [[nodiscard]] TensorArray Write(int64_t index, const Tensor& element) const {
    return Make(strida_array_write, get(), index, element.get());
  }
  [[nodiscard]] TensorArray Insert(int64_t index, const Tensor& element) const {
    return Make(strida_array_insert, get(), index, element.get());
  }
  [[nodiscard]] TensorArray Erase(int64_t index) const { return Make(strida_array_erase, get(), index); }
  [[nodiscard]] TensorArray Scatter(const std::vector<int64_t>& indices, const Tensor& rows) const {
    return Make(strida_array_scatter, get(), indices.data(), indices.size(), rows.get());
  }

  const strida_array* get() const { return array_.get(); }

 private:
  template <typename Function, typename... Args>
  static TensorArray Make(Function function, Args... args) {
    return TensorArray(detail::Get<strida_array*>(function, args...));
  }
  static strida_array* Create(DType dtype, const TensorArrayOptions& options) {
    const auto& shape = options.element_shape;
    const strida_array_options c_options = {.struct_size = sizeof(strida_array_options),
                                            .size = options.size,
                                            .element_shape = shape ? shape->data() : nullptr,
                                            .element_rank = shape ? static_cast<int32_t>(shape->size()) : 0,
                                            .has_element_shape = shape ? 1 : 0,
                                            .fixed_size = options.dynamic_size ? 0 : 1,
                                            .identical_shapes = options.identical_shapes ? 1 : 0};
    return detail::Get<strida_array*>(strida_array_create, dtype, &c_options);
  }

  std::shared_ptr<strida_array> array_;
};

}  // namespace v1
}  // namespace strida
