// Rasters. Their regions go into the table, and one dispatch works through all that its bindings reach.

#include <algorithm>
#include <bit>
#include <cstring>

#include "gpu/kernels.h"
#include "gpu/pieces.h"

namespace strida::gpu {
namespace {

// Narrower tiles would be mostly empty.
constexpr int64_t kMinTransposedSide = 8;
// It bounds the table of one dispatch, and the search in it.
constexpr int kMaxRegions = 1 << 16;
// Enough to fill a large device. With several times as many, a workgroup takes several rounds for one search.
constexpr int64_t kRoundElements = 1 << 20;

// A pair of layouts in the order of the target's memory, and in the widest units that both allow.
struct Region {
  // `elements` are those of the whole raster.
  Region(const Move& move, int lanes, int64_t elements);

  void Widen();
  void CutIntoTiles(int row_axis, int side);

  Layout from;
  Layout to;
  RegionRecord record{};
  bool transposes = false;
  int64_t groups = 0;
};

Region::Region(const Move& move, int lanes, int64_t elements) {
  const Walker walker(std::array{&move.to.layout, &move.from.layout});
  to = Walked(move.to.layout, walker, 0);
  from = Walked(move.from.layout, walker, 1);
  record.unit_bytes = SizeOf(move.from.type);
  if (to.strides.back() == 1 && from.strides.back() == 1) Widen();

  const auto row_axis = static_cast<int>(std::ranges::find(from.strides, 1) - from.strides.begin());
  transposes = row_axis < from.rank() - 1 && to.strides.back() == 1 && from.strides.back() != 0 &&
               record.unit_bytes <= 4 && std::min(from.sizes[row_axis], from.sizes.back()) >= kMinTransposedSide;
  if (transposes) CutIntoTiles(row_axis, TILE_SIDE(lanes));
  record.count = static_cast<int>(to.count());
  record.rounds = static_cast<int>(std::clamp<int64_t>(elements / kRoundElements, 1, kVectorBytes / record.unit_bytes));
  const int64_t early = record.unit_bytes < 4 ? to.offset % 4 : 0;  // See copy.comp.
  groups = transposes ? record.count : CeilDiv(early + record.count, record.rounds * lanes * kUnitsPerLane);
}

void Region::Widen() {
  int64_t bits = int64_t{kVectorBytes} / record.unit_bytes | from.offset | to.offset | to.sizes.back();
  for (int a = 0; a < to.rank() - 1; ++a) bits |= from.strides[a] | to.strides[a];
  const int64_t factor = bits & -bits;
  record.unit_bytes *= static_cast<int>(factor);
  for (Layout* layout : {&from, &to}) {
    layout->offset /= factor;
    layout->sizes.back() /= factor;
    for (int a = 0; a < to.rank() - 1; ++a) layout->strides[a] /= factor;
  }
}

// The positions become tiles, with those along the rows and the columns innermost.
void Region::CutIntoTiles(int row_axis, int side) {
  record.rows = static_cast<int>(to.sizes[row_axis]);
  record.columns = static_cast<int>(to.sizes.back());
  record.from_column_stride = static_cast<int>(from.strides.back());
  record.to_row_stride = static_cast<int>(to.strides[row_axis]);
  for (Layout* layout : {&from, &to}) {
    for (Dims* numbers : {&layout->sizes, &layout->strides}) {
      std::rotate(numbers->begin() + row_axis, numbers->begin() + row_axis + 1, numbers->end() - 1);
    }
    for (int a = to.rank() - 2; a < to.rank(); ++a) {
      layout->sizes[a] = CeilDiv(layout->sizes[a], side);
      layout->strides[a] *= side;
    }
  }
}

// The regions of one dispatch.
class RegionTable {
 public:
  RegionTable(Encoder& encoder, bool transposes, RasterMemory::Table& memory)
      : encoder_(encoder), transposes_(transposes), records_(memory.records), axes_(memory.axes) {
    // An encoding that ran out of memory may have left some.
    records_.clear();
    axes_.clear();
  }

  void Add(const Move& move, const Region& region) {
    const bool full = records_.size() == kMaxRegions || elements_ + move.to.layout.count() > encoder_.max_positions();
    if (full || Bind(move) < 0) Flush();
    const Addressing addressing(region.from, &region.to);
    RegionRecord& record = records_.emplace_back(region.record);
    record.binding = Bind(move);
    record.first_group = static_cast<int>(std::exchange(groups_, groups_ + region.groups));
    record.from = static_cast<int>(region.from.offset);
    record.to = static_cast<int>(region.to.offset);
    record.from_stride = addressing.strides[0];
    record.to_stride = addressing.strides[1];
    record.first_axis = static_cast<int>(axes_.size());
    axes_.insert(axes_.end(), addressing.axes.begin(), addressing.axes.end());
    record.end_axis = static_cast<int>(axes_.size());
    elements_ += move.to.layout.count();
  }

