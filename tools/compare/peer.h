// The other side of a comparison.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "session/agreement.h"
#include "session/options.h"

namespace strida::cli {

// The tensors to compute, each with the element type that it is thought to have.
using Wanted = std::map<std::string, DType>;

class Peer {
 public:
  virtual ~Peer() = default;

  // Such as "ONNX Runtime 1.24.1".
  virtual std::string Name() const = 0;
  // If so, conversion leaves few of the source's tensors as they were.
  virtual bool HasChannelsLast() const { return false; }
  // Runs the part of a model that lies between any of its main graph's tensors. Inputs that it does not need are
  // ignored.
  virtual CaseValues Run(const std::string& path, const Values& inputs, const Wanted& wanted) = 0;
};

// The framework of the model at `path`. It fails with `advice` for a .strida file, and unless the options' Python has
// the framework. Without one, that beside the command is tried, then those on the PATH.
std::unique_ptr<Peer> FindFramework(const std::string& path, const Options& options, std::string_view advice);

// One of Strida's backends, with optimisation off so that it shares no fault of the planner's.
std::unique_ptr<Peer> MakeBackendPeer(const std::string& backend, const Options& options);

}  // namespace strida::cli
