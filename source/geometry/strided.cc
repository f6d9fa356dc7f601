// Reading and updating a strided view of a tensor's row-major elements, which is what aliasing tensors record.
#include "geometry/checks.h"
#include "geometry/registry.h"
#include "geometry/tables.h"
#include "geometry/views.h"

namespace strida {
namespace {

// Sizes that vary would leave gaps between the addresses.
Value WithoutGaps(Value x) { return Varies(x.shape()) ? Reshape(x, {ElementCount(Pin(x.shape()))}) : x; }

Result<View> ReadView(Context& context, Value x, const Shape& sizes) {
  STRIDA_TRY(CheckShape(sizes));
  STRIDA_TRY(CheckSingle(context.input(1), "offset"));
  STRIDA_ASSIGN(const Shape offset, ReadList(context, 1, "offset"));
  View view{offset[0], sizes, context.Ints("strides")};
  STRIDA_TRY(CheckCount(view.strides.size(), sizes.size(), "strides"));
  if (IsEmpty(sizes)) return View::Dense(sizes);
  const Extent count = ElementCount(x.shape());
  bool inside = view.offset >= 0 && view.offset < count;
  for (int a = 0; a < view.rank(); ++a) {
    if (sizes[a] == 1) view.strides[a] = 0;
    inside = inside && view.strides[a] > -count && view.strides[a] < count;
  }
  if (inside && view.Addresses().first >= 0 && view.Addresses().last < count) return view;
  return InvalidArgument("the view {} reaches outside {}", view, x);
}

Status LowerStridedRead(Context& context) {
  const Value x = WithoutGaps(context.input(0));
  STRIDA_ASSIGN(const View view, ReadView(context, x, ToShape(context.Ints("sizes"))));
  return context.SetOutput(ViewOf(x, view));
}

// All addresses below `count` that a nested view leaves out: those before it, after it, and between the indices of
// each axis.
std::vector<View> Complement(const View& view, Extent count) {
  const Extent end = view.Addresses().last + 1;
  std::vector<View> gaps = {{0, {view.offset}, {1}}, {end, {count - end}, {1}}};
  Extent reach = 1;  // Of the axes within.
  for (View outer = view; outer.rank() > 0; outer = outer.WithoutAxis(outer.rank() - 1)) {
    const int axis = outer.rank() - 1;
    View gap = outer.WithAxis(axis + 1, outer.strides[axis] - reach, 1);
    gap.sizes[axis] -= 1;
    gap.offset += reach;
    gaps.push_back(gap);
    reach += gap.sizes[axis] * outer.strides[axis];
  }
  return gaps;
}

// For axes that interleave or repeat.
Result<Value> ScatterByAddress(Value x, const View& view, Value values) {
  const Extent count = ElementCount(x.shape());
  STRIDA_ASSIGN(const Value addresses, Iota(x.program(), count));
  return x.program().Add(Scatter{Scatter::kReplace, {kIndexed}}, {Reshape(x, {count}), values, ViewOf(addresses, view)},
                         x.type(), {count});
}

Status LowerStridedUpdate(Context& context) {
  const Value x = WithoutGaps(context.input(0));
  const Value values = context.input(2);
  STRIDA_TRY(CheckSameType({x, values}));
  const Shape sizes = ToShape(Pin(values.shape()));
  STRIDA_ASSIGN(const View view, ReadView(context, x, sizes));
  if (IsEmpty(sizes)) return context.SetOutput(context.input(0));
  View from = values.view();
  from.sizes = sizes;
  std::vector<Region> regions = {Simplify({values.id(), from, view})};
  const View written = regions[0].to;
  Value y;
  if (written.IsNested() && written.rank() < kMaxRank) {
    for (const View& gap : Complement(written, ElementCount(x.shape()))) regions.push_back({x.id(), gap, gap});
    y = x.program().AddVirtual(x.type(), x.shape(), std::move(regions));
  } else {
    STRIDA_ASSIGN(y, ScatterByAddress(x, view, values));
  }
  return context.SetOutput(Reshape(y, context.input(0).shape()));
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::StridedRead, .lower = LowerStridedRead, .min_inputs = 2, .max_inputs = 2},
    {.op = Op::StridedUpdate, .lower = LowerStridedUpdate, .min_inputs = 3, .max_inputs = 3},
};

}  // namespace

std::span<const GeometryComputer> StridedComputers() { return Kept<kComputers>(); }

}  // namespace strida
