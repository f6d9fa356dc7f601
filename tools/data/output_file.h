// Writes files so that a failure or a signal leaves the earlier one whole. Callers name the file in errors, with About.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

namespace strida::cli {

// `write` fills a temporary file, which then replaces `path` and keeps its permissions.
void WriteAtomically(const std::string& path, const std::function<void(const std::string& temporary)>& write);
// Likewise, with the parts end to end.
void WriteFile(const std::string& path, std::initializer_list<std::string_view> parts);

// Unless `ok`, fails with the reason that errno gives.
void CheckWrite(bool ok);

// Fails if `target`, which `flag` gave, is another name of `source`.
void RefuseToOverwrite(const std::string& source, const std::string& target, std::string_view flag = "-o");

}  // namespace strida::cli
