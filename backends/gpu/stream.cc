#include "gpu/stream.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace strida::gpu {
namespace {

// Enough to keep the device fed, and few enough that a run can be stopped soon.
constexpr size_t kMaxBusyLists = 4;
constexpr size_t kMaxPendingCommands = 128;
constexpr size_t kMinStagingBytes = size_t{64} << 10;
// Small enough that the host's copy of one piece overlaps the device's of another.
constexpr size_t kMaxStagingBytes = size_t{1} << 20;

}  // namespace

Stream::Stream(std::shared_ptr<SharedDevice> device, std::unique_ptr<Queue> queue, int64_t submission_work)
    : device_(std::move(device)), queue_(std::move(queue)), submission_work_(submission_work) {
  busy_.reserve(kMaxBusyLists);
}

Stream::~Stream() { DrainInDestructor(); }

// The next call gives any error.
void Stream::DrainInDestructor() {
  STRIDA_ATTEMPT { static_cast<void>(Drain()); }
  STRIDA_RECOVER(const std::bad_alloc&) {
    static_cast<void>(Note(work_was_lost_));
    static_cast<void>(Drain());
  }
}

Result<std::shared_ptr<Buffer>> Stream::Allocate(size_t size_bytes) {
  STRIDA_TRY(device_->CheckProcess());
  Charge charge;
  STRIDA_TRY(charge.TakeOnDevice(size_bytes));
  // Shaders address whole words and vectors.
  STRIDA_ASSIGN(std::unique_ptr<Buffer> buffer,
                device_->device().Allocate(AlignUp(std::max<size_t>(size_bytes, 1), kVectorBytes)));
  buffer->charge = std::move(charge);
  device_->buffers().Add(buffer.get());
  return std::shared_ptr<Buffer>(buffer.release(), [stream = shared_from_this()](Buffer* freed) {
    stream->DrainInDestructor();
    stream->device_->buffers().Remove(freed);
    delete freed;
  });
}

Status Stream::Upload(std::span<const std::byte> from, Binding to) {
  for (size_t done = 0; done < from.size();) {
    STRIDA_ASSIGN(Copy copy, Stage(from.size() - done));
    std::memcpy(copy.from->host() + copy.from_offset, &from[done], copy.size_bytes);
    copy.to = to.buffer;
    copy.to_offset = to.offset_bytes + done;
    pending_.Add(copy, {});
    done += copy.size_bytes;
  }
  return {};
}

// The device sends each piece while the host copies out the one before.
Status Stream::Download(Binding from, std::span<std::byte> to) {
  STRIDA_ASSIGN(Piece piece, Request(from, to.size()));
  while (!to.empty()) {
    const std::span<std::byte> rest = to.subspan(piece.bytes.size());
    from.offset_bytes += piece.bytes.size();
    STRIDA_ASSIGN(const Piece next, Request(from, rest.size()));
    STRIDA_TRY(Await(*piece.list));
    std::memcpy(to.data(), piece.bytes.data(), piece.bytes.size());
    piece = next;
    to = rest;
  }
  return {};
}

Result<Stream::Piece> Stream::Request(Binding from, size_t wanted_bytes) {
  if (wanted_bytes == 0) return Piece{};
  STRIDA_ASSIGN(const Copy staged, Stage(wanted_bytes));
  pending_.Add(Copy{from.buffer, from.offset_bytes, staged.from, staged.from_offset, staged.size_bytes}, {});
  const Piece piece{segments_[open_].list.get(), {staged.from->host() + staged.from_offset, staged.size_bytes}};
  STRIDA_TRY(Flush());
  return piece;
}

