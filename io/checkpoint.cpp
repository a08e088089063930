#include <weft/io/checkpoint.h>
#include <weft/io/safetensors_file.h>

#include <charconv>

namespace weft {

using detail::excerpt;
using detail::fail;

namespace {

constexpr int64_t kVersion = 1;
constexpr const char* kVersionKey = "weft.checkpoint_version";

bool is_reserved(const Metadata::value_type& entry) { return entry.first.starts_with("weft."); }

void require_known_version(const Metadata& metadata) {
  if (!metadata.contains(kVersionKey)) {
    fail("it is not a checkpoint, since it has no format version; load_safetensors reads it");
  }
  const std::string& text = metadata.at(kVersionKey);
  int64_t version = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, version).ptr != end || version < 1) {
    fail("{} is not a format version", excerpt(text));
  }
  if (version > kVersion) {
    fail("it has format version {} and needs a newer Weft: this one reads up to version {}",
         version, kVersion);
  }
}

}  // namespace

void save_checkpoint(const std::filesystem::path& path, const std::map<std::string, Tensor>& state,
                     const Metadata& metadata) {
  detail::with_file("save_checkpoint", path, [&] {
    if (const auto entry = std::ranges::find_if(metadata, is_reserved); entry != metadata.end()) {
      fail("the metadata key {} is reserved, like all that start with 'weft.'",
           excerpt(entry->first));
    }
    Metadata versioned = metadata;
    versioned.emplace(kVersionKey, std::to_string(kVersion));
    detail::write_safetensors(path, state, versioned);
  });
}

Checkpoint load_checkpoint(const std::filesystem::path& path) {
  return detail::with_file("load_checkpoint", path, [&] {
    detail::InputFile file(path, detail::FileFormat::safetensors);
    detail::SafetensorsHeader header = detail::read_safetensors_header(file);
    require_known_version(header.metadata);
    std::erase_if(header.metadata, is_reserved);
    return Checkpoint{detail::read_safetensors_data(file, std::move(header.entries)),
                      std::move(header.metadata)};
  });
}

}  // namespace weft
