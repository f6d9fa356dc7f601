#include "lazy/storage.h"

#include "lazy/device.h"
#include "lazy/evaluate.h"
#include "schema/op_generated.h"

namespace strida::lazy {
namespace {

// A longer expression runs at once, which bounds the memory of a chain and the time to plan it.
constexpr int kMaxPendingWeight = 128;

bool MustRunNow(const Node& node) { return !node.is_traced() && (node.urgent || node.weight > kMaxPendingWeight); }

}  // namespace

Storage::Storage(Device& device, DType type, std::span<std::byte> memory, bool read_only, std::function<void()> release)
    : device_(device), type_(type), borrowed_(std::make_unique<Borrowed>(memory, read_only, std::move(release))) {
  contents_ = Done(device, type, {std::ssize(memory) / SizeOf(type)}, Ref(&borrowed_->block)).node;
  contents_->urgent = true;
}

Storage::~Storage() {
  {
    const std::lock_guard lock(Mutex());
    update_.reset();
    contents_.reset();
    device_.eager().Trim();
  }
  // Outside the lock, since the owner may need one of its own.
  if (borrowed_) borrowed_->release();
}

Result<Expr> Storage::Read(const Layout& view) {
  if (view.count() == 0) return Done(device_, type_, view.sizes, {});
  if (update_ && update_->view == view) return update_->value;
  STRIDA_TRY(Flush());
  if (!is_shared() || OpenTraces() == 0) return Expr{contents_, view};
  // Traced work cannot run now, and the memory may have changed by the time it can.
  Expr copy = Copy({contents_, view});
  STRIDA_TRY(Evaluate(*copy.node));
  return copy;
}

Status Storage::Write(const Layout& view, Expr value) {
  if (is_read_only()) return InvalidArgument("the tensor's memory is read-only; update a clone");
  if (OverlapsItself(view)) {
    return InvalidArgument(
        "the target overlaps itself: with the shape {} and the strides {}, several of its elements are one in memory; "
        "update a clone",
        view.sizes, view.strides);
  }
  if (view.count() == 0 || Holds(view, value)) return {};
  if (value.node->is_traced() || contents_->is_traced()) return RecordInTrace(view, std::move(value));
  if (value.node->kind != Node::kPending || value.node.use_count() > 1) {
    // As a listed node of its own, it can be found and run before what it reads is overwritten.
    const Axes order = MemoryOrder(view);
    value = Permute(Copy(Permute(std::move(value), order)), Inverse(order));
  }
  if (update_ && update_->view != view) STRIDA_TRY(Flush());
  if (MustRunNow(*value.node) || is_shared()) {
    if (!update_) {
      Update update{view, std::move(value)};
      return WriteNow(update);
    }
    // The update that waits must stay until this one, which supersedes it, can no longer fail.
    STRIDA_TRY(Evaluate(*value.node));
  }
  if (CanReplace(view) && contents_->kind == Node::kPending) {
    update_.reset();
    Replace(view, std::move(value));
  } else {
    update_ = {view, std::move(value)};
  }
  ClearBacklog(device_);
  return {};
}

// As after `x[0] += 1`, which in Python updates a view and then assigns that to itself.
bool Storage::Holds(const Layout& view, const Expr& value) const {
  if (!update_) return value.node == contents_ && SameElements(value.layout, view);
  return update_->view == view && value.node == update_->value.node &&
         SameElements(value.layout, update_->value.layout);
}

// Only borrowed memory has negative strides.
void Storage::Replace(const Layout& view, Expr value) {
  contents_ = Whole(Permute(std::move(value), MemoryOrder(view))).node;
}

Status Storage::RecordInTrace(const Layout& view, Expr value) {
  if (is_shared()) return InvalidArgument("a traced value cannot be written to shared memory; update a clone");
  STRIDA_TRY(Flush());
  if (CanReplace(view)) {
    Replace(view, std::move(value));
  } else {
    contents_ = Record(Op::StridedUpdate, {Flat(), Number(device_, DType::kInt64, {view.offset}), std::move(value)},
                       type_, {size()}, {.attributes = {Ints("strides", view.strides)}})
                    .node;
  }
  return {};
}

Status Storage::Flush() {
  if (!update_) return {};
  STRIDA_TRY(WriteNow(*update_));
  update_.reset();
  return {};
}

// On failure, the update still stands for the same values.
Status Storage::WriteNow(Update& update) {
  const Layout& view = update.view;
  Expr& value = update.value;
  const bool replaces = CanReplace(view);
  if (!replaces) STRIDA_TRY(Evaluate(*contents_));
  const bool has_memory = contents_->kind == Node::kDone;
  if (has_memory && (!replaces || value.node->kind == Node::kPending)) {
    if (CanOverwrite({contents_, view}, value)) return EvaluateInto(value, Locate({contents_, view}));
  }
  if (replaces) {
    if (MustRunNow(*value.node)) STRIDA_TRY(Evaluate(*value.node));
    Replace(view, value);
    return {};
  }
  STRIDA_TRY(Evaluate(*value.node));
  if (!is_shared()) STRIDA_TRY(Own());
  return EvaluateInto(value, Locate({contents_, view}));
}

Status Storage::Own() {
  if (contents_.use_count() > 1) STRIDA_TRY(EvaluateReaders(*contents_));
  if (contents_.use_count() == 1 && (!contents_->block || contents_->block.unique())) return {};
  const Expr copy = Copy(Flat());
  STRIDA_TRY(Evaluate(*copy.node));
  contents_ = copy.node;
  return {};
}

Status Storage::Grow(int64_t size) {
  const int64_t more = size - this->size();
  if (more <= 0) return {};
  if (is_shared()) return InvalidArgument("the storage is shared with other code, so it cannot grow; resize a clone");
  STRIDA_TRY(Flush());
  const Expr zeros = Broadcast(Number(device_, type_, {}), {more});
  Expr grown = Record(Op::Concat, {Flat(), zeros}, type_, {size}, {.attributes = {Int("axis", 0)}});
  if (MustRunNow(*grown.node)) STRIDA_TRY(Evaluate(*grown.node));
  contents_ = std::move(grown.node);
  return {};
}

Result<RuntimeTensor> Storage::Resolve(const Layout& view) {
  STRIDA_TRY(Flush());
  STRIDA_TRY(Evaluate(*contents_));
  return Locate({contents_, view});
}

Result<RuntimeTensor> Storage::Lend(const Layout& view) {
  STRIDA_TRY(Resolve(view).status());
  if (!is_shared()) STRIDA_TRY(Own());
  ++loans_;
  contents_->urgent = true;
  return Locate({contents_, view});
}

void Storage::EndLoan() {
  --loans_;
  contents_->urgent = is_shared();
}

std::string ToString(const Tensor& tensor) { return Format("{}{}", tensor.type(), tensor.shape()); }

Result<Tensor> NewTensor(Expr value) {
  value = Whole(std::move(value));
  if (MustRunNow(*value.node)) STRIDA_TRY(Evaluate(*value.node));
  ClearBacklog(value.device());
  return Tensor{std::make_shared<Storage>(std::move(value.node)), Contiguous(value.shape())};
}

Result<Tensor> NewTensor(Expr value, const Axes& order) {
  Result<Tensor> tensor = NewTensor(std::move(value));
  if (tensor.ok()) tensor->layout = Permuted(tensor->layout, Inverse(order));
  return tensor;
}

}  // namespace strida::lazy
