#pragma once

#include <weft/weft.h>

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>

namespace CLI {
class App;
}

namespace samples {

/// Whether a sample can train on the ranks that mpirun starts.
enum class Ranks : uint8_t { one, many };

/// Whether mpirun, or another launcher of MPI jobs, started this process.
bool is_launched_as_rank();

/// The files that a sample reads when a flag has this value.
using FilesOf = std::function<std::vector<std::filesystem::path>(const std::string& value)>;

/// A sample's flags. Every sample has --help, --seed, --threads and --device.
class CommandLine {
 public:
  explicit CommandLine(const std::string& description, Ranks ranks = Ranks::one);
  ~CommandLine();

  /// `value` holds the default, and gets what the user gives.
  void add(const std::string& flag, std::string& value, const std::string& help);
  void add(const std::string& flag, bool& value, const std::string& help);
  void add(const std::string& flag, int64_t& value, const std::string& help, int64_t least = 1);
  void add(const std::string& flag, double& value, const std::string& help);

  /// Flags that name files. `run` refuses an output that is also an input or another output.
  /// `files_of` is for a folder, or a default that the value does not show.
  void add_input(const std::string& flag, std::string& path, const std::string& help,
                 const FilesOf& files_of = {});
  void add_output(const std::string& flag, std::string& path, const std::string& help);

  /// Parses the flags and calls `sample`. Returns the exit code, having printed any error.
  /// Only rank 0 keeps its standard output.
  int run(int argc, char** argv, const std::function<void(const weft::ExecutorOptions&)>& sample);

  /// Within `run`.
  const weft::Communicator& world() const { return world_; }
  weft::Shard shard() const { return {world_.rank(), world_.size()}; }

  std::string description() const;
  /// Each flag's value as text, but for --threads and --device, which only say where to run.
  std::map<std::string, std::string> values() const;

 private:
  struct FileFlag {
    std::string flag;
    const std::string* path;
    FilesOf files_of = {};
  };

  template <class T>
  T& track(const std::string& flag, T& value);
  void require_separate_outputs() const;

  std::unique_ptr<CLI::App> app_;
  std::map<std::string, std::function<std::string()>> printers_;
  std::vector<FileFlag> inputs_;
  std::vector<FileFlag> outputs_;
  Ranks ranks_;
  weft::Communicator world_;
  int64_t seed_ = 1;
  int threads_ = 0;
  std::string device_ = "cpu";
};

}  // namespace samples
