#include <weft/graph/printable.h>

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cstdint>

namespace weft::detail {
namespace {

// The bytes of the character that `text` starts with, or 0 if there is none to show.
size_t printable_length(std::string_view text) {
  constexpr std::array<uint32_t, 5> kLeastOfLength{0, 0, 0xa0, 0x800, 0x10000};
  const auto first = static_cast<uint8_t>(text[0]);
  const size_t length = std::countl_one(first);
  if (length == 0) return first >= ' ' && first != 0x7f ? 1 : 0;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  uint32_t code = first & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  const bool is_character =
      code < 0xd800 || (code >= 0xe000 && code < 0xfffe) || (code >= 0x10000 && code < 0x110000);
  return is_character && code >= kLeastOfLength[length] ? length : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const size_t length = printable_length(text);
    if (length == 0) shown += fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    shown += text.substr(0, length);
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return shown;
}

}  // namespace weft::detail
