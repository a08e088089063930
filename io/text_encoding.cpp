#include <weft/graph/format.h>
#include <weft/io/text_encoding.h>

#include <algorithm>
#include <array>
#include <bit>

namespace weft::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

void append_utf8(std::string& text, uint32_t code) {
  constexpr std::array<uint32_t, 4> kLeads{0, 0xC0, 0xE0, 0xF0};
  const int followers = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(kLeads[followers] | code >> (6 * followers));
  for (int left = followers - 1; left >= 0; --left) {
    text += static_cast<char>(0x80 | (code >> (6 * left) & 0x3F));
  }
}

bool looks_like_utf8(std::string_view bytes) {
  int owed = 0;
  for (const unsigned char byte : bytes) {
    const int ones = std::countl_one(byte);
    if ((ones == 1) != (owed > 0) || ones > 4) return false;
    owed = ones > 1 ? ones - 1 : owed - ones;
  }
  return owed == 0;
}

std::string from_windows_1252(std::string_view bytes) {
  // Outside 0x80 to 0x9F it is the start of Unicode.
  constexpr std::u16string_view kFrom80 =
      u"€\uFFFD‚ƒ„…†‡ˆ‰Š‹Œ\uFFFDŽ\uFFFD\uFFFD‘’“”•–—˜™š›œ\uFFFDžŸ";
  static_assert(kFrom80.size() == 0x20);
  std::string text;
  for (const unsigned char byte : bytes) {
    append_utf8(text, byte >= 0x80 && byte < 0xA0 ? kFrom80[byte - 0x80] : byte);
  }
  return text;
}

// From UTF-16 or UTF-32, whose code units have `width` bytes.
std::string from_wide(std::string_view bytes, size_t width, std::endian order) {
  if (bytes.size() % width != 0) fail("it is truncated within a UTF-{} character", 8 * width);
  const auto unit_at = [&](size_t start) {
    uint32_t unit = 0;
    for (size_t at = 0; at < width && start < bytes.size(); ++at) {
      const size_t place = order == std::endian::big ? at : width - 1 - at;
      unit = unit << 8 | static_cast<unsigned char>(bytes[start + place]);
    }
    return unit;
  };
  std::string text;
  for (size_t start = 0; start < bytes.size(); start += width) {
    uint32_t code = unit_at(start);
    if (code >> 10 == 0xD800 >> 10 && unit_at(start + width) >> 10 == 0xDC00 >> 10) {
      start += width;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit_at(start) & 0x3FF));
    }
    const bool is_character = code < 0xD800 || (code >= 0xE000 && code < 0x110000);
    append_utf8(text, is_character ? code : 0xFFFD);
  }
  return text;
}

std::string to_utf8(std::string bytes) {
  const std::string_view view = bytes;
  if (view.starts_with("\xFF\xFE\0\0"sv)) return from_wide(view, 4, std::endian::little);
  if (view.starts_with("\0\0\xFE\xFF"sv)) return from_wide(view, 4, std::endian::big);
  if (view.starts_with("\xFF\xFE")) return from_wide(view, 2, std::endian::little);
  if (view.starts_with("\xFE\xFF")) return from_wide(view, 2, std::endian::big);
  // UTF-16 without a mark shows by the zero half of each digit or Latin letter.
  const size_t zero = view.find('\0');
  if (zero < 2 && view.size() % 2 == 0 && view.find('\0', zero + 1) == zero + 2) {
    return from_wide(view, 2, zero == 0 ? std::endian::big : std::endian::little);
  }
  if (looks_like_utf8(view)) return bytes;
  return from_windows_1252(view.substr(view.starts_with(kByteOrderMark) ? 3 : 0));
}

void unify_line_ends(std::string& text) {
  size_t length = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\r' && text[at + 1] == '\n') continue;
    text[length++] = text[at] == '\r' ? '\n' : text[at];
  }
  text.resize(length);
}

}  // namespace

std::string decode_text(std::string bytes) {
  if (bytes.starts_with("PK\3\4") || bytes.starts_with("\xD0\xCF\x11\xE0")) {
    fail("it is a workbook or a zip archive, not text: export it as CSV, or unzip it");
  }
  if (bytes.starts_with("\x1F\x8B")) fail("it is gzipped, not text: unpack it first");
  std::string text = to_utf8(std::move(bytes));
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  if (text.ends_with('\x1A')) text.pop_back();  // DOS's end of file.
  unify_line_ends(text);
  if (const size_t zero = text.find('\0'); zero != std::string::npos) {
    fail("it is not text: line {} has a zero byte",
         1 + std::ranges::count(std::string_view(text).substr(0, zero), '\n'));
  }
  return text;
}

}  // namespace weft::detail
