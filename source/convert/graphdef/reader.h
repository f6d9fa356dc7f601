// Frozen GraphDefs and SavedModels.
#pragma once

#include "convert/options.h"
#include "convert/tf/source.h"

namespace strida::tf {

// Constants may point into `file`. A SavedModel's is its saved_model.pb, and `path` is where that lies.
Result<Source> ReadGraphDef(const std::shared_ptr<Buffer>& file, const ConvertOptions& options, Allowance& allowance);
Result<Source> ReadSavedModel(const std::shared_ptr<Buffer>& file, const std::string& path,
                              const ConvertOptions& options, Allowance& allowance);

Result<Wiring> WiringOfGraphDef(const std::shared_ptr<Buffer>& file);
Result<Wiring> WiringOfSavedModel(const std::shared_ptr<Buffer>& file, std::string_view signature);

}  // namespace strida::tf
