#pragma once

#include "region/extent.h"
#include "runtime/engine.h"

namespace strida {

// State grows by a step in each run, so starting small would take a plan for each doubling.
inline constexpr int64_t kMinStateCapacity = 128;

// A tensor that a plan extends along one axis. It grows where it lies if its block has room that no other version has
// claimed. Otherwise it moves to a block with room to spare. Neither changes an element that anyone can read, so older
// versions stay whole, and each appended element is copied O(1) times, amortised.
struct Growth {
  int input;  // Of the plan.
  int axis;
  Extent more;
  RuntimeTensor grown;
  int64_t capacity = 0;

  // Works out the grown layout, and changes no memory. False if the sizes make no sense.
  bool Foresee(const RuntimeTensor& tensor);
  // Gives `grown` a block that holds the tensor's elements in that layout.
  Status Realize(Engine& engine, const RuntimeTensor& tensor);
};

// Gives up the room behind a tensor that is alone in its block, as after a cut or a failed run.
void ReclaimRoom(const RuntimeTensor& tensor);

}  // namespace strida
