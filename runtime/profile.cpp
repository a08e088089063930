#include <weft/graph/format.h>
#include <weft/graph/printable.h>
#include <weft/runtime/profile.h>

#include <algorithm>

namespace weft {
namespace {

std::string source_of(const KernelProfile& kernel) {
  return kernel.origin.location.line == 0 ? "" : detail::describe_call(kernel.origin, kernel.op);
}

double billions_a_second(int64_t count, double seconds) {
  return seconds > 0 ? static_cast<double>(count) / seconds / 1e9 : 0;
}

std::string json_string(std::string_view text) {
  std::string json = "\"";
  for (const char letter : detail::printable(text)) {
    if (letter == '"' || letter == '\\') json += '\\';
    json += letter;
  }
  return json + '"';
}

}  // namespace

double Profile::seconds() const {
  double total = 0;
  for (const KernelProfile& kernel : kernels) total += kernel.seconds;
  return total;
}

std::string Profile::table() const {
  std::vector<const KernelProfile*> sorted;
  size_t width = 6;
  KernelProfile total{.work = "total", .op = "", .seconds = seconds()};
  for (const KernelProfile& kernel : kernels) {
    sorted.push_back(&kernel);
    width = std::max(width, kernel.work.size());
    total.flops += kernel.flops;
    total.bytes += kernel.bytes;
  }
  std::ranges::stable_sort(sorted, std::greater<>(), &KernelProfile::seconds);
  sorted.push_back(&total);
  std::string text = fmt::format("{:>5} {:>10} {:>6} {:>8} {:>7} {:>6}  {:<{}}  source\n", "#",
                                 "us", "share", "GFLOP/s", "GB/s", "tasks", "kernel", width);
  for (const KernelProfile* kernel : sorted) {
    text += fmt::format("{:>5} {:10.1f} {:5.1f}% {:8.1f} {:7.1f} {:>6}  {:<{}}  {}\n",
                        kernel == &total ? "" : fmt::to_string(kernel - kernels.data()),
                        kernel->seconds * 1e6,
                        total.seconds > 0 ? 100 * kernel->seconds / total.seconds : 0,
                        billions_a_second(kernel->flops, kernel->seconds),
                        billions_a_second(kernel->bytes, kernel->seconds),
                        kernel->tasks > 0 ? fmt::to_string(kernel->tasks) : "", kernel->work, width,
                        detail::printable(source_of(*kernel)));
  }
  return text;
}

std::string Profile::chrome_trace() const {
  std::vector<std::string> events;
  double start = 0;
  for (const KernelProfile& kernel : kernels) {
    events.push_back(fmt::format(
        R"({{"name":{},"ph":"X","pid":0,"tid":0,"ts":{:.3f},"dur":{:.3f},)"
        R"("args":{{"op":{},"source":{},"GFLOP/s":{:.1f},"GB/s":{:.1f}}}}})",
        json_string(kernel.work), start * 1e6, kernel.seconds * 1e6, json_string(kernel.op),
        json_string(source_of(kernel)), billions_a_second(kernel.flops, kernel.seconds),
        billions_a_second(kernel.bytes, kernel.seconds)));
    start += kernel.seconds;
  }
  return fmt::format("{{\"traceEvents\":[\n{}\n]}}\n", fmt::join(events, ",\n"));
}

}  // namespace weft
