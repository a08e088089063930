#include "common/xml_text.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cstdint>

namespace samples {
namespace {

constexpr uint32_t kReplacement = 0xFFFD;

// Removes one UTF-8 character from `bytes`, or one byte if none starts there.
uint32_t take_character(std::string_view& bytes) {
  constexpr std::array<uint32_t, 5> kLeastOfLength{0, 0, 0x80, 0x800, 0x10000};
  const std::string_view start = bytes;
  bytes.remove_prefix(1);
  const auto first = static_cast<unsigned char>(start[0]);
  const size_t length = std::countl_one(first);
  if (length == 0) return first;
  if (length == 1 || length > 4 || length > start.size()) return kReplacement;
  uint32_t code = first & (0x7FU >> length);
  for (const char next : start.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return kReplacement;
    code = code << 6 | (next & 0x3F);
  }
  bytes.remove_prefix(length - 1);
  return code < kLeastOfLength[length] ? kReplacement : code;
}

bool xml_allows(uint32_t code) {
  return code == '\t' || code == '\n' || (code >= ' ' && code < 0xD800) ||
         (code >= 0xE000 && code < 0xFFFE) || (code >= 0x10000 && code < 0x110000);
}

}  // namespace

std::string xml_text(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const uint32_t code = take_character(bytes);
    const auto letter = static_cast<char>(code);
    if (code >= ' ' && code <= '~' && std::string_view("<>&\"'").find(letter) == text.npos) {
      text += letter;
    } else {
      text += fmt::format("&#{};", xml_allows(code) ? code : kReplacement);
    }
  }
  return text;
}

}  // namespace samples
