#include <levada/async/generator.hpp>

namespace levada::detail {

void throw_generator_not_idle(generator_state state) {
  throw usage_error(state == generator_state::running
                        ? "a generator's next() must finish before it is called again"
                        : "this generator was cancelled while it waited, and cannot continue; to "
                          "time out without loss, let a task send its values to a channel");
}

}  // namespace levada::detail
