#include "geometry/append.h"

#include "geometry/views.h"

namespace strida {
namespace {

// The input of which x is all, or the last indices along `axis`. Null if there is none.
Value InputEndingIn(Value x, int axis) {
  if (x->origin == Origin::kInput) return x;
  if (x->regions.size() != 1) return {};
  const View& from = x->regions[0].from;
  const Value source = x.program().value(x->regions[0].source);
  if (source->origin != Origin::kInput || source.rank() != x.rank()) return {};
  const View end = source.view().Narrow(axis, source.dim(axis) - x.dim(axis), x.dim(axis));
  const bool same = Identical(from.sizes, x.shape()) && from.strides == end.strides && from.sizes == end.sizes &&
                    from.offset == end.offset;
  return same ? source : Value();
}

// Null if the first part cannot grow.
Value AppendInPlace(Environment& environment, std::span<const Value> parts, int axis) {
  if (!environment.FeedsBack()) return {};
  while (parts.size() > 1 && parts[0]->fixed && IsEmpty(parts[0].shape())) parts = parts.subspan(1);
  const Value head = parts[0];
  const Value input = parts.size() > 1 ? InputEndingIn(head, axis) : Value();
  if (!input) return {};
  const Value tail = *Concat(parts.subspan(1), axis);
  if (IsEmpty(tail.shape())) return {};
  const Value room = environment.Grow(input, axis, tail.dim(axis));
  const Value whole = head.program().AddAppend(room, tail);
  return Narrow(whole, axis, input.dim(axis) - head.dim(axis), head.dim(axis) + tail.dim(axis));
}

}  // namespace

Result<Value> Append(Environment& environment, std::span<const Value> parts, int axis) {
  STRIDA_ASSIGN(const Value joined, Concat(parts, axis));
  const Value appended = AppendInPlace(environment, parts, axis);
  return appended ? appended : joined;
}

}  // namespace strida
