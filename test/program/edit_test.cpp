#include <cmath>
#include <optional>

#include "program/program_test.hpp"

BOOST_AUTO_TEST_SUITE(edits)

using namespace levada::test;
using levada::attribute;
using levada::block;
using levada::lookup;
using levada::op;
using levada::program;
using levada::variable;
using levada::variable_name;

namespace {

std::string types_in(const block& listed) {
  std::string text;
  for (const op& each : listed.ops()) {
    text += (text.empty() ? "" : " ") + each.type();
  }
  return text;
}

std::string names_in(const block& listed, lookup where = lookup::local) {
  std::string text;
  for (const variable& each : listed.variables(where)) {
    text += each.name();
  }
  return text;
}

/// Gives it a variable for each letter of `names`, and an op for each of `types`.
block filled(const block& empty, std::string_view names, std::string_view types = {}) {
  for (const char name : names) {
    empty.find_or_create({&name, 1}, lookup::local);
  }
  for (const char type : types) {
    empty.append({&type, 1});
  }
  return empty;
}

block block_of(const op& owner, std::string_view name = "body") {
  return *owner.get(name).value().get_if<block>();
}

void expect_refused(const program& edited, std::string_view part,
                    const std::function<void()>& edit) {
  const std::string before = edited.to_string();
  expect_part(error_of(edit), part);
  expect_text(edited.to_string(), before);
}

/// B0{x,w} holds B1{x} and B2, whose forward block is B1.
struct three_blocks {
  three_blocks() { b2.set_forward(b1); }

  program whole;
  block b0 = filled(whole.root(), "xw");
  block b1 = filled(b0.append("A").add_block("body"), "x");
  block b2 = b0.append("B").add_block("body");
};

/// a > b > c > d > e
program five_links() {
  return program_of(R"({'op': 'skip', 'in': 'a', 'count': 1, 'out': 'b'},
                       {'op': 'take', 'count': 9, 'out': 'c'},
                       {'op': 'batch', 'in': 'c', 'size': 2, 'out': 'd'},
                       {'op': 'print', 'out': 'e'})",
                    "'parameters': {'a': null},");
}

}  // namespace

BOOST_FIXTURE_TEST_CASE(a_name_is_found_in_the_block_its_forward_block_and_its_parent,
                        three_blocks) {
  BOOST_CHECK(b2.find("x").value().owner() == b1);
  BOOST_CHECK(b2.find("w").value().owner() == b0);
  BOOST_CHECK(!b2.find("x", lookup::local) && !b2.find("") && !b2.find("y"));
  BOOST_CHECK(b2.parent() == b0 && b2.forward() == b1 && !b0.parent() && !b1.forward());
  expect_text(names_in(b2, lookup::visible), "xw");

  BOOST_CHECK(b2.find_or_create("w") == b0.find("w"));
  BOOST_CHECK(b2.find_or_create("w", lookup::local).owner() == b2);
  BOOST_CHECK(b2.find_or_create("y").owner() == b2);
  expect_refused(whole, "must not be empty", [&] { b2.find_or_create(""); });
}

BOOST_FIXTURE_TEST_CASE(the_search_is_breadth_first_and_ends_in_a_cycle, three_blocks) {
  const block b3 = filled(b0.append("C").add_block("body"), "wz");
  b1.set_forward(b3);
  b3.set_forward(b2);
  BOOST_CHECK(b2.find("w").value().owner() == b0);
  BOOST_CHECK(b2.find("z").value().owner() == b3);
  BOOST_CHECK(!b2.find("y"));
}

BOOST_FIXTURE_TEST_CASE(a_forward_block_is_set_once_and_stays_while_it_is_needed, three_blocks) {
  const program other;
  expect_refused(whole, "set once", [&] { b2.set_forward(b0); });
  expect_refused(whole, "same program", [&] { b1.set_forward(other.root()); });
  expect_refused(whole, "ops[0].body must stay", [&] { b0.remove_ops(0, 1); });
  expect_refused(whole, "must stay", [&] { b0[0].erase("body"); });
  expect_refused(whole, "must stay", [&] { b0[0].set("body", 1); });
  expect_refused(other, "parted", [&] { other.root().insert(0, b0[1]); });
  b0.remove_ops(0, 2);
  expect_text(types_in(b0), "");
}

