#include <weft/io/compression.h>
#include <weft/io/input_file.h>
#include <weft/io/npy_reader.h>
#include <weft/io/npz.h>

#ifdef WEFT_WITHOUT_LIBZIP

std::map<std::string, weft::Tensor> weft::load_npz(const std::filesystem::path& /*path*/,
                                                   const NpzOptions& /*options*/) {
  detail::fail(
      "load_npz: this Weft was built without libzip; install that and build it again, or unzip the "
      "file and use load_npy");
}

#else

#include <zip.h>

#include <array>

namespace weft {

using detail::excerpt;
using detail::fail;

namespace {

// Masks and zeroed weights shrink far more than other data does.
constexpr int64_t kHarmlessNpzBytes = 256 << 20;

using ZipArchive = std::unique_ptr<zip_t, void (*)(zip_t*)>;

ZipArchive open_zip(const std::filesystem::path& path) {
  int code = ZIP_ER_OK;
  ZipArchive archive(zip_open(path.c_str(), ZIP_RDONLY, &code), zip_discard);
  if (archive) return archive;
  if (code == ZIP_ER_NOZIP)
    fail("it is truncated, or no npz file: it does not end as a zip archive");
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  fail("cannot read its zip archive: {}", cause);
}

class ZipMember final : public detail::ByteSource {
 public:
  ZipMember(zip_t* archive, const zip_stat_t& entry)
      : file_(zip_fopen_index(archive, entry.index, 0), zip_fclose) {
    if (!file_) fail("cannot unpack it: {}", zip_strerror(archive));
    bytes_left_ = static_cast<int64_t>(entry.size);
  }

  /// Only on reaching the end does libzip compare the checksum.
  void require_end() {
    std::array<std::byte, 1> more{};
    if (read_some(more) > 0) fail("it holds more data than the archive's directory says");
  }

 private:
  int64_t read_some(std::span<std::byte> bytes) override {
    const int64_t count = zip_fread(file_.get(), bytes.data(), bytes.size());
    if (count < 0) fail("it is damaged: {}", zip_file_strerror(file_.get()));
    return count;
  }

  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_;
};

void require_plausible(const zip_stat_t& entry, uint64_t file_bytes) {
  if (entry.comp_method != ZIP_CM_STORE && entry.comp_method != ZIP_CM_DEFLATE) {
    fail("it is packed by zip's method {}, and Weft reads only what NumPy writes: plain or deflate",
         entry.comp_method);
  }
  const uint64_t expansion = entry.comp_method == ZIP_CM_STORE ? 1 : detail::kBestCompression;
  if (entry.comp_size > file_bytes || entry.size > entry.comp_size * expansion) {
    fail("it is damaged: the archive cannot hold its {} bytes", entry.size);
  }
}

// By the names that NumPy gives the arrays.
std::map<std::string, zip_stat_t> list_arrays(zip_t* archive, int64_t file_bytes) {
  std::map<std::string, zip_stat_t> arrays;
  for (int64_t index = 0; index < zip_get_num_entries(archive, 0); ++index) {
    zip_stat_t entry;
    if (zip_stat_index(archive, index, 0, &entry) != 0) {
      fail("cannot read its zip archive: {}", zip_strerror(archive));
    }
    std::string_view name = entry.name;
    // Tools that pack files again add folders, and macOS its own records.
    if ((name.ends_with('/') && entry.size == 0) || name.starts_with("__MACOSX/")) continue;
    detail::with_part("member", name, [&] { require_plausible(entry, file_bytes); });
    if (name.ends_with(".npy")) name.remove_suffix(4);
    if (!arrays.emplace(name, entry).second) fail("it has the array {} twice", excerpt(name));
  }
  return arrays;
}

void require_within(int64_t limit, const std::map<std::string, zip_stat_t>& arrays) {
  uint64_t room = limit;
  for (const auto& [name, entry] : arrays) {
    if (entry.size > room) {
      fail(
          "it would unpack to more than the limit of {} bytes; the option max_unpacked_bytes sets "
          "it",
          limit);
    }
    room -= entry.size;
  }
}

}  // namespace

std::map<std::string, Tensor> load_npz(const std::filesystem::path& path,
                                       const NpzOptions& options) {
  return detail::with_file("load_npz", path, [&] {
    const int64_t file_bytes = detail::InputFile(path, detail::FileFormat::npz).bytes_left();
    const int64_t limit = options.max_unpacked_bytes.value_or(
        std::max(kHarmlessNpzBytes, file_bytes * detail::kMaxExpansion));
    if (limit < 0) fail("the option max_unpacked_bytes cannot be {}", limit);
    // libzip would take it for an archive without members.
    if (file_bytes == 0) fail("it is truncated to nothing");
    const ZipArchive archive = open_zip(path);
    const std::map<std::string, zip_stat_t> arrays = list_arrays(archive.get(), file_bytes);
    require_within(limit, arrays);

    std::map<std::string, Tensor> tensors;
    for (const auto& array : arrays) {
      detail::with_part("member", array.second.name, [&] {
        ZipMember member(archive.get(), array.second);
        tensors[array.first] = detail::read_npy(member);
        member.require_end();
      });
    }
    return tensors;
  });
}

}  // namespace weft

#endif
