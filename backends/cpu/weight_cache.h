#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "cpu/packing.h"

namespace strida::cpu {

struct PackedForm;

// What tells the packed forms of one constant apart. Coded weights have a name for theirs.
using FormKey = std::variant<Packing, std::string>;

// The packed constants that one backend uses. Backends that read the same constant share one copy, on any threads.
class WeightCache {
 public:
  // The result lasts as long as the constant and this cache do.
  Result<std::byte*> Get(const Context& context, const std::shared_ptr<Buffer>& constant, const FormKey& key,
                         const std::function<Result<std::shared_ptr<Buffer>>(HugeHeap&)>& pack);

  // Lets go of what was packed from constants that are gone.
  void DropOrphans();
  size_t size_bytes() const;

 private:
  HugeHeap heap_;
  std::map<std::weak_ptr<Buffer>, std::vector<std::shared_ptr<PackedForm>>, std::owner_less<>> forms_;
};

}  // namespace strida::cpu
