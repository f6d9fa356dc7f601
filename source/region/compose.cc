#include "region/compose.h"

#include <cstdlib>
#include <numeric>

// An inner region's `to` view is a number system: an address is offset + sum of digit * stride, with one digit for each
// axis. Composing finds the digits of the addresses that the outer region reads, outermost digit first. A digit must
// be affine in the outer indices, so the outer box is cut wherever a carry occurs or a digit leaves its range. Putting
// the digits into the inner `from` view then gives the new source addresses.
namespace strida {
namespace {

// A box of the outer region, with four affine functions on it.
struct Piece {
  View to;
  View from;   // What the digits found so far contribute.
  View rest;   // The part of the address that they do not explain.
  View digit;  // The digit being found.

  const Shape& sizes() const { return to.sizes; }
  Piece Narrow(int axis, Extent start, Extent count, int64_t step = 1) const {
    const auto narrow = [&](const View& view) { return view.Narrow(axis, start, count, step); };
    return {narrow(to), narrow(from), narrow(rest), narrow(digit)};
  }
  Piece Split(int axis, int64_t inner) const {
    return {to.Split(axis, inner), from.Split(axis, inner), rest.Split(axis, inner), digit.Split(axis, inner)};
  }
};

int SteepestAxis(const View& view) {
  int steepest = -1;
  for (int a = 0; a < view.rank(); ++a) {
    if (view.sizes[a].Identical(1)) continue;
    if (steepest < 0 || std::abs(view.strides[a]) > std::abs(view.strides[steepest])) steepest = a;
  }
  return steepest;
}

class Composer {
 public:
  Composer(int limit, std::vector<Region>& result) : limit_(limit), steps_(int64_t{16} * limit), result_(result) {}

  bool failed() const { return steps_ < 0; }
  int64_t elements() const { return elements_; }

  void Add(const Region& outer, const Region& inner) {
    if (!inner.to.IsNested()) Fail();
    inner_ = &inner;
    const View zero{.sizes = outer.to.sizes, .strides = Dims(outer.to.rank())};
    Piece piece{.to = outer.to, .from = zero, .rest = outer.from, .digit = zero};
    piece.from.offset = inner.from.offset;
    piece.rest.offset -= inner.to.offset;
    steps_ += inner.to.rank();
    FindDigit(piece, 0);
  }

 private:
  void Fail() { steps_ = INT32_MIN; }

  void Emit(const Piece& piece) {
    result_.push_back(Simplify({.source = inner_->source, .from = piece.from, .to = piece.to}));
    elements_ += ElementCount(Now(piece.sizes()));
    if (std::ssize(result_) > limit_ || result_.back().to.rank() > kMaxRank) Fail();
  }

  void FindDigit(const Piece& piece, int level) {
    if (--steps_ < 0) return;
    if (level == inner_->to.rank()) {
      return Clip(piece, &Piece::rest, {0, 0}, [&](const Piece& part) { Emit(part); });
    }
    const int64_t radix = inner_->to.strides[level];
    Piece divided = piece;
    divided.digit.offset = piece.rest.offset / radix;
    divided.rest.offset -= divided.digit.offset * radix;
    for (int a = 0; a < piece.rest.rank(); ++a) {
      divided.digit.strides[a] = piece.rest.strides[a] / radix;
      divided.rest.strides[a] = piece.rest.strides[a] % radix;
    }
    const Span rest = divided.rest.Addresses();
    if (rest.first >= 0 && rest.last < radix) return UseDigit(divided, level);
    if (SplitAtPeriod(piece, level)) return;

    for (int64_t carry = (rest.first / radix).Pin(); carry * radix <= rest.last && --steps_ >= 0; ++carry) {
      Clip(divided, &Piece::rest, {carry * radix, carry * radix + radix - 1}, [&](Piece part) {
        part.digit.offset += carry;
        part.rest.offset -= carry * radix;
        UseDigit(part, level);
      });
    }
  }

