// Runs what main.py sends, one JSON request and one reply a line. Tensors travel as hex bytes.
#pragma once

#include <weft/weft.h>

#include <nlohmann/json.hpp>

#include <functional>
#include <map>

namespace oracle {

using Json = nlohmann::json;

/// One op of a request, with its operands and its settings.
struct Call {
  const std::vector<weft::Node>& x;
  const Json& settings;
  /// The `axes` setting, or the node that feeds it.
  weft::Axes axes;

  template <class T = int64_t>
  T get(const char* name) const {
    return settings.at(name).get<T>();
  }
  template <class T>
  T get(const char* name, const T& otherwise) const {
    return settings.value(name, otherwise);
  }
};

using OpTable = std::map<std::string, std::function<weft::Node(const Call&)>>;

// One for each file of ops. driver.cpp lists them again.
OpTable basic_ops();
OpTable derivative_ops();
OpTable loss_ops();
OpTable network_ops();
OpTable science_ops();

/// What one op cannot show, such as several steps of training, or a layer's names.
struct Script {
  const std::vector<weft::Tensor>& feeds;
  const Json& settings;
  /// It holds the request's variables by name, as after `restore`.
  weft::Executor& executor;
};

using ScriptTable = std::map<std::string, std::function<std::vector<weft::Tensor>(const Script&)>>;

ScriptTable layer_scripts();
ScriptTable recurrent_scripts();
ScriptTable training_scripts();
ScriptTable transform_scripts();

/// One for each feed. With the setting `dynamic`, so are all their lengths.
std::vector<weft::Node> placeholders_for(const Script& script);

/// A scalar whose gradient differs from element to element.
weft::Node sum_of_sines(const std::vector<weft::Node>& parts);

weft::DType parse_dtype(const std::string& name);

}  // namespace oracle

// A row of an OpTable, from an expression of the Call `c`.
#define OP(name, ...)                                        \
  {                                                          \
#name, [](const Call& c) -> Node { return __VA_ARGS__; } \
  }
