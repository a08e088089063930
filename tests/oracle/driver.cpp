#include "driver.h"

#include <iostream>

namespace oracle {

using namespace weft;

DType parse_dtype(const std::string& name) {
  for (auto code = uint8_t{0}; code <= static_cast<uint8_t>(DType::boolean); ++code) {
    if (to_string(DType{code}) == name) return DType{code};
  }
  throw std::invalid_argument("no dtype " + name);
}

std::vector<Node> placeholders_for(const Script& script) {
  const bool dynamic = script.settings.value("dynamic", false);
  std::vector<Node> inputs;
  for (const Tensor& feed : script.feeds) {
    const Shape shape = dynamic ? std::vector(feed.shape().rank(), Dim::dynamic()) : feed.shape();
    inputs.push_back(placeholder("feed", shape, feed.dtype()));
  }
  return inputs;
}

Node sum_of_sines(const std::vector<Node>& parts) {
  Node sum = full({}, 0, parts.at(0).dtype());
  for (const Node& part : parts) sum += reduce_sum(sin(part));
  return sum;
}

namespace {

constexpr std::string_view kDigits = "0123456789abcdef";

Tensor decode(const Json& json) {
  Tensor tensor = Tensor::empty(json.at("shape").get<Extents>(), parse_dtype(json.at("dtype")));
  const auto& hex = json.at("data").get_ref<const std::string&>();
  size_t at = 0;
  for (std::byte& byte : tensor.bytes()) {
    byte = static_cast<std::byte>(kDigits.find(hex.at(at)) * 16 + kDigits.find(hex.at(at + 1)));
    at += 2;
  }
  return tensor;
}

Json encode(const Tensor& tensor) {
  std::string hex;
  for (const std::byte byte : tensor.bytes()) {
    hex +=
        {kDigits[std::to_integer<size_t>(byte) / 16], kDigits[std::to_integer<size_t>(byte) % 16]};
  }
  return {{"shape", tensor.shape().extents()}, {"dtype", to_string(tensor.dtype())}, {"data", hex}};
}

Executor executor_for(const Json& request) {
  const Json& options = request.at("options");
  return Executor({.lazy_reshape = options.at("lazy_reshape"),
                   .reuse_buffers = options.at("reuse_buffers"),
                   .fuse = options.at("fuse")});
}

OpTable all_ops() {
  OpTable all;
  for (const auto table : {basic_ops, derivative_ops, loss_ops, network_ops, science_ops})
    all.merge(table());
  return all;
}

std::vector<Tensor> run_script(const Json& request) {
  std::vector<Tensor> feeds;
  for (const Json& feed : request.at("feeds")) feeds.push_back(decode(feed));
  State state;
  for (const auto& [name, value] : request.at("state").items()) state[name] = decode(value);
  Executor executor = executor_for(request);
  executor.restore(state, {.allow_missing = true});
  ScriptTable scripts;
  for (const auto table : {layer_scripts, recurrent_scripts, training_scripts, transform_scripts})
    scripts.merge(table());
  return scripts.at(request.at("script"))({feeds, request.at("settings"), executor});
}

class Request {
 public:
  explicit Request(const Json& json) : json_(json) {}

  // The value, and with a cotangent, the gradient at each float input.
  std::vector<Tensor> run(const OpTable& ops) {
    std::vector<Node> operands;
    std::vector<Node> floats;
    for (const Json& input : json_.at("inputs")) {
      Node x = feed(decode(input));
      for (const Json& view : input.value("views", Json::array())) x = apply(ops, view, {x});
      operands.push_back(x);
      if (is_float(x.dtype())) floats.push_back(x);
    }
    std::vector<Node> outputs{apply(ops, json_.at("call"), operands)};
    if (json_.contains("cotangent")) {
      const std::vector<Node> grads = vjp(outputs[0], floats, feed(decode(json_["cotangent"])));
      outputs.insert(outputs.end(), grads.begin(), grads.end());
    }
    return executor_for(json_).compile(inputs_, outputs)(feeds_);
  }

 private:
  Node feed(const Tensor& value) {
    const bool dynamic = json_.at("dynamic");
    feeds_.push_back(value);
    const Shape shape = dynamic ? std::vector(value.shape().rank(), Dim::dynamic()) : value.shape();
    return inputs_.emplace_back(placeholder("x", shape, value.dtype()));
  }

  Node apply(const OpTable& ops, const Json& call, const std::vector<Node>& operands) {
    Axes axes = Axes::all();
    if (const Json listed = call.value("axes", Json()); !listed.is_null()) {
      const auto values = listed.get<Extents>();
      axes =
          call.value("fed_axes", false) ? Axes(feed(Tensor::of({values.size()}, values))) : values;
    }
    return ops.at(call.at("op"))({operands, call, axes});
  }

  const Json& json_;
  std::vector<Node> inputs_;
  std::vector<Tensor> feeds_;
};

}  // namespace
}  // namespace oracle

int main() {
  const oracle::OpTable ops = oracle::all_ops();
  for (std::string line; std::getline(std::cin, line);) {
    const auto request = oracle::Json::parse(line);
    oracle::Json reply;
    try {
      const std::vector<weft::Tensor> results = request.contains("script")
                                                    ? oracle::run_script(request)
                                                    : oracle::Request(request).run(ops);
      for (const weft::Tensor& result : results) reply["results"].push_back(oracle::encode(result));
    } catch (const weft::Error& error) {
      reply["error"] = error.what();
    }
    std::cout << reply << std::endl;
  }
}
