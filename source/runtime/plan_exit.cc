// What a Plan leaves in the frame: views of its results, and arrays with its edits applied.

#include <algorithm>

#include "runtime/plan.h"

namespace strida {
namespace {

bool KeepsElements(const TensorArray::Piece& piece) {
  const auto* span = std::get_if<ArraySpan>(&piece);
  return span != nullptr && span->begin.Now() < span->end.Now();
}

// Of the first element that the plan adds, if any.
std::optional<Dims> AddedShape(const TensorArray& lowered) {
  Dims shape;
  for (const TensorArray::Piece& piece : lowered.pieces()) {
    if (const auto* value = std::get_if<Value>(&piece)) {
      SetToNow(shape, value->shape());
      return shape;
    }
  }
  if (!lowered.scatter()) return std::nullopt;
  SetToNow(shape, lowered.scatter()->rows.shape());
  shape.Erase(0);
  return shape;
}

void SetBlank(RuntimeArray& array, const TensorArray& lowered, const Ref<Block>& zero) {
  const ElementType& element = array.element;
  if (!element.IsComplete() && !element.infers_unset) return;
  const std::optional<Dims> known = element.IsComplete() ? element.shape : AddedShape(lowered);
  if (!known) return;
  const Dims& shape = *known;
  array.blank.type = array.element.type;
  array.blank.layout = {.sizes = shape, .strides = Dims(shape.size(), 0)};
  if (ElementCount(shape) > 0) array.blank.block = zero;
}

}  // namespace

void Plan::ExportTensor(int result, DType type, RuntimeTensor& tensor) const {
  const auto& [storage, view] = schedule_.results[result];
  tensor.block = storage >= 0 ? blocks_[storage] : Ref<Block>();
  tensor.type = type;
  tensor.layout.offset = view.offset.Now();
  tensor.layout.strides = view.strides;
  SetToNow(tensor.layout.sizes, view.sizes);
  tensor.counted_axes = 0;
  for (int a = 0; entry_.follows_counts() && a < view.rank(); ++a) {
    if (view.sizes[a].varies()) tensor.counted_axes |= 1 << a;
  }
}

// Makes an array that holds the source's elements, if there is a source, hold the lowered pieces.
void Plan::ExportPieces(const Export& exported, RuntimeArray& array) const {
  const TensorArray::Pieces& pieces = std::get<TensorArray>(exported.item).pieces();
  const int64_t source_size = array.size();
  // The first `position` elements are final, and the next was number `original` in the source.
  int64_t position = 0;
  int64_t original = 0;
  int result = exported.first_result;
  for (auto piece = pieces.begin();; ++piece) {
    const auto kept = std::find_if(piece, pieces.end(), KeepsElements);
    const ArraySpan* span = kept != pieces.end() ? &std::get<ArraySpan>(*kept) : nullptr;
    const int64_t first_kept = span != nullptr ? span->begin.Now() : source_size;
    // New elements take the slots of dropped ones, so that a write shifts nothing.
    const auto next_slot = [&]() -> RuntimeTensor& {
      if (original == first_kept) return array.Insert(position++);
      ++original;
      return array.Replace(position++);
    };
    for (; piece != kept; ++piece) {
      if (const auto* value = std::get_if<Value>(&*piece)) {
        ExportTensor(result++, value->type(), next_slot());
      } else if (const auto* run = std::get_if<UnsetRun>(&*piece)) {
        for (int64_t left = run->count.Now(); left > 0; --left) next_slot();
      }
    }
    if (span == nullptr) break;
    for (; original < first_kept; ++original) array.Erase(position);
    position += span->end.Now() - original;
    original = span->end.Now();
  }
  while (array.size() > position) array.Erase(array.size() - 1);
}

void Plan::ExportScatter(int result, const ArrayScatter& scatter, RuntimeArray& array) {
  ExportTensor(result, scatter.rows.type(), row_);
  const int64_t stride = row_.layout.strides[0];
  row_.layout.sizes.Erase(0);
  row_.layout.strides.Erase(0);
  for (const int64_t position : entry_.selections()[scatter.selection].positions) {
    array.Replace(position) = row_;
    row_.layout.offset += stride;
  }
}

Result<Ref<RuntimeArray>> Plan::ExportArray(const Export& exported) {
  const auto& lowered = std::get<TensorArray>(exported.item);
  if (lowered.size().Now() > kMaxArrayLength) {
    return Unsupported("sequence '{}' would have {} elements, and the limit is {}; join some into one tensor",
                       scope_.graph.values[exported.id].name, lowered.size(), kMaxArrayLength);
  }
  int64_t added = 0;
  int tensors = 0;
  for (const TensorArray::Piece& piece : lowered.pieces()) {
    if (const auto* run = std::get_if<UnsetRun>(&piece)) added += run->count.Now();
    if (std::holds_alternative<Value>(piece)) ++tensors;
  }
  Ref<RuntimeArray> array;
  if (const ArraySpan* span = lowered.FirstSpan()) {
    Ref<RuntimeArray>& source = scope_.frame[span->array].array;
    array = exported.takes_source ? std::move(source) : source;
    if (lowered.is_original()) return array;
    STRIDA_TRY(engine_.arrays.CheckRoom(&*array, added + tensors));
    array = engine_.arrays.Editable(std::move(array), added + tensors);
    array->element = lowered.element();
  } else {
    STRIDA_TRY(engine_.arrays.CheckRoom(nullptr, added + tensors));
    array = engine_.arrays.New(lowered.element(), added + tensors);
  }
  if (array->blank.type == DType::kUnknown) SetBlank(*array, lowered, zero_);
  ExportPieces(exported, *array);
  if (lowered.scatter()) ExportScatter(exported.first_result + tensors, *lowered.scatter(), *array);
  return array;
}

Status Plan::Exit() {
  for (const Export& exported : exports_) {
    RuntimeValue& target = scope_.frame[exported.id];
    if (const auto* value = std::get_if<Value>(&exported.item)) {
      ExportTensor(exported.first_result, value->type(), target.tensor);
    } else {
      STRIDA_ASSIGN(target.array, ExportArray(exported));
    }
  }
  for (const ValueId id : dying_) scope_.frame[id].Release();
  return {};
}

}  // namespace strida
