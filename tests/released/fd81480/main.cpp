// Runs the program that the argument names.
#include <cstdio>
#include <cstring>
#include <initializer_list>

namespace released {

void run_custom_op();
void run_custom_gradient();
void run_training();
void run_graph();
void run_ops();
void run_autodiff();
void run_inspect();
void run_nn();
void run_io();
void run_runtime();

namespace {

struct Program {
  const char* name;
  void (*run)();
};

int checks = 0;
int failures = 0;

}  // namespace

void record(bool passed, const char* what, const char* file, int line) {
  ++checks;
  if (passed) return;
  ++failures;
  std::fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
}

}  // namespace released

int main(int argc, char** argv) {
  using namespace released;
  for (const Program& program : {Program{"custom_op", run_custom_op},
                                 {"custom_gradient", run_custom_gradient},
                                 {"training", run_training},
                                 {"graph", run_graph},
                                 {"ops", run_ops},
                                 {"autodiff", run_autodiff},
                                 {"inspect", run_inspect},
                                 {"nn", run_nn},
                                 {"io", run_io},
                                 {"runtime", run_runtime}}) {
    if (argc == 2 && std::strcmp(argv[1], program.name) == 0) program.run();
  }
  std::printf("%d of %d checks failed\n", failures, checks);
  return checks > 0 && failures == 0 ? 0 : 1;
}
