#include <weft/graph/format.h>
#include <weft/graph/utf8.h>
#include <weft/io/file_format.h>
#include <weft/io/npy_header.h>

#include <cstring>

namespace weft::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kZipSignature = "PK\3\4";

bool has_at(std::string_view text, size_t at, std::string_view part) {
  return at <= text.size() && text.substr(at).starts_with(part);
}

std::string_view first_name_in_zip(std::string_view start) {
  constexpr size_t kLengthAt = 26;
  constexpr size_t kNameAt = 30;
  if (!start.starts_with(kZipSignature) || start.size() < kNameAt) return {};
  uint16_t length = 0;
  std::memcpy(&length, &start[kLengthAt], sizeof length);
  return start.substr(kNameAt, length);
}

// Before PyTorch 1.6 it was no zip archive, but pickles of which the first holds this number.
bool is_from_torch_save(std::string_view start) {
  constexpr std::string_view kOldSignature = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
  return first_name_in_zip(start).ends_with("/data.pkl") ||
         (start.starts_with('\x80') && start.substr(0, 32).find(kOldSignature) != start.npos);
}

std::string python_path(std::string_view path) {
  std::string literal;
  while (!path.empty()) {
    const auto [length, code] = first_utf8_sequence(path);
    if (!code) {
      // As Python spells a byte of a file name that is no UTF-8.
      literal += fmt::format("\\udc{:02x}", static_cast<uint8_t>(path[0]));
    } else if (*code < ' ' || (*code >= 0x7f && *code < 0xa0) || *code == '\'' || *code == '\\') {
      literal += fmt::format("\\x{:02x}", static_cast<uint32_t>(*code));
    } else {
      literal += path.substr(0, length);
    }
    path.remove_prefix(code ? length : 1);
  }
  return "'" + literal + "'";
}

// The copies are for tied and transposed weights, which save_file refuses.
[[noreturn]] void fail_for_torch_save(const std::string& path) {
  fail(
      "it is a PyTorch file from torch.save, a pickle that only Python can read. This line "
      "converts a state_dict for load_safetensors:\n"
      "import torch, safetensors.torch; safetensors.torch.save_file({{k: v.contiguous().clone() "
      "for k, v in torch.load({}, map_location='cpu', weights_only=True).items()}}, {})",
      python_path(path), python_path(path + ".safetensors"));
}

}  // namespace

void require_no_other_format(FileFormat expected, std::string_view start,
                             const std::filesystem::path& path) {
  const auto require = [&](FileFormat format, std::string_view description) {
    if (format != expected) fail("it is {}", description);
  };
  if (start.starts_with("version ") && start.find("\noid sha256:") != start.npos)
    fail("it is a Git LFS pointer, not the file that it stands for");
  if (expected == FileFormat::raw) return;
  // First, since the header's length that it starts with may spell another format's signature.
  if (has_at(start, 4, "\0\0\0\0{"sv)) {
    require(FileFormat::safetensors, "a safetensors file, which load_safetensors reads");
  } else if (is_from_torch_save(start)) {
    fail_for_torch_save(path.string());
  } else if (first_name_in_zip(start).ends_with(".npy")) {
    require(FileFormat::npz, "an npz file, which load_npz reads");
  } else if (start.starts_with(kZipSignature)) {
    require(FileFormat::npz,
            "a workbook or a zip archive: export it as CSV, or unzip it; load_npz reads npz files");
  } else if (start.starts_with(kNpySignature) && has_at(start, kNpySignature.size() + 1, "\0"sv)) {
    require(FileFormat::npy, "an npy file, which load_npy reads");
  } else if (start.starts_with("\x1F\x8B\x08")) {
    require(FileFormat::idx, "gzipped: unpack it first");
  } else if (start.starts_with("\xD0\xCF\x11\xE0")) {
    fail("it is a workbook: export it as CSV");
  }
}

}  // namespace weft::detail
