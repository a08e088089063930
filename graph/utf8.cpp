#include <weft/graph/utf8.h>

#include <array>
#include <bit>

namespace weft::detail {

Utf8Sequence first_utf8_sequence(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  const size_t length = std::countl_one(first);
  if (length == 0) return {1, first};
  if (length == 1 || length > 4 || length > text.size()) return {};
  char32_t code = first & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return {};
    code = code << 6 | (next & 0x3f);
  }
  constexpr std::array<char32_t, 5> kLeastOfLength{0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code < 0xe000;
  if (code < kLeastOfLength[length] || is_surrogate || code > 0x10ffff) return {length};
  return {length, code};
}

}  // namespace weft::detail
