#pragma once

#include <array>

#include "cpu/staging.h"
#include "region/walker.h"

namespace strida::cpu {

// A copy that deals out the short fields of each of the source's records to rows of the target that lie far apart, as
// depth-to-space does to channels-last pixels. It takes all the fields of a few records at a time, so that the source
// is swept once.
class Dealing {
 public:
  Dealing(const Context& context, const Operand& from, const Operand& to, Slots slots)
      : lines_(std::array{&to.layout, &from.layout}),
        size_(SizeOf(to.type)),
        // Writing many rows by turns makes reading their old contents dearer, so this pays sooner.
        streams_(2 * to.layout.count() * size_ >= kMinStreamedBytes),
        context_(context),
        from_(HostBase(from, slots)),
        to_(HostBase(to, slots)) {
    if (lines_.inner_stride(kTo) != 1 || lines_.inner_stride(kFrom) != 1) return;
    field_length_ = lines_.inner_size();
    lines_.RemoveAxis(lines_.rank() - 1);
    record_stride_ = lines_.inner_stride(kFrom);
    if (field_length_ >= kMaxLanes || lines_.inner_stride(kTo) != field_length_ || record_stride_ <= field_length_ ||
        record_stride_ * size_ * kMinRecords > kSourceBytes || lines_.inner_size() < kMinRecords) {
      return;
    }
    records_ = lines_.inner_size();
    // Blocks of 32-bit elements then fill whole cache lines of the target.
    block_records_ = std::min(records_, kSourceBytes / (record_stride_ * size_) / kMinRecords * kMinRecords);
    blocks_ = CeilDiv(records_, block_records_);
    lines_.RemoveAxis(lines_.rank() - 1);
    for (int axis = lines_.rank() - 1; axis >= 0; --axis) {
      const int64_t stride = lines_.stride(kFrom, axis);
      if (stride <= 0 || stride >= record_stride_ || fields_ * lines_.size(axis) > kMaxFields) continue;
      for (int64_t i = 0; i < fields_ * (lines_.size(axis) - 1); ++i) {
        places_[fields_ + i] = {places_[i].from + stride, places_[i].to + lines_.stride(kTo, axis)};
      }
      fields_ *= lines_.size(axis);
      lines_.RemoveAxis(axis);
    }
  }

  // Nothing else may be called unless it does.
  bool applies() const { return fields_ > 1; }

  int64_t count() const { return lines_.count() * blocks_; }
  int64_t block_elements() const { return block_records_ * fields_ * field_length_; }

  void Run(int64_t begin, int64_t end) const {
    int64_t block = begin;
    lines_.ForEach(begin / blocks_, CeilDiv(end, blocks_), [&](const Walker::Offsets& at) {
      do {
        const int64_t first = block % blocks_ * block_records_;
        Deal(from_ + (at[kFrom] + first * record_stride_) * size_, to_ + (at[kTo] + first * field_length_) * size_,
             std::min(block_records_, records_ - first));
      } while (++block < end && block % blocks_ != 0);
    });
    if (streams_) context_.simd.end_streams();
  }

 private:
  enum { kTo, kFrom };
  static constexpr int64_t kSourceBytes = 16 << 10;
  static constexpr int64_t kMinRecords = 16;
  static constexpr int64_t kMaxFields = 128;

  struct Place {
    int64_t from = 0;
    int64_t to = 0;
  };

  void Deal(std::byte* from, std::byte* to, int64_t records) const {
    const int64_t from_bytes = records * record_stride_ * size_;
    const int64_t to_bytes = records * field_length_ * size_;
    for (int64_t field = 0; field < fields_; ++field) {
      std::byte* target = to + places_[field].to * size_;
      // Each field fetches its share of the next block, since no prefetcher foresees this order.
      const Range share(from_bytes, fields_, field);
      Prefetch(from + from_bytes + share.begin, share.size);
      const Strided source{from + places_[field].from * size_, record_stride_, 1};
      if (streams_ && CanStage(to_bytes)) {
        CopyStaged(context_, source, target, records, field_length_, size_);
      } else {
        Prefetch(target + to_bytes, to_bytes);
        context_.Copier(size_)(source, {target, field_length_, 1}, records, field_length_);
      }
    }
  }

  Walker lines_;
  int size_;
  bool streams_;
  const Context& context_;
  std::byte* from_;
  std::byte* to_;
  int64_t field_length_ = 1;
  int64_t record_stride_ = 0;
  int64_t records_ = 0;
  int64_t block_records_ = 0;
  int64_t blocks_ = 1;  // For each line.
  int64_t fields_ = 1;
  std::array<Place, kMaxFields> places_;
};

}  // namespace strida::cpu
