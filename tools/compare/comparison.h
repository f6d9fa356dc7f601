// Compares a model with another way of running it, and says where they part.
#pragma once

#include <string>

#include "compare/peer.h"
#include "session/options.h"

namespace strida::cli {

// `peer` runs `source`, which may be `path` itself. It prints the report, and fails unless all outputs agree.
void CompareWithPeer(const std::string& path, const std::string& source, Peer& peer, const Options& options);

}  // namespace strida::cli
