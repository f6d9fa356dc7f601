// strida-bench is `strida bench` without the importers.
#include "commands/commands.h"

namespace strida::cli {
namespace {

Model OpenModel(const std::string& path, const Options& /*options*/, Progress& progress) {
  progress.Update(Format("loading {}", path));
  return Model::Open(path);
}

}  // namespace
}  // namespace strida::cli

int main(int argc, char** argv) { return strida::cli::RunBenchProgram(strida::cli::OpenModel, argc, argv); }
