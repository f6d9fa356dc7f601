#pragma once

#include <string>
#include <vector>

#include "program/program.h"

namespace strida {

// A value that must exist after the plan has run.
struct Wanted {
  Value value;
  bool dense = false;  // In a storage of its own, row-major with no gaps. Otherwise any view will do.
};

// A run of memory that holds elements of one type.
struct Storage {
  enum Kind {
    kInput,      // Bound by the runtime.
    kConstant,   // value->constant.
    kLiteral,    // Filled by the runtime from value->literal.
    kFixed,      // Written by the prologue, and constant from then on.
    kTemporary,  // In an arena.
    kKept,       // It outlives the plan, so it is allocated for each run.
    kDense,      // A dense result.
    kUnused,     // It has no memory: nothing refers to it, or it is piped.
  };

  Kind kind;
  Value value;           // The one that it was made for.
  int64_t elements = 0;  // Room for the largest sizes that the guards allow.
  Extent reach;          // The elements that this run's sizes need.
  int arena = -1;        // kTemporary.
  size_t offset_bytes = 0;

  size_t size_bytes() const { return elements * SizeOf(value.type()); }
};

// Where a tensor lies. An empty one has no storage.
struct Place {
  int storage = -1;
  View view;
};

// A Step whose views may still vary.
struct Task {
  Primitive primitive;
  std::vector<Place> inputs;
  std::vector<Place> outputs;
  Value result;
  std::vector<int> nodes;  // The graph nodes whose work it does.
  std::string reason;      // Why a raster is needed.
  bool piped = false;
};

// A Program laid out in memory. It runs in the order of its members.
struct Schedule {
  std::vector<Storage> storages;
  std::vector<size_t> arena_bytes;

  std::vector<Task> prologue;  // Work on constants alone, done once.
  std::vector<Task> joins;     // Rasters whose regions the runtime fills from an array.
  std::vector<Task> tasks;
  std::vector<Place> results;  // One for each Wanted. A small one may lie in a constant.

  // For reports.
  std::vector<bool> used;     // By value.
  std::vector<Value> placed;  // Virtual tensors that needed no raster, as their sources were written in place.
};

}  // namespace strida
