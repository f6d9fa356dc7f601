// What a Plan leaves in the frame: views of its results, and arrays with its edits applied.

#include "runtime/plan.h"

namespace strida {

void Plan::ExportTensor(int result, DType type, RuntimeTensor& tensor) const {
  const auto& [storage, view] = schedule_.results[result];
  tensor.block = storage >= 0 ? blocks_[storage] : Ref<Block>();
  tensor.type = type;
  tensor.layout.offset = view.offset.Now();
  tensor.layout.strides = view.strides;
  SetToNow(tensor.layout.sizes, view.sizes);
}

Ref<RuntimeArray> Plan::ExportArray(const Export& exported) {
  const auto& lowered = std::get<TensorArray>(exported.item);
  const auto pieces = std::ssize(lowered.pieces());
  Ref<RuntimeArray> array;
  if (const ArraySpan* span = lowered.FirstSpan()) {
    Ref<RuntimeArray>& source = scope_.frame[span->array].array;
    array = exported.takes_source ? std::move(source) : source;
    if (pieces == 1 && lowered.size().Now() == array->size()) return array;
    array = engine_.arrays.Editable(std::move(array), pieces - 1);
    array->element.type = lowered.element().type;
  } else {
    array = engine_.arrays.New(lowered.element(), pieces);
  }

  // The first `position` elements are final, and the next was number `original` in the source.
  int64_t position = 0;
  int64_t original = 0;
  int result = exported.first_result;
  for (const TensorArray::Piece& piece : lowered.pieces()) {
    if (const auto* span = std::get_if<ArraySpan>(&piece)) {
      for (const int64_t begin = span->begin.Now(); original < begin; ++original) array->Erase(position);
      position += span->end.Now() - original;
      original = span->end.Now();
    } else {
      ExportTensor(result++, std::get<Value>(piece).type(), array->Insert(position++));
    }
  }
  while (array->size() > position) array->Erase(array->size() - 1);
  return array;
}

void Plan::Exit() {
  for (const Export& exported : exports_) {
    RuntimeValue& target = scope_.frame[exported.id];
    if (const auto* value = std::get_if<Value>(&exported.item)) {
      ExportTensor(exported.first_result, value->type(), target.tensor);
    } else {
      target.array = ExportArray(exported);
    }
  }
  for (const ValueId id : dying_) scope_.frame[id].Release();
}

}  // namespace strida
