#pragma once

#include <functional>
#include <map>
#include <memory>

#include "convert/allowance.h"
#include "convert/tf/source.h"

namespace strida::tf {

// The variables of a SavedModel: variables.index, a sorted table of where each lies, and the shards variables.data-*.
class Checkpoint {
 public:
  // `model_path` is that of the saved_model.pb. `note_source` hears of each file, and may be empty.
  static Result<Checkpoint> Open(const std::string& model_path, Allowance& allowance,
                                 const std::function<void(const std::string&)>& note_source);

  // A constant, whose checksum has been checked.
  Result<SourceTensor> Load(std::string_view key, Allowance& allowance) const;
  // Since version 2: the key of each object's value, by the object's number. It is empty unless that is a variable.
  Result<std::vector<std::string>> ObjectKeys() const;

 private:
  struct Entry {
    SourceTensor tensor;  // Without its constant.
    std::shared_ptr<Buffer> bytes;
    uint64_t checksum = 0;
  };

  Result<Entry> Find(std::string_view key) const;

  std::map<std::string, std::string, std::less<>> entries_;  // Each a BundleEntryProto.
  std::vector<std::shared_ptr<Buffer>> shards_;
};

}  // namespace strida::tf
