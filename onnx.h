// ONNX models as ordinary nodes, and graphs as ONNX files. Link weft::onnx.
#pragma once

#include <weft/graph/node.h>
#include <weft/runtime/executor.h>

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace weft {

namespace detail::onnx {
struct LoadedFile;
struct NamedValues;
}  // namespace detail::onnx

struct OnnxOptions {
  std::string prefix = {};  ///< Goes before the name of each variable.
  /// Float initializers that train although they look like literals or statistics.
  std::set<std::string> trainable = {};
  /// Whether attention, norms and activations that an exporter took apart become one op again.
  bool merge_ops = true;
  /// For a `Loop` without a count, as in `while_loop`. Derivatives in reverse mode need it.
  std::optional<int64_t> max_steps = {};
};

/// A file's graph. Copies share its variables.
class OnnxModel {
 public:
  /// In the file's order. After `load_onnx` the inputs are placeholders with the file's names.
  std::vector<Node> inputs;
  std::vector<Node> outputs;

  /// The input, initializer or result of an op that has this name in the file.
  Node value(const std::string& name, SourceLocation location = SourceLocation::here()) const;
  /// All such names, in the order in which the values arise.
  std::vector<std::string> value_names() const;

  /// The same model, with the same variables, on other inputs.
  OnnxModel on(const std::vector<Node>& others,
               SourceLocation location = SourceLocation::here()) const;
  /// Its outputs alone.
  std::vector<Node> operator()(const std::vector<Node>& others,
                               SourceLocation location = SourceLocation::here()) const;

 private:
  friend OnnxModel load_onnx(const std::filesystem::path& path, const OnnxOptions& options,
                             SourceLocation location);

  void build(SourceLocation location);
  void require_loaded() const;

  std::shared_ptr<const detail::onnx::LoadedFile> file_;
  std::shared_ptr<const detail::onnx::NamedValues> values_;
};

/// Reads a model of the default domain, from opset 7 on. The file is not needed afterwards.
OnnxModel load_onnx(const std::filesystem::path& path, const OnnxOptions& options = {},
                    SourceLocation location = SourceLocation::here());

struct SaveOnnxOptions {
  /// By default "output", or else "output_0", "output_1" and so on.
  std::vector<std::string> output_names = {};
  /// Weights of more bytes than this in all go to a second file. An ONNX file holds under 2 GiB.
  int64_t external_above = 2'000'000'000;
};

/// Writes the graph from the placeholders `inputs` to `outputs`, with the values that its variables
/// have in `executor`. Whatever happens, `path` holds either the old model or the whole new one.
void save_onnx(const std::filesystem::path& path, const std::vector<Node>& inputs,
               const std::vector<Node>& outputs, const Executor& executor,
               const SaveOnnxOptions& options = {});

/// The ops that `load_onnx` reads, sorted.
std::vector<std::string> onnx_ops();

}  // namespace weft
