// Writes zip archives byte by byte, so that tests can also write wrong ones.
#pragma once

#include <zlib.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weft {

struct ZipEntry {
  std::string name;
  std::string contents;
  bool is_deflated = false;
  std::optional<uint64_t> stated_size = {};
};

/// The low `width` bytes of each number, little-endian.
inline std::string zip_fields(size_t width, const std::vector<uint64_t>& numbers) {
  std::string bytes;
  for (const uint64_t& number : numbers)
    bytes.append(reinterpret_cast<const char*>(&number), width);
  return bytes;
}

inline std::string deflated(const std::string& contents) {
  uLongf size = compressBound(contents.size());
  std::string packed(size, '\0');
  compress(reinterpret_cast<Bytef*>(packed.data()), &size,
           reinterpret_cast<const Bytef*>(contents.data()), contents.size());
  return packed.substr(2, size - 6);  // Without zlib's own header and checksum.
}

/// With all sizes in zip64 fields, as NumPy writes them for large arrays.
inline std::string zip_bytes(const std::vector<ZipEntry>& entries) {
  constexpr uint64_t kSeeZip64 = 0xffffffff;
  constexpr uint64_t kUtf8Name = 0x800;
  std::string members;
  std::string directory;
  for (const auto& [name, contents, is_deflated, stated_size] : entries) {
    const std::string data = is_deflated ? deflated(contents) : contents;
    const uint64_t checksum =
        crc32_z(0, reinterpret_cast<const Bytef*>(contents.data()), contents.size());
    std::string sizes = zip_fields(2, {1, 16});
    sizes += zip_fields(8, {stated_size.value_or(contents.size()), data.size()});
    std::string header = zip_fields(2, {45, kUtf8Name, is_deflated ? 8U : 0U, 0, 33});
    header += zip_fields(4, {checksum, kSeeZip64, kSeeZip64});
    header += zip_fields(2, {name.size(), sizes.size()});
    directory.append("PK\1\2").append(zip_fields(2, {45})).append(header);
    directory.append(zip_fields(2, {0, 0, 0})).append(zip_fields(4, {0, members.size()}));
    directory.append(name).append(sizes);
    members.append("PK\3\4").append(header).append(name).append(sizes).append(data);
  }
  return members + directory + "PK\5\6" + zip_fields(2, {0, 0, entries.size(), entries.size()}) +
         zip_fields(4, {directory.size(), members.size()}) + zip_fields(2, {0});
}

}  // namespace weft
