#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <string>

#include "common/command_line.h"

namespace samples {

/// The flag --picture, and the file that it names.
class PictureFile {
 public:
  /// `subject` says what is drawn, for the flag's help and the line that reports the file.
  PictureFile(CommandLine& command_line, std::string default_path, std::string subject)
      : path_(std::move(default_path)), subject_(std::move(subject)) {
    command_line.add_output("--picture", path_, fmt::format("SVG file to draw {} in", subject_));
  }

  /// So that a mistyped path shows before the training and not after it.
  void require_writable() const {
    namespace fs = std::filesystem;
    const bool is_new = !fs::exists(fs::symlink_status(path_));
    if (!std::ofstream(path_, std::ios::app)) refuse();
    if (is_new) fs::remove(path_);
  }

  void write(const std::string& svg) const {
    if (!(std::ofstream(path_) << svg << std::flush)) refuse();
    fmt::print("drew {} in '{}'\n", subject_, path_);
  }

 private:
  [[noreturn]] void refuse() const {
    throw weft::Error(fmt::format("--picture: cannot write '{}'", path_));
  }

  std::string path_;
  std::string subject_;
};

}  // namespace samples
