#pragma once

#include <span>

#include "plan/schedule.h"
#include "program/backend.h"

// The planner's passes, in the order in which they run.
namespace strida {

// Joins maps with each other and with the primitive before them, turns constant scalars into immediates, and makes
// one operation of a norm that is spelled out, and of attention for a backend that asks for it.
void Fuse(Program& program, std::span<const Wanted> wanted, const BackendLimits& limits);

// Gives each computed value a layout, lets operations read virtual tensors as views, and adds the rasters that remain.
Schedule PickLayouts(const Program& program, std::span<const Wanted> wanted, const Backend& backend, bool optimize);

// Where a raster only moves a whole temporary into part of another storage, writes it there in the first place.
void PlaceProducers(Schedule& schedule);

// Pipes the images that only the next task reads, where the backend would rather not have them in memory.
void PipeChains(Schedule& schedule, const Backend& backend);

// Gives each temporary an arena and an offset. With `reuse`, those that are never alive together share memory.
Status PlanArenas(Schedule& schedule, const BackendLimits& limits, bool reuse);

}  // namespace strida
