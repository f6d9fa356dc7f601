#include "runtime/growth.h"

#include <bit>

namespace strida {
namespace {

// A short tensor gets room for kMinStateCapacity indices, if they fit in this many bytes.
constexpr int64_t kMaxSpareBytes = 1 << 20;

// Where the tensor ends along the axis of its block's room, or -1 if it does not lie as a slice of that room.
int64_t EndInRoom(const RuntimeTensor& tensor) {
  const Block::Room& room = tensor.block->room;
  const Layout& layout = tensor.layout;
  if (room.capacity == 0 || room.axis >= layout.rank() || layout.offset % room.stride != 0) return -1;
  int64_t stride = 1;
  for (int a = layout.rank() - 1; a >= 0; --a) {
    if ((layout.sizes[a] > 1 && layout.strides[a] != stride) || (a == room.axis && stride != room.stride)) return -1;
    stride *= a == room.axis ? room.capacity : layout.sizes[a];
  }
  const int64_t end = layout.offset / room.stride + layout.sizes[room.axis];
  return end <= room.claimed ? end : -1;
}

bool HasRoom(const RuntimeTensor& tensor, int axis, int64_t more) {
  const Block::Room& room = tensor.block->room;
  return room.axis == axis && EndInRoom(tensor) == room.claimed && more <= room.capacity - room.claimed;
}

}  // namespace

bool Growth::Foresee(const RuntimeTensor& tensor) {
  const int64_t added = more.Now();
  if (!tensor.block || added <= 0) return false;
  const int64_t size = tensor.layout.sizes[axis];
  const int64_t elements_per_index = tensor.layout.count() / size;
  if (added > kMaxElements / elements_per_index - size) return false;

  const bool in_place = HasRoom(tensor, axis, added);
  const int64_t least = std::min(kMinStateCapacity, kMaxSpareBytes / (elements_per_index * SizeOf(tensor.type)));
  const auto roomy = static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max(least, (size + added) * 3 / 2)));
  capacity = in_place ? tensor.block->room.capacity : roomy;

  Layout& layout = grown.layout;
  layout.sizes = tensor.layout.sizes;
  layout.sizes[axis] = capacity;
  layout.SetDense(layout.sizes);
  layout.sizes[axis] = size + added;
  layout.offset = in_place ? tensor.layout.offset : 0;
  grown.type = tensor.type;
  return true;
}

Status Growth::Realize(Engine& engine, const RuntimeTensor& tensor) {
  Layout& layout = grown.layout;
  const int64_t size_bytes = layout.count() / layout.sizes[axis] * capacity * SizeOf(tensor.type);
  // Another growth of the same plan may have claimed the room since it was foreseen.
  if (HasRoom(tensor, axis, more.Now())) {
    grown.block = tensor.block;
    grown.block->mirrored = false;
    // A window that slides will move sooner or later. The pool gets the block for that now, and not in a steady run.
    if (layout.offset > 0) STRIDA_TRY(engine.memory.Allocate(size_bytes).status());
  } else {
    STRIDA_ASSIGN(grown.block, engine.memory.Allocate(size_bytes));
    layout.sizes[axis] -= more.Now();
    engine.copier.Begin(grown.block->binding);
    engine.copier.Add(tensor, layout);
    layout.sizes[axis] += more.Now();
    STRIDA_TRY(engine.copier.Run());
  }
  const int64_t stride = layout.strides[axis];
  grown.block->room = {axis, stride, capacity, layout.offset / stride + layout.sizes[axis]};
  return {};
}

void ReclaimRoom(const RuntimeTensor& tensor) {
  if (!tensor.block || !tensor.block.unique()) return;
  if (const int64_t end = EndInRoom(tensor); end >= 0) tensor.block->room.claimed = end;
}

}  // namespace strida
