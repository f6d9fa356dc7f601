#include <filesystem>

#include "commands.h"
#include "data/file.h"
#include "load.h"
#include "strida/convert.hpp"

namespace strida::cli {

void ConvertCommand(const Options& options) {
  const std::string& source = options.models[0];
  RefuseToOverwrite(source, options.output);
  {
    Progress progress("starting");
    const Model model = ImportModel(source, options.shapes, progress);
    progress.Update(Format("writing {}", options.output));
    Save(model, options.output);
  }
  Print("Wrote {} ({})", options.output, FormatBytes(static_cast<int64_t>(std::filesystem::file_size(options.output))));
}

}  // namespace strida::cli
