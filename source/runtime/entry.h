#pragma once

#include <deque>
#include <map>
#include <tuple>
#include <vector>

#include "runtime/engine.h"
#include "runtime/growth.h"
#include "runtime/scope.h"
#include "runtime/selection.h"

namespace strida {

// Which numbers have differed among the plans that start at one node. A number is a constant of the plan until it is
// seen to change, and a symbol from then on.
class History {
 public:
  using Key = std::tuple<ValueId, int, int>;  // A graph value, which question about it, and which part of the answer.

  // In a loop, a size that differs only between runs does not count: room for growth would be wasted in every pass.
  void BeginEpoch(int64_t epoch) { epoch_ = epoch; }
  // Records the number. A `lasting` one is compared across epochs too.
  bool HasChanged(const Key& key, int64_t value, bool lasting);

  // Whether a count gets room for the usual ones at once. Without, its room doubles as other sizes' does.
  bool is_generous() const { return is_generous_; }
  void BeThrifty() { is_generous_ = false; }

 private:
  struct Seen {
    int64_t value;
    int64_t epoch;
    bool changed = false;
  };
  std::map<Key, Seen> seen_;
  int64_t epoch_ = 0;
  bool is_generous_ = true;
};

// How a plan depends on the values that it starts from. It answers the questions of lowering from the current frame,
// and keeps each answer as a probe. Replaying the probes on a later frame sets the plan's symbols, finds its inputs
// and tells whether it holds.
class Entry final : public Environment {
 public:
  Entry(const Scope& scope, Engine& engine, History& history, Program& program, int64_t earlier_calls = 0)
      : scope_(scope), engine_(engine), history_(history), program_(program), earlier_calls_(earlier_calls) {}

  Item Import(ValueId id) override;
  std::optional<Contents::Elements> ReadInput(Value input, Contents::Need need) override;
  bool FeedsBack() const override { return scope_.feeds_back[program_.node()]; }
  Value Grow(Value input, int axis, Extent more) override;
  const CustomOperators& custom_operators() const override { return engine_.custom_operators; }
  int64_t EarlierCalls() const override { return earlier_calls_; }
  Status CheckInterrupt() const override { return engine_.interrupt.Check(); }
  Status Spend(int64_t work) const override {
    STRIDA_TRY(engine_.interrupt.Spend(static_cast<double>(work)));
    return CheckInterrupt();
  }
  Result<Value> Read(int array, Extent index) override;
  Result<Value> Join(const ArraySpan& span, int64_t axis, bool new_axis) override;
  Result<Value> Gather(ArrayIndices indices) override;
  Result<ArrayScatter> Scatter(ArrayIndices indices, Value rows) override;
  // A failed download, which lowering could see only as unknown contents.
  const Status& status() const { return status_; }

  bool Matches();
  // After a run: lets go of the memory that joins are views of.
  void DropViews();

  // After lowering or a match, until the frame changes.
  const RuntimeTensor& input(int number) const { return *inputs_[number].tensor; }
  const std::deque<Selection>& selections() const { return selections_; }
  std::deque<Growth>& growths() { return growths_; }
  const Symbols& symbols() const { return symbols_; }
  // Whether an input has a counted axis.
  bool follows_counts() const { return follows_counts_; }

 private:
  // A number that must be the same in each run, or else sets a symbol.
  struct Expected {
    int64_t value = 0;
    int symbol = -1;
  };
  struct Probe {
    enum Kind { kTensor, kArray, kElement, kJoin, kJoinInPlace, kScatter, kContents, kGrowth };
    Kind kind;
    ValueId id;
    int number = 0;  // Of the input or the growth.
    int selection = 0;
    Extent index;  // kElement.
    ElementType element;
    Dims strides;
    std::vector<Expected> numbers;  // A tensor's sizes and offset, an array's size, a join's sizes, or elements.
  };
  struct Input {
    const RuntimeTensor* tensor;
    ValueId id;
  };

  // What makes a number a symbol. An offset needs no room, so any change counts.
  enum Change { kSeen, kSeenInAnyRun, kExpected, kCounted };

  Probe& AddProbe(Probe::Kind kind, ValueId id);
  Extent Observe(Probe& probe, int64_t value, bool may_vary, const char* what, Change change = kSeen);
  bool SizeMayVary(ValueId id, const Layout& layout, int axis) const;
  Value AddInput(Probe& probe, const RuntimeTensor& tensor);
  Status Locate(Selection& selection);
  Result<Value> AddJoin(Selection join);
  Status Download(const RuntimeTensor& tensor);

  bool Meets(const Expected& expected, int64_t value);
  bool MeetsAll(const Probe& probe, std::span<const int64_t> values);
  bool MatchesTensor(const Probe& probe, const RuntimeTensor& tensor);
  bool MatchesContents(const Probe& probe);
  bool MatchesSelection(const Probe& probe, const RuntimeArray& array);
  bool MatchesProbe(const Probe& probe);

  const Scope& scope_;
  Engine& engine_;
  History& history_;
  Program& program_;
  int64_t earlier_calls_;

  bool follows_counts_ = false;
  Symbols symbols_;
  std::vector<Probe> probes_;
  std::map<ValueId, int> questions_;  // How many probes each value has.
  std::vector<Input> inputs_;
  std::deque<Selection> selections_;
  std::deque<Growth> growths_;
  std::vector<std::byte> downloaded_;
  Status status_;
};

}  // namespace strida
