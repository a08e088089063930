#include <weft/graph/format.h>
#include <weft/graph/leaves.h>
#include <weft/graph/term.h>
#include <weft/runtime/ir/kernel_summary.h>
#include <weft/runtime/ir/plan_text.h>

#include <cstring>

namespace weft::detail {
namespace {

const char* reducer_name(Reducer reducer) {
  switch (reducer) {
    case Reducer::sum: return "sum";
    case Reducer::prod: return "prod";
    case Reducer::max: return "max";
    case Reducer::min: return "min";
    case Reducer::logsumexp: return "logsumexp";
    case Reducer::squared_deviations: return "squared_deviations";
  }
  return "reduce";
}

class PlanWriter {
 public:
  PlanWriter(const KernelList& list, const Signature& signature)
      : list_(list), signature_(signature) {}

  std::string text() {
    for (size_t index = 0; index < list_.kernels.size(); ++index) write_kernel(index);
    write_arena();
    return std::move(text_);
  }

 private:
  void write_kernel(size_t index) {
    const Kernel& kernel = list_.kernels[index];
    const KernelProfile summary = KernelSummary(kernel, list_.buffers).profile();
    text_ += fmt::format("kernel {}: {}", index, summary.work);
    if (kernel.source.has_value()) text_ += ", from " + describe_call(summary.origin, summary.op);
    text_ += '\n';

    temporaries_ = 0;
    std::vector<std::string> operands;
    for (const View& view : kernel.operands) operands.push_back(view_text(view));
    const std::vector<std::string> before = write_stage(kernel.before, "");
    if (kernel.before.result >= 0) operands.push_back(before[kernel.before.result]);
    const auto* reduction = std::get_if<Reduce>(&kernel.core);
    const char* name = reduction != nullptr
                           ? reducer_name(reduction->reducer)
                           : std::visit([](const auto& core) { return core.kName; }, kernel.core);
    const std::string core = fmt::format("{}({})", name, fmt::join(operands, ", "));
    if (kernel.output) text_ += fmt::format("  {} = {}\n", view_text(*kernel.output), core);
    write_stage(kernel.after, core);
  }

  // Returns the name of each of its values.
  std::vector<std::string> write_stage(const Stage& stage, const std::string& core) {
    std::vector<std::string> names;
    for (const Instruction& instruction : stage.code) {
      std::vector<std::string> operands;
      for (const int operand : instruction.operands()) operands.push_back(names[operand]);
      const auto call = [&](const std::string& function) {
        return temporary(fmt::format("{}({})", function, fmt::join(operands, ", ")));
      };
      using Kind = Instruction::Kind;
      switch (instruction.kind) {
        case Kind::load: names.push_back(view_text(stage.loads[instruction.args[0]])); break;
        case Kind::constant: names.push_back(constant_text(instruction)); break;
        case Kind::core: names.push_back(temporary(core)); break;
        case Kind::cast: names.push_back(call(to_string(instruction.dtype))); break;
        case Kind::apply: names.push_back(call(info_of(instruction.fn).name)); break;
      }
    }
    for (const Store& store : stage.stores) {
      text_ += fmt::format("  {} {} {}\n", view_text(store.view),
                           store.request == Write::add ? "+=" : "=", names[store.value]);
    }
    return names;
  }

  void write_arena() {
    std::map<int, std::pair<size_t, size_t>> lifetimes;
    for (size_t index = 0; index < list_.kernels.size(); ++index) {
      for_each_view(list_.kernels[index], [&](const View& view) {
        if (list_.buffers[view.buffer].kind != Buffer::Kind::arena) return;
        lifetimes.try_emplace(view.buffer, index, index).first->second.second = index;
      });
    }
    text_ += lifetimes.empty() ? "arena: no buffers\n" : "arena:\n";
    for (const auto& [index, lifetime] : lifetimes) {
      const Buffer& buffer = list_.buffers[index];
      text_ +=
          fmt::format("  {}: {} {} at bytes {} to {}, in kernels {} to {}{}\n", buffer_name(index),
                      buffer.count, buffer.dtype, buffer.slot, buffer.slot + buffer.bytes(),
                      lifetime.first, lifetime.second, buffer.is_copy ? ", a copy of a view" : "");
    }
  }

  std::string temporary(const std::string& value) {
    std::string name = fmt::format("t{}", temporaries_++);
    text_ += fmt::format("  {} = {}\n", name, value);
    return name;
  }

  static std::string constant_text(const Instruction& instruction) {
    Tensor scalar = Tensor::empty({}, instruction.dtype);
    std::memcpy(scalar.bytes().data(), &instruction.bits, scalar.bytes().size());
    return to_string(scalar);
  }

  std::string buffer_name(int index) const {
    const Buffer& buffer = list_.buffers[index];
    const auto quoted = [](const Node& leaf) { return fmt::format("'{}'", name_of(leaf)); };
    switch (buffer.kind) {
      case Buffer::Kind::feed: return quoted(signature_.inputs[buffer.slot]);
      case Buffer::Kind::variable: return quoted(signature_.variables[buffer.slot]);
      case Buffer::Kind::result: return fmt::format("output{}", buffer.slot);
      case Buffer::Kind::constant: return fmt::format("constant{}", index);
      case Buffer::Kind::iota: return "iota";
      case Buffer::Kind::arena: break;
    }
    return fmt::format("b{}", index);
  }

  std::string view_text(const View& view) const {
    std::string text = fmt::format("{}[{}", buffer_name(view.buffer), fmt::join(view.dims, ", "));
    if (!view.is_contiguous()) text += fmt::format("; strides {}", fmt::join(view.strides, ", "));
    if (view.offset != 0) text += fmt::format("; offset {}", view.offset);
    return text + ']';
  }

  const KernelList& list_;
  const Signature& signature_;
  std::string text_;
  int temporaries_ = 0;
};

}  // namespace

std::string plan_text(const KernelList& list, const Signature& signature) {
  return PlanWriter(list, signature).text();
}

}  // namespace weft::detail