BOOST_FIXTURE_TEST_CASE(a_variable_that_is_in_use_cannot_be_removed, three_blocks) {
  b2.append("C", {{"size", variable_name{"x"}}});
  expect_refused(whole, "op 'C' at ops[1].body[0] uses it", [&] { b1.remove_variable("x"); });
  const variable outer = b0.find("x").value();
  BOOST_CHECK(b0.remove_variable("x") && !b0.remove_variable("x"));
  expect_part(error_of([&] { static_cast<void>(outer.name()); }), "was removed");
  BOOST_CHECK(!b2.remove_variable("w") && b2.remove_variable("w", lookup::visible));
  expect_text(names_in(b0), "");
}

BOOST_AUTO_TEST_CASE(a_rename_reaches_slots_attributes_and_inner_blocks_up_to_a_shadow) {
  const auto text = [](std::string_view name) {
    std::string ops = R"({'op': 'A', 'in': '#', 'list': [1, {'var': '#'}], 'text': 'x', 'out': '#'},
        {'op': 'B', 'body': [{'op': 'C', 'size': {'var': '#'}, 'body':
          {'variables': {'x': {}}, 'ops': [{'op': 'D', 'in': 'x'}]}}]})";
    std::ranges::replace(ops, '#', name[0]);
    return ops;
  };
  const program edited = program_of(text("x"));
  const variable renamed = edited.root().find("x").value();
  renamed.rename("x");
  renamed.rename("y");
  expect_text(edited.to_string(), program_of(text("y")).to_string());
  BOOST_CHECK(edited.root().find("y") == renamed && !edited.root().find("x"));
}

BOOST_FIXTURE_TEST_CASE(a_rename_that_would_clash_or_be_captured_is_refused, three_blocks) {
  const variable w = b0.find("w").value();
  const variable inner = b1.find("x").value();
  filled(b1, "v");
  b2.append("C").set_input("input", {"w", "x", "undefined"});
  expect_refused(whole, "has a variable of that name", [&] { w.rename("x"); });
  expect_refused(whole, "another variable", [&] { w.rename("v"); });
  expect_refused(whole, "another variable", [&] { inner.rename("w"); });
  expect_refused(whole, "another variable", [&] { w.rename("undefined"); });
  inner.rename("u");
  expect_text(b2[0].inputs().at(0).variables.at(1), "u");
}

BOOST_AUTO_TEST_CASE(ops_are_added_and_removed_by_position_or_by_handle) {
  const program edited;
  const block root = filled(edited.root(), "", "BD");
  root.prepend("A");
  const op c = root.insert(2, "C");
  const block inner = c.add_block("body");
  expect_text(types_in(root), "A B C D");
  BOOST_CHECK(c.position() == 2 && root[2] == c && c.owner() == root);

  expect_refused(edited, "at most 4", [&] { root.insert(5, "E"); });
  expect_refused(edited, "at most 4", [&] { root.remove_ops(1, 5); });
  expect_refused(edited, "before it starts", [&] { root.remove_ops(3, 1); });
  expect_refused(edited, "below 4", [&] { static_cast<void>(root[4]); });
  expect_refused(edited, "its own block", [&] { inner.remove(c); });
  root.remove_ops(1, 3);
  expect_text(types_in(root), "A D");
  expect_refused(edited, "was removed", [&] { root.remove(c); });
  expect_refused(edited, "was removed", [&] { inner.append("E"); });
  root.remove(root[0]);
  expect_text(types_in(root), "D");
}

BOOST_AUTO_TEST_CASE(a_slot_or_an_attribute_is_removed_if_it_is_there) {
  const program edited = program_of("{'op': 'A', 'in': {'input': 'a', 'left': 'b'}, 'size': 1}");
  const op only = edited.root()[0];
  only.set_input("left", {}).set_input("right", {});
  BOOST_CHECK(only.erase("size") && !only.erase("size"));
  expect_text(edited.to_string(), program_of("{'op': 'A', 'in': 'a'}").to_string());
}