  // An axis whose remainders repeat with some period becomes two, of which the outer one causes no carry.
  bool SplitAtPeriod(const Piece& piece, int level) {
    const int64_t radix = inner_->to.strides[level];
    for (int a = 0; a < piece.rest.rank(); ++a) {
      const int64_t period = radix / std::gcd(piece.rest.strides[a], radix);
      const Extent size = piece.sizes()[a];
      if (period == 1 || size <= period) continue;
      const Extent whole = size / period * period;
      FindDigit(piece.Narrow(a, 0, whole).Split(a, period), level);
      if (whole < size) FindDigit(piece.Narrow(a, whole, size - whole), level);
      return true;
    }
    return false;
  }

  void UseDigit(const Piece& piece, int level) {
    Clip(piece, &Piece::digit, {0, inner_->to.sizes[level] - 1}, [&](Piece part) {
      const int64_t stride = inner_->from.strides[level];
      part.from.offset += part.digit.offset * stride;
      for (int a = 0; a < part.from.rank(); ++a) {
        if (!part.sizes()[a].Identical(1)) part.from.strides[a] += part.digit.strides[a] * stride;
      }
      FindDigit(part, level + 1);
    });
  }

  // Calls `next` with boxes that together are the part of the piece on which `function` lies in `wanted`.
  template <typename Next>
  void Clip(const Piece& piece, View Piece::*function, Span wanted, const Next& next) {
    const View& view = piece.*function;
    const Span all = view.Addresses();
    if (all.first >= wanted.first && all.last <= wanted.last) return next(piece);
    if (all.last < wanted.first || all.first > wanted.last || --steps_ < 0) return;

    const int axis = SteepestAxis(view);
    const int64_t stride = view.strides[axis];
    const Extent size = view.sizes[axis];
    if (stride < 0) return Clip(piece.Narrow(axis, size - 1, size, -1), function, wanted, next);

    // Slices [begin, end) along the axis reach into the wanted range, and [inside, outside) lie wholly within it.
    const Span slice = view.Narrow(axis, 0, 1).Addresses();
    const Extent begin = Max(0, CeilDiv(wanted.first - slice.last, stride));
    const Extent end = Min(size, (wanted.last - slice.first) / stride + 1);
    const Extent inside = Min(end, Max(begin, CeilDiv(wanted.first - slice.first, stride)));
    const Extent outside = Max(inside, Min(end, (wanted.last - slice.last) / stride + 1));
    const auto clip_each = [&](Extent first, Extent last) {
      for (Extent i = first; i < last && --steps_ >= 0; i += 1) Clip(piece.Narrow(axis, i, 1), function, wanted, next);
    };
    clip_each(begin, inside);
    if (inside < outside) next(piece.Narrow(axis, inside, outside - inside));
    clip_each(outside, end);
  }

  int limit_;
  int64_t steps_;  // What is left of the work allowed.
  std::vector<Region>& result_;
  const Region* inner_ = nullptr;
  int64_t elements_ = 0;
};

}  // namespace

bool Compose(const Region& outer, std::span<const Region> inner, int limit, std::vector<Region>& result) {
  const Region simple = Simplify(outer);
  const Span read = simple.from.Addresses();
  Composer composer(limit, result);
  for (const Region& region : inner) {
    const Span written = region.to.Addresses();
    if (written.last >= read.first && written.first <= read.last) composer.Add(simple, region);
    if (composer.failed()) return false;
  }
  return composer.elements() == ElementCount(Now(outer.to.sizes));
}

std::optional<Region> Through(const View& view, std::span<const Region> regions) {
  constexpr int kMaxPieces = 8;
  const View dense = View::Dense(view.sizes);
  std::vector<Region> pieces;
  if (!Compose({.from = view, .to = dense}, regions, kMaxPieces, pieces)) return std::nullopt;
  Merge(pieces);
  const std::optional<View> from = pieces.size() == 1 ? pieces[0].from.Reshape(view.sizes) : std::nullopt;
  if (!from) return std::nullopt;
  return Region{pieces[0].source, *from, dense};
}

}  // namespace strida
