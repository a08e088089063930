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

/// The size of a regular file.
inline int64_t size_of_file(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) fail("cannot read it: {}", error.message());
  return static_cast<int64_t>(size);
}

}  // namespace weft::detail
