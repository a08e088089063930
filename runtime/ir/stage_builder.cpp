#include <weft/graph/term.h>
#include <weft/runtime/ir/stage_builder.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace weft::detail {
namespace {

using Kind = Instruction::Kind;

template <class T, class Item>
int find_or_append(std::vector<T>& items, Item&& item) {
  const auto position = std::ranges::find(items, item) - items.begin();
  if (position == std::ssize(items)) items.push_back(std::forward<Item>(item));
  return static_cast<int>(position);
}

}  // namespace

int StageBuilder::add(const Expr& expr) {
  constexpr size_t kUsualInstructions = 4;
  stage_.code.reserve(kUsualInstructions);
  stage_.loads.reserve(kUsualInstructions / 2);
  return fold_terms<int>(expr, [&](const Term& term, std::span<const int> operands) {
    std::array<int, 3> args{};
    std::ranges::copy(operands, args.begin());
    switch (term.kind) {
      case Term::Kind::load: return load(term.view.broadcast_to(stage_.dims));
      case Term::Kind::cast: return cast(args[0], term.dtype);
      case Term::Kind::apply: return apply(term.fn, term.dtype, args);
      case Term::Kind::literal:
      case Term::Kind::constant: break;
    }
    return constant(term.value, term.dtype);
  });
}

int StageBuilder::load(View view) {
  const Buffer& buffer = buffers_.at(view.buffer);
  const bool repeats = std::ranges::count(view.strides, 0) == view.rank();
  if (buffer.kind == Buffer::Kind::constant && repeats && buffer.count > 0) {
    Instruction instruction{Kind::constant, view.dtype};
    const int64_t size = size_of(view.dtype);
    std::memcpy(&instruction.bits, &buffer.value.bytes()[view.offset * size], size);
    return intern(instruction);
  }
  const DType dtype = view.dtype;
  return intern({Kind::load, dtype, {}, {find_or_append(stage_.loads, std::move(view))}});
}

int StageBuilder::cast(int value, DType dtype) {
  if (stage_.code[value].dtype == dtype) return value;
  return emit({Kind::cast, dtype, {}, {value}});
}

int StageBuilder::apply(ScalarFn fn, DType dtype, std::array<int, 3> args) {
  const Instruction instruction{Kind::apply, dtype, fn, args};
  const std::optional<int> simpler = simplify(instruction);
  return simpler ? *simpler : emit(instruction);
}

std::vector<int> StageBuilder::add_code(const Stage& other, const std::map<int, int>& given) {
  std::vector<int> values;
  for (Instruction instruction : other.code) {
    for (int& operand : instruction.operands()) operand = values[operand];
    const auto known = given.find(static_cast<int>(values.size()));
    if (known != given.end()) {
      values.push_back(known->second);
    } else {
      values.push_back(instruction.kind == Kind::load ? load(other.loads[instruction.args[0]])
                                                      : intern(instruction));
    }
  }
  return values;
}

void StageBuilder::add_stage(const Stage& other, std::map<int, int> given) {
  for (int value = 0; value < std::ssize(other.code); ++value) {
    if (other.code[value].kind != Kind::load) continue;
    for (const Store& store : stage_.stores) {
      if (store.view == other.loads[other.code[value].args[0]]) given[value] = store.value;
    }
  }
  const std::vector<int> values = add_code(other, given);
  for (const Store& store : other.stores)
    stage_.stores.push_back({store.view, values[store.value], store.request});
  stage_.result = other.result >= 0 ? values[other.result] : -1;
}

int StageBuilder::constant(Number value, DType dtype) {
  Instruction instruction{Kind::constant, dtype};
  visit_dtype(dtype, [&]<class T>(T) {
    const T element = value.as<T>();
    std::memcpy(&instruction.bits, &element, sizeof element);
  });
  return intern(instruction);
}

int StageBuilder::emit(const Instruction& instruction) {
  const auto is_constant = [&](int value) { return stage_.code[value].kind == Kind::constant; };
  const bool folds = fold_ != nullptr && std::ranges::all_of(instruction.operands(), is_constant);
  if (!folds) return intern(instruction);
  return intern({Kind::constant, instruction.dtype, {}, {}, fold_(instruction, stage_.code)});
}

int StageBuilder::intern(const Instruction& instruction) {
  return find_or_append(stage_.code, instruction);
}

