#include <array>
#include <cstdlib>
#include <random>
#include <set>

#include "program/program_test.hpp"

BOOST_AUTO_TEST_SUITE(random_edits)

using namespace levada::test;
using levada::attribute;
using levada::block;
using levada::lookup;
using levada::op;
using levada::program;
using levada::variable;

namespace {

std::vector<block> all_blocks(const block& root) {
  std::vector<block> found{root};
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const op& each : found[next].ops()) {
      for (const auto& held : each.attributes()) {
        if (const auto* const inner = held.second.get_if<block>()) {
          found.push_back(*inner);
        }
      }
    }
  }
  return found;
}

/// All that the public interface tells of a program, and what each name in a slot means. It says
/// "BROKEN" where a link or an owner is wrong.
std::string portrait(const program& whole, bool with_names = true) {
  const std::vector<block> blocks = all_blocks(whole.root());
  const auto number = [&](const std::optional<block>& linked) {
    const auto found = std::ranges::find(blocks, linked);
    return !linked                 ? "-"
           : found == blocks.end() ? "BROKEN"
                                   : std::to_string(found - blocks.begin());
  };
  const auto meaning = [&](const block& from, const std::string& name, const char* missing) {
    const auto found = from.find(name);
    const auto all = found ? found->owner().variables() : std::vector<variable>();
    return !found ? missing + name
                  : number(found->owner()) + "." +
                        std::to_string(std::ranges::find(all, *found) - all.begin());
  };
  std::string text;
  for (const block& each : blocks) {
    text += "\nblock " + number(each.parent()) + " " + number(each.forward());
    for (const variable& held : each.variables()) {
      const bool sound = held.owner() == each && each.find(held.name(), lookup::local) == held;
      text += std::string(sound ? " " : " BROKEN") + (with_names ? held.name() : "v") +
              (held.is_parameter() ? "?" : "") + (held.default_value() ? "=" : "") +
              (held.kind() ? ":" : "") + (held.schema() ? held.schema()->to_string() : "");
    }
    for (const op& held : each.ops()) {
      text += (held.owner() == each ? "\n  " : "\n  BROKEN") + held.type();
      for (const auto& slot : held.inputs()) {
        text += " <" + slot.name + meaning(each, slot.variables.back(), "undefined");
      }
      for (const auto& slot : held.outputs()) {
        text += " >" + slot.name + meaning(each, slot.variables.back(), "BROKEN");
      }
      for (const auto& [name, value] : held.attributes()) {
        const auto* const inner = value.get_if<block>();
        const auto* const reference = value.get_if<levada::variable_name>();
        text += " " + name + (inner != nullptr && inner->parent() != each ? "BROKEN" : "") +
                (reference != nullptr ? meaning(each, reference->name, "undefined") : "");
      }
    }
  }
  return text;
}

class editor {
 public:
  explicit editor(std::uint64_t seed) : random_(seed) {}

  /// Gives whether the edit was made.
  bool edit_and_check(std::size_t kind) {
    const std::string before = programs_[0].to_string() + programs_[1].to_string();
    const bool made = error_of([&] { edit(kind); }) == "no error";
    const std::string after = programs_[0].to_string() + programs_[1].to_string();
    BOOST_REQUIRE_MESSAGE(made || after == before,
                          "edit " << kind << " failed, and left " << after);
    for (std::size_t which = 0; which < 2 && after != before; ++which) {
      const program& each = programs_[which];
      const std::string shown = portrait(each);
      const program loaded = program::parse(each.to_string());
      BOOST_REQUIRE_MESSAGE(shown.find("BROKEN") == std::string::npos &&
                                portrait(loaded) == shown && loaded.to_string() == each.to_string(),
                            "edit " << kind << " left " << shown << each.to_string());
      static_cast<void>(each.validate());
      if (shown.size() > 600) {
        programs_[which] = program();
      }
    }
    return made;
  }

  static constexpr std::size_t kinds = 16;

 private:
  std::size_t below(std::size_t end) { return random_() % end; }
  std::string name() { return {static_cast<char>('a' + below(4))}; }

  block any_block(std::size_t which) {
    const std::vector<block> all = all_blocks(programs_[which].root());
    return all[below(all.size())];
  }

  op any_op(const block& within) { return within[below(std::max<std::size_t>(within.size(), 1))]; }

  attribute any_value() {
    const std::array<attribute, 7> values{true,
                                          -3,
                                          0.1,
                                          1e22,
                                          "\"\n\xC3\xA9",
                                          levada::variable_name{name()},
                                          attribute::list{1, "x"}};
    return values[below(values.size())];
  }

  void edit(std::size_t kind) {
    const std::size_t which = below(2);
    const block here = any_block(which);
    const block other = any_block(below(4) == 0 ? 1 - which : which);
    const std::string first = name();
    const std::string second = name();
    const std::size_t position = below(here.size() + 2);
    const std::array<const char*, 4> types{"copy", "print", "if", "for_each"};
    switch (kind) {
      case 0:
      case 1:
        here.insert(position, types[below(4)], {{first, any_value()}}).set_output(second);
        break;
      case 2:
      case 3:
        any_op(here).add_block(position % 2 == 0 ? "body" : "then");
        break;
      case 4:
        any_op(here).set_input(position % 2 == 0 ? "input" : "var", {first, second});
        break;
      case 5:
        here.find_or_create(first, lookup::local).make_parameter(position);
        break;
      case 6:
        here.remove_variable(first, lookup::visible);
        break;
      case 7:
        if (const auto renamed = here.find(first)) {
          const std::string meanings = portrait(programs_[which], false);
          renamed->rename(second);
          expect_text(portrait(programs_[which], false), meanings);
        }
        break;
      case 8:
        here.set_forward(other);
        break;
      case 9:
        here.remove_ops(position, position + below(2));
        break;
      case 10:
        here.insert(position, any_op(other));
        break;
      case 11:
        any_op(here).set("body", position % 2 == 0 ? attribute(other) : any_value());
        break;
      case 12:
        here.move_from(other);
        break;
      case 13:
        here.copy_from(other);
        break;
      case 14:
        here.find_or_create(first).set_kind(static_cast<levada::variable_kind>(below(4)));
        here.find_or_create(second).set_schema(levada::schema::parse("\"a b\": int8[] required"));
        break;
      default:
        programs_[which].prune({first}, std::vector<std::string>(below(2), second));
    }
  }

  std::mt19937_64 random_;
  std::array<program, 2> programs_;
};

}  // namespace

BOOST_AUTO_TEST_CASE(each_keeps_a_program_consistent_and_loadable_or_changes_nothing) {
  const char* const asked = std::getenv("LEVADA_EDIT_SEEDS");
  std::set<std::size_t> made;
  std::set<std::size_t> refused;
  for (int seed = 0; seed < (asked != nullptr ? std::stoi(asked) : 12); ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    editor edits(seed);
    std::mt19937_64 kinds(seed + 1000);
    for (int count = 0; count < 150; ++count) {
      const std::size_t kind = kinds() % editor::kinds;
      (edits.edit_and_check(kind) ? made : refused).insert(kind);
    }
  }
  BOOST_TEST(made.size() == editor::kinds);
  BOOST_TEST(refused.size() >= 12U);
}

BOOST_AUTO_TEST_SUITE_END()
