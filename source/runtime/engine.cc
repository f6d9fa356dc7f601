#include "runtime/engine.h"

namespace strida {

Status Engine::Relocate(RuntimeTensor& tensor, const Dims& room) {
  RuntimeTensor moved{.type = tensor.type, .layout = Layout::Dense(room)};
  moved.layout.sizes = tensor.layout.sizes;
  STRIDA_ASSIGN(moved.block, memory.Allocate(ElementCount(room) * SizeOf(tensor.type)));
  copier.Begin(moved.block->binding);
  copier.Add(tensor, moved.layout);
  STRIDA_TRY(copier.Run());
  tensor = std::move(moved);
  return {};
}

Status Engine::Finish(const Status& work) {
  const Status finished = backend.Finish();
  return work.ok() ? finished : work;
}

}  // namespace strida
