#pragma once

#include <array>
#include <memory>
#include <vector>

#include "gpu/devices.h"
#include "gpu/script.h"
#include "program/backend.h"

namespace strida::gpu {

// One backend's work on a device, in order. Transfers and scripts that run once are gathered into submissions. The host
// runs a few submissions ahead, and waits only for a download. After a failure of the queue, every call gives its
// error.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  Stream(std::shared_ptr<SharedDevice> device, std::unique_ptr<Queue> queue, int64_t submission_work);
  ~Stream();

  // Freeing it waits for this stream. Another stream of the device may use it once this one has drained, and must drain
  // in turn before it is freed.
  Result<std::shared_ptr<Buffer>> Allocate(size_t size_bytes);
  const BufferRegistry& buffers() const { return device_->buffers(); }

  Status Upload(std::span<const std::byte> from, Binding to);
  Status Download(Binding from, std::span<std::byte> to);
  // For a script whose work fits in one submission.
  Status Append(const Script& script);

  Result<std::unique_ptr<CommandList>> NewList() { return queue_->NewList(); }
  Status Submit(CommandList& list);
  bool IsBusy(const CommandList& list) const;
  Status Await(const CommandList& list);
  // Waits for everything.
  Status Drain();

  int64_t submission_work() const { return submission_work_; }
  int64_t submissions() const { return submissions_; }

 private:
  // What one gathered submission uses.
  struct Segment {
    std::unique_ptr<CommandList> list;
    std::unique_ptr<Buffer> transfers;
    std::unique_ptr<Buffer> table_source;
    std::unique_ptr<Buffer> table;
  };

  // Staging memory that is filled once the list has run.
  struct Piece {
    const CommandList* list = nullptr;
    std::span<const std::byte> bytes;
  };

  // Starts to download some of `wanted_bytes`.
  Result<Piece> Request(Binding from, size_t wanted_bytes);
  // Staging memory for some of `wanted_bytes`, as a copy that lacks its other side.
  Result<Copy> Stage(size_t wanted_bytes);
  // Submits what was gathered.
  Status Flush();
  Status RecordPending(Segment& segment);
  Status Launch(CommandList& list);
  // Makes its list, which takes memory, or waits for it.
  Status Ready(Segment& segment);
  Status Grow(std::unique_ptr<Buffer>& buffer, size_t size_bytes, bool staging);
  void DrainInDestructor();
  Status Note(const Status& status);

  std::shared_ptr<SharedDevice> device_;
  std::unique_ptr<Queue> queue_;
  int64_t submission_work_;

  std::array<Segment, 3> segments_;
  int open_ = 0;  // The segment of what is pending.
  Script pending_;
  size_t staged_bytes_ = 0;

  std::vector<CommandList*> busy_;  // Oldest first.
  Status failure_;
  Status work_was_lost_ = OutOfMemory("memory ran out while work was sent to the device; make a new session");
  int64_t submissions_ = 0;
};

}  // namespace strida::gpu
