#pragma once

#include <weft/graph/format.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

namespace weft::detail {

/// Runs `body`, and puts the function and the file in front of any error.
template <class Body>
auto with_file(const char* function, const std::filesystem::path& path, const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    fail("{}: '{}': {}", function, path.string(), error.what());
  }
}

[[noreturn]] inline void fail_with_errno(std::string_view action) {
  fail("cannot {}: {}", action, std::generic_category().message(errno));
}

/// The size of a regular file.
inline int64_t size_of_file(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) fail("cannot read it: {}", error.message());
  return static_cast<int64_t>(size);
}

}  // namespace weft::detail
