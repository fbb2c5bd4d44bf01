#include "python/values/times.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <string>
#include <string_view>

#include <datetime.h>
#include <nanobind/stl/string.h>

namespace levada::python {
namespace {

constexpr std::array<std::string_view, 4> numpy_units{"s", "ms", "us", "ns"};
constexpr std::int64_t first_python_day = -719'162;  // 0001-01-01
constexpr std::int64_t last_python_day = 2'932'896;  // 9999-12-31

void import_datetime() {
  if (PyDateTimeAPI == nullptr) {
    PyDateTime_IMPORT;
  }
  if (PyDateTimeAPI == nullptr) {
    throw nb::python_error();
  }
}

std::optional<python_time> numpy_time(nb::handle value) {
  const auto name = nb::cast<std::string>(value.attr("dtype").attr("name"));
  if (value.not_equal(value)) {
    return std::nullopt;  // "Not a time".
  }
  const auto count = nb::cast<std::int64_t>(nb::int_(value.attr("astype")("int64")));
  for (std::size_t unit = 0; unit < numpy_units.size(); ++unit) {
    if (name == "datetime64[" + std::string(numpy_units[unit]) + "]") {
      return python_time{column_type::of_timestamps(static_cast<time_unit>(unit)), count, true};
    }
  }
  return name == "datetime64[D]" ? std::optional(python_time{dtype::date, count}) : std::nullopt;
}

}  // namespace

std::optional<python_time> python_time::of(nb::handle value) {
  using namespace std::chrono;
  PyObject* const given = value.ptr();
  if (std::string_view(Py_TYPE(given)->tp_name) == "numpy.datetime64") {
    return numpy_time(value);
  }
  import_datetime();
  if (!PyDate_Check(given)) {
    return std::nullopt;
  }
  const sys_days date =
      year(PyDateTime_GET_YEAR(given)) / PyDateTime_GET_MONTH(given) / PyDateTime_GET_DAY(given);
  if (!PyDateTime_Check(given)) {
    return python_time{dtype::date, date.time_since_epoch().count()};
  }
  if (!PyDateTime_CheckExact(given) &&
      nb::getattr(value, "nanosecond", nb::int_(0)).not_equal(nb::int_(0))) {
    return std::nullopt;  // One of pandas's, with more than `datetime` shows.
  }
  auto time = date + hours(PyDateTime_DATE_GET_HOUR(given)) +
              minutes(PyDateTime_DATE_GET_MINUTE(given)) +
              seconds(PyDateTime_DATE_GET_SECOND(given)) +
              microseconds(PyDateTime_DATE_GET_MICROSECOND(given));
  const nb::object offset = value.attr("utcoffset")();
  if (!offset.is_none()) {
    time -= days(PyDateTime_DELTA_GET_DAYS(offset.ptr())) +
            seconds(PyDateTime_DELTA_GET_SECONDS(offset.ptr())) +
            microseconds(PyDateTime_DELTA_GET_MICROSECONDS(offset.ptr()));
  }
  return python_time{
      column_type::of_timestamps(time_unit::microseconds,
                                 offset.is_none() ? time_zone_kind::none : time_zone_kind::utc),
      time.time_since_epoch().count()};
}

nb::object time_object(const column_type& type, std::int64_t count) {
  using namespace std::chrono;
  constexpr std::array<std::int64_t, 4> in_a_second{1, 1'000, 1'000'000, 1'000'000'000};
  const auto unit = static_cast<std::size_t>(type.unit());
  const bool is_date = type.element() == dtype::date;
  const std::int64_t in_a_day = is_date ? 1 : 86'400 * in_a_second[unit];
  const std::int64_t day = (count / in_a_day) - (count % in_a_day < 0 ? 1 : 0);
  if (type.unit() == time_unit::nanoseconds || day < first_python_day || day > last_python_day) {
    return nb::module_::import_("numpy").attr("datetime64")(
        count, is_date ? "D" : numpy_units[unit].data());
  }
  import_datetime();
  const year_month_day date{sys_days(days(day))};
  const int its_year = static_cast<int>(date.year());
  const auto its_month = static_cast<int>(static_cast<unsigned>(date.month()));
  const auto its_day = static_cast<int>(static_cast<unsigned>(date.day()));
  if (is_date) {
    return checked(PyDate_FromDate(its_year, its_month, its_day));
  }
  const hh_mm_ss time(microseconds((count - (day * in_a_day)) * (1'000'000 / in_a_second[unit])));
  return checked(PyDateTimeAPI->DateTime_FromDateAndTime(
      its_year, its_month, its_day, static_cast<int>(time.hours().count()),
      static_cast<int>(time.minutes().count()), static_cast<int>(time.seconds().count()),
      static_cast<int>(time.subseconds().count()),
      type.zone() == time_zone_kind::utc ? PyDateTime_TimeZone_UTC : Py_None,
      PyDateTimeAPI->DateTimeType));
}

}  // namespace levada::python
