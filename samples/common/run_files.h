#pragma once

#include <weft/io/checkpoint.h>

#include <set>

#include "common/command_line.h"
#include "common/loss_history.h"

namespace samples {

/// Throws unless a file can be made at `path`, which `flag` gave. An empty one passes.
void require_writable(const char* flag, const std::filesystem::path& path);

/// What a training run keeps on disk, and the flags --checkpoint, --resume and --plot.
class RunFiles {
 public:
  /// A resumed run must have the same value for every flag but those in `may_change`.
  RunFiles(CommandLine& command_line, std::set<std::string> may_change);
  RunFiles(const RunFiles&) = delete;
  RunFiles& operator=(const RunFiles&) = delete;

  /// A resumed run must have these same bytes too.
  void depends_on(std::span<const std::byte> data);

  /// Whether the user asked for any file.
  bool are_wanted() const { return !checkpoint_.empty() || !plot_.empty(); }
  /// Rank 0 alone writes them. All ranks read the checkpoint.
  bool are_written_here() const { return command_line_.world().rank() == 0; }
  const std::string& checkpoint() const { return checkpoint_; }

  /// Checks that the files can be written, and with --resume, restores the executor.
  LossHistory open(weft::Executor& executor) const;
  void save(const weft::Executor& executor, const LossHistory& history) const;

 private:
  std::map<std::string, std::string> sample_flags() const;
  weft::Metadata settings() const;
  void require_same_settings(const weft::Metadata& saved) const;
  void save_plot(const LossHistory& history) const;

  const CommandLine& command_line_;
  std::set<std::string> may_change_;
  std::string checkpoint_;
  std::string plot_;
  bool resume_ = false;
  uint64_t data_hash_ = 0;
};

}  // namespace samples
