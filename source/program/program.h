#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <memory_resource>
#include <string>
#include <vector>

#include "core/tensor.h"
#include "program/primitive.h"
#include "region/region.h"

namespace strida {

class Program;

// Of one plan. Each takes about a kilobyte.
inline constexpr int kMaxValues = 5'000'000;
inline constexpr int kMaxRegions = 5'000'000;

// Where a tensor's elements come from.
enum class Origin {
  kInput,     // Memory that exists when the plan starts.
  kConstant,  // Host memory that never changes.
  kLiteral,   // A few integers that follow the plan's symbols, such as a shape that varies.
  kVirtual,   // Regions over earlier values. It has no memory unless the planner gives it some.
  kComputed,  // An operation.
};

struct ValueInfo {
  Program* program = nullptr;
  int id = 0;
  DType type = DType::kUnknown;
  Shape shape;
  Origin origin = Origin::kVirtual;
  bool fixed = false;  // Whether it depends on constants alone.
  int node = -1;       // The graph node whose lowering made it.

  int input = -1;  // kInput: its number, and where its elements lie in that memory.
  View stored;
  bool transient = false;            // kInput: whether its memory is freed soon, unless a view of it is kept.
  std::shared_ptr<Buffer> constant;  // kConstant: dense.
  std::vector<Extent> literal;       // kLiteral: in row-major order.
  // kVirtual: they cover every element once. Addresses on both sides are those of Value::view().
  std::pmr::vector<Region> regions;
  int operation = -1;  // kComputed.
};

// A handle to a tensor of a Program. A default one is null, and stands for an absent optional input.
class Value {
 public:
  Value() = default;
  explicit Value(const ValueInfo& info) : info_(&info) {}

  explicit operator bool() const { return info_ != nullptr; }
  const ValueInfo* operator->() const { return info_; }
  friend bool operator==(Value, Value) = default;

  Program& program() const { return *info_->program; }
  int id() const { return info_->id; }
  DType type() const { return info_->type; }
  const Shape& shape() const { return info_->shape; }
  int rank() const { return shape().size(); }
  // A negative axis counts from the end.
  Extent dim(int axis) const { return shape()[axis < 0 ? axis + rank() : axis]; }
  // The addresses by which regions name its elements, whatever layout it gets in memory.
  View view() const { return View::Dense(shape()); }

 private:
  const ValueInfo* info_ = nullptr;
};

// Such as "float32[2, 3]".
std::string ToString(Value value);

// What a value was decoded from: it is (codes - zero) * scale. All three have its rank, and size 1 where they repeat.
struct Encoding {
  Value codes;
  Value scale;
  Value zero;  // Null for 0.
  // Along `axis`, a scale and a zero serve `block` indices unless that is 0, and a byte holds two codes if `nibbles`.
  int axis = 0;
  int64_t block = 0;
  bool nibbles = false;
};

// A primitive applied to values.
struct Operation {
  // The primitive of a join or an append is a raster.
  enum Kind {
    kCompute,
    kJoin,    // It has no inputs, and the runtime fills its regions from an array.
    kAppend,  // (room, tail). It writes the tail in place over the end of the room, an input that nothing else reads.
  };

  Kind kind = kCompute;
  Primitive primitive;
  std::vector<Value> inputs;
  Value output;
  std::vector<int> nodes;  // The graph nodes whose work it does.
};

// What lowering makes of a run of graph nodes: virtual tensors and primitives, in an order that can be executed.
// Unused values cost nothing, and an empty one is always virtual, with no regions.
class Program {
 public:
  Program() = default;
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  Value AddInput(int number, DType type, const View& stored, bool transient = false);
  Value AddConstant(const Tensor& tensor);
  // Elements in row-major order.
  Value AddConstant(DType type, const Dims& shape, std::span<const Scalar> elements);
  Value AddIntegers(DType type, const Dims& shape, std::span<const Extent> elements);
  Value AddVirtual(DType type, const Shape& shape, std::vector<Region> regions);
  // Unless the result is empty, no input may be.
  Value Add(Primitive primitive, std::vector<Value> inputs, DType type, const Shape& shape);
  Value AddJoin(DType type, const Shape& shape);
  Value AddAppend(Value room, Value tail);

  // A reader that knows how can take the codes in place of the value, which then costs nothing. Null if there are none.
  const Encoding* EncodingOf(Value value) const;
  void SetEncoding(Value value, const Encoding& encoding) { encodings_[value.id()] = encoding; }
  // See BackendLimits.
  bool integer_products() const { return integer_products_; }
  void set_integer_products(bool wanted) { integer_products_ = wanted; }

  // Lowering reports the elements that it is about to work out on the host, and stops if that gives an error.
  Status Spend(int64_t work) const { return spend_ ? spend_(work) : Status(); }
  void set_spend(std::function<Status(int64_t)> spend) { spend_ = std::move(spend); }

  // The first failure of the functions above, such as a shape that is too large. They still return a value, so that
  // lowering need look only once for each node.
  const Status& status() const { return status_; }
  // What is added from now on belongs to this graph node.
  int node() const { return node_; }
  void set_node(int node) { node_ = node; }

  int value_count() const { return static_cast<int>(values_.size()); }
  Value value(int id) const { return Value(values_[id]); }
  std::vector<Operation>& operations() { return operations_; }
  const std::vector<Operation>& operations() const { return operations_; }

 private:
  void Note(const Status& status);
  ValueInfo& NewValue(DType type, const Shape& shape, Origin origin);
  Value AddOperation(Operation operation, DType type, const Shape& shape);

  // Planning starts with cold caches, and costs what it misses. One growing run of memory is prefetched, and is freed
  // without being read.
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::deque<ValueInfo> values_{&memory_};
  std::vector<Operation> operations_;
  std::pmr::map<int, Encoding> encodings_{&memory_};
  int64_t region_count_ = 0;
  Charge charge_;  // Also for what planning makes of it.
  bool integer_products_ = false;
  std::function<Status(int64_t)> spend_;
  Status status_;
  int node_ = -1;
};

// While it lives, what is added to the program belongs to this graph node.
class NodeScope {
 public:
  NodeScope(Program& program, int node) : program_(program), outer_(program.node()) { program.set_node(node); }
  NodeScope(const NodeScope&) = delete;
  NodeScope& operator=(const NodeScope&) = delete;
  ~NodeScope() { program_.set_node(outer_); }

 private:
  Program& program_;
  int outer_;
};

}  // namespace strida