BOOST_AUTO_TEST_CASE(a_parameter_loses_its_default_or_becomes_ordinary) {
  const program edited;
  const variable x = edited.root().find_or_create("x");
  x.make_parameter(7);
  x.make_parameter();
  BOOST_CHECK(x.is_parameter() && !x.default_value());
  x.make_parameter(7);
  x.make_ordinary();
  BOOST_CHECK(!x.is_parameter() && !x.default_value());
}

BOOST_AUTO_TEST_CASE(handles_follow_a_moved_program_and_what_is_left_refuses) {
  std::optional<program> from(std::in_place);
  const block root = from->root();
  const program to = std::move(*from);
  root.append("A");
  expect_text(types_in(to.root()), "A");
  // NOLINTNEXTLINE(bugprone-use-after-move)
  expect_part(error_of([&] { static_cast<void>(from->root()); }), "was moved from");
}

BOOST_AUTO_TEST_CASE(what_could_not_be_saved_and_loaded_is_refused) {
  const program edited;
  const op only = edited.root().append("A");
  const attribute nested = attribute::list{1, attribute::list{2, 3}};
  expect_refused(edited, "finite", [&] { only.set("a", std::nan("")); });
  expect_refused(edited, "UTF-8", [&] { only.set("a", "\xFF"); });
  expect_refused(edited, "neither lists", [&] { only.set("a", nested); });
  expect_refused(edited, "must not be called", [&] { only.set("in", 1); });
  expect_refused(edited, "2^63", [&] { only.set("a", UINT64_MAX); });
  expect_refused(edited, "twice", [&] { edited.root().append("B", {{"a", 1}, {"a", 2}}); });
  const variable x = edited.root().find_or_create("x");
  expect_refused(edited, "a constant", [&] { x.make_parameter(x); });
  const levada::schema of_objects{{"a", levada::column_type::of_objects(typeid(int))}};
  expect_refused(edited, "but has 'object<int>'", [&] { x.set_schema(of_objects); });

  block deepest = edited.root();
  for (int depth = 0; depth < 64; ++depth) {
    deepest = deepest.append("B").add_block("body");
  }
  const op last = deepest.append("C", {{"a", attribute::list{variable_name{"x"}}}});
  expect_refused(edited, "at most 64", [&] { last.add_block("body"); });
  expect_refused(edited, "at most 64", [&] { only.set("body", edited.root()); });
  expect_text(program::parse(edited.to_string()).to_string(), edited.to_string());
}

BOOST_FIXTURE_TEST_CASE(a_copy_is_deep_and_refers_to_its_own_blocks, three_blocks) {
  const program copy = whole;
  const block second = block_of(copy.root()[1]);
  BOOST_CHECK(second != b2 && second.forward() == block_of(copy.root()[0]));
  second.find("x").value().rename("y");
  expect_text(names_in(b1), "x");

  const program other;
  const block inner = filled(other.root().append("Z").add_block("body"), "q", "P");
  inner.copy_from(b0);
  expect_text(names_in(inner) + " " + types_in(inner) + " " + types_in(b0), "qxw A B A B");
  BOOST_CHECK(block_of(inner[1]).forward() == block_of(inner[0]));
  BOOST_CHECK(block_of(inner[1]).find("w").value().owner() == inner);
}

BOOST_AUTO_TEST_CASE(a_move_replaces_the_ops_merges_the_variables_and_keeps_their_handles) {
  const program to;
  std::optional<program> from(std::in_place);
  const block target = filled(to.root(), "ab", "P");
  const block source = filled(from->root(), "bc", "Q");
  const block inner = source[0].add_block("body");
  inner.set_forward(source);
  const std::vector<variable> before{*target.find("b"), *source.find("b"), *source.find("c")};
  before[1].make_parameter(7);

  target.move_from(target);
  expect_refused(*from, "among them", [&] { inner.move_from(source); });
  target.move_from(source);
  expect_text(names_in(target) + types_in(target) + "|" + names_in(source) + types_in(source),
              "abcQ|");
  from.reset();
  BOOST_CHECK(before[0] == before[1] && before[0].default_value() == attribute(7));
  BOOST_CHECK(before[1].owner() == target && before[2].owner() == target);
  BOOST_CHECK(inner.parent() == target && inner.forward() == target);
  expect_part(error_of([&] { source.append("R"); }), "its program is gone");

  target.move_from(filled(inner, "d", "RS"));
  expect_text(names_in(target) + types_in(target), "abcdR S");
}

