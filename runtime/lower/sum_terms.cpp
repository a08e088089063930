#include <weft/graph/term.h>
#include <weft/graph/view_algebra.h>
#include <weft/runtime/lower/sum_terms.h>

namespace weft::detail {
namespace {

using Addends = std::optional<std::vector<View>>;

// The views that `expression` adds up, if it does nothing else.
Addends addends_of(const Expr& expression) {
  constexpr size_t kMostAddends = 16;
  return fold_terms<Addends>(expression, [](const Term& term, std::span<const Addends> operands) {
    if (!is_float(term.dtype)) return Addends();
    if (term.kind == Term::Kind::load) return Addends(std::vector{term.view});
    if (term.kind == Term::Kind::cast) return operands[0];
    const bool adds = term.kind == Term::Kind::apply && term.fn == ScalarFn::add;
    if (!adds || !operands[0] || !operands[1]) return Addends();
    const std::vector<View> both = joined({&*operands[0], &*operands[1]});
    return both.size() <= kMostAddends ? Addends(both) : Addends();
  });
}

// A sum over no axis is one too.
bool is_map(const Request& request) {
  const auto* reduce = std::get_if<request::Reduce>(&request.kind);
  if (reduce == nullptr) return request.is<request::Map>();
  return reduce->reducer == Reducer::sum && request.results[0].dims == request.domain;
}

}  // namespace

SumTerms::SumTerms(const Tape& tape, const Entries& entries)
    : maker_(tape.buffers.size()), is_taken_apart_(tape.buffers.size()) {
  for (const Tape::Entry* entry : entries) {
    for (const int buffer : entry->writes) maker_[buffer] = &entry->request;
  }
}

std::vector<SumTerm> SumTerms::of(const View& sum) {
  std::vector<SumTerm> terms;
  std::vector<View> pending{sum};
  while (!pending.empty()) {
    const View value = std::move(pending.back());
    pending.pop_back();
    const Request* maker = maker_[value.buffer];
    if (const Addends parts = parts_of(value)) {
      is_taken_apart_[value.buffer] = true;
      pending.insert(pending.end(), parts->rbegin(), parts->rend());
    } else if (maker != nullptr && maker->is<request::Contract>()) {
      terms.push_back({SumTerm::Kind::product, value, maker});
    } else if (maker != nullptr && maker->is<request::Scatter>()) {
      terms.push_back({SumTerm::Kind::scattered, value});
    } else {
      terms.push_back({SumTerm::Kind::plain, value});
    }
  }
  return terms;
}

// Each buffer is taken apart once at most, or else a sum of sums could double at each level.
Addends SumTerms::parts_of(const View& value) const {
  const Request* maker = maker_[value.buffer];
  if (maker == nullptr || is_taken_apart_[value.buffer] || value.size() == 0) return std::nullopt;
  Addends parts;
  if (maker->is<request::Reshape>()) parts = maker->views;
  if (is_map(*maker)) parts = addends_of(*maker->expression);
  if (!parts) return std::nullopt;
  for (View& part : *parts) {
    if (maker->expression) part = part.broadcast_to(maker->domain);
    const std::optional<View> seen = compose(part, value);
    if (!seen) return std::nullopt;
    part = *seen;
  }
  return parts;
}

}  // namespace weft::detail
