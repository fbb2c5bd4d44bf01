#include "support/levada_test.hpp"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>

#include <levada/runtime/runtime.hpp>
#include <levada/runtime/simulation.hpp>

namespace levada::test {

void simulated(test_body body) {
  for_each_seed(5, [body](std::uint64_t seed) {
    BOOST_TEST_CONTEXT("in the simulation; replay with LEVADA_SEED=" << seed) {
      simulation({.seed = seed}).block_on(body());
    }
  });
}

void threaded(test_body body) {
  BOOST_TEST_CONTEXT("on real threads") { runtime({.threads = 4}).block_on(body()); }
}

void everywhere(test_body body) {
  simulated(body);
  threaded(body);
}

temporary_folder::temporary_folder() {
  std::string pattern = std::filesystem::temp_directory_path() / "levada-test-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), pattern);
  }
  path_ = pattern;
}

temporary_folder::~temporary_folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string temporary_folder::write(std::string_view name, std::string_view content) const {
  const std::filesystem::path target = path_ / name;
  std::filesystem::create_directories(target.parent_path());
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.open(target, std::ios::binary);
  file << content;
  file.close();
  return target;
}

std::string temporary_folder::read(std::string_view name) const {
  const std::ifstream file(path_ / name, std::ios::binary);
  if (!file) {
    throw std::system_error(errno, std::generic_category(), path_ / name);
  }
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

std::recursive_mutex& assertion_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

}  // namespace levada::test

void boost::test_tools::tt_detail::pass_point_locked(const char* file, std::size_t line) {
  const std::lock_guard lock(::levada::test::assertion_mutex());
  ::boost::unit_test::unit_test_log.set_checkpoint(file, line);
}
