#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <string>

#include "common/command_line.h"

namespace burgers {

/// The flag --picture, and the file that it names.
class PictureFile {
 public:
  explicit PictureFile(samples::CommandLine& command_line) {
    command_line.add_output("--picture", path_, "SVG file to draw the solution and its error in");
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
    fmt::print("drew the solution and its error in '{}'\n", path_);
  }

 private:
  [[noreturn]] void refuse() const {
    throw weft::Error(fmt::format("--picture: cannot write '{}'", path_));
  }

  std::string path_ = "pinn.svg";
};

}  // namespace burgers
