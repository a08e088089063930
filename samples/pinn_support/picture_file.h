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
  explicit PictureFile(samples::CommandLine& command_line) : command_line_(command_line) {
    command_line.add("--picture", path_, "SVG file to draw the solution and its error in");
  }

  /// So that a mistyped path shows before the training and not after it.
  void require_writable() const {
    namespace fs = std::filesystem;
    const bool is_new = !fs::exists(fs::symlink_status(path_));
    if (!std::ofstream(path_, std::ios::app)) refuse();
    const fs::path own = fs::canonical(path_);
    if (is_new) fs::remove(path_);
    for (const char* flag : {"--checkpoint", "--plot"}) {
      const std::string other = command_line_.values().at(flag);
      if (!other.empty() && fs::weakly_canonical(fs::absolute(other)) == own) {
        throw weft::Error(fmt::format("--picture and {} name the same file", flag));
      }
    }
  }

  void write(const std::string& svg) const {
    if (!(std::ofstream(path_) << svg << std::flush)) refuse();
    fmt::print("drew the solution and its error in '{}'\n", path_);
  }

 private:
  [[noreturn]] void refuse() const {
    throw weft::Error(fmt::format("--picture: cannot write '{}'", path_));
  }

  const samples::CommandLine& command_line_;
  std::string path_ = "pinn.svg";
};

}  // namespace burgers
