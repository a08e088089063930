#include <weft/graph/format.h>
#include <weft/graph/printable.h>
#include <weft/graph/term.h>
#include <weft/runtime/ir/kernel_summary.h>
#include <weft/runtime/ir/lifetimes.h>
#include <weft/runtime/ir/list_text.h>

#include <algorithm>

namespace weft::detail {
namespace {

const char* reducer_name(Reducer reducer) {
  switch (reducer) {
    case Reducer::sum: return "sum";
    case Reducer::prod: return "prod";
    case Reducer::max: return "max";
    case Reducer::min: return "min";
    case Reducer::logsumexp: return "logsumexp";
    case Reducer::squared_deviations:
    case Reducer::guarded_squared_deviations: return "squared_deviations";
    case Reducer::mean: return "mean";
    case Reducer::guarded_squares: return "squares";
  }
  return "reduce";
}

class ListWriter {
 public:
  ListWriter(const KernelList& list, const InputNames& names) : list_(list), names_(names) {}

  std::string text() {
    for (size_t index = 0; index < list_.kernels.size(); ++index) write_kernel(index);
    write_roots();
    if (list_.facts.contains({Fact::placed})) write_arena();
    return std::move(text_);
  }

 private:
  void write_kernel(size_t index) {
    const Kernel& kernel = list_.kernels[index];
    const KernelProfile summary = KernelSummary(kernel, list_.buffers).profile();
    text_ += fmt::format("kernel {}: {}", index, summary.work);
    if (kernel.source.has_value())
      text_ += ", from " + printable(describe_call(summary.origin, summary.op));
    text_ += '\n';

    if (const auto* loop = std::get_if<Loop>(&kernel.core)) return write_loop(*loop, kernel);
    temporaries_ = 0;
    std::vector<std::string> operands = view_texts(kernel.operands);
    const std::vector<std::string> before = write_stage(kernel.before, "");
    if (kernel.before.result >= 0) operands.push_back(before[kernel.before.result]);
    const auto* reduction = std::get_if<Reduce>(&kernel.core);
    const char* name = kernel.traits().name;
    if (reduction != nullptr) name = reducer_name(reduction->reducer);
    const std::string core = fmt::format("{}({})", name, fmt::join(operands, ", "));
    if (!kernel.outputs.empty()) {
      text_ += fmt::format("  {} = {}\n", fmt::join(view_texts(kernel.outputs), ", "), core);
    }
    write_stage(kernel.after, core);
  }

  // The body is a list like any other, whose buffers have numbers of their own.
  void write_loop(const Loop& loop, const Kernel& kernel) {
    InputNames names;
    for (size_t index = 0; index < loop.carries; ++index) {
      names.variables.push_back(fmt::format("carry{}", index));
      text_ += fmt::format("  '{}' is {}, from {}\n", names.variables.back(),
                           view_text(kernel.outputs[index]), view_text(kernel.operands[index]));
    }
    std::span<const View> feeds = std::span(kernel.operands).subspan(loop.carries);
    if (loop.ending == Ending::at_count) feeds = feeds.first(feeds.size() - 1);
    for (const View& matrix : feeds) {
      names.feeds.push_back(fmt::format("input{}", names.feeds.size()));
      text_ += fmt::format("  '{}' is {}{}\n", names.feeds.back(),
                           matrix.dims[0] > 1 ? "a row of " : "", view_text(matrix));
    }
    for (size_t index = 0; index < loop.body->results.size(); ++index) {
      text_ += fmt::format("  output{} is a row of {}\n", index,
                           view_text(kernel.outputs[loop.carries + index]));
    }
    if (loop.ending == Ending::at_count)
      text_ += fmt::format("  the count is {}\n", view_text(kernel.operands.back()));
    if (loop.ending == Ending::when_flag_falls) text_ += "  it goes on while 'carry0' is true\n";
    text_ += inner_list_text(*loop.body, names);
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
        case Kind::constant: names.push_back(to_string(constant_of(instruction))); break;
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

  void write_roots() {
    for (size_t index = 0; index < list_.results.size(); ++index) {
      const View& result = list_.results[index];
      if (list_.buffers[result.buffer].kind == Buffer::Kind::result) continue;
      text_ += fmt::format("output{} is {}\n", index, view_text(result));
    }
    for (const auto& [variable, value] : list_.assignments) {
      text_ += fmt::format("{} becomes {}\n", buffer_name(variable), view_text(value));
    }
  }

  void write_arena() {
    std::vector<Lifetime> lifetimes = arena_lifetimes(list_);
    std::ranges::sort(lifetimes, {}, &Lifetime::buffer);
    text_ += lifetimes.empty() ? "arena: no buffers\n" : "arena:\n";
    for (const auto& [index, first, last] : lifetimes) {
      const Buffer& buffer = list_.buffers[index];
      const int64_t end = buffer.arena_offset + buffer.bytes();
      text_ += fmt::format("  {}: {} {} at bytes {} to {}, in kernels {} to {}{}\n",
                           buffer_name(index), buffer.count, buffer.dtype, buffer.arena_offset, end,
                           first, last, buffer.is_copy ? ", a copy of a view" : "");
    }
  }

  std::string temporary(const std::string& value) {
    std::string name = fmt::format("t{}", temporaries_++);
    text_ += fmt::format("  {} = {}\n", name, value);
    return name;
  }

  std::string buffer_name(int index) const {
    const Buffer& buffer = list_.buffers[index];
    const auto quoted = [](const std::string& name) {
      return fmt::format("'{}'", printable(name));
    };
    switch (buffer.kind) {
      case Buffer::Kind::feed: return quoted(names_.feeds[buffer.index]);
      case Buffer::Kind::variable: return quoted(names_.variables[buffer.index]);
      case Buffer::Kind::result: return fmt::format("output{}", buffer.index);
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

  std::vector<std::string> view_texts(const std::vector<View>& views) const {
    std::vector<std::string> texts;
    texts.reserve(views.size());
    for (const View& view : views) texts.push_back(view_text(view));
    return texts;
  }

  const KernelList& list_;
  const InputNames& names_;
  std::string text_;
  int temporaries_ = 0;
};

}  // namespace

std::string list_text(const KernelList& list, const InputNames& names) {
  return ListWriter(list, names).text();
}

std::string inner_list_text(const KernelList& list, const InputNames& names) {
  std::string text;
  for (const char letter : list_text(list, names)) {
    if (text.empty() || text.back() == '\n') text += "  | ";
    text += letter;
  }
  return text;
}

}  // namespace weft::detail