  void Flush() {
    if (records_.empty()) return;
    const auto record_vectors = static_cast<int>(records_.size() * sizeof(RegionRecord) / sizeof(axes_[0]));
    for (RegionRecord& record : records_) {
      record.first_axis += record_vectors;
      record.end_axis += record_vectors;
    }
    Script& script = encoder_.script();
    const RasterParams params{static_cast<int>(script.Align() / 4), static_cast<int>(records_.size())};
    script.Write(std::as_bytes(std::span(records_)));
    script.Write(std::as_bytes(std::span(axes_)));
    script.links.push_back(script.Align());

    Launch launch(encoder_, buffers_[0]);
    for (int binding = 1; binding < bound_; ++binding) launch.Bind(binding, buffers_[binding]);
    const std::string_view shader = transposes_ ? "transpose" : "copy";
    encoder_.Name(shader);
    launch.Run(encoder_.Find(shader), params, groups_ * encoder_.limits().lanes, elements_ * kMoveWork);
    records_.clear();
    axes_.clear();
    bound_ = 0;
    groups_ = elements_ = 0;
  }

 private:
  // The source's binding, or -1 if the move does not fit beside the others.
  int Bind(const Move& move) {
    if (bound_ == 0) buffers_[bound_++] = move.to.buffer;
    if (buffers_[0] != move.to.buffer) return -1;
    const auto binding =
        static_cast<int>(std::find(&buffers_[1], buffers_.data() + bound_, move.from.buffer) - buffers_.data());
    if (binding == Launch::kTableBinding) return -1;
    if (binding == bound_) buffers_[bound_++] = move.from.buffer;
    return binding;
  }

  Encoder& encoder_;
  bool transposes_;
  std::vector<RegionRecord>& records_;
  std::vector<std::array<uint, 4>>& axes_;
  std::array<const Buffer*, Launch::kTableBinding> buffers_{};
  int bound_ = 0;
  int64_t groups_ = 0;
  int64_t elements_ = 0;
};

template <typename Visit>
void ForEachPiece(const Move& move, int64_t most, const Visit& visit) {
  if (move.to.layout.count() <= most) return visit(move);
  const Walker walker(std::array{&move.to.layout, &move.from.layout});
  const Layout to = Walked(move.to.layout, walker, 0);
  const Layout from = Walked(move.from.layout, walker, 1);
  const Pieces pieces(to.sizes, most);
  Move piece = move;
  for (int64_t i = 0; i < pieces.count(); ++i) {
    piece.to.layout = pieces.Cut(to, i);
    piece.from.layout = pieces.Cut(from, i);
    visit(piece);
  }
}

void EncodeMoves(Encoder& encoder, std::span<const Move> moves) {
  RasterMemory& memory = encoder.raster_memory();
  // No pair writes what another reads, so those that share buffers can go together.
  memory.order.resize(moves.size());
  for (size_t i = 0; i < moves.size(); ++i) memory.order[i] = &moves[i];
  const auto key = [](const Move* move) { return std::tuple(move->to.buffer, move->from.buffer, move); };
  std::ranges::sort(memory.order, {}, key);

  int64_t elements = 0;
  for (const Move& move : moves) elements += move.to.layout.count();
  RegionTable copies(encoder, false, memory.tables[0]);
  RegionTable transpositions(encoder, true, memory.tables[1]);
  const auto add = [&](const Move& move) {
    const Region region(move, encoder.limits().lanes, elements);
    (region.transposes ? transpositions : copies).Add(move, region);
  };
  for (const Move* move : memory.order) ForEachPiece(*move, encoder.max_positions(), add);
  transpositions.Flush();
  copies.Flush();
}

}  // namespace

void EncodeMove(Encoder& encoder, const Move& move) { EncodeMoves(encoder, {&move, 1}); }

void Encode(Encoder& encoder, const Step& step, const Raster& /*raster*/) {
  std::vector<Move>& moves = encoder.raster_memory().moves;
  moves.clear();
  for (size_t i = 0; i < step.inputs.size(); ++i) {
    moves.push_back({encoder.Place(step.inputs[i]), encoder.Place(step.outputs[i])});
  }
  EncodeMoves(encoder, moves);
}

}  // namespace strida::gpu
