// strida-bench is `strida bench` without the importers.
#include "commands/commands.h"

namespace strida::cli {
namespace {

Model OpenModel(const std::string& path, const Shapes& shapes, Progress& progress) {
  progress.Update(Format("loading {}", path));
  Model model = Model::Open(path);
  CheckShapes(model, shapes);
  return model;
}

}  // namespace
}  // namespace strida::cli

int main(int argc, char** argv) { return strida::cli::RunBenchProgram(strida::cli::OpenModel, argc, argv); }
