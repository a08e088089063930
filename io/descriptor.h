#pragma once

#include <weft/io/file_errors.h>

#include <fcntl.h>
#include <unistd.h>

namespace weft::detail {

/// An open file or folder.
class Descriptor {
 public:
  /// `action` completes "cannot ..." if opening fails.
  Descriptor(const std::filesystem::path& path, int flags, std::string_view action)
      : number_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {
    if (number_ < 0) fail_with_errno(action);
  }
  ~Descriptor() { close(number_); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int number() const { return number_; }

 private:
  int number_;
};

/// Some systems refuse to read or write more than 2 GiB at once.
constexpr size_t kLargestTransfer = size_t{1} << 30;

}  // namespace weft::detail
