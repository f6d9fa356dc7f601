// Reads FlatBuffers tables by field number, and verifies each field as it is read, so that no generated code is needed.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <cstring>
#include <string_view>
#include <vector>

#include "convert/allowance.h"

namespace strida::tflite {

// What all that is here throws, apart from the Status of an allowance that is spent.
struct Damaged {
  const char* cause = "a table reaches outside of it, so it may be cut short (truncated)";
};

// One that is absent has the default in every field. Tables and lists may be shared, so each reading is paid for.
class Table {
 public:
  Table() = default;
  static Table Root(flatbuffers::Verifier& verifier, Allowance& allowance, const uint8_t* file) {
    const size_t offset = verifier.VerifyOffset(0);
    Check(offset != 0);
    return {verifier, allowance, file + offset};
  }

  explicit operator bool() const { return table_ != nullptr; }
  int field_count() const {
    return *this ? flatbuffers::ReadScalar<flatbuffers::voffset_t>(table_->GetVTable()) / 2 - 2 : 0;
  }
  bool Has(int field) const { return *this && table_->CheckField(Offset(field)); }

  // For what a reader makes of a table that is there.
  void Spend(uint64_t size_bytes) const {
    if (const Status status = allowance_->TakeDescription(size_bytes); !status.ok()) throw Status(status);
  }

  template <typename T>
  T Number(int field, T fallback = 0) const {
    if (!Has(field)) return fallback;
    Check(table_->VerifyField<T>(*verifier_, Offset(field), sizeof(T)));
    return table_->GetField<T>(Offset(field), fallback);
  }

  // Of a string, or of a list of elements of `size` bytes.
  std::string_view Bytes(int field, size_t size = 1) const {
    const uint8_t* list = Follow(field);
    if (list == nullptr) return {};
    Check(verifier_->VerifyVectorOrString(list, size));
    const size_t size_bytes = flatbuffers::ReadScalar<flatbuffers::uoffset_t>(list) * size;
    Spend(size_bytes);
    return {reinterpret_cast<const char*>(list) + 4, size_bytes};
  }

  template <typename T, typename Wide = int64_t>
  std::vector<Wide> Numbers(int field) const {
    const std::string_view bytes = Bytes(field, sizeof(T));
    std::vector<T> numbers(bytes.size() / sizeof(T));
    if (!bytes.empty()) std::memcpy(numbers.data(), bytes.data(), bytes.size());
    return {numbers.begin(), numbers.end()};
  }

  Table Child(int field) const { return Has(field) ? Table(*verifier_, *allowance_, Follow(field)) : Table(); }

  std::vector<Table> Children(int field) const {
    const std::string_view offsets = Bytes(field, 4);
    std::vector<Table> children;
    for (size_t at = 0; at < offsets.size(); at += 4) {
      const auto* entry = reinterpret_cast<const uint8_t*>(offsets.data() + at);
      const size_t offset = verifier_->VerifyOffset(entry, 0);
      Check(offset != 0);
      children.push_back({*verifier_, *allowance_, entry + offset});
    }
    return children;
  }

 private:
  static constexpr uint64_t kTableBytes = 128;  // About what is made of one.

  Table(flatbuffers::Verifier& verifier, Allowance& allowance, const uint8_t* start)
      : verifier_(&verifier), allowance_(&allowance), table_(reinterpret_cast<const flatbuffers::Table*>(start)) {
    Check(table_->VerifyTableStart(verifier) && verifier.EndTable());
    Spend(kTableBytes + field_count());
  }

  static void Check(bool is_sound) {
    if (!is_sound) throw Damaged();
  }
  static flatbuffers::voffset_t Offset(int field) { return static_cast<flatbuffers::voffset_t>(4 + 2 * field); }

  const uint8_t* Follow(int field) const {
    if (!Has(field)) return nullptr;
    Check(table_->VerifyOffset(*verifier_, Offset(field)));
    return table_->GetPointer<const uint8_t*>(Offset(field));
  }

  flatbuffers::Verifier* verifier_ = nullptr;
  Allowance* allowance_ = nullptr;
  const flatbuffers::Table* table_ = nullptr;
};

}  // namespace strida::tflite
