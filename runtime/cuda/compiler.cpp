#include <weft/graph/format.h>
#include <weft/runtime/cuda/compiler.h>
#include <weft/runtime/cuda/driver.h>

#include <nvrtc.h>

#include <algorithm>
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

// Throws if the GPU is older than all that NVRTC knows.
int best_known_for(int architecture) {
  int count = 0;
  check(nvrtcGetNumSupportedArchs(&count), "nvrtcGetNumSupportedArchs");
  std::vector<int> known(count);
  check(nvrtcGetSupportedArchs(known.data()), "nvrtcGetSupportedArchs");
  std::erase_if(known, [&](int other) { return other > architecture; });
  if (known.empty()) fail("this version of NVRTC cannot compile for sm_{}", architecture);
  return std::ranges::max(known);
}

}  // namespace

Compiled compile(std::string_view kernels, int architecture) {
  const std::string source = fmt::format("{}{}", device_library(), kernels);
  nvrtcProgram program = nullptr;
  check(nvrtcCreateProgram(&program, source.c_str(), "weft.cu", 0, nullptr, nullptr),
        "nvrtcCreateProgram");
  const std::unique_ptr<nvrtcProgram, nvrtcResult (*)(nvrtcProgram*)> owner(&program,
                                                                            nvrtcDestroyProgram);
  const int known = best_known_for(architecture);
  const bool gives_ptx = known != architecture;
  const std::string target =
      fmt::format("--gpu-architecture={}_{}", gives_ptx ? "compute" : "sm", known);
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
  check((gives_ptx ? nvrtcGetPTXSize : nvrtcGetCUBINSize)(program, &size), "nvrtcGetCUBINSize");
  compiled.code.resize(size);
  check((gives_ptx ? nvrtcGetPTX : nvrtcGetCUBIN)(program, compiled.code.data()), "nvrtcGetCUBIN");
  return compiled;
}

// A file holds the key, the digest of the machine code, and the machine code.
std::string cached_code(std::string_view kernels, int architecture, const fs::path& folder) {
  if (folder.empty()) return compile(kernels, architecture).code;
  const std::string key = cache_key(kernels, architecture);
  const fs::path path = folder / (digest(key) + ".cubin");
  const auto file_for = [&](const std::string& code) { return key + digest(code) + code; };
  std::ostringstream reader;
  reader << std::ifstream(path, std::ios::binary).rdbuf();
  const std::string found = reader.str();
  std::string code = found.substr(std::min(found.size(), file_for("").size()));
  if (!code.empty() && found == file_for(code)) return code;
  code = compile(kernels, architecture).code;
  store(path, file_for(code));
  return code;
}

fs::path default_cache_folder() {
  if (const char* chosen = std::getenv("WEFT_CUDA_CACHE")) return chosen;
  const char* caches = std::getenv("XDG_CACHE_HOME");
  if (caches != nullptr && *caches != 0) return fs::path(caches) / "weft/cuda";
  const char* home = std::getenv("HOME");
  return home != nullptr ? fs::path(home) / ".cache/weft/cuda" : fs::path();
}

}  // namespace weft::detail::cuda
