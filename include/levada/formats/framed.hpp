#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <string_view>
#include <type_traits>
#include <utility>

#include <levada/formats/file_options.hpp>
#include <levada/formats/paths.hpp>
#include <levada/reader/reader.hpp>
#include <levada/stages/detail/user_function.hpp>

namespace levada {

struct framed_options {
  /// Passes over this many bytes at the start of each file, after decompression.
  natural header_bytes = 0;
  /// Recognises compression by a file's first bytes. Turn it off if a plain file may start alike.
  bool decompress = true;

  // The rest are those of `file_options`.
  natural cycle = 1;
  bool indexed = false;
  std::string_view index_file = {};
  bool direct = false;
  natural max_record_bytes = detail::default_max_record_bytes;
  natural max_window_bytes = detail::default_max_window_bytes;
  bool shuffle_files = false;
  natural shuffle_seed = 0;
};

namespace detail {

/// What a user's `parse` makes, less its type.
struct parsed_type {
  const run_type* type;
  /// Appends `count` of `from`'s elements to `to`, and leaves them moved from.
  void (*take)(run& from, std::size_t first, std::size_t count, run& to);
};

template <class T>
void take_parsed(run& from, std::size_t first, std::size_t count, run& to) {
  for (T& each : from.view<T>().subspan(first, count)) {
    to.emplace<T>(std::move(each));
  }
}

template <class T>
inline constexpr parsed_type parsed_type_of = {&run_type_of<T>, &take_parsed<T>};

struct framed_functions {
  std::function<std::size_t(std::string_view bytes)> frame;
  /// Appends the element.
  std::function<void(std::string_view record, run& out)> parse;
  const parsed_type* elements;
};

shared_recipe framed_recipe(const paths& files, framed_functions functions,
                            const framed_options& options);

/// Whether the two are what `read_framed` takes. Otherwise it fails to compile, and says why.
template <class Frame, class Parse>
constexpr bool check_framed_functions() {
  constexpr bool frames = requires(const Frame& frame, std::string_view bytes) {
    { std::invoke(frame, bytes) } -> std::integral;
    requires !std::same_as<decltype(std::invoke(frame, bytes)), bool>;
  };
  constexpr bool parses = requires(const Parse& parse, std::string_view bytes) {
    requires !std::is_void_v<decltype(std::invoke(parse, bytes))>;
    requires !task_like<std::remove_cvref_t<decltype(std::invoke(parse, bytes))>>;
    requires !std::same_as<std::remove_cvref_t<decltype(std::invoke(parse, bytes))>,
                           std::string_view>;
  };
  static_assert(frames,
                "read_framed's frame must take a std::string_view, return the size of its first "
                "record, and not be mutable");
  static_assert(parses || !frames,
                "read_framed's parse must take a std::string_view, return a value that is no view "
                "of it, and be neither mutable nor a coroutine");
  return frames && parses;
}

}  // namespace detail

/// A reader of a format of your own, whose records follow each other.
///
/// `frame(bytes)` gives the size of the record that `bytes` starts with, or 0 if that takes more
/// bytes. The size may be more than has arrived. `bytes` is never empty, and the answer must depend
/// only on the record's own bytes. An exception abandons the rest of the file.
///
/// `parse(record)` gives the element, of any movable type that is no view of `record`. An exception
/// fails that record alone.
///
/// Either exception becomes a `data_error` that names the file, the record and the byte. Both
/// functions are called from several threads at once, and maybe more than once for a record.
template <class Frame, class Parse>
auto read_framed(const paths& files, Frame frame, Parse parse, const framed_options& options = {}) {
  if constexpr (detail::check_framed_functions<Frame, Parse>()) {
    using element = std::remove_cvref_t<std::invoke_result_t<const Parse&, std::string_view&>>;
    detail::framed_functions functions{
        .frame =
            [frame = detail::share_function(std::move(frame))](std::string_view bytes) {
              return static_cast<std::size_t>(std::invoke(*frame, bytes));
            },
        .parse = [parse = detail::share_function(std::move(parse))](
                     std::string_view record,
                     detail::run& out) { out.emplace<element>(std::invoke(*parse, record)); },
        .elements = &detail::parsed_type_of<element>};
    return detail::reader_of<element>(detail::framed_recipe(files, std::move(functions), options));
  }
}

}  // namespace levada
