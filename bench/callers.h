#pragma once

namespace bench {

/// The throughput of two threads that call one function, beside that of one.
void print_callers();

}  // namespace bench
