#include <weft/graph/format.h>
#include <weft/runtime/cuda/compiler.h>
#include <weft/runtime/cuda/driver.h>

#include <nvrtc.h>

#include <array>
#include <fstream>
#include <random>
#include <sstream>

namespace weft::detail::cuda {
namespace {

namespace fs = std::filesystem;

// Without contraction, two copies of a value are equal however they were fused.
constexpr std::array kOptions{"--std=c++17", "--fmad=false", "--ptxas-options=--verbose"};

void check(nvrtcResult status, const char* call) {
  if (status != NVRTC_SUCCESS) fail("{} failed: {}", call, nvrtcGetErrorString(status));
}

std::string digest(std::string_view bytes) {
  return fmt::format("{:016x}", std::hash<std::string_view>()(bytes));
}

// All that the machine code depends on.
std::string cache_key(std::string_view kernels, int architecture) {
  int major = 0;
  int minor = 0;
  check(nvrtcVersion(&major, &minor), "nvrtcVersion");
  return fmt::format("{}.{} sm_{} {} {}\n{}", major, minor, architecture, fmt::join(kOptions, " "),
                     digest(device_library()), kernels);
}

// Renaming makes the file appear whole, even to another process that writes the same one.
void store(const fs::path& path, const std::string& contents) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  const fs::path temporary = fmt::format("{}.{:x}", path.string(), std::random_device()());
  std::ofstream(temporary, std::ios::binary) << contents;
  fs::rename(temporary, path, error);
  if (error) fs::remove(temporary, error);
}

}  // namespace

Compiled compile(std::string_view kernels, int architecture) {
  const std::string source = fmt::format("{}{}", device_library(), kernels);
  nvrtcProgram program = nullptr;
  check(nvrtcCreateProgram(&program, source.c_str(), "weft.cu", 0, nullptr, nullptr),
        "nvrtcCreateProgram");
  const std::unique_ptr<nvrtcProgram, nvrtcResult (*)(nvrtcProgram*)> owner(&program,
                                                                            nvrtcDestroyProgram);
  const std::string target = fmt::format("--gpu-architecture=sm_{}", architecture);
  std::vector<const char*> options(kOptions.begin(), kOptions.end());
  options.push_back(target.c_str());
  const nvrtcResult status =
      nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());

  Compiled compiled;
  size_t size = 0;
  check(nvrtcGetProgramLogSize(program, &size), "nvrtcGetProgramLogSize");
  compiled.log.resize(size);
  check(nvrtcGetProgramLog(program, compiled.log.data()), "nvrtcGetProgramLog");
  if (status != NVRTC_SUCCESS) {
    fail("NVRTC could not compile for sm_{}: {}\n{}", architecture, nvrtcGetErrorString(status),
         compiled.log.c_str());
  }
  check(nvrtcGetCUBINSize(program, &size), "nvrtcGetCUBINSize");
  compiled.cubin.resize(size);
  check(nvrtcGetCUBIN(program, compiled.cubin.data()), "nvrtcGetCUBIN");
  return compiled;
}

// A file holds the key, the digest of the machine code, and the machine code.
std::string cached_cubin(std::string_view kernels, int architecture, const fs::path& folder) {
  if (folder.empty()) return compile(kernels, architecture).cubin;
  const std::string key = cache_key(kernels, architecture);
  const fs::path path = folder / (digest(key) + ".cubin");
  const auto file_for = [&](const std::string& cubin) { return key + digest(cubin) + cubin; };
  std::ostringstream reader;
  reader << std::ifstream(path, std::ios::binary).rdbuf();
  const std::string found = reader.str();
  std::string cubin = found.substr(std::min(found.size(), file_for("").size()));
  if (!cubin.empty() && found == file_for(cubin)) return cubin;
  cubin = compile(kernels, architecture).cubin;
  store(path, file_for(cubin));
  return cubin;
}

fs::path default_cache_folder() {
  if (const char* chosen = std::getenv("WEFT_CUDA_CACHE")) return chosen;
  const char* caches = std::getenv("XDG_CACHE_HOME");
  if (caches != nullptr && *caches != 0) return fs::path(caches) / "weft/cuda";
  const char* home = std::getenv("HOME");
  return home != nullptr ? fs::path(home) / ".cache/weft/cuda" : fs::path();
}

}  // namespace weft::detail::cuda
