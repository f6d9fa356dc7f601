#include "lazy/evaluate.h"

#include <algorithm>

#include "lazy/device.h"
#include "schema/op_generated.h"

namespace strida::lazy {
namespace {

using Written = GraphWriter::Written;

// Whether computing it again costs about what keeping it would.
bool IsCheap(const Node& node) { return node.elementwise || node.op == Op::Identity || node.op == Op::Concat; }

bool IsHeldOutside(const Written& written) { return written.node->weak_from_this().use_count() > written.readers; }

Status CheckHasValue(const Node& node) {
  if (!node.is_traced()) return {};
  return InvalidArgument(
      "this tensor depends on the inputs of a trace, so it has no value yet; use where in place of a branch or a mask, "
      "and leave copies, sessions and TensorArrays outside the trace");
}

// Runs the writer's graph, for these destinations and the nodes that are worth keeping. `root` is one of those.
Status Run(Device& device, GraphWriter& writer, std::vector<Destination> destinations, const Node* root) {
  const std::vector<Written>& nodes = writer.nodes();
  // A node knows of one trace, which may have closed while another that it depends on is open.
  for (const Written& written : nodes) STRIDA_TRY(CheckHasValue(*written.node));
  std::vector<bool> costly(nodes.size());  // To compute again.
  std::vector<Node*> kept;
  for (size_t i = 0; i < nodes.size(); ++i) {
    Node& node = *nodes[i].node;
    const auto is_costly = [&](const Expr& operand) { return writer.Has(*operand.node) && costly[operand.node->mark]; };
    costly[i] = std::exchange(node.computed_before, true) || !IsCheap(node) ||
                std::any_of(node.operands.begin(), node.operands.end(), is_costly);
    if (&node != root && !(costly[i] && IsHeldOutside(nodes[i]))) continue;
    costly[i] = false;
    STRIDA_ASSIGN(Ref<Block> block, device.memory().Allocate(ElementCount(node.shape) * SizeOf(node.type)));
    destinations.push_back({nodes[i].id, {std::move(block), node.type, Layout::Dense(node.shape)}});
    kept.push_back(&node);
  }
  STRIDA_TRY(device.plans().Run(writer, destinations));
  const std::span<Destination> results = std::span(destinations).last(kept.size());
  for (size_t i = 0; i < kept.size(); ++i) kept[i]->Complete(std::move(results[i].place.block));
  device.eager().Trim();
  return {};
}

// The addresses of a node that is done, in bytes. Borrowed memory may be the same for several buffers.
struct Addresses {
  explicit Addresses(const Expr& done) : size(SizeOf(done.type())), layout(done.layout) {
    const Binding& binding = done.node->block->binding;
    buffer = binding.buffer->host() != nullptr ? nullptr : binding.buffer;
    origin = reinterpret_cast<uintptr_t>(binding.buffer->host()) + binding.offset_bytes + done.node->base * size;
    origin += std::exchange(layout.offset, 0) * size;
  }
  bool Meets(const Addresses& other) const {
    return buffer == other.buffer && origin + layout.begin() * size < other.origin + other.layout.end() * other.size &&
           other.origin + other.layout.begin() * other.size < origin + layout.end() * size;
  }
  bool Is(const Addresses& other) const {
    return origin == other.origin && size == other.size && SameElements(layout, other.layout);
  }

