// Carries out a command for each line of its input, and answers "ok" or the error. Tabs part the
// words. FEEDS and RESULTS are safetensors files, whose tensors are named "0", "1" and so on.
//
//   run MODEL FEEDS RESULTS
//   gradients MODEL FEEDS RESULTS   of the first output times the feed "weights", by variable
//   resave MODEL COPY
//   graphs FOLDER                   saves the tests' graphs, with feeds and results for each call
//   large MODEL FEEDS RESULTS       saves a model with over 2 GiB of weights
#include <weft/onnx.h>

#include <fmt/format.h>

#include <fstream>
#include <iostream>
#include <sstream>

#include "onnx/graphs_to_save.h"

namespace weft {
namespace {

using Words = std::vector<std::string>;
using Named = std::map<std::string, Tensor>;

Tensors first_of(const Named& named, size_t count) {
  Tensors tensors;
  while (tensors.size() < count) tensors.push_back(named.at(std::to_string(tensors.size())));
  return tensors;
}

void save_numbered(const std::string& path, const Tensors& tensors) {
  Named named;
  for (const Tensor& tensor : tensors) named.emplace(std::to_string(named.size()), tensor);
  save_safetensors(path, named);
}

void run(const Words& words) {
  const OnnxModel model = load_onnx(words.at(1));
  const Tensors feeds = first_of(load_safetensors(words.at(2)), model.inputs.size());
  save_numbered(words.at(3), Executor().compile(model.inputs, model.outputs)(feeds));
}

void take_gradients(const Words& words) {
  const OnnxModel model = load_onnx(words.at(1));
  const Named feeds = load_safetensors(words.at(2));
  const Node loss = reduce_sum(model.outputs[0] * constant(feeds.at("weights")));
  const Nodes variables = trainable_variables(loss);
  const Tensors values = Executor().compile(
      model.inputs, gradients(loss, variables))(first_of(feeds, model.inputs.size()));
  Named named;
  for (const Node& variable : variables) named.emplace(name_of(variable), values[named.size()]);
  save_safetensors(words.at(3), named);
}

void resave(const Words& words) {
  const OnnxModel model = load_onnx(words.at(1));
  save_onnx(words.at(2), model.inputs, model.outputs, Executor());
}

void save_case(const SaveCase& row, const std::string& stem) {
  const GraphToSave graph = row.build();
  Executor executor;
  try {
    save_onnx(stem + ".onnx", graph.inputs, graph.outputs, executor);
  } catch (const Error& error) {
    std::ofstream(stem + ".refused") << error.what();
    return;
  }
  const Function function = executor.compile(graph.inputs, graph.outputs);
  for (size_t call = 0; call < graph.calls.size(); ++call) {
    save_numbered(fmt::format("{}.{}.feeds", stem, call), graph.calls[call]);
    save_numbered(fmt::format("{}.{}.results", stem, call), function(graph.calls[call]));
  }
}

void save_graphs(const Words& words) {
  const std::map<std::string, std::vector<SaveCase>> kinds{
      {"f32", op_table_to_save(DType::f32, false)},
      {"f16", op_table_to_save(DType::f16, false)},
      {"f64", op_table_to_save(DType::f64, false)},
      {"dynamic", op_table_to_save(DType::f32, true)},
      {"model", models_to_save()}};
  for (const auto& [kind, cases] : kinds) {
    for (const SaveCase& row : cases)
      save_case(row, fmt::format("{}/{}-{}", words.at(1), kind, row.name));
  }
}

void save_large(const Words& words) {
  constexpr int64_t kWidth = 12'000;
  const Node x = placeholder("x", {Dim::dynamic(), kWidth});
  Node y = x;
  for (const char* name : {"a", "b", "c", "d"}) y = tanh(nn::Linear(name, kWidth, kWidth)(y));
  Executor executor;
  save_onnx(words.at(1), {x}, {y}, executor);
  const Tensors feeds{random_tensor({2, kWidth}, 1)};
  save_numbered(words.at(2), feeds);
  save_numbered(words.at(3), executor.compile({x}, {y})(feeds));
}

std::string answer_to(const std::string& line) {
  const std::map<std::string, void (*)(const Words&)> commands{{"run", run},
                                                               {"gradients", take_gradients},
                                                               {"resave", resave},
                                                               {"graphs", save_graphs},
                                                               {"large", save_large}};
  Words words;
  std::istringstream stream(line);
  for (std::string word; std::getline(stream, word, '\t');) words.push_back(word);
  try {
    commands.at(words.at(0))(words);
    return "ok";
  } catch (const Error& error) {
    std::string message = error.what();
    std::ranges::replace(message, '\n', ' ');
    return message;
  }
}

}  // namespace
}  // namespace weft

int main() {
  for (std::string line; std::getline(std::cin, line);)
    std::cout << weft::answer_to(line) << '\n' << std::flush;
}
