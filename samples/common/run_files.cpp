#include "common/run_files.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <fstream>

#include "common/xml_text.h"

namespace samples {
namespace {

namespace fs = std::filesystem;
using namespace weft;

constexpr const char* kDataKey = "data_hash";
constexpr const char* kHistoryKey = "losses";

// So that a mistyped path shows before the training and not after it.

}  // namespace

void require_writable(const char* flag, const fs::path& path) {
  if (path.empty()) return;
  if (fs::exists(path) && !fs::is_regular_file(path)) {
    throw Error(fmt::format("{}: '{}' is not a regular file", flag, path.string()));
  }
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  if (access((folder / ".").c_str(), W_OK) != 0) {
    const std::string cause = std::generic_category().message(errno);
    throw Error(fmt::format("{}: cannot write in '{}': {}", flag, folder.string(), cause));
  }
}

RunFiles::RunFiles(CommandLine& command_line, std::set<std::string> may_change)
    : command_line_(command_line), may_change_(std::move(may_change)) {
  command_line.add_output("--checkpoint", checkpoint_, "File to save the run in, also on Ctrl-C");
  command_line.add("--resume", resume_, "Continue the run that --checkpoint holds");
  command_line.add_output("--plot", plot_, "SVG file to draw the loss curve in");
}

// FNV-1a's step: unlike std::hash, the same on every platform.
void RunFiles::depends_on(std::span<const std::byte> data) {
  if (checkpoint_.empty()) return;
  uint64_t hash = data_hash_ + data.size();
  for (const std::byte byte : data)
    hash = (hash ^ std::to_integer<uint64_t>(byte)) * 0x100000001b3U;
  data_hash_ = hash;
}

LossHistory RunFiles::open(Executor& executor) const {
  require_writable("--checkpoint", checkpoint_);
  require_writable("--plot", plot_);
  if (!resume_) {
    if (!fs::exists(checkpoint_)) return {};
    throw Error(fmt::format(
        "'{}' exists: add --resume to continue that run, or remove the file to start again",
        checkpoint_));
  }
  if (checkpoint_.empty()) throw Error("--resume needs --checkpoint, the file to continue from");
  const auto [state, metadata] = load_checkpoint(checkpoint_);
  if (!metadata.contains(kHistoryKey)) {
    throw Error(fmt::format("'{}' was not saved by a sample, so it holds no run", checkpoint_));
  }
  require_same_settings(metadata);
  executor.restore(state);
  return LossHistory::parse(metadata.at(kHistoryKey));
}

void RunFiles::save(const Executor& executor, const LossHistory& history) const {
  if (!are_written_here()) return;
  if (!checkpoint_.empty()) {
    Metadata metadata = settings();
    metadata[kHistoryKey] = history.print();
    save_checkpoint(checkpoint_, executor.state(), metadata);
  }
  if (!plot_.empty()) save_plot(history);
}

std::map<std::string, std::string> RunFiles::sample_flags() const {
  std::map<std::string, std::string> values = command_line_.values();
  for (const char* flag : {"--checkpoint", "--resume", "--plot"}) values.erase(flag);
  return values;
}

Metadata RunFiles::settings() const {
  Metadata settings{{kDataKey, fmt::format("{:016x}", data_hash_)}};
  for (const auto& [flag, value] : sample_flags()) {
    // Escaped, since metadata must be UTF-8 and a path need not be.
    if (!may_change_.contains(flag)) settings[flag] = xml_text(value);
  }
  return settings;
}

void RunFiles::require_same_settings(const Metadata& saved) const {
  std::vector<std::string> changes;
  for (const auto& [key, value] : settings()) {
    if (!saved.contains(key)) {
      changes.push_back(fmt::format("it has no {}", key));
    } else if (saved.at(key) != value) {
      changes.push_back(key == kDataKey
                            ? "the training data has changed"
                            : fmt::format("{} was '{}' and is '{}'", key, saved.at(key), value));
    }
  }
  if (changes.empty()) return;
  throw Error(fmt::format("'{}' holds a run with other settings: {}", checkpoint_,
                          fmt::join(changes, "; ")));
}

void RunFiles::save_plot(const LossHistory& history) const {
  std::string flags;
  for (const auto& [flag, value] : sample_flags()) {
    if (!value.empty()) flags += fmt::format("{}{} {}", flags.empty() ? "" : " ", flag, value);
  }
  std::ofstream file(plot_);
  file << loss_plot(history.curve(), command_line_.description(), flags);
  file.close();
  if (!file) throw Error(fmt::format("--plot: cannot write '{}'", plot_));
}

}  // namespace samples