  int64_t size;
  Layout layout;
  const Buffer* buffer;  // Null on the host.
  uint64_t origin;
};

}  // namespace

Status Evaluate(Node& node) {
  if (node.kind != Node::kPending) return {};
  GraphWriter writer;
  writer.Add(node);
  return Run(node.device, writer, {}, &node);
}

Status EvaluateInto(const Expr& value, const RuntimeTensor& place) {
  const Axes order = MemoryOrder(value.layout);
  // It borrows the node, so as not to count as a holder.
  const Expr ordered{{std::shared_ptr<Node>(), value.node.get()}, Permuted(value.layout, order)};
  GraphWriter writer;
  const ValueId id = writer.Add(ordered);
  return Run(value.device(), writer, {{id, {place.block, place.type, Permuted(place.layout, order)}}}, nullptr);
}

Status Download(const Expr& value, std::byte* elements) {
  if (value.layout.count() == 0) return {};
  Device& device = value.device();
  const bool ready = value.node->kind == Node::kDone && value.layout.IsDense();
  const size_t size = SizeOf(value.type());
  // Shared memory may be where the elements are to go.
  if (!ready && device.is_host() && !value.node->urgent && reinterpret_cast<uintptr_t>(elements) % size == 0) {
    Buffer buffer(elements, value.layout.count() * size);
    Block block{.binding = {&buffer}};
    return EvaluateInto(value, {Ref(&block), value.type(), Layout::Dense(value.shape())});
  }
  const Expr dense = ready ? value : Whole(value);
  STRIDA_TRY(Evaluate(*dense.node));
  return device.eager().Download(Locate(dense), elements);
}

Result<Scalar> ValueOf(const Expr& value) {
  if (value.node->kind == Node::kNumber) return value.node->number;
  STRIDA_TRY(Evaluate(*value.node));
  std::array<std::byte, sizeof(Scalar)> bytes{};
  STRIDA_TRY(Download(value, bytes.data()));
  return Load(value.type(), bytes.data());
}

// The target's old elements may be read only by maps that take each to its own place. Anything else could read one
// after it is written: a raster, or a primitive that builds up its result there and takes the map as its epilogue.
bool CanOverwrite(const Expr& target, const Expr& value) {
  const Node& old = *target.node;
  // In the order in which the value was recorded, its operands line up with the target.
  const Axes order = MemoryOrder(value.layout);
  const Addresses written(Permute(target, order));
  if (value.node->kind != Node::kPending) {
    return target.node.use_count() == 2 && old.block.unique() && !Addresses(value).Meets(written);
  }
  GraphWriter writer;
  writer.Add(value);
  struct Reads {
    bool node = false;
    bool target = false;
  };
  std::vector<Reads> reads(writer.nodes().size());
  int64_t readers = 0;
  bool all_cheap = true;
  for (const Written& next : writer.nodes()) {
    const Node& node = *next.node;
    Reads& mine = reads[node.mark];
    for (const Expr& operand : node.operands) {
      Reads its;
      if (writer.Has(*operand.node)) {
        its = reads[operand.node->mark];
        if (its.target && !operand.IsWhole()) return false;
      } else if (operand.node->block && operand.layout.count() > 0) {
        const Addresses read(operand);
        its = {operand.node.get() == &old, read.Meets(written)};
        if (its.target && !read.Is(written)) return false;
        readers += its.node ? 1 : 0;
      }
      mine = {mine.node || its.node, mine.target || its.target};
    }
    if ((mine.target && !node.elementwise) || (mine.node && IsHeldOutside(next))) return false;
    all_cheap = all_cheap && IsCheap(node);
  }
  if (reads.back().target && !(all_cheap && Permute(value, order).IsWhole())) return false;
  return target.node.use_count() == 2 + readers && old.block.unique();
}

Status EvaluateReaders(const Node& node) {
  std::vector<std::weak_ptr<Node>> readers;
  const auto is_it = [&](const Expr& operand) { return operand.node.get() == &node; };
  for (Node* next = node.device.newest(); next != nullptr; next = next->older) {
    if (std::any_of(next->operands.begin(), next->operands.end(), is_it)) readers.push_back(next->weak_from_this());
  }
  // The newest first, which may leave the others with nobody to hold them.
  for (const std::weak_ptr<Node>& reader : readers) {
    if (const std::shared_ptr<Node> held = reader.lock()) STRIDA_TRY(Evaluate(*held));
  }
  return {};
}

void ClearBacklog(Device& device) {
  if (!device.IsBacklogged()) return;
  // The caller's own work has taken effect, so it must not be told of a failure.
  STRIDA_ATTEMPT {
    while (Node* node = device.newest()) {
      if (!Evaluate(*node).ok()) device.Unlist(*node);
    }
  }
  STRIDA_RECOVER(const std::bad_alloc&) {}
}

}  // namespace strida::lazy
