// Gather and scatter, whose addresses come from tensors.

#include <algorithm>

#include "gpu/kernels.h"

namespace strida::gpu {
namespace {

// The updates that one lane applies in one dispatch.
constexpr int64_t kUpdatesAtATime = 512;
// Above this many that can collide, tickets are quicker than a lane that goes through them.
constexpr int64_t kFewUpdates = 32;

// The launches of the indexing shader for one step.
class Indexing {
 public:
  // It makes room in the table for the faults.
  Indexing(Encoder& encoder, const Axes& follows, const Layout& indexed) : encoder_(encoder) {
    Script& script = encoder.script();
    params.first_vector = static_cast<int>(script.Align() / 4);
    for (int axis = 0; axis < follows.size(); ++axis) {
      if (follows[axis] != kIndexed) continue;
      params.indices[params.index_count++] = {.size = static_cast<int>(indexed.sizes[axis]),
                                              .stride = static_cast<int>(indexed.strides[axis])};
      script.checks.push_back({encoder.step(), script.table.size(), axis, indexed.sizes[axis]});
      script.table.resize(script.table.size() + kFaultWords);
    }
  }

  // `source` is a gather's data.
  void Run(int action, const Buffer* output, const Buffer* source, int64_t elements) {
    params.action = action;
    Launch launch(encoder_, output);
    launch.Bind(Launch::kTableBinding, nullptr);
    if (action == kGather) launch.Bind(1, source);
    auto sheets = operands;
    const int count = params.index_count;
    sheets[count] = walked;
    sheets[count + 1] = tickets;
    const bool reads_tickets = action == kWriteWinners;
    const bool reads_updates = reads_tickets || action == kCombine;
    launch.Admit(std::span(sheets).first(count + (reads_updates ? 1 : 0) + (reads_tickets ? 1 : 0)));
    for (int i = 0; i < count; ++i) params.indices[i].values = launch.Describe(sheets[i]);
    params.walked = launch.Describe(sheets[count]);
    params.tickets = launch.Describe(sheets[count + 1]);
    params.tickets.offset -= static_cast<int>(first_ticket);
    params.data = launch.Describe(data);
    params.order = launch.Describe(order);
    const int64_t lanes = int64_t{params.grid.rows} * params.grid.pieces.size;
    // A lane that goes through updates waits for each, while most of the device is idle.
    const int64_t waiting = action == kCombine ? (params.end - params.first) * 4096 * kMoveWork : 0;
    launch.Run(encoder_.Find("indexing"), params, lanes, elements * (count + 1) * kMoveWork + waiting);
  }

  IndexingParams params{};
  std::array<Sheet, kMaxRank + 2> operands;  // The indices.
  Sheet walked;
  Sheet data;
  Sheet order;
  Sheet tickets;
  int64_t first_ticket = 0;  // The address in the data that it is for.

