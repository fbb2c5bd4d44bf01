#include <csignal>
#include <vector>

#include <fcntl.h>
#include <unistd.h>

#include <levada/async/race.hpp>
#include <levada/async/signal.hpp>
#include <levada/runtime/runtime.hpp>

#include "cli/arguments.hpp"
#include "cli/console.hpp"

namespace levada::cli {
namespace {

constexpr int bad_input = 1;
constexpr int bad_usage = 2;

std::vector<command> all_commands() {
  return {
      cat_command(),     count_command(), inspect_command(), stats_command(), convert_command(),
      preview_command(), run_command(),   check_command(),   draw_command(),  ops_command(),
  };
}

/// The next file to be opened would take the number of a standard stream that is closed. This gives
/// it one that fails as a closed one does.
void hold_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) {
      ::open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    }
  }
}

/// Those that end a command, but for any that its parent chose to have ignored, as `nohup` does.
detail::signal_mask stopping_signals() {
  detail::signal_mask mask = detail::mask_of_signal(SIGTERM);
  for (const int number : {SIGINT, SIGHUP}) {
    struct sigaction inherited{};
    ::sigaction(number, nullptr, &inherited);
    mask |= inherited.sa_handler == SIG_IGN ? 0 : detail::mask_of_signal(number);
  }
  return mask;
}

/// Gives the signal that stopped it, or 0.
task<int> run_until_signal(task<void> work) {
  const auto ends =
      co_await levada::race(detail::wait_for_any_of(stopping_signals()), std::move(work));
  co_return std::get<0>(ends).value_or(0);
}

/// A network file system may give the same error for an input.
bool reader_has_left(const io_error& failure) {
  return failure.code() == std::errc::broken_pipe &&
         std::string_view(failure.what()).starts_with("standard output");
}

int run_arguments(int count, const char* const* arguments) {
  const std::vector<command> commands = all_commands();
  bool must_deliver = false;
  try {
    const request asked = parse_arguments(commands, count, arguments);
    if (asked.chosen != nullptr) {
      speak_of_flags(*asked.chosen);
      must_deliver = asked.chosen->must_deliver;
    }
    const auto threads = asked.call.given.get<std::uint64_t>("threads", automatic);
    const int stopped_by =
        runtime({.threads = detail::at_least_one(threads, "--threads")})
            .block_on(run_until_signal(asked.chosen != nullptr ? asked.chosen->run(asked.call)
                                                               : print(asked.text)));
    if (stopped_by != 0) {
      // A shell stops its script only if the command has died of the signal.
      std::signal(stopped_by, SIG_DFL);
      std::raise(stopped_by);
    }
    return stopped_by == 0 ? 0 : 128 + stopped_by;
  } catch (const usage_error& failure) {
    note(failure);
    return bad_usage;
  } catch (const io_error& failure) {
    if (reader_has_left(failure) && !must_deliver) {
      return 0;
    }
    note(failure);
  } catch (const std::exception& failure) {
    note(failure);
  }
  return bad_input;
}

}  // namespace
}  // namespace levada::cli

int main(int count, char** arguments) {
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file sizes is then an error like a full disk.
  levada::cli::hold_closed_streams();
  return levada::cli::run_arguments(count, arguments);
}
