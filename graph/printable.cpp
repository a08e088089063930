#include <weft/graph/printable.h>
#include <weft/graph/utf8.h>

#include <fmt/format.h>

#include <cstdint>

namespace weft::detail {
namespace {

// The bytes of the character that `text` starts with, or 0 if there is none to show.
size_t printable_length(std::string_view text) {
  const auto [length, code] = first_utf8_sequence(text);
  if (!code) return 0;
  const bool is_control = *code < ' ' || (*code >= 0x7f && *code < 0xa0);
  return is_control || *code == 0xfffe || *code == 0xffff ? 0 : length;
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
