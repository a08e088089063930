#include "cuda/stand_in/host_compiler.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <future>

#include "support/helpers.h"

namespace stand_in {

using weft::detail::cuda::KernelSource;

const HostCompiler::Entry& HostCompiler::announce(const KernelSource& source) {
  const auto [entry, is_new] = entries_.emplace(source.text, Entry{source});
  if (is_new) pending_.push_back(&entry->second);
  return entry->second;
}

const HostKernel& HostCompiler::compiled(const Entry& entry) {
  if (entry.compiled.call == nullptr) {
    const std::span all(pending_);
    std::future<void> half = std::async(std::launch::async, compile, all.first(all.size() / 2));
    compile(all.subspan(all.size() / 2));
    half.get();
    pending_.clear();
  }
  return entry.compiled;
}

std::vector<KernelSource> HostCompiler::sources() const {
  std::vector<KernelSource> all;
  for (const auto& [text, entry] : entries_) all.push_back(entry.source);
  return all;
}

void HostCompiler::compile(std::span<Entry* const> batch) {
  if (batch.empty()) return;
  std::string text = fmt::format("#include \"{}\"\n{}", WEFT_STAND_IN_INTRINSICS,
                                 weft::detail::cuda::device_library());
  for (Entry* entry : batch) {
    const auto& [name, code] = entry->source;
    entry->compiled.cooperates = code.find("merge_threads") != std::string::npos ||
                                 code.find("__syncthreads") != std::string::npos;
    text += fmt::format(
        "{0}extern \"C\" void call_{1}(const void* words) {{ call_with({1}, words); }}\n"
        "extern \"C\" const long long words_{1} = words_of({1});\n",
        code, name);
  }
  const weft::TemporaryFolder folder;
  const std::string library = folder / "kernels.so";
  // A misaligned access, which a GPU refuses, and an overflowing index both trap.
  const std::string command = fmt::format(
      "'{}' -std=c++17 -O0 -shared -fPIC -Wl,-Bsymbolic -ffp-contract=off "
      "-fsanitize=alignment,signed-integer-overflow -fsanitize-undefined-trap-on-error '{}' -o "
      "'{}'",
      WEFT_STAND_IN_COMPILER, folder.write("kernels.cpp", text).string(), library);
  void* const loaded =
      std::system(command.c_str()) == 0 ? dlopen(library.c_str(), RTLD_NOW) : nullptr;
  if (loaded == nullptr) throw std::logic_error("the host could not compile the kernels");
  for (Entry* entry : batch) {
    entry->compiled.machine = static_cast<Machine*>(dlsym(loaded, "weft_machine"));
    entry->compiled.argument_count =
        *static_cast<const int64_t*>(dlsym(loaded, ("words_" + entry->source.name).c_str()));
    entry->compiled.call = reinterpret_cast<decltype(HostKernel::call)>(
        dlsym(loaded, ("call_" + entry->source.name).c_str()));
  }
}

}  // namespace stand_in
