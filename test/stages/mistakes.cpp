// Does not compile. Each mistake must cause one error, with the words that its comment gives.

#include <levada/stages/batch.hpp>
#include <levada/stages/cache.hpp>
#include <levada/stages/filter.hpp>
#include <levada/stages/flat_map.hpp>
#include <levada/stages/for_each.hpp>
#include <levada/stages/generate.hpp>
#include <levada/stages/range.hpp>
#include <levada/stages/scan.hpp>
#include <levada/stages/transform.hpp>

void make_mistakes(const levada::reader<int>& numbers, const levada::stream<int>& opened) {
  // error: must take the reader's element
  (void)(numbers | levada::map([](const std::string& text) { return text.size(); }));
  // error: must not be a mutable lambda
  (void)(numbers | levada::map([count = 0](int value) mutable { return value + count++; }));
  // error: must return a value
  (void)(numbers | levada::map([](int /*value*/) {}));
  // error: must start with a source
  (void)(levada::batch(2) | levada::cache());
  // error: levada::from
  (void)(std::vector<int>() | levada::batch(2));
  // error: before open()
  (void)(opened | levada::batch(2));
  // error: must be a stage
  (void)(numbers | [](int value) { return value; });
  // error: return bool
  (void)(numbers | levada::filter([](int /*value*/) {}));
  // error: must take the reader's element
  (void)(numbers | levada::flat_map([](const std::string& text) { return text; }));
  // error: must return a reader, a container
  (void)(numbers | levada::flat_map([](int /*value*/) {}));
  // error: must return a levada::reader
  (void)(numbers | levada::interleave([](int value) { return value; }));
  // error: needs a reader of containers
  (void)(numbers | levada::unbatch());
  // error: must return the output
  (void)(numbers | levada::scan(0, [](int& sum, int value) { sum += value; }));
  // error: must return a levada::async_generator
  (void)levada::generate([] { return 1; });
  // error: must take a levada::stream
  (void)(numbers | levada::transform([](int value) { return value; }));
  // error: for_each's function must take
  (void)levada::for_each(numbers, [](const std::string& /*text*/) {});
}