BOOST_FIXTURE_TEST_CASE(moved_blocks_stay_with_a_forward_block_that_does_not_move, three_blocks) {
  const block source = b0.append("C").add_block("body");
  const block inner = source.append("D").add_block("body");
  inner.set_forward(b1);
  const program other;
  expect_refused(whole, "parted", [&] { other.root().move_from(source); });
  b2.move_from(source);
  BOOST_CHECK(inner.parent() == b2 && inner.forward() == b1);
}

BOOST_AUTO_TEST_CASE(pruning_refuses_an_op_that_it_does_not_know) {
  program chain = five_links();
  chain.root().append("prnt");
  expect_refused(chain, "there is no op 'prnt'", [&] { chain.prune({"d"}); });
}

BOOST_AUTO_TEST_CASE(pruning_keeps_what_the_targets_need) {
  program chain = five_links();
  expect_refused(chain, "no variable 'dd'; did you mean 'd'?", [&] { chain.prune({"dd"}); });
  chain.prune({"d"});
  expect_text(types_in(chain.root()) + " " + names_in(chain.root()), "skip take batch abcd");

  chain = five_links();
  chain.prune({"d"}, {"b"});
  expect_text(types_in(chain.root()), "take batch");
  expect_text(chain.root()[0].inputs().at(0).variables.at(0), "b");
  BOOST_CHECK(chain.root().find("b").value().is_parameter());
  expect_text(problems_of(chain), "");
}

BOOST_AUTO_TEST_CASE(pruning_leaves_the_effects_in_the_blocks_that_it_keeps) {
  program loops = program_of(R"(
      {'op': 'constant', 'value': 'noted', 'out': 'label'},
      {'op': 'constant', 'value': 0, 'out': 'sum'},
      {'op': 'range', 'end': 3, 'out': 'numbers'},
      {'op': 'for_each', 'body': [
        {'op': 'get', 'column': 'value', 'out': 'n'},
        {'op': 'multiply', 'value': 2, 'out': 'unread'},
        {'op': 'add', 'in': 'n', 'value': {'var': 'sum'}, 'out': 'sum'},
        {'op': 'print', 'in': 'label'}]},
      {'op': 'for_each', 'in': 'numbers', 'body': [{'op': 'print'}]})");
  loops.prune({"sum"});
  expect_text(types_in(loops.root()), "constant constant range for_each");
  expect_text(types_in(block_of(loops.root()[3])), "get add print");
  expect_text(problems_of(loops), "");
}

BOOST_AUTO_TEST_CASE(a_drawing_has_a_cluster_for_each_block_and_keeps_text_as_text) {
  const program drawn = five_links();
  drawn.root().append("for_each", {{"note", "\"}\\N"}}).add_block("body").append("print");
  const std::string dot = drawn.to_dot();
  for (const std::string_view part :
       {"n1 -> n2 [label=' a'", "n2 -> n3", "n6 -> n7", "subgraph cluster_", R"(\'\\\'}\\\\N\')"}) {
    expect_part(dot, part);
  }
}

BOOST_AUTO_TEST_CASE(a_drawing_joins_an_element_to_the_op_that_gives_it) {
  const program drawn = program_of(R"({'op': 'range', 'end': 1},
      {'op': 'map', 'body': [{'op': 'get', 'column': 'value'}, {'op': 'element'}]})");
  const std::string dot = drawn.to_dot();
  expect_part(dot, "n2 -> n4");
  BOOST_TEST(dot.find("n3 -> n4") == std::string::npos);
}

BOOST_AUTO_TEST_SUITE_END()
