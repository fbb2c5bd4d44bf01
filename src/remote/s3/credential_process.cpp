#include "remote/s3/credential_process.hpp"

#include <array>
#include <cerrno>
#include <csignal>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <levada/async/offload.hpp>
#include <levada/io/readiness.hpp>

#include "remote/descriptor.hpp"
#include "remote/transfer.hpp"

namespace levada::detail::remote {
namespace {

constexpr std::size_t longest_output = std::size_t{1} << 20U;

class child_process {
 public:
  child_process(std::string command, const descriptor& output) {
    std::string shell = "/bin/sh";
    std::string flag = "-c";
    const std::array<char*, 4> words{shell.data(), flag.data(), command.data(), nullptr};
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    // Standard input may be the data.
    ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    ::posix_spawn_file_actions_adddup2(&actions, output.number(), STDOUT_FILENO);
    const int fault = ::posix_spawn(&id_, shell.c_str(), &actions, nullptr, words.data(), environ);
    ::posix_spawn_file_actions_destroy(&actions);
    if (fault != 0) {
      throw request_failure{.words = "it cannot be started", .code = static_cast<std::errc>(fault)};
    }
  }
  child_process(const child_process&) = delete;
  child_process& operator=(const child_process&) = delete;
  ~child_process() {
    if (id_ != 0) {
      ::kill(id_, SIGKILL);
      succeeds();
    }
  }

  /// Blocks until it has ended.
  bool succeeds() noexcept {
    int status = 0;
    while (::waitpid(id_, &status, 0) < 0 && errno == EINTR) {
    }
    id_ = 0;
    return status == 0;
  }

 private:
  pid_t id_ = 0;
};

}  // namespace

task<std::string> output_of_command(std::string command) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw request_failure{.words = "it cannot be started", .code = static_cast<std::errc>(errno)};
  }
  const descriptor input(ends[0]);
  child_process child(std::move(command), descriptor(ends[1]));
  std::string output;
  std::array<char, 4096> piece{};
  for (ssize_t count = 1; count > 0;) {
    co_await levada::wait_until_readable(input.number());
    count = ::read(input.number(), piece.data(), piece.size());
    output.append(piece.data(), std::max<ssize_t>(count, 0));
    if (output.size() > longest_output) {
      throw request_failure{.words = "it prints more than a megabyte"};
    }
  }
  const auto wait = [&child] { return child.succeeds(); };
  const bool succeeded = co_await levada::offload(wait);
  if (!succeeded) {
    throw request_failure{.words = "it has failed", .code = std::errc::permission_denied};
  }
  co_return output;
}

}  // namespace levada::detail::remote
