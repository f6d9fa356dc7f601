#include "cpu/weight_cache.h"

#include <mutex>

namespace strida::cpu {

struct PackedForm {
  FormKey key;
  int lanes = 0;
  std::mutex mutex;  // Held while it is packed, so that others wait and do not pack it again.
  std::shared_ptr<Buffer> packed;
};

namespace {

// All the forms that some cache holds.
class Registry {
 public:
  static Registry& Get() {
    static auto* const registry = new Registry;  // Threads may still plan while the process exits.
    return *registry;
  }

  std::shared_ptr<PackedForm> Find(const std::shared_ptr<Buffer>& constant, const FormKey& key, int lanes) {
    const std::lock_guard lock(mutex_);
    for (auto [it, end] = forms_.equal_range(constant); it != end; ++it) {
      std::shared_ptr<PackedForm> form = it->second.lock();
      if (form && form->lanes == lanes && form->key == key) return form;
    }
    if (forms_.size() >= sweep_at_) {
      std::erase_if(forms_, [](const auto& item) { return item.second.expired(); });
      sweep_at_ = 2 * forms_.size() + 1;
    }
    auto form = std::make_shared<PackedForm>();
    form->key = key;
    form->lanes = lanes;
    forms_.emplace(constant, form);
    return form;
  }

 private:
  std::mutex mutex_;
  std::multimap<std::weak_ptr<Buffer>, std::weak_ptr<PackedForm>, std::owner_less<>> forms_;
  size_t sweep_at_ = 0;
};

}  // namespace

Result<std::byte*> WeightCache::Get(const Context& context, const std::shared_ptr<Buffer>& constant, const FormKey& key,
                                    const std::function<Result<std::shared_ptr<Buffer>>(HugeHeap&)>& pack) {
  std::vector<std::shared_ptr<PackedForm>>& forms = forms_[constant];
  for (const std::shared_ptr<PackedForm>& form : forms) {
    if (form->key == key) return form->packed->host();
  }
  const std::shared_ptr<PackedForm> form = Registry::Get().Find(constant, key, context.simd.lanes);
  const std::lock_guard lock(form->mutex);
  if (!form->packed) {
    STRIDA_ASSIGN(form->packed, pack(heap_));
  }
  forms.push_back(form);
  return form->packed->host();
}

void WeightCache::DropOrphans() {
  std::erase_if(forms_, [](const auto& item) { return item.first.expired(); });
}

size_t WeightCache::size_bytes() const {
  size_t total = 0;
  for (const auto& item : forms_) {
    for (const std::shared_ptr<PackedForm>& form : item.second) total += form->packed->size();
  }
  return total;
}

}  // namespace strida::cpu
