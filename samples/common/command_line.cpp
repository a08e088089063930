#include "common/command_line.h"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <cmath>
#include <cstdio>

#include "common/same_file.h"
#include "common/stop_signals.h"

namespace samples {
namespace {

CLI::Validator at_least(double least) {
  const auto check = [least](const std::string& text) {
    const double value = std::strtod(text.c_str(), nullptr);
    const bool valid = std::isfinite(value) && value >= least;
    return valid ? "" : fmt::format("{} is not a number of at least {}", text, least);
  };
  return {check, ""};
}

weft::Device device_named(const std::string& name, [[maybe_unused]] int ordinal) {
  if (name == "cpu") return weft::Device::cpu();
#ifdef WEFT_HAS_CUDA
  return weft::Device::cuda(ordinal);
#else
  throw weft::Error(
      "this sample was built without CUDA; with the toolkit installed, `./dev train NAME --device "
      "cuda` adds it");
#endif
}

weft::Communicator join_job() {
  if (!is_launched_as_rank()) return {};
#ifdef WEFT_HAS_MPI
  // No sample leaves a rank to work by itself for nearly this long.
  return weft::Communicator::mpi({.wait_seconds = 3600});
#else
  throw weft::Error("this sample was built without MPI; `./dev train NAME --ranks N` installs it");
#endif
}

}  // namespace

bool is_launched_as_rank() {
  return std::getenv("PMIX_RANK") != nullptr || std::getenv("PMI_RANK") != nullptr;
}

template <class T>
T& CommandLine::track(const std::string& flag, T& value) {
  printers_[flag] = [&value] { return fmt::format("{}", value); };
  return value;
}

CommandLine::CommandLine(const std::string& description, Ranks ranks)
    : app_(std::make_unique<CLI::App>(description)), ranks_(ranks) {
  app_->option_defaults()->always_capture_default();
  add("--seed", seed_, "Seed for the weights and the order of the data", 0);
  app_->add_option("--threads", threads_, "Threads; 0 is one for each processor");
  app_->add_option("--device", device_, "Where to run")->check(CLI::IsMember({"cpu", "cuda"}));
}

CommandLine::~CommandLine() = default;

void CommandLine::add(const std::string& flag, std::string& value, const std::string& help) {
  app_->add_option(flag, track(flag, value), help);
}

void CommandLine::add(const std::string& flag, bool& value, const std::string& help) {
  app_->add_flag(flag, track(flag, value), help);
}

void CommandLine::add(const std::string& flag, int64_t& value, const std::string& help,
                      int64_t least) {
  app_->add_option(flag, track(flag, value), help)->check(at_least(static_cast<double>(least)));
}

void CommandLine::add(const std::string& flag, double& value, const std::string& help) {
  app_->add_option(flag, track(flag, value), help)->check(at_least(0));
}

void CommandLine::add_input(const std::string& flag, std::string& path, const std::string& help,
                            const FilesOf& files_of) {
  add(flag, path, help);
  inputs_.push_back({flag, &path, files_of});
}

void CommandLine::add_output(const std::string& flag, std::string& path, const std::string& help) {
  add(flag, path, help);
  outputs_.push_back({flag, &path});
}

void CommandLine::require_separate_outputs() const {
  for (const FileFlag& output : outputs_) {
    if (output.path->empty()) continue;
    const auto is_output = [&](const std::filesystem::path& path) {
      return !path.empty() && is_same_file(path, *output.path);
    };
    for (const FileFlag& other : outputs_) {
      if (&other == &output || !is_output(*other.path)) continue;
      throw weft::Error(fmt::format("{} and {} name the same file", output.flag, other.flag));
    }
    for (const FileFlag& input : inputs_) {
      const bool is_read = input.files_of
                               ? std::ranges::any_of(input.files_of(*input.path), is_output)
                               : is_output(*input.path);
      if (!is_read) continue;
      throw weft::Error(fmt::format("{} would overwrite '{}': {} reads the same file", output.flag,
                                    *output.path, input.flag));
    }
  }
}

int CommandLine::run(int argc, char** argv,
                     const std::function<void(const weft::ExecutorOptions&)>& sample) {
  // So that a pipe sees each line when it is printed.
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  try {
    world_ = join_job();
    if (world_.rank() != 0 && std::freopen("/dev/null", "w", stdout) == nullptr) {
      throw weft::Error("cannot open /dev/null");
    }
    app_->parse(argc, argv);
    if (world_.size() > 1 && ranks_ == Ranks::one)
      throw weft::Error("this sample runs on one rank only");
    require_separate_outputs();
    sample({.device = device_named(device_, world_.local_rank()),
            .threads = threads_,
            .seed = static_cast<uint64_t>(seed_),
            .communicator = world_});
    return 0;
  } catch (const CLI::ParseError& error) {
    return app_->exit(error);
  } catch (const Stopped& stopped) {
    return stopped.exit_code;
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 1;
  }
}

std::string CommandLine::description() const { return app_->get_description(); }

std::map<std::string, std::string> CommandLine::values() const {
  std::map<std::string, std::string> values;
  for (const auto& [flag, print] : printers_) values[flag] = print();
  return values;
}

}  // namespace samples