 private:
  Encoder& encoder_;
};

// Runs a gather once for each buffer that its data takes. Only a constant can need several.
void GatherFromPieces(Encoder& encoder, const Operand& data, Indexing& indexing) {
  const int64_t most = static_cast<int64_t>(encoder.limits().buffer_bytes) / SizeOf(data.type);
  const int64_t elements = indexing.walked.rows.count() * indexing.walked.columns;
  for (int64_t first = data.layout.begin(); first < data.layout.end(); first += most) {
    const int64_t count = std::min(most, data.layout.end() - first);
    const Placed piece = encoder.Place({data.type, {first, {count}, {1}}, data.slot, data.constant});
    // Addresses are moved to the piece's buffer.
    indexing.data.rows.offset = data.layout.offset - first + piece.layout.offset;
    indexing.params.first = static_cast<int>(piece.layout.offset);
    indexing.params.end = static_cast<int>(piece.layout.offset + count);
    indexing.Run(kGather, indexing.walked.buffer, piece.buffer, elements);
  }
}

}  // namespace

void Encode(Encoder& encoder, const Step& step, const Gather& gather) {
  const Operand& data = step.inputs[0];
  const Operand& output = step.outputs[0];
  const Layout followed = Followed(gather.follows, data.layout, output.layout.sizes);
  const std::span<const Operand> indices = std::span(step.inputs).subspan(1);
  SmallVector<const Layout*, Walker::kMaxOperands> layouts{&output.layout, &followed};
  for (const Operand& operand : indices) layouts.push_back(&operand.layout);
  const Walker walker(layouts, Walker::Order::kIndex);

  Indexing indexing(encoder, gather.follows, data.layout);
  indexing.walked = ByWalk(encoder.Place(output), walker, 0);
  indexing.data = ByWalk({nullptr, data.type, followed}, walker, 1);
  const int64_t rows = indexing.walked.rows.count();
  const int64_t columns = indexing.walked.columns;
  indexing.order = {.rows = {0, {rows}, {columns}}, .columns = columns, .step = 1};
  // A lane takes four columns if they have the same indices, and lie in the same buffer.
  const auto data_bytes = static_cast<size_t>(data.layout.end() - data.layout.begin()) * SizeOf(data.type);
  bool quads = SizeOf(data.type) == 4 && data_bytes <= encoder.limits().buffer_bytes;
  for (int i = 0; i < std::ssize(indices); ++i) {
    indexing.operands[i] = ByWalk(encoder.Place(indices[i]), walker, i + 2);
    quads = quads && indexing.operands[i].step == 0;
  }
  indexing.params.grid = MakeGrid(rows, columns, quads ? 4 : 1);
  encoder.Name("gather");
  GatherFromPieces(encoder, data, indexing);
}

void Encode(Encoder& encoder, const Step& step, const Scatter& scatter) {
  const Placed y = encoder.Place(step.outputs[0]);
  encoder.Name("scatter");
  EncodeMove(encoder, {encoder.Place(step.inputs[0]), y});

  // Updates that differ along an axis that the data follows cannot collide. Those axes go first.
  const Dims& sizes = step.inputs[1].layout.sizes;
  Axes axes;
  int64_t apart = 1;
  for (const bool followed : {true, false}) {
    for (int a = 0; a < sizes.size(); ++a) {
      if ((std::ranges::count(scatter.follows, a) > 0) != followed) continue;
      axes.push_back(a);
      apart *= followed ? sizes[a] : 1;
    }
  }
  const auto sheet_of = [&](const Placed& placed) {
    return Sheet{placed.buffer, placed.type, Permuted(placed.layout, axes)};
  };
  Indexing indexing(encoder, scatter.follows, y.layout);
  indexing.walked = sheet_of(encoder.Place(step.inputs[1]));
  indexing.data = sheet_of({y.buffer, y.type, Followed(scatter.follows, y.layout, sizes)});
  indexing.order = sheet_of({.layout = Layout::Dense(sizes)});
  for (size_t i = 2; i < step.inputs.size(); ++i) indexing.operands[i - 2] = sheet_of(encoder.Place(step.inputs[i]));
  indexing.params.op = static_cast<int>(OpOf(scatter.kind));

  const int64_t updates = ElementCount(sizes);
  const int64_t together = updates / apart;
  const int64_t tickets = y.layout.end() - y.layout.begin();
  if (scatter.kind == Scatter::kReplace && together > kFewUpdates &&
      tickets * sizeof(uint) <= encoder.limits().buffer_bytes) {
    const Buffer* buffer = encoder.Scratch(Context::kPartialResults, tickets * sizeof(uint));
    indexing.tickets = {buffer, DType::kUint32, {0, {tickets}, {1}}};
    indexing.first_ticket = y.layout.begin();
    indexing.params.grid = MakeGrid(updates, 1, 1);
    for (const int action : {kClearTickets, kTakeTickets}) indexing.Run(action, buffer, nullptr, updates);
    return indexing.Run(kWriteWinners, y.buffer, nullptr, updates);
  }
  indexing.params.grid = {
      .pieces = MakeDivisor(1), .rows = static_cast<int>(apart), .columns = static_cast<int>(together)};
  for (int64_t first = 0; first < together; first += kUpdatesAtATime) {
    indexing.params.first = static_cast<int>(first);
    indexing.params.end = static_cast<int>(std::min(first + kUpdatesAtATime, together));
    indexing.Run(kCombine, y.buffer, nullptr, apart * (indexing.params.end - first));
  }
}

}  // namespace strida::gpu
