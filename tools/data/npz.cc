#include "data/npz.h"

#include <zip.h>

#include <algorithm>
#include <memory>
#include <set>

#include "base/text.h"
#include "data/file_kind.h"
#include "data/npy.h"
#include "data/output_file.h"
#include "data/zip_reader.h"

namespace strida::cli {
namespace {

constexpr std::string_view kSuffix = ".npy";
constexpr size_t kChunkBytes = 1 << 24;  // minizip counts in 32 bits.
constexpr size_t kLongestName = 0xFFFF;

void WriteEntry(zipFile archive, const NamedTensor& entry) {
  const std::string name = entry.name + std::string(kSuffix);
  if (name.size() > kLongestName) Fail("an archive cannot hold a name of {} bytes", name.size());
  const std::string header = NpyHeader(entry.tensor);
  const size_t size = entry.tensor.size_bytes();
  zip_fileinfo info{};
  info.tmz_date = {.tm_mday = 1, .tm_year = 1980};  // The same outputs give the same file.
  constexpr int kUtf8Names = 1 << 11;
  CheckWrite(zipOpenNewFileInZip4_64(archive, name.c_str(), &info, nullptr, 0, nullptr, 0, nullptr, /*method=*/0,
                                     /*level=*/0, /*raw=*/0, 0, 0, 0, /*password=*/nullptr, 0, /*versionMadeBy=*/0,
                                     kUtf8Names, /*zip64=*/size > INT32_MAX ? 1 : 0) == ZIP_OK);
  CheckWrite(zipWriteInFileInZip(archive, header.data(), header.size()) == ZIP_OK);
  for (size_t done = 0; done < size; done += kChunkBytes) {
    const std::byte* chunk = static_cast<const std::byte*>(entry.tensor.data()) + done;
    CheckWrite(zipWriteInFileInZip(archive, chunk, std::min(size - done, kChunkBytes)) == ZIP_OK);
  }
  CheckWrite(zipCloseFileInZip(archive) == ZIP_OK);
}

}  // namespace

Arrays ReadNpz(SeekableSource& source, const ArrayFilter& is_wanted) {
  Arrays arrays;
  ForEachZipEntry(source, [&](std::string name, ByteSource& content) {
    if (name.ends_with(kSuffix)) name.resize(name.size() - kSuffix.size());
    if (is_wanted && !is_wanted(name)) return;
    if (arrays.contains(name)) Fail("it holds '{}' twice", name);
    arrays[name] = About(Format("'{}'", name), [&] { return ReadNpy(content); });
  });
  return arrays;
}

Arrays ReadNpz(const std::string& path, const ArrayFilter& is_wanted) {
  if (Identify(path) != FileKind::kNpz) Fail("it is not a .npz archive; write one with numpy.savez(path, name=array)");
  InputFile file(path);
  return ReadNpz(file, is_wanted);
}

void WriteNpz(const std::string& path, std::span<const NamedTensor> tensors) {
  WriteAtomically(path, [&](const std::string& temporary) {
    const auto close = [](zipFile archive) { return zipClose(archive, nullptr); };
    std::unique_ptr<void, decltype(close)> archive(zipOpen64(temporary.c_str(), APPEND_STATUS_CREATE), close);
    CheckWrite(archive != nullptr);
    std::set<std::string_view> names;
    for (const NamedTensor& entry : tensors) {
      if (!names.insert(entry.name).second) Fail("two arrays would have the name '{}'", entry.name);
      WriteEntry(archive.get(), entry);
    }
    CheckWrite(close(archive.release()) == ZIP_OK);
  });
}

}  // namespace strida::cli
