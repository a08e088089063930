#include "common/xml_text.h"

#include <weft/graph/error.h>

#include <fmt/format.h>
#include <iconv.h>

#include <cstdint>

namespace samples {
namespace {

constexpr uint32_t kReplacement = 0xFFFD;

// Each byte that is no part of a UTF-8 character becomes U+FFFD.
std::wstring characters_of(std::string bytes) {
  iconv_t converter = iconv_open("WCHAR_T", "UTF-8");
  if (reinterpret_cast<intptr_t>(converter) == -1) throw weft::Error("iconv cannot read UTF-8");
  std::wstring codes;
  char* next = bytes.data();
  for (size_t left = bytes.size(); left > 0;) {
    codes += static_cast<wchar_t>(kReplacement);
    char* code = reinterpret_cast<char*>(&codes.back());
    size_t room = sizeof(wchar_t);
    iconv(converter, &next, &left, &code, &room);
    if (room == 0) continue;
    ++next;
    --left;
  }
  iconv_close(converter);
  return codes;
}

bool xml_allows(uint32_t code) {
  return code == '\t' || code == '\n' || (code >= ' ' && code < 0xD800) ||
         (code >= 0xE000 && code < 0xFFFE) || (code >= 0x10000 && code < 0x110000);
}

}  // namespace

std::string xml_text(std::string_view bytes) {
  std::string text;
  for (const wchar_t character : characters_of(std::string(bytes))) {
    const uint32_t code = std::char_traits<wchar_t>::to_int_type(character);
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
