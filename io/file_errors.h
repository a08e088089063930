#pragma once

#include <weft/graph/format.h>
#include <weft/graph/printable.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <new>
#include <system_error>

namespace weft::detail {

/// Runs `body`, and puts the function and the file in front of any error.
template <class Body>
auto with_file(const char* function, const std::filesystem::path& path, const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    fail("{}: '{}': {}", function, printable(path.string()), error.what());
  } catch (const std::bad_alloc&) {
    fail("{}: '{}': out of memory", function, printable(path.string()));
  }
}

[[noreturn]] inline void fail_with_errno(std::string_view action) {
  fail("cannot {}: {}", action, std::generic_category().message(errno));
}

/// Text from a file for a message: in quotes, on one line, and cut short if it is long.
inline std::string excerpt(std::string_view text) {
  size_t length = std::min<size_t>(text.size(), 100);
  while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80) --length;
  return fmt::format("'{}{}'", printable(text.substr(0, length)),
                     length < text.size() ? "..." : "");
}

/// Runs `body`, and puts the part of the file, as in "the tensor 'w'", in front of any error.
template <class Body>
void with_part(std::string_view kind, std::string_view name, const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    fail("the {} {}: {}", kind, excerpt(name), error.what());
  }
}

}  // namespace weft::detail