std::optional<double> StageBuilder::float_constant(int value) const {
  const Instruction& instruction = stage_.code[value];
  if (instruction.kind != Kind::constant) return std::nullopt;
  if (instruction.dtype == DType::f64) return std::bit_cast<double>(instruction.bits);
  if (instruction.dtype != DType::f32) return std::nullopt;
  float single = 0;
  std::memcpy(&single, &instruction.bits, sizeof single);
  return single;
}

// Only rewrites that hold at infinities and NaN too: x * 0 and x - x stay as they are.
std::optional<int> StageBuilder::simplify(const Instruction& instruction) {
  if (instruction.fn == ScalarFn::select &&
      stage_.code[instruction.args[0]].kind == Kind::constant) {
    return instruction.args[stage_.code[instruction.args[0]].bits != 0 ? 1 : 2];
  }
  if (instruction.operands().size() != 2) return std::nullopt;
  const int a = instruction.args[0];
  const int b = instruction.args[1];
  const std::optional<double> left = float_constant(a);
  const std::optional<double> right = float_constant(b);
  const auto is_ordinary = [](std::optional<double> x) { return x && std::isnormal(*x); };
  switch (instruction.fn) {
    case ScalarFn::chain:
    case ScalarFn::absorb:
      if (!is_ordinary(left) && !is_ordinary(right)) return std::nullopt;
      [[fallthrough]];
    case ScalarFn::multiply:
      if (left == 1.0) return b;
      if (right == 1.0) return a;
      return emit({Kind::apply, instruction.dtype, ScalarFn::multiply, instruction.args});
    case ScalarFn::divide: return right == 1.0 ? std::optional(a) : std::nullopt;
    case ScalarFn::pow: return right ? expand_power(a, *right) : std::nullopt;
    default: return std::nullopt;
  }
}

std::optional<int> StageBuilder::expand_power(int base, double exponent) {
  constexpr int kLargestExpanded = 4;
  const DType dtype = stage_.code[base].dtype;
  if (exponent != std::floor(exponent) || exponent < -1 || exponent > kLargestExpanded) {
    return std::nullopt;
  }
  if (exponent == 0) return constant(1, dtype);
  if (exponent < 0) return emit({Kind::apply, dtype, ScalarFn::divide, {constant(1, dtype), base}});
  int power = base;
  for (int done = 1; done < exponent; ++done) {
    power = emit({Kind::apply, dtype, ScalarFn::multiply, {power, base}});
  }
  return power;
}

void tidy(Stage& stage) {
  if (stage.code.empty()) return;
  std::vector<bool> live(stage.code.size());
  if (stage.result >= 0) live[stage.result] = true;
  for (const Store& store : stage.stores) live[store.value] = true;
  for (auto value = std::ssize(stage.code) - 1; value >= 0; --value) {
    if (!live[value]) continue;
    for (const int operand : stage.code[value].operands()) live[operand] = true;
  }
  std::vector<View> loads;
  std::vector<Instruction> code;
  loads.reserve(stage.loads.size());
  code.reserve(stage.code.size());
  std::vector<int> renamed(stage.code.size());
  for (size_t value = 0; value < stage.code.size(); ++value) {
    if (!live[value]) continue;
    Instruction instruction = stage.code[value];
    for (int& operand : instruction.operands()) operand = renamed[operand];
    if (instruction.kind == Kind::load) {
      instruction.args[0] = find_or_append(loads, std::move(stage.loads[instruction.args[0]]));
    }
    renamed[value] = find_or_append(code, instruction);
  }
  stage.loads = std::move(loads);
  stage.code = std::move(code);
  if (stage.result >= 0) stage.result = renamed[stage.result];
  for (Store& store : stage.stores) store.value = renamed[store.value];
}

void expand_additions(Stage& stage, const std::vector<Buffer>& buffers) {
  StageBuilder builder(std::move(stage), buffers);
  for (Store& store : builder.stage().stores) {
    if (store.request != Write::add) continue;
    const DType wide = arithmetic_dtype(store.view.dtype);
    const int old = builder.cast(builder.load(store.view), wide);
    const int sum = builder.apply(ScalarFn::add, wide, {old, builder.cast(store.value, wide)});
    store = {store.view, builder.cast(sum, store.view.dtype)};
  }
  stage = std::move(builder.stage());
}

}  // namespace weft::detail
