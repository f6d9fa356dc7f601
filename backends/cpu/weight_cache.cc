#include "cpu/weight_cache.h"

#include <mutex>
#include <utility>

namespace strida::cpu {
namespace {

constexpr size_t kFormsPerSweep = 256;

struct Form {
  explicit Form(FormKey form_key) : key(std::move(form_key)) {}
  ~Form();

  FormKey key;
  std::mutex mutex;  // Held while it is packed, so that others wait and do not pack it again.
  std::shared_ptr<Buffer> packed;
};

// All the forms that some cache holds.
class Registry {
 public:
  static Registry& Get() {
    static auto* const registry = new Registry;  // Threads may still plan while the process exits.
    return *registry;
  }

  std::shared_ptr<Form> Find(const FormKey& key) {
    auto fresh = std::make_shared<Form>(key);  // Its destructor takes the lock.
    const std::lock_guard lock(mutex_);
    std::weak_ptr<Form>& known = forms_[key];
    if (std::shared_ptr<Form> form = known.lock()) return form;
    known = fresh;
    return fresh;
  }

  void Forget(const FormKey& key) {
    const std::lock_guard lock(mutex_);
    const auto found = forms_.find(key);
    if (found != forms_.end() && found->second.expired()) forms_.erase(found);
  }

 private:
  std::mutex mutex_;
  std::map<FormKey, std::weak_ptr<Form>> forms_;
};

Form::~Form() { Registry::Get().Forget(key); }

}  // namespace

// Its owners are the cache and this backend's kernels, whichever other backends have the form.
struct WeightCache::Use {
  std::shared_ptr<const Form> form;
};

Result<Packed> WeightCache::Get(const FormKey& key,
                                const std::function<Result<std::shared_ptr<Buffer>>(HugeHeap&)>& pack) {
  auto use = uses_.find(key);
  if (use == uses_.end()) {
    const std::shared_ptr<Form> form = Registry::Get().Find(key);
    const std::lock_guard lock(form->mutex);
    if (!form->packed) {
      STRIDA_ASSIGN(form->packed, pack(heap_));
    }
    use = uses_.emplace(key, std::make_shared<Use>(Use{form})).first;
  }
  return Packed(use->second, use->second->form->packed->host());
}

void WeightCache::Sweep() {
  if (sweeps_to_skip_-- > 0) return;
  std::shared_ptr<Buffer> previous;
  int idle = 0;
  std::erase_if(uses_, [&](const auto& item) {
    const std::shared_ptr<Buffer> constant = item.first.constant.lock();
    if (std::exchange(previous, constant) != constant) idle = 0;
    return !constant || (item.second.use_count() == 1 && ++idle > kMaxIdleForms);
  });
  sweeps_to_skip_ = uses_.size() / kFormsPerSweep;
}

size_t WeightCache::size_bytes() const {
  size_t total = 0;
  for (const auto& item : uses_) total += item.second->form->packed->size();
  return total;
}

}  // namespace strida::cpu