Result<Copy> Stream::Stage(size_t wanted_bytes) {
  const size_t size = std::min(wanted_bytes, kMaxStagingBytes);
  const bool full = staged_bytes_ > 0 && staged_bytes_ + size > segments_[open_].transfers->size();
  if (full || pending_.commands.size() >= kMaxPendingCommands) STRIDA_TRY(Flush());
  Segment& segment = segments_[open_];
  STRIDA_TRY(Ready(segment));
  STRIDA_TRY(Grow(segment.transfers, size, true));
  const Copy copy{.from = segment.transfers.get(), .from_offset = staged_bytes_, .size_bytes = size};
  staged_bytes_ += AlignUp(size, kVectorBytes);
  return copy;
}

Status Stream::Append(const Script& script) {
  if (pending_.commands.size() >= kMaxPendingCommands || pending_.work() + script.work() > submission_work_) {
    STRIDA_TRY(Flush());
  }
  // Memory is found now, since a flush that failed would lose the uploads before it.
  Segment& segment = segments_[open_];
  STRIDA_TRY(Ready(segment));
  const size_t table_bytes = pending_.Align() * sizeof(uint32_t) + script.table_bytes();
  const size_t room = table_bytes + kParamsBytes;
  if (!pending_.table.empty() && room > std::min(segment.table->size(), segment.table_source->size())) {
    STRIDA_TRY(Flush());
    return Append(script);
  }
  STRIDA_TRY(Grow(segment.table_source, room, true));
  STRIDA_TRY(Grow(segment.table, room, false));
  pending_.Append(script);
  return {};
}

Status Stream::Ready(Segment& segment) {
  STRIDA_TRY(Note(device_->CheckProcess()));
  if (!segment.list) {
    STRIDA_ASSIGN(segment.list, NewList());
  }
  return Await(*segment.list);
}

Status Stream::Grow(std::unique_ptr<Buffer>& buffer, size_t size_bytes, bool staging) {
  if (buffer && buffer->size() >= size_bytes) return {};
  const size_t size = std::bit_ceil(std::max(size_bytes, kMinStagingBytes));
  STRIDA_ASSIGN(buffer, staging ? device_->device().AllocateStaging(size) : device_->device().Allocate(size));
  return {};
}

Status Stream::Flush() {
  if (pending_.commands.empty()) return failure_;
  Segment& segment = segments_[open_];
  if (failure_.ok() && Note(RecordPending(segment)).ok()) static_cast<void>(Launch(*segment.list));
  pending_.Clear();
  staged_bytes_ = 0;
  open_ = (open_ + 1) % static_cast<int>(segments_.size());
  return failure_;
}

Status Stream::RecordPending(Segment& segment) {
  if (!pending_.table.empty()) {
    std::memcpy(segment.table_source->host(), pending_.table.data(), pending_.table_bytes());
    pending_.commands.insert(pending_.commands.begin(),
                             Copy{segment.table_source.get(), 0, segment.table.get(), 0, pending_.table_bytes()});
  }
  return segment.list->Record(pending_.commands, segment.table.get(), false);
}

Status Stream::Submit(CommandList& list) {
  STRIDA_TRY(Flush());
  STRIDA_TRY(Await(list));
  return Launch(list);
}

Status Stream::Launch(CommandList& list) {
  STRIDA_TRY(Note(device_->CheckProcess()));
  if (busy_.size() == kMaxBusyLists) STRIDA_TRY(Await(*busy_.front()));
  STRIDA_TRY(Note(list.Submit()));
  busy_.push_back(&list);
  ++submissions_;
  return {};
}

bool Stream::IsBusy(const CommandList& list) const { return std::ranges::find(busy_, &list) != busy_.end(); }

Status Stream::Await(const CommandList& list) {
  while (IsBusy(list)) {
    static_cast<void>(Note(busy_.front()->Wait()));
    busy_.erase(busy_.begin());
  }
  return failure_;
}

Status Stream::Drain() {
  static_cast<void>(Flush());
  return busy_.empty() ? failure_ : Await(*busy_.back());
}

Status Stream::Note(const Status& status) {
  if (failure_.ok()) failure_ = status;
  return failure_;
}

}  // namespace strida::gpu
