#include <algorithm>
#include <unordered_set>

#include "plan/passes.h"
#include "region/compose.h"

namespace strida {
namespace {

// Maps that each write a part of every cache line pass over the whole target, so it must stay in the cache.
constexpr size_t kMaxInterleavedBytes = size_t{1} << 20;

// How often the average operand may be looked at for a move. Concats within concats would move some again and again.
constexpr int kMovesPerOperand = 16;

// Kernels may need a stride of 1, and all are faster with it.
bool KeepsUnitStrides(const View& before, const View& after) {
  for (int a = 0; a < before.rank(); ++a) {
    if (before.strides[a] == 1 && after.strides[a] != 1 && !before.sizes[a].Identical(1)) return false;
  }
  return true;
}

class Placer {
 public:
  explicit Placer(Schedule& schedule) : schedule_(schedule), users_(schedule.storages.size()) {
    for (std::vector<Task>* tasks : {&schedule.joins, &schedule.tasks}) {
      for (Task& task : *tasks) {
        for (Place& place : task.inputs) users_[place.storage].push_back(&place);
        for (Place& place : task.outputs) users_[place.storage].push_back(&place);
        moves_left_ += kMovesPerOperand * (std::ssize(task.inputs) + std::ssize(task.outputs));
        if (std::holds_alternative<Map>(task.primitive)) map_outputs_.insert(&task.outputs[0]);
      }
    }
  }

  void Run() {
    for (Task& task : schedule_.tasks) {
      if (!std::holds_alternative<Raster>(task.primitive)) continue;
      for (size_t i = 0; i < task.inputs.size(); ++i) TryPlace(task.inputs[i], task.outputs[i], task.inputs.size());
    }
    const auto dropped = [](const Place& place) { return place.storage < 0; };
    for (Task& task : schedule_.tasks) {
      std::erase_if(task.inputs, dropped);
      std::erase_if(task.outputs, dropped);
      if (task.outputs.empty()) schedule_.placed.push_back(task.result);
    }
    std::erase_if(schedule_.tasks, [](const Task& task) { return task.outputs.empty(); });
  }

 private:
  // Moves the source of one of a raster's copies into its target, and marks both places as dropped.
  void TryPlace(Place& from, Place& to, size_t copies) {
    Storage& source = schedule_.storages[from.storage];
    if (source.kind != Storage::kTemporary || from.storage == to.storage) return;
    if (ElementCount(Now(from.view.sizes)) != ElementCount(Now(source.value.shape()))) return;
    const Region move = Simplify({.source = to.storage, .from = to.view, .to = from.view});
    if (!move.to.IsNested()) return;

    std::vector<Place*>& users = users_[from.storage];
    if (std::ssize(users) > moves_left_) return;
    moves_left_ -= std::ssize(users);
    std::erase_if(users, [](const Place* place) { return place->storage < 0; });
    // A map can transpose or scatter its tiles while they are in the cache, which beats a second pass.
    const bool may_scatter = copies == 1 || schedule_.storages[to.storage].size_bytes() <= kMaxInterleavedBytes;
    std::vector<View> views;
    for (const Place* user : users) {
      const std::optional<Region> found = user == &from ? move : Through(user->view, {&move, 1});
      const bool any_strides = user == &from || (may_scatter && map_outputs_.contains(user));
      if (!found || !(any_strides || KeepsUnitStrides(user->view, found->from))) return;
      views.push_back(found->from);
    }
    for (size_t i = 0; i < users.size(); ++i) *users[i] = {to.storage, views[i]};
    users_[to.storage].insert(users_[to.storage].end(), users.begin(), users.end());
    source.kind = Storage::kUnused;
    from.storage = to.storage = -1;
  }

  Schedule& schedule_;
  std::vector<std::vector<Place*>> users_;  // By storage.
  std::unordered_set<const Place*> map_outputs_;
  int64_t moves_left_ = 1 << 16;
};

}  // namespace

void PlaceProducers(Schedule& schedule) { Placer(schedule).Run(); }

}  // namespace strida
