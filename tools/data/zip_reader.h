// Reads zip archives. minizip only writes ours: version 1.1, which Debian 12 has, misreads zip64 sizes on 64-bit hosts.
#pragma once

#include <functional>
#include <string>

#include "data/file.h"

namespace strida::cli {

// Entries may be stored or deflated. Each one's checksum is checked as its last byte is read.
// It fails first if the entries would not fit in memory together.
void ForEachZipEntry(SeekableSource& file,
                     const std::function<void(const std::string& name, ByteSource& content)>& visit);

}  // namespace strida::cli
