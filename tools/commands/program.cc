#include "commands/program.h"

#include <cstring>
#include <new>
#include <sstream>

#include "base/signals.h"

namespace strida::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;

int Report(int status, std::string_view message) {
  PrintError(message);
  return status;
}

int WrongUsage(const CLI::App& app, std::string message) {
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  if (!chosen.empty() || app.get_require_subcommand_min() == 0) {
    return Report(kWrongUsage, Format("{}\nSee `{}{} --help`.", message, app.get_name(),
                                      chosen.empty() ? "" : " " + chosen[0]->get_name()));
  }
  if (!app.remaining().empty()) message = Format("'{}' is not a command", app.remaining()[0]);
  return Report(kWrongUsage, Format("{}\n\n{}", message, app.help()));
}

int Parse(CLI::App& app, int argc, char** argv) {
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream stream;
    app.exit(request, stream);
    const std::string text = stream.str();
    PrintLines(text.substr(0, text.find_last_not_of('\n') + 1));
  } catch (const CLI::ParseError& error) {
    return WrongUsage(app, error.what());
  } catch (const UsageError& error) {
    return WrongUsage(app, error.what());
  }
  if (const int error = FlushOutput(); error != 0) Fail("cannot write the results: {}", std::strerror(error));
  return 0;
}

}  // namespace

int RunCommandLine(const char* program, const std::function<void(CLI::App&, Options&)>& describe, int argc,
                   char** argv) {
  HandleSignals();
  try {
    Options options;
    CLI::App app("", program);
    app.get_formatter()->column_width(32);
    app.set_version_flag("--version", Format("{} {}", program, Version()), "Print the version and exit");
    describe(app, options);
    return Parse(app, argc, argv);
  } catch (const std::bad_alloc&) {
    return Report(kFailure, kOutOfMemory);
  } catch (const std::exception& error) {
    return Report(kFailure, error.what());
  }
}

}  // namespace strida::cli
