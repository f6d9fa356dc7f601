// Aliasing. Tensors are views of a storage, and a storage holds a node: its present generation.
#pragma once

#include <functional>

#include "lazy/node.h"

namespace strida::lazy {

// Reads give expressions over the generation of the moment, so what was computed from it keeps its value. An update
// starts a new one. The latest update waits, so that more of the same elements can fuse with it. It is then written
// over the old generation's memory, once all that still needs that has run.
class Storage {
 public:
  explicit Storage(std::shared_ptr<Node> contents)
      : device_(contents->device), type_(contents->type), contents_(std::move(contents)) {}
  // Over the caller's memory, which `release` gives back.
  Storage(Device& device, DType type, std::span<std::byte> memory, bool read_only, std::function<void()> release);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  Device& device() const { return device_; }
  DType type() const { return type_; }
  int64_t size() const { return ElementCount(contents_->shape); }
  bool is_shared() const { return borrowed_ != nullptr || loans_ > 0; }
  bool is_read_only() const { return borrowed_ != nullptr && borrowed_->read_only; }

  Result<Expr> Read(const Layout& view);
  // The value has the view's shape and the storage's type. The caller should hold no other expression, which would
  // count as a reader of the old generation.
  Status Write(const Layout& view, Expr value);
  Status Grow(int64_t size);

  // Runs the update that waits.
  Status Flush();
  // Runs all that the elements wait for, and says where they are.
  Result<RuntimeTensor> Resolve(const Layout& view);
  // The same, for other code to read and write them until EndLoan.
  Result<RuntimeTensor> Lend(const Layout& view);
  void EndLoan();

 private:
  struct Borrowed {
    Borrowed(std::span<std::byte> memory, bool is_read_only, std::function<void()> give_back)
        : buffer(memory.data(), memory.size()), read_only(is_read_only), release(std::move(give_back)) {}
    Buffer buffer;
    Block block{.binding = {&buffer}};
    bool read_only;
    std::function<void()> release;
  };
  struct Update {
    Layout view;
    Expr value;
  };

  bool Holds(const Layout& view, const Expr& value) const;
  bool CanReplace(const Layout& view) const { return !is_shared() && view.count() == size(); }
  void Replace(const Layout& view, Expr value);
  Status RecordInTrace(const Layout& view, Expr value);
  Status WriteNow(Update& update);
  // Makes the storage the only holder of its memory.
  Status Own();
  Expr Flat() const { return {contents_, Contiguous(std::array{size()})}; }

  Device& device_;
  DType type_;
  std::unique_ptr<Borrowed> borrowed_;
  int loans_ = 0;
  std::shared_ptr<Node> contents_;
  std::optional<Update> update_;
};

struct Tensor {
  std::shared_ptr<Storage> storage;
  Layout layout;

  DType type() const { return storage->type(); }
  Device& device() const { return storage->device(); }
  const Dims& shape() const { return layout.sizes; }
  int rank() const { return layout.rank(); }
  Result<Expr> Read() const { return storage->Read(layout); }
  Status Write(Expr value) const { return storage->Write(layout, std::move(value)); }
};

// Such as "float32[2, 3]".
std::string ToString(const Tensor& tensor);

// A contiguous tensor in a new storage.
Result<Tensor> NewTensor(Expr value);
// The same from a value whose axes are the tensor's in `order`, which becomes their order in memory.
Result<Tensor> NewTensor(Expr value, const Axes& order);

}  // namespace strida::lazy
