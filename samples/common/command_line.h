#pragma once

#include <weft/weft.h>

#include <functional>
#include <map>
#include <memory>
#include <string>

namespace CLI {
class App;
}

namespace samples {

/// A sample's flags. Every sample has --help, --seed, --threads and --device.
class CommandLine {
 public:
  explicit CommandLine(const std::string& description);
  ~CommandLine();

  /// `value` holds the default, and gets what the user gives.
  void add(const std::string& flag, std::string& value, const std::string& help);
  void add(const std::string& flag, bool& value, const std::string& help);
  void add(const std::string& flag, int64_t& value, const std::string& help, int64_t least = 1);
  void add(const std::string& flag, double& value, const std::string& help);

  /// Parses the flags and calls `sample`. Returns the exit code, having printed any error.
  int run(int argc, char** argv, const std::function<void(const weft::ExecutorOptions&)>& sample);

  std::string description() const;
  /// Each flag's value as text, but for --threads and --device, which only say where to run.
  std::map<std::string, std::string> values() const;

 private:
  template <class T>
  T& track(const std::string& flag, T& value);

  std::unique_ptr<CLI::App> app_;
  std::map<std::string, std::function<std::string()>> printers_;
  int64_t seed_ = 1;
  int threads_ = 0;
  std::string device_ = "cpu";
};

}  // namespace samples
