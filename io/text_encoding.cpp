#include <weft/graph/format.h>
#include <weft/graph/utf8.h>
#include <weft/io/text_encoding.h>

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>

namespace weft::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

struct Encoding {
  const char* name;
  size_t unit_bytes;
};

constexpr Encoding kUtf32Little{"UTF-32LE", 4};
constexpr Encoding kUtf32Big{"UTF-32BE", 4};
constexpr Encoding kUtf16Little{"UTF-16LE", 2};
constexpr Encoding kUtf16Big{"UTF-16BE", 2};
constexpr Encoding kWindows1252{"WINDOWS-1252", 1};

bool looks_like_utf8(std::string_view bytes) {
  while (!bytes.empty()) {
    const bool is_ascii = (bytes[0] & 0x80) == 0;
    const size_t length = is_ascii ? 1 : first_utf8_sequence(bytes).length;
    if (length == 0) return false;
    bytes.remove_prefix(length);
  }
  return true;
}

// Each code unit that is no character becomes U+FFFD.
std::string converted(std::string& bytes, Encoding from) {
  if (bytes.size() % from.unit_bytes != 0) {
    fail("it is truncated within a UTF-{} character", 8 * from.unit_bytes);
  }
  iconv_t converter = iconv_open("UTF-8", from.name);
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    fail("this system's iconv cannot convert {}: save the file as UTF-8", from.name);
  }
  const std::unique_ptr<void, int (*)(iconv_t)> closer(converter, iconv_close);
  std::string text;
  std::array<char, 1 << 16> buffer{};
  char* next = bytes.data();
  for (size_t left = bytes.size(); left > 0;) {
    char* end = buffer.data();
    size_t room = buffer.size();
    const bool is_refused =
        iconv(converter, &next, &left, &end, &room) == SIZE_MAX && errno != E2BIG;
    text.append(buffer.data(), end);
    if (!is_refused) continue;
    text += "\uFFFD";
    next += from.unit_bytes;
    left -= from.unit_bytes;
  }
  return text;
}

std::string to_utf8(std::string bytes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv)) return converted(bytes, kUtf32Little);
  if (bytes.starts_with("\0\0\xFE\xFF"sv)) return converted(bytes, kUtf32Big);
  if (bytes.starts_with("\xFF\xFE")) return converted(bytes, kUtf16Little);
  if (bytes.starts_with("\xFE\xFF")) return converted(bytes, kUtf16Big);
  // UTF-16 without a mark shows by the zero half of each digit or Latin letter.
  const size_t zero = bytes.find('\0');
  if (zero < 2 && bytes.size() % 2 == 0 && bytes.find('\0', zero + 1) == zero + 2) {
    return converted(bytes, zero == 0 ? kUtf16Big : kUtf16Little);
  }
  if (looks_like_utf8(bytes)) return bytes;
  if (bytes.starts_with(kByteOrderMark)) bytes.erase(0, kByteOrderMark.size());
  return converted(bytes, kWindows1252);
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
